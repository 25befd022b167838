//! Which package a line of a manifest or lockfile is about.

use super::snapshot::{Text, directory, extension, file_name};

const FILES: [&str; 21] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "Cargo.toml",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "environment.yml",
    "go.mod",
    "go.sum",
    "Gemfile",
    "pom.xml",
    "libs.versions.toml",
    "build.sbt",
    "composer.json",
    "packages.lock.json",
    "Directory.Packages.props",
    "mix.exs",
    "pubspec.yaml",
];
/// Words of manifests and of error messages that are no package's name.
const COMMON: [&str; 46] = [
    "name",
    "version",
    "versions",
    "dependency",
    "dependencies",
    "require",
    "requires",
    "requirement",
    "package",
    "packages",
    "packagereference",
    "packageversion",
    "include",
    "artifactid",
    "groupid",
    "implementation",
    "testimplementation",
    "api",
    "gem",
    "module",
    "source",
    "checksum",
    "integrity",
    "resolved",
    "resolution",
    "url",
    "hash",
    "file",
    "files",
    "features",
    "optional",
    "description",
    "test",
    "build",
    "install",
    "error",
    "the",
    "for",
    "from",
    "not",
    "to",
    "of",
    "in",
    "and",
    "with",
    "is",
];
/// How far above a version its package's name may stand.
const NAME_DISTANCE: u32 = 2;

pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    let is_pip_list = name.contains("requirements")
        || name.contains("constraints")
        || directory(path).ends_with("requirements");
    FILES.contains(&name)
        || name.starts_with("build.gradle")
        || ["lock", "lockfile", "gemspec", "csproj", "fsproj"].contains(&extension(path))
        || (is_pip_list && ["txt", "in"].contains(&extension(path)))
}

/// The words of `text` that could name a package, in one spelling for every ecosystem.
pub fn names(text: &str) -> Vec<String> {
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c));
    let name = |token: &str| {
        let token = token.rsplit("node_modules/").next()?.trim_matches(['.', '/', '-']);
        let unversioned = token.rfind('@').filter(|&at| at > 0).map_or(token, |at| &token[..at]);
        let name = unversioned.to_lowercase().replace('_', "-");
        let is_word = name.starts_with(|c: char| c.is_alphabetic() || c == '@') && name.len() > 1;
        (is_word && !COMMON.contains(&name.as_str())).then_some(name)
    };
    tokens.filter_map(name).collect()
}

/// The packages that a line declares, or whose version it gives.
pub fn declared(text: &Text, line: u32) -> Vec<String> {
    let code = text.line(line).unwrap_or_default().trim();
    let own = names(code);
    if code.starts_with(['#', '/']) && !code.contains('@') {
        return Vec::new();
    }
    if own.is_empty() && code.to_lowercase().contains("version") {
        let above = (line.saturating_sub(NAME_DISTANCE)..line).rev().filter_map(|number| text.line(number));
        return above.map(names).find(|it| !it.is_empty()).unwrap_or_default();
    }
    // A line of prose starts with its key; a list or a Maven coordinate holds several names.
    let is_list = code.contains('[') || code.matches(':').count() > 1;
    own.into_iter().take(if is_list { usize::MAX } else { 1 }).collect()
}

/// The package that an installed file belongs to.
pub fn installed_package(path: &str) -> Option<String> {
    let path = path.replace('\\', "/");
    let below = |folder: &str| path.rsplit_once(folder).map(|(_, rest)| rest);
    let without_version = |folder: &str| {
        let mut dashes = folder.match_indices('-').map(|(at, _)| at);
        let end = dashes.find(|&at| {
            folder[at + 1..].starts_with(|c: char| c.is_ascii_digit()) && folder[at..].contains('.')
        });
        folder[..end.unwrap_or(folder.len())].to_owned()
    };
    let name = if let Some(rest) = below("node_modules/") {
        rest.split('/').take(1 + usize::from(rest.starts_with('@'))).collect::<Vec<_>>().join("/")
    } else if let Some(rest) = below("-packages/") {
        rest.split(['/', '.']).next()?.to_owned()
    } else if let Some(rest) = below("/pkg/mod/") {
        rest.split('@').next()?.to_owned()
    } else if let Some(rest) = below("/registry/src/") {
        without_version(rest.split('/').nth(1)?)
    } else {
        without_version(below("/gems/")?.split('/').next()?)
    };
    names(&name).pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_line_is_about_its_package() {
        for (text, expected) in [
            ("Left_Pad==1.0 # pinned", "left-pad"),
            ("    \"@shop/ui\": \"^2.0.0\",", "@shop/ui"),
            ("\"node_modules/left-pad\": {\n  \"version\": \"1.3.0\",", "left-pad"),
            ("[[package]]\nname = \"serde\"\nversion = \"1.0.1\"", "serde"),
            ("left-pad@^1.0.0:\n  version \"1.3.0\"", "left-pad"),
            ("\tgithub.com/acme/log v1.2.3", "github.com/acme/log"),
            ("<artifactId>guava</artifactId>\n<version>33.0</version>", "guava"),
            ("gem 'rack', '~> 3.0'", "rack"),
            ("# requests is optional", ""),
        ] {
            let last = text.lines().count() as u32;
            assert_eq!(declared(&Text::new(text.into()), last).join(" "), expected, "{text}");
        }
    }

    #[test]
    fn installed_files_name_their_package() {
        for (path, expected) in [
            ("/v/lib/python3.12/site-packages/urllib3/util/retry.py", Some("urllib3")),
            (r"C:\a\node_modules\x\node_modules\@shop\ui\i.js", Some("@shop/ui")),
            ("/h/.cargo/registry/src/index-6f17/serde_json-1.0.9/src/de.rs", Some("serde-json")),
            ("/go/pkg/mod/github.com/acme/log@v1.2.3/log.go", Some("github.com/acme/log")),
            ("/usr/lib/python3.12/json/decoder.py", None),
        ] {
            assert_eq!(installed_package(path).as_deref(), expected);
        }
    }
}
