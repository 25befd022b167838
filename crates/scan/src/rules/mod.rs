//! The rules: what tools print, and what it means. Built in from `rules/`, and extended by users.

mod alarms;
mod bytecode;
mod interpreter;
mod load;
mod packed;
pub mod pattern;
mod place;
mod prefilter;
mod rule;
mod spec;
pub mod template;
mod trigger;

use std::cmp::Reverse;
use std::sync::{LazyLock, OnceLock};

use hound_model::Kind;
use hound_util::sort::Order;

pub use load::{RuleError, RuleFile};
pub use prefilter::Scratch;
pub use rule::{Field, Matched, Rule, Subject, captured};
pub use spec::{Event, Item, Printer, Role, Shape, Strength};

use packed::unpack;
use prefilter::{Candidates, Needs, Prefilter};

/// What the build script worked out about a rule in `rules/`.
struct BuiltIn {
    id: &'static str,
    json: &'static str,
    triggers: &'static [PackedTrigger],
    landmark: bool,
}

/// A [`trigger::Trigger`] with its literals [`packed`].
struct PackedTrigger {
    literals: &'static [u8],
    second_literals: &'static [u8],
    leads: trigger::Leads,
}

/// In order of precedence.
static BUILT_IN: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// A landmark is looked for this far into a line. The long lines of a huge log are mostly commands and data.
const LANDMARK_BYTES: usize = 200;

/// For the usual set, which has every built-in rule and no other.
static USUAL_PREFILTER: LazyLock<Prefilter> = LazyLock::new(|| RuleSet::built_in().prefilter(false));

enum Entry {
    BuiltIn(&'static BuiltIn, OnceLock<Box<Rule>>),
    Own(Box<Rule>),
}

impl Entry {
    fn id(&self) -> &str {
        match self {
            Self::BuiltIn(built_in, _) => built_in.id,
            Self::Own(rule) => &rule.id,
        }
    }

    fn rule(&self) -> &Rule {
        match self {
            Self::BuiltIn(built_in, rule) => rule.get_or_init(|| {
                serde_json::from_str(built_in.json).expect("the tests read every built-in rule")
            }),
            Self::Own(rule) => rule,
        }
    }
}

pub struct RuleSet {
    /// In order of precedence.
    entries: Vec<Entry>,
    prefilter: OnceLock<Prefilter>,
    /// The same for the landmarks alone; only huge logs need it.
    landmarks: OnceLock<Prefilter>,
    has_own: bool,
}

/// What the rules make of one line.
#[derive(Debug, Clone, Copy, Default)]
pub struct Reading<'r> {
    pub rule: Option<(&'r Rule, Matched)>,
    pub condition: Option<&'r Rule>,
    pub progress: Option<&'r Rule>,
}

pub struct Landmarks<'r, 's> {
    entries: &'r [Entry],
    candidates: Candidates<'s>,
}

impl<'r> Landmarks<'r, '_> {
    /// The first that matches this reading of the line.
    pub fn find<'a>(&self, line: Subject, next: impl Fn() -> Option<Subject<'a>>) -> Option<&'r Rule> {
        let mut rules = self.candidates.rules(line).map(|index| self.entries[index].rule());
        rules.find(|rule| rule.matches(line, &next).is_some())
    }
}

impl RuleSet {
    pub fn built_in() -> Self {
        Self::new(Self::built_in_entries())
    }

    /// Builds what the first log would have to wait for, which is a tenth of a small one's time.
    pub fn warm_up() {
        LazyLock::force(&USUAL_PREFILTER);
    }

    fn built_in_entries() -> Vec<Entry> {
        BUILT_IN.iter().map(|rule| Entry::BuiltIn(rule, OnceLock::new())).collect()
    }

    /// The built-in rules and those in each folder's files. A later rule replaces an earlier one with its id.
    pub fn with_own(folders: &[Vec<RuleFile>]) -> Result<Self, RuleError> {
        let mut entries = Self::built_in_entries();
        for files in folders {
            for rule in load::parse_all(files)? {
                match entries.iter_mut().find(|entry| entry.id() == rule.id) {
                    Some(replaced) => *replaced = Entry::Own(rule.into()),
                    None => entries.push(Entry::Own(rule.into())),
                }
            }
        }
        // A team knows its own tools best, so its rules speak first.
        let added = entries.len() - BUILT_IN.len();
        entries.rotate_right(added);
        entries[..added].order_by_key(|entry| Reverse(entry.rule().precedence()));
        Ok(Self::new(entries))
    }

    fn new(entries: Vec<Entry>) -> Self {
        let has_own = entries.iter().any(|entry| matches!(entry, Entry::Own(_)));
        Self { entries, has_own, prefilter: OnceLock::new(), landmarks: OnceLock::new() }
    }

    /// Only what a tool without rules of its own gets: the shared shapes, the conditions and the runners' words.
    pub fn generic_only(mut self) -> Self {
        let shared = |rule: &Rule| {
            rule.generic || rule.role == Role::Condition || rule.printed_by == Some(Printer::Runner)
        };
        self.entries.retain(|entry| shared(entry.rule()));
        Self::new(self.entries)
    }

    /// Tries every rule on every line, for tests to compare with.
    pub fn without_prefilter(self) -> Self {
        let mut everything = Prefilter::default();
        for rule in 0..self.entries.len() {
            everything.add(unpack(b""), Needs { rule, second_literals: b"".into(), leads: [u64::MAX; 4] });
        }
        Self { prefilter: everything.into(), ..self }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.entries.iter().map(Entry::rule)
    }

    pub fn get(&self, id: &str) -> Option<&Rule> {
        self.entries.iter().find(|entry| entry.id() == id).map(Entry::rule)
    }

    /// `next` yields the following line that is not blank.
    pub fn read<'a>(
        &self,
        line: Subject,
        next: impl Fn() -> Option<Subject<'a>>,
        scratch: &mut Scratch,
    ) -> Reading<'_> {
        let mut reading = Reading::default();
        let prefilter = match self.prefilter.get() {
            None if !self.has_own && self.entries.len() == BUILT_IN.len() => &USUAL_PREFILTER,
            _ => self.prefilter.get_or_init(|| self.prefilter(false)),
        };
        for index in prefilter.search(&[line], line.whole.len(), scratch).rules(line) {
            let rule = self.entries[index].rule();
            if matches!(rule.role, Role::Condition | Role::Progress) {
                let beside =
                    if rule.role == Role::Condition { &mut reading.condition } else { &mut reading.progress };
                if beside.is_none() && rule.matches(line, &next).is_some() {
                    *beside = Some(rule);
                }
            } else if reading.rule.is_none_or(|(first, _)| first.yields_to(rule)) {
                reading.rule = rule.matches(line, &next).map(|matched| (rule, matched)).or(reading.rule);
            }
        }
        reading
    }

    /// Where a landmark could next be in `text`. Built-in ones need a word of alarm; a tool's verdict leads to the rest.
    pub fn next_alarm(&self, text: &[u8]) -> Option<usize> {
        if self.has_own { (!text.is_empty()).then_some(0) } else { alarms::next(text) }
    }

    /// Whether a line in which [`Self::next_alarm`] found something is worth a look.
    pub fn is_alarming(&self, line: &[u8]) -> bool {
        self.has_own || alarms::rings(line, LANDMARK_BYTES)
    }

    /// The landmarks that may match one of a line's `readings`: the line, and then its ends behind each prefix.
    pub fn landmarks<'r: 's, 's>(
        &'r self,
        readings: &[Subject],
        scratch: &'s mut Scratch,
    ) -> Landmarks<'r, 's> {
        let filter = self.landmarks.get_or_init(|| self.prefilter(true));
        let (line, innermost) = (readings[0].whole, readings[readings.len() - 1].whole);
        let length = line.len() - innermost.len().saturating_sub(LANDMARK_BYTES);
        Landmarks { entries: &self.entries, candidates: filter.search(readings, length, scratch) }
    }

    fn prefilter(&self, landmarks_only: bool) -> Prefilter {
        let mut filter = Prefilter::default();
        for (index, entry) in self.entries.iter().enumerate() {
            match entry {
                Entry::BuiltIn(rule, _) if rule.landmark || !landmarks_only => {
                    for &PackedTrigger { literals, second_literals, leads } in rule.triggers {
                        let second_literals = second_literals.into();
                        filter.add(unpack(literals), Needs { rule: index, second_literals, leads });
                    }
                }
                Entry::Own(rule) if rule.is_landmark() || !landmarks_only => {
                    filter.add_own(index, trigger::of(&rule.pattern).expect("loading compiled the pattern"));
                }
                _ => {}
            }
        }
        filter
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn built_in_rules_are_complete() {
        let rules = RuleSet::built_in();
        let mut ids = HashSet::new();
        let mut problems = Vec::new();
        for rule in rules.iter() {
            let checks = [
                (ids.insert(&rule.id), "its id is taken".to_owned()),
                (
                    trigger::of(&rule.pattern).is_ok_and(|all| all.iter().all(|it| !it.literals.is_empty())),
                    "has no literal, so it would run on every line".to_owned(),
                ),
                (!rule.matches.is_empty() && !rule.rejects.is_empty(), "lacks examples".to_owned()),
            ];
            let failed = checks.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem);
            for problem in failed.chain(load::validate(rule).err()) {
                problems.push(format!("{}:{}: {} {problem}", rule.file, rule.line, rule.id));
            }
        }
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    }
}
