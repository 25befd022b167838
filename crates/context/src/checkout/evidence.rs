//! What links one changed file to a failure.

use hound_model::Location;

use super::clues::Clues;
use super::history::Edit;
use super::manifests;
use super::outline::{Definition, defined_by, enclosing, is_comment, words};
use super::snapshot::{Text, extension, file_name};
use crate::git::{FileChange, Hunk, hunks, trace_back};

/// How much each link counts. Only their order and rough distance matter.
pub mod weight {
    pub const REMOVED_WHAT_IS_MISSING: u32 = 120;
    pub const FAILING_LINE: u32 = 100;
    pub const NAMED_PACKAGE: u32 = 90;
    pub const REMOVED_ELSEWHERE: u32 = 85;
    pub const TEST_LINE: u32 = 80;
    pub const NAMED_SYMBOL: u32 = 75;
    pub const FRAME_LINE: u32 = 70;
    pub const FAILING_FUNCTION: u32 = 65;
    /// Less [`PER_CALL`] for each call in between.
    pub const CALLED: u32 = 60;
    pub const PER_CALL: u32 = 5;
    pub const FRAME_FUNCTION: u32 = 55;
    pub const THROWING_PACKAGE: u32 = 50;
    /// From here up, the link is to code that the failure involves, not merely to its file.
    pub const DIRECT: u32 = 45;
    /// Data that the failing code names, or the set-up of its test.
    pub const SETTING: u32 = 40;
    /// Code that was new, and was followed by a direct change, probably worked at first.
    pub const SUPERSEDED: u32 = 30;
    pub const FILE: u32 = 20;
    pub const IMPORTED_FILE: u32 = 15;
}

pub struct CommitLink {
    pub weight: u32,
    pub reason: String,
    /// The commit wrote this code or test, rather than altering how existing code behaves.
    pub introduces: bool,
    /// The changed line that `reason` names.
    pub location: Option<Location>,
}

impl CommitLink {
    pub fn new(weight: u32, reason: String) -> Self {
        Self { weight, reason, introduces: false, location: None }
    }

    pub fn at(self, path: &str, line: u32) -> Self {
        let (file, repo_path) = (path.to_owned(), Some(path.to_owned()));
        Self { location: Some(Location { file, repo_path, line: Some(line), column: None }), ..self }
    }
}

/// A commit's change to a file, beside that file as it is now.
pub struct Touch<'a> {
    edit: &'a Edit,
    now: &'a Text,
    /// The hunks that can matter.
    hunks: Vec<&'a Hunk>,
    /// From the commit's version to the present one.
    since: Vec<Hunk>,
}

impl<'a> Touch<'a> {
    /// With `layout_matters`, comments and spacing count as changes, as they do for a linter.
    pub fn new(path: &'a str, edit: &'a Edit, now: &'a Text, layout_matters: bool) -> Self {
        let keeps_indent =
            ["py", "yml", "yaml", "hs", "mk"].contains(&extension(path)) || file_name(path) == "Makefile";
        let code = |text: &Text, lines: &std::ops::Range<u32>| {
            let mut squeezed = String::new();
            for line in code_lines(path, text, lines.clone()) {
                squeezed.extend(line.chars().take_while(|c| keeps_indent && c.is_whitespace()));
                // Spaces inside a string are part of its value.
                let parts = line.split_inclusive(['"', '\'']).enumerate();
                parts.for_each(|(at, part)| {
                    squeezed.extend(part.chars().filter(|c| at % 2 == 1 || !c.is_whitespace()))
                });
            }
            squeezed
        };
        let matters =
            |hunk: &&Hunk| layout_matters || code(&edit.old, &hunk.old) != code(&edit.new, &hunk.new);
        let since = hunks(&edit.new.content, &now.content);
        Self { edit, now, hunks: edit.hunks().iter().filter(matters).collect(), since }
    }

    /// The code that it adds or removes, and the names of the definitions around that.
    pub fn code(&self, path: &str) -> Vec<&'a str> {
        let sides = self
            .hunks
            .iter()
            .flat_map(|hunk| [(&*self.edit.old, hunk.old.clone()), (&*self.edit.new, hunk.new.clone())]);
        let of_side = |(text, lines): (&'a Text, std::ops::Range<u32>)| {
            let around = text
                .definitions()
                .iter()
                .filter(|it| it.lines.contains(&lines.start))
                .map(|it| it.name.as_str());
            around.collect::<Vec<_>>().into_iter().chain(code_lines(path, text, lines))
        };
        sides.flat_map(of_side).collect()
    }

    /// Where its first change to code is now.
    pub fn first_line(&self) -> Option<u32> {
        let forward = hunks(&self.now.content, &self.edit.new.content);
        Some(
            trace_back(&forward, self.hunks.first()?.new.start)
                .unwrap_or_else(|rewritten| rewritten.old.start),
        )
    }

    /// It adds whole functions or types at the top level, and nothing else. They do nothing until something uses them.
    pub fn only_adds_definitions(&self, path: &str) -> bool {
        let new = &*self.edit.new;
        self.hunks.iter().all(|hunk| {
            let is_added = |line: u32| {
                let mut around = new.definitions().iter().filter(|it| it.lines.contains(&line));
                around.next().is_some_and(|outer| {
                    outer.lines.end() > outer.lines.start()
                        && hunk.new.contains(outer.lines.start())
                        && self.edit.old.definition(&outer.name).is_none()
                })
            };
            hunk.old.is_empty()
                && hunk
                    .new
                    .clone()
                    .all(|line| is_added(line) || code_lines(path, new, line..line + 1).next().is_none())
        })
    }

    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty()
    }

    /// Where a present line was in the commit's version, through later edits to it.
    fn then(&self, line: u32) -> Option<u32> {
        let replaced = |hunk: &Hunk| hunk.counterpart(&self.edit.new.content, &self.now.content, line);
        trace_back(&self.since, line).map_or_else(replaced, Some)
    }

    /// `Some(true)` if the commit added the line, `Some(false)` if it altered it.
    pub fn wrote(&self, line: u32) -> Option<bool> {
        let line = self.then(line)?;
        self.hunks.iter().find(|hunk| hunk.new.contains(&line)).map(|hunk| hunk.old.is_empty())
    }

    /// The first line that the commit changed in a definition, and whether it added the whole definition.
    pub fn changed(&self, wanted: &Definition) -> Option<(u32, bool)> {
        let near = self.then(*wanted.lines.start()).unwrap_or(*wanted.lines.start());
        let namesakes = self.edit.new.definitions().iter().filter(|it| it.name == wanted.name);
        let own = namesakes.min_by_key(|it| it.lines.start().abs_diff(near))?;
        // A type's members are judged on their own.
        let holds = |text: &Text, line: u32| match enclosing(text.definitions(), line) {
            inner if own.is_type => inner.is_some_and(|inner| inner.name == own.name),
            _ => text.definitions().iter().any(|it| it.name == own.name && it.lines.contains(&line)),
        };
        let line = self.hunks.iter().find_map(|hunk| {
            let is_inside = |&line: &u32| own.lines.contains(&line) && holds(&self.edit.new, line);
            let is_near = (*own.lines.start()..=own.lines.end() + 1).contains(&hunk.new.start);
            let removed = is_near && holds(&self.edit.old, hunk.old.start) && !hunk.old.is_empty();
            hunk.new.clone().find(is_inside).or(removed.then_some(hunk.new.start))
        })?;
        let shift = i64::from(*wanted.lines.start()) - i64::from(*own.lines.start());
        let line =
            (i64::from(line) + shift).clamp((*wanted.lines.start()).into(), (*wanted.lines.end()).into());
        Some((line as u32, self.edit.old.definition(&own.name).is_none()))
    }
}

/// Without comments and docstrings, which break nothing. A doctest does.
fn code_lines<'a>(
    path: &str,
    text: &'a Text,
    lines: std::ops::Range<u32>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let prose = if extension(path) == "py" && !lines.is_empty() { text.docstrings() } else { &[] };
    let is_code = move |&(number, line): &(u32, &str)| {
        let is_prose = prose.iter().any(|docstring| docstring.contains(&number));
        !is_prose && (!is_comment(line) || line.ends_with(';'))
    };
    lines.clone().zip(text.lines(lines)).filter(is_code).map(|(_, line)| line)
}

/// What a commit did to a symbol that the error names. `is_involved` says that the failure reaches this file.
pub fn of_symbol(
    symbol: &str,
    path: &str,
    edit: &Edit,
    now: &Text,
    clues: &Clues,
    is_involved: bool,
) -> Option<CommitLink> {
    if !edit.old.content.contains(symbol) {
        return None;
    }
    let uses = |line: &&str| !is_comment(line) && words(line).any(|word| word == symbol);
    let defines = |line: &str| defined_by(line).is_some_and(|(name, _)| name == symbol);
    let old_lines = |hunk: &Hunk| edit.old.lines(hunk.old.clone());
    let new_lines = |hunk: &Hunk| edit.new.lines(hunk.new.clone());
    let redefining = edit.hunks().iter().find(|hunk| old_lines(hunk).any(defines));
    if let Some(hunk) = redefining.filter(|_| edit.new.definition(symbol).is_none()) {
        let weight = match (clues.says_missing, is_involved) {
            _ if now.definition(symbol).is_some() => return None,
            (true, true) => weight::REMOVED_WHAT_IS_MISSING,
            (true, false) => weight::REMOVED_ELSEWHERE,
            (false, true) => weight::NAMED_SYMBOL,
            (false, false) => return None,
        };
        let mut added =
            new_lines(hunk).filter_map(defined_by).filter(|(name, _)| edit.old.definition(name).is_none());
        let reason = match added.next().filter(|_| added.next().is_none()) {
            Some((name, _)) => format!("renamed `{symbol}`, which the error names, to `{name}` in {path}"),
            None => format!("removed `{symbol}`, which the error names, from {path}"),
        };
        return Some(CommitLink::new(weight, reason));
    }
    let squeeze = |line: &str| line.split_whitespace().collect::<String>();
    let header = |text: &Text| text.line(*text.definition(symbol)?.lines.start()).map(squeeze);
    if is_involved && redefining.is_some() && header(&edit.old) != header(&edit.new) {
        let reason = format!("changed the definition of `{symbol}`, which the error names, in {path}");
        return Some(CommitLink::new(weight::NAMED_SYMBOL, reason));
    }
    // A field, a key, an import or a local variable: the file has fewer lines with it ever since.
    let count = |text: &Text| text.content.lines().filter(uses).count();
    let dropped = is_involved && count(&edit.old) > count(&edit.new).max(count(now));
    let weight = if clues.says_missing { weight::REMOVED_ELSEWHERE } else { weight::NAMED_SYMBOL };
    (dropped && (clues.says_missing || count(&edit.new) == 0)).then(|| {
        CommitLink::new(weight, format!("removed a line with `{symbol}`, which the error names, from {path}"))
    })
}

/// The commit deleted or moved the file that the error misses.
pub fn of_missing_file(change: &FileChange, clues: &Clues) -> Option<CommitLink> {
    let old = change.old_path.as_str();
    let module = old.rsplit_once('.').map_or(old, |(module, _)| module);
    let module =
        ["/__init__", "/mod", "/index"].iter().find_map(|it| module.strip_suffix(it)).unwrap_or(module);
    let ends_in = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    let is_source = super::imports::Language::of(old).is_some();
    clues
        .modules
        .iter()
        .find(|name| ends_in(old, name) || ends_in(name, old) || (is_source && ends_in(module, name)))?;
    let reason = match &change.new {
        None => format!("deleted {old}, which the error names"),
        Some(_) => format!("moved {old}, which the error names, to {}", change.path),
    };
    Some(CommitLink::new(weight::REMOVED_WHAT_IS_MISSING, reason))
}

/// The commit changed a manifest's line about a package of the failure.
pub fn of_manifest(path: &str, edit: &Edit, clues: &Clues) -> Option<CommitLink> {
    let about = |text: &Text, lines: &mut dyn Iterator<Item = u32>, wanted: &[String]| {
        let declared =
            |line| Some((line, manifests::declared(text, line).into_iter().find(|it| wanted.contains(it))?));
        lines.filter_map(declared).next()
    };
    let kinds = [
        (&clues.packages[..], weight::NAMED_PACKAGE, "which the error names"),
        (clues.thrower.as_slice(), weight::THROWING_PACKAGE, "whose code raised the error"),
    ];
    kinds.into_iter().filter(|(wanted, ..)| !wanted.is_empty()).find_map(|(wanted, weight, why)| {
        let written = about(&edit.new, &mut edit.hunks().iter().flat_map(|it| it.new.clone()), wanted);
        let written = written.map(|(line, name)| format!("changed `{name}`, {why}, in {path}:{line}"));
        let removed = || about(&edit.old, &mut edit.hunks().iter().flat_map(|it| it.old.clone()), wanted);
        let reason =
            written.or_else(|| removed().map(|(_, name)| format!("removed `{name}`, {why}, from {path}")))?;
        Some(CommitLink::new(weight, reason))
    })
}
