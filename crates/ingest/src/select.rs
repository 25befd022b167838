//! Which files count as input. A name decides whether to look; the content decides what it is.

use hound_util::atomic;
use serde::de::IgnoredAny;

use super::input::Skip;
use super::open::HEAD_BYTES;
use super::reports::{self, Format, Sniffed};

const LOG_EXTENSIONS: &[&str] = &["log", "err", "stderr", "stdout"];
/// A zip is here for when one archive holds another, which must not be passed over in silence.
const REPORT_EXTENSIONS: &[&str] = &["sarif", "trx", "lcov", "tap", "junit", "zip"];
const DOCUMENT_EXTENSIONS: &[&str] = &["xml", "json"];
const TEXT_EXTENSIONS: &[&str] = &["txt", "out", "output"];

/// Source, documentation and media. They may quote a log, but never are one.
const IGNORED_EXTENSIONS: &str = "\
    c cc cpp cxx h hh hpp m mm rs go py pyi ipynb rb php pl pm lua r jl java kt kts scala sbt groovy gradle clj \
    cs fs vb swift dart ex exs erl hs ml zig nim js jsx mjs cjs ts tsx mts cts vue svelte sh bash zsh fish ps1 bat \
    cmd sql tf hcl nix proto cmake mk bzl yml yaml toml ini cfg conf properties env lock sum mod csproj sln \
    md mdx rst adoc tex html htm css scss less svg map snap golden expected patch diff csv tsv po pem key crt \
    png jpg jpeg gif ico webp pdf woff woff2 ttf mp4 webm o a so dylib dll exe class jar war whl pyc rlib rmeta wasm";

/// Beginnings of the names of text files that projects keep beside their source.
const NOT_LOGS: &str = "\
    readme license licence copying notice authors contributors changelog changes history news todo version \
    requirements constraints cmakelists cmakecache robots llms sources top_level entry_points dependency_links \
    requires conanfile third_party third-party thirdparty";

/// Scripts and settings that have no extension.
const IGNORED_NAMES: &str =
    "makefile dockerfile containerfile jenkinsfile gemfile rakefile justfile vagrantfile";

/// Dependencies, version control, caches and Hound's own folder.
const PRUNED_DIRECTORIES: &str = "\
    node_modules bower_components vendor site-packages Pods .venv venv .bundle .cargo .rustup .m2 .ivy2 .nuget \
    .git .hg .svn .jj .bzr .cache .ccache .gradle .npm .yarn .pnpm-store .next .turbo .terraform .tox .nox \
    __pycache__ .mypy_cache .pytest_cache .ruff_cache .dart_tool .idea .vscode .hound __MACOSX";

/// What a file's name suggests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hint {
    Log,
    /// Has an extension that only reports have.
    Report,
    /// XML or JSON.
    Document,
    /// Plain text that may well be a log.
    Text,
    Unknown,
    Ignored,
}

impl Hint {
    pub fn of(file_name: &str) -> Self {
        let lower = file_name.to_lowercase();
        // `build.log.2.gz` is a rotated log.
        let parts = lower.split('.').skip(1).filter(|part| *part != "gz" && part.parse::<u64>().is_err());
        let extension = parts.last().unwrap_or_default();
        let stem = lower.split('.').next().unwrap_or_default();
        if lower.starts_with("._") || atomic::is_draft(&lower) || listed(IGNORED_EXTENSIONS, extension) {
            Self::Ignored
        } else if LOG_EXTENSIONS.contains(&extension) {
            Self::Log
        } else if REPORT_EXTENSIONS.contains(&extension) {
            Self::Report
        } else if DOCUMENT_EXTENSIONS.contains(&extension) {
            Self::Document
        } else if TEXT_EXTENSIONS.contains(&extension) {
            if is_project_text(stem) { Self::Unknown } else { Self::Text }
        } else if listed(IGNORED_NAMES, stem) {
            Self::Ignored
        } else {
            Self::Unknown
        }
    }
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn is_project_text(stem: &str) -> bool {
    let is_log = stem.contains("log") && !stem.starts_with("changelog") || stem.contains("output");
    !is_log && (stem.ends_with("requirements") || NOT_LOGS.split(' ').any(|start| stem.starts_with(start)))
}

/// Tells `README.md` from a dotted name such as `shop.Cart` or `tests.test_cart`.
pub fn is_file_name(name: &str) -> bool {
    let base = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let Some((stem, extension)) = base.rsplit_once('.') else { return false };
    let is_known = extension == extension.to_lowercase() && Hint::of(base) != Hint::Unknown;
    is_known || stem.is_empty() || name.contains('/')
}

pub fn is_pruned(directory_name: &str) -> bool {
    listed(PRUNED_DIRECTORIES, directory_name)
}

/// Decides from its first bytes whether a text file is read, and as which report format if not as a log.
pub fn admit(name: &str, hint: Hint, named: bool, head: &[u8]) -> Result<Option<Format>, Skip> {
    if !named && (head.starts_with(b"#!/") && hint == Hint::Unknown || is_hound_output(head)) {
        return Err(Skip::Unrelated);
    }
    let log_by_name = matches!(hint, Hint::Log | Hint::Text);
    match reports::sniff_file(name.trim_end_matches(".gz"), head) {
        Some(Sniffed::Report(format)) => Ok(Some(format)),
        Some(Sniffed::NotAReport) if !named && hint == Hint::Unknown => Err(Skip::Unrelated),
        Some(Sniffed::NotAReport) => Err(Skip::NotAReport),
        None if (named || log_by_name) && is_document(head) => Err(Skip::NotAReport),
        None if log_by_name || (named && hint != Hint::Report) || has_runner_marks(head) => Ok(None),
        None if matches!(hint, Hint::Report | Hint::Document) => Err(Skip::NotAReport),
        None => Err(Skip::Unrelated),
    }
}

pub fn has_runner_marks(head: &[u8]) -> bool {
    let marks = ["##[group]", "##[section]", "travis_fold:", "section_start:", "[Pipeline] ", "\x1b_bk;t="];
    marks.iter().any(|mark| contains(head, mark))
}

fn contains(head: &[u8], text: &str) -> bool {
    memchr::memmem::find(head, text.as_bytes()).is_some()
}

/// An error page or an API's refusal, saved in place of a log, must not pass for a green run.
/// A lone line of JSON can also be a log of one record.
fn is_document(head: &[u8]) -> bool {
    let text = head.trim_ascii();
    let starts =
        |start: &str| text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()));
    let is_json = || text.contains(&b'\n') && serde_json::from_slice::<IgnoredAny>(text).is_ok();
    // A stream of events that is cut inside its first.
    let is_cut_json =
        || head.len() < HEAD_BYTES && serde_json::from_slice::<IgnoredAny>(text).is_err_and(|it| it.is_eof());
    starts("<?xml") || starts("<!doctype") || starts("<html") || (starts("{") && (is_json() || is_cut_json()))
}

/// Recognises what `analyze` and `report` print, once someone has saved it beside the logs.
fn is_hound_output(head: &[u8]) -> bool {
    let json =
        head.starts_with(b"{") && contains(head, "\"schema_version\"") && contains(head, "\"log_file\"");
    let view = head.starts_with("✗ ".as_bytes()) && contains(head, "\n  report    ");
    let openings = ["hound digest: ", "✓ no failure in ", "- no failure seen in "];
    json || view || openings.iter().any(|opening| head.starts_with(opening.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_is_cut_inside_its_first_event_is_no_log() {
        let admitted = |head: &str| admit("test.out", Hint::Text, true, head.as_bytes());
        assert!(matches!(admitted(r#"{"Time":"2026-"#), Err(Skip::NotAReport)));
        assert!(matches!(admitted("{\"msg\":\"up\"}\n{\"msg\":"), Ok(None)));
    }

    #[test]
    fn names_give_hints_whatever_their_case() {
        let cases = [
            ("Build.LOG", Hint::Log),
            ("app.log.2.gz", Hint::Log),
            ("test (3.11).txt", Hint::Text),
            ("license-check-log.txt", Hint::Text),
            ("dev-requirements.txt", Hint::Unknown),
            ("CHANGELOG.txt", Hint::Unknown),
            ("consoleText", Hint::Unknown),
            ("TEST-Cart.XML", Hint::Document),
            ("log.py", Hint::Ignored),
            ("Dockerfile.ci", Hint::Ignored),
            ("._build.log", Hint::Ignored),
        ];
        for (name, hint) in cases {
            assert_eq!(Hint::of(name), hint, "{name}");
        }
    }
}
