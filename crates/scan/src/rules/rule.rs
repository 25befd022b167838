//! One rule, ready to match. Its patterns are compiled the first time that they are needed.

use hound_model::path_of_url;
use serde::Deserialize;

use super::pattern::Lazy;
use super::place;
use super::spec::RuleSpec;
use super::template::Values;

/// A line as a pattern sees it: first without its indentation and level tag, then whole.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub whole: &'a [u8],
    pub body: &'a [u8],
}

/// Which form of a [`Subject`] matched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matched {
    Body,
    Whole,
}

#[derive(Debug, Deserialize)]
pub struct Rule {
    pub spec: RuleSpec,
    pub file: String,
    pub line: usize,
    /// A fixture made by the real tool has a line that it reads. A team's own rules are taken to be.
    pub is_tested: bool,
    /// Of a built-in rule: where the interpreter finds each pattern.
    pub(super) bytecode: [Option<u32>; 5],
    #[serde(skip)]
    compiled: [Lazy; 5],
}

/// The fields of a rule that hold a pattern.
#[derive(Debug, Clone, Copy)]
pub enum Field {
    Pattern,
    Then,
    Unless,
    Until,
    Under,
}

impl std::ops::Deref for Rule {
    type Target = RuleSpec;

    fn deref(&self) -> &RuleSpec {
        &self.spec
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Rule {
    pub(super) fn new(spec: RuleSpec, file: String, line: usize) -> Self {
        Self { spec, file, line, is_tested: true, bytecode: [None; 5], compiled: Default::default() }
    }

    /// `next` yields the following line that is not blank.
    pub fn matches<'a>(&self, line: Subject, next: impl FnOnce() -> Option<Subject<'a>>) -> Option<Matched> {
        let matched = self.find(Field::Pattern, line).filter(|_| self.find(Field::Unless, line).is_none())?;
        (self.then.is_none() || self.find(Field::Then, next()?).is_some()).then_some(matched)
    }

    pub fn ends_block(&self, line: Subject) -> bool {
        self.find(Field::Until, line).is_some()
    }

    pub fn is_heading(&self, line: Subject) -> bool {
        self.find(Field::Under, line).is_some()
    }

    /// What `under` captures.
    pub fn heading_captures(&self, line: Subject) -> Values {
        self.captures_in([(Field::Under, Some(line))])
    }

    /// What `pattern` and `then` capture. `file2` counts as `file`, since a name can stand only once in a pattern.
    pub fn captures(&self, line: Subject, next: Option<Subject>) -> Values {
        self.captures_in([(Field::Pattern, Some(line)), (Field::Then, next)])
    }

    fn captures_in<const N: usize>(&self, lines: [(Field, Option<Subject>); N]) -> Values {
        let mut values = Values::new();
        for (which, line) in lines {
            let (Some(pattern), Some(line)) = (self.patterns()[which as usize], line) else { continue };
            let capture = |text| captured(&self.compiled[which as usize], pattern, text);
            for (name, value) in capture(line.body).or_else(|| capture(line.whole)).unwrap_or_default() {
                values.entry(name).or_insert(value);
            }
        }
        values
    }

    /// Whether the pattern in `field` has a group of this name.
    pub fn can_capture(&self, field: Field, name: &str) -> bool {
        let regex = self.patterns()[field as usize]
            .and_then(|pattern| self.compiled[field as usize].regex(pattern, b""));
        let mut groups = regex.into_iter().flat_map(|regex| regex.group_info().all_names());
        groups.any(|(_, _, group)| group.map(base_name) == Some(name))
    }

    fn find(&self, which: Field, line: Subject) -> Option<Matched> {
        let pattern = self.patterns()[which as usize]?;
        let (lazy, bytecode) = (&self.compiled[which as usize], self.bytecode[which as usize]);
        let matches = |text| {
            bytecode
                .and_then(|root| lazy.interpret(root, text))
                .unwrap_or_else(|| lazy.is_match(pattern, text))
        };
        if matches(line.body) {
            Some(Matched::Body)
        } else {
            (line.whole.len() != line.body.len() && matches(line.whole)).then_some(Matched::Whole)
        }
    }
}

/// What `pattern` captures in `text`, with a `file` as a plain path. None if it does not match.
pub fn captured(compiled: &Lazy, pattern: &str, text: &[u8]) -> Option<Values> {
    let captures = compiled.captures(pattern, text)?;
    let mut values = Values::new();
    for name in captures.group_info().all_names().filter_map(|(_, _, name)| name) {
        let Some(span) = captures.get_group_by_name(name) else { continue };
        let value = String::from_utf8_lossy(text[span].trim_ascii());
        let value = match base_name(name) {
            "file" if pattern.contains("(?&path)") => path_of_url(place::without_lead(&value)),
            "file" => path_of_url(&value),
            _ => value.into_owned(),
        };
        if !value.is_empty() {
            values.entry(base_name(name).to_owned()).or_insert(value);
        }
    }
    Some(values)
}

pub(super) fn base_name(capture: &str) -> &str {
    capture.trim_end_matches(|char: char| char.is_ascii_digit())
}
