//! The one grammar for a place in source, which rules and stack readers call by name. Shared with the build script.
//!
//! In `^(?<file>(?&path)\.c):(?&line):(?&column): error`, each `(?&…)` stands for a part below. The regex crate
//! refuses that spelling, so it changes the meaning of no other pattern.
//!
//! Spaces are the hard part, since `src/audio engine/mix.c` is a path and `Compiling engine/mix.c` is not. A path is
//! read without a space wherever the pattern allows. Otherwise it goes on over a space if what it has so far has a
//! folder and is no file's name yet, or if it opens the line and a folder follows. [`without_lead`] then takes
//! off words that logs put before a path, which a regular expression cannot rule out.

use std::borrow::Cow;
use std::sync::LazyLock;

/// A URL's or a runtime's scheme, and a drive.
const ROOT: &str = r"(?:file:/*|node:|package:|dart:|classpath:)?(?:/?[A-Za-z]:)?";
/// Before the first slash, a quote, `=` or a lone bracket is the log's own punctuation.
const PLAIN: &str = r#"(?:[^\s:"'=(]|\([^\s:()]*\)|[/\\][^\s:"]*)+"#;
/// Part of a name that a space may follow. A dot before a letter would have ended a file's name.
const OPEN_NAME: &str = r#"(?:[^\s:"/\\.,;>|=]|\.\d)+"#;
/// What follows a space does not begin another path.
const AFTER_SPACE: &str = r#"[^\s:"/\\.>|=][^\s:"]*"#;

static PATH: LazyLock<String> = LazyLock::new(|| {
    let first_folder = r#"(?:[A-Za-z_.~\x80-\xff][^\s:"'=]*|[/\\][^\s:"]*)?[/\\]"#;
    let opening_words = r"^(?:[A-Za-z\x80-\xff][\w\x80-\xff-]* ){1,2}[\w\x80-\xff-]+[/\\]";
    let up_to_space = format!(r"(?:{ROOT}{first_folder}|{opening_words})(?:{OPEN_NAME}(?:[/\\]| ))*");
    format!("(?:{ROOT}{PLAIN}|{up_to_space}{AFTER_SPACE})")
});

/// The pattern with the grammar's parts written out.
pub fn expand(pattern: &str) -> Cow<'_, str> {
    // A name can stand only once in a pattern, and digits at its end do not count.
    let mut number = 100;
    replace(pattern, |part| {
        number += 1;
        match part {
            Part::Path => PATH.clone(),
            Part::EnclosedPath => format!(r"(?:{ROOT}[^\s:][^:]*?)"),
            Part::Line => format!(r"(?:(?<line{number}>\d+)(?:-\d+)?)"),
            Part::Column => format!(r"(?:(?<column{number}>\d+)(?:-\d+(?:[:.]\d+)?|:\d+:\d+|,\d+,\d+)?)"),
        }
    })
}

/// A simpler pattern that needs the same fixed text and the same first bytes.
pub fn outline(pattern: &str) -> Cow<'_, str> {
    replace(pattern, |part| {
        if matches!(part, Part::Line | Part::Column) { r"(?:\d+)" } else { r"(?:\S+)" }.to_owned()
    })
}

#[derive(Clone, Copy)]
enum Part {
    Path,
    /// Between a tool's fixed text and a line number, anything but a colon is the path.
    EnclosedPath,
    Line,
    Column,
}

const PARTS: [(&str, Part); 4] = [
    ("path)", Part::Path),
    ("enclosed-path)", Part::EnclosedPath),
    ("line)", Part::Line),
    ("column)", Part::Column),
];

fn replace(pattern: &str, mut with: impl FnMut(Part) -> String) -> Cow<'_, str> {
    let Some((first, rest)) = pattern.split_once("(?&") else { return pattern.into() };
    let mut replaced = first.to_owned();
    for piece in rest.split("(?&") {
        let call = PARTS.iter().find_map(|(name, part)| Some((*part, piece.strip_prefix(name)?)));
        match call.filter(|_| !replaced.ends_with('\\') || replaced.ends_with(r"\\")) {
            Some((part, after)) => replaced.extend([&with(part), after]),
            None => replaced.extend(["(?&", piece]),
        }
    }
    replaced.into()
}

/// What `(?&path)` matched, without the words of the log that it began with.
pub fn without_lead(path: &str) -> &str {
    const ANYWHERE: &str = "at in from ERROR FAIL FAILED PASS PASSED WARN WARNING INFO";
    const OPENING: &str =
        "at in from on of for to see file line note info debug error fatal warn warning fail lint check run";
    const VERBS: &str = "analyz analys build check compil fail formatt generat lint load pars process read runn scann test validat writ";
    const TOP_FOLDERS: &str = "src lib test tests spec pkg cmd internal packages crates";
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let mut start = 0;
    for (space, _) in path.match_indices(' ') {
        let (before, after) = (&path[start..space], &path[space + 1..]);
        let word = before.rsplit(' ').next().unwrap_or(before);
        let next_folder = after.split_once(['/', '\\']).map_or("", |(folder, _)| folder);
        let opens = !before.contains(['/', '\\']);
        let lowercase = word.to_ascii_lowercase();
        let stem = lowercase.strip_suffix("ing").or(lowercase.strip_suffix("ed"));
        let is_program = word.rsplit(['/', '\\']).nth(1).is_some_and(|folder| folder.ends_with("bin"));
        if is_among(ANYWHERE, word)
            || is_program
            || (opens && (is_among(OPENING, &lowercase) || is_among(TOP_FOLDERS, next_folder)))
            || next_folder == "src"
            || (opens && stem.is_some_and(|stem| is_among(VERBS, stem)))
        {
            start = space + 1;
        }
    }
    &path[start..]
}
