//! What each line signifies by itself: the rules' reading of it, tempered by its level and colour.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;
use std::thread;

use hound_model::Kind;

use super::frames::looks_like_frame;
use super::quoted::{is_numbered_source, may_be_title, names_group, titles_tests};
use super::row::{Emphasis, Level, Row};
use super::rspec_outline::outlines;
use super::stock_words::{Specificity, specificity};
use crate::rules::{Field, Matched, Reading, Role, Rule, RuleSet, Scratch, Strength, Subject};

/// Fewer rows are not worth a thread.
const MATCHED_ALONE: usize = 96;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

#[derive(Debug, Clone, Copy)]
pub struct Sign<'r> {
    /// None where only the level, the colour or a condition speaks.
    pub rule: Option<&'r Rule>,
    pub role: Role,
    pub strength: Strength,
    pub condition: Option<&'r Rule>,
}

impl Sign<'_> {
    /// It says why something failed, and is not to be doubted lightly.
    pub fn explains(&self) -> bool {
        matches!(self.role, Role::Cause | Role::Condition) && self.strength >= Strength::Likely
    }
}

/// All that the rules make of a row.
#[derive(Clone, Copy, Default)]
struct Meaning<'r> {
    sign: Option<Sign<'r>>,
    progress: Option<&'r Rule>,
}

/// Rows with their signs: what the readers of blocks work on. A row is matched when first asked about.
pub struct MatchedRows<'a, 'r> {
    pub rows: Vec<Row<'a>>,
    signs: Vec<OnceLock<Meaning<'r>>>,
    /// Where every indented row is a test's title.
    outlines: OnceLock<Vec<Range<usize>>>,
    rules: &'r RuleSet,
}

impl<'a, 'r> MatchedRows<'a, 'r> {
    pub fn read(rows: Vec<Row<'a>>, rules: &'r RuleSet) -> Self {
        Self { signs: vec![OnceLock::new(); rows.len()], rows, outlines: OnceLock::new(), rules }
    }

    pub fn sign(&self, index: usize) -> Option<Sign<'r>> {
        self.meaning(index).sign
    }

    /// The progress rule that matches the row.
    pub fn progress(&self, index: usize) -> Option<&'r Rule> {
        self.meaning(index).progress
    }

    fn meaning(&self, index: usize) -> Meaning<'r> {
        let (row, rest) = (&self.rows[index], &self.rows[index..]);
        if row.is_blank() {
            return Meaning::default();
        }
        *self.signs[index].get_or_init(|| {
            if row.indent > 0 && self.is_in_outline(index) {
                return Meaning::default();
            }
            let reading = SCRATCH
                .with_borrow_mut(|scratch| self.rules.read(row.subject(), || self.below(index), scratch));
            let is_outcome = |sign: &Sign| matches!(sign.role, Role::Test | Role::Passed | Role::Noise);
            let is_shape = |sign: &Sign| sign.rule.is_none_or(|rule| rule.generic);
            let is_quoted = |sign: &Sign| titles_tests(rest) || is_shape(sign) && is_numbered_source(row);
            let is_title = |rule: &Rule| rule.strength == Strength::Certain && may_be_title(rest, rule);
            // A certain condition outranks a failed test and survives a pass, so a title must not be taken for one.
            let reading = Reading { condition: reading.condition.filter(|rule| !is_title(rule)), ..reading };
            let is_group = |sign: &Sign| is_shape(sign) && names_group(&self.rows, index);
            let sign =
                sign(row, reading).filter(|sign| (is_outcome(sign) || !is_quoted(sign)) && !is_group(sign));
            Meaning { sign: sign.map(|sign| self.weighed(index, sign)), progress: reading.progress }
        })
    }

    fn is_in_outline(&self, index: usize) -> bool {
        let outlines = self.outlines.get_or_init(|| outlines(&self.rows));
        let next = outlines.get(outlines.partition_point(|outline| outline.end <= index));
        next.is_some_and(|outline| outline.contains(&index))
    }

    /// Does `work`, which goes through `rows` from their start, while a second thread matches them from their end.
    pub fn helped<T>(&self, rows: Range<usize>, work: impl FnOnce() -> T) -> T {
        if rows.len() < MATCHED_ALONE {
            return work();
        }
        let unmatched = rows.rev().take_while(|&index| self.signs[index].get().is_none());
        thread::scope(|threads| {
            // If the system grants no thread, `work` matches them all.
            _ = thread::Builder::new()
                .spawn_scoped(threads, || unmatched.for_each(|index| _ = self.sign(index)));
            work()
        })
    }

    /// A shape is worth what its line says, and what stands under it.
    fn weighed(&self, index: usize, sign: Sign<'r>) -> Sign<'r> {
        let is_shape = sign.rule.is_some_and(|rule| rule.generic && !rule.heading);
        if !is_shape || !sign.role.is_candidate() || sign.condition.is_some() {
            return sign;
        }
        let (row, below) = (&self.rows[index], self.next_text(index).map(|next| &self.rows[next]));
        if self.is_above_stack(index) {
            let raised = sign.strength == Strength::Possible && row.level != Level::Warning;
            return if raised { Sign { strength: Strength::Likely, ..sign } } else { sign };
        }
        let leads_on = row.body.ends_with(b":") || below.is_some_and(|below| below.indent > row.indent + 1);
        // A mark or a crash is news even if it names no more than an item.
        let is_plain = sign.role == Role::Cause
            && sign.rule.is_some_and(|rule| {
                rule.item.is_none() && matches!(rule.kind, Kind::Unknown | Kind::RuntimeError)
            });
        match specificity(row.body) {
            Specificity::None if !leads_on => Sign { role: Role::Wrapper, rule: None, ..sign },
            Specificity::Name if !leads_on && is_plain => {
                Sign { strength: sign.strength.min(Strength::Possible), ..sign }
            }
            _ => sign,
        }
    }

    pub fn is_above_stack(&self, index: usize) -> bool {
        let below = self.next_text(index).map(|next| &self.rows[next]);
        below.is_some_and(|below| is_stack_of(&self.rows[index], below))
    }

    /// The first row from the line `number` on.
    pub fn index_of(&self, number: u64) -> usize {
        self.rows.partition_point(|row| row.number < number)
    }

    /// The rule, if the row is one that is looked for even in a skimmed page.
    pub fn landmark(&self, index: usize) -> Option<&'r Rule> {
        let row = &self.rows[index];
        SCRATCH.with_borrow_mut(|scratch| {
            self.rules.landmarks(&[row.subject()], scratch).find(row.subject(), || self.below(index))
        })
    }

    pub fn below(&self, index: usize) -> Option<Subject<'a>> {
        self.next_text(index).map(|next| self.rows[next].subject())
    }

    /// The next row that is not blank, if it is near.
    pub fn next_text(&self, index: usize) -> Option<usize> {
        (index + 1..self.rows.len().min(index + 6)).find(|&next| !self.rows[next].is_blank())
    }

    pub fn role(&self, index: usize) -> Option<Role> {
        self.sign(index).map(|sign| sign.role)
    }

    pub fn rule(&self, index: usize) -> Option<&'r Rule> {
        self.sign(index)?.rule
    }
}

pub fn is_stack_of(row: &Row, below: &Row) -> bool {
    below.indent > row.indent && looks_like_frame(below.body)
}

fn sign<'r>(row: &Row, reading: Reading<'r>) -> Option<Sign<'r>> {
    let by_look = match (row.emphasis, row.level) {
        (Emphasis::Flagged, _) => Some(Strength::Likely),
        (_, Level::Error) => Some(Strength::Possible),
        (Emphasis::Red, _) => Some(Strength::Faint),
        _ => None,
    };
    let by_look = by_look.filter(|_| row.body.iter().any(u8::is_ascii_alphabetic));
    let mut sign = match (reading.rule, reading.condition) {
        (Some((rule, _)), condition) => {
            Sign { rule: Some(rule), role: rule.role, strength: rule.strength, condition }
        }
        (None, Some(rule)) => {
            Sign { rule: None, role: Role::Condition, strength: rule.strength, condition: Some(rule) }
        }
        (None, None) => Sign { rule: None, role: Role::Cause, strength: by_look?, condition: None },
    };
    let fatal_condition = sign.condition.is_some_and(|rule| rule.strength == Strength::Certain);
    let generic = sign.rule.is_none_or(|rule| rule.generic);
    match sign.role {
        Role::Noise if generic && fatal_condition && sign.strength < Strength::Certain => {
            (sign.rule, sign.role, sign.strength) = (None, Role::Condition, Strength::Certain);
        }
        Role::Noise | Role::Advice | Role::Passed => sign.condition = None,
        // A test's name can hold any words.
        Role::Test if !sign.rule.is_some_and(|rule| rule.can_capture(Field::Pattern, "message")) => {
            sign.condition = None
        }
        Role::Cause | Role::Condition => {
            let spelt_out = matches!(reading.rule, Some((rule, Matched::Whole)) if !rule.generic);
            let warns = (row.level == Level::Warning && !spelt_out)
                || (generic && sign.condition.is_none() && opens_as_warning(row));
            let warns = warns
                || (sign.strength == Strength::Faint && sign.rule.is_some_and(|_| row.contains("arning")));
            sign.strength = sign.strength.max(sign.condition.map_or(Strength::Faint, |rule| rule.strength));
            if warns {
                sign.strength = if fatal_condition { Strength::Certain } else { Strength::Faint };
            } else if row.level == Level::Info && generic {
                sign.strength = sign.strength.weaker();
            }
            sign.strength = sign.strength.max(by_look.unwrap_or(Strength::Faint));
        }
        _ => {}
    }
    Some(sign)
}

/// `WARNING: …`, `npm warn …` or `(node:41) DeprecationWarning: …`, whatever words of failure follow.
fn opens_as_warning(row: &Row) -> bool {
    let words = row.body.split(|&byte| byte == b' ').take(2).map(|word| word.to_ascii_lowercase());
    let mut words =
        words.take_while(|word| memchr::memmem::find(word, b"err").is_none() && !word.starts_with(b"fa"));
    let is_warning = |word: Vec<u8>| {
        ["warning:", "[warn]", "[warning]"].iter().any(|end| word.ends_with(end.as_bytes()))
            || [&b"warn"[..], b"warn:", b"warning"].contains(&&word[..])
    };
    row.emphasis != Emphasis::Flagged && (words.any(is_warning) || row.contains(" [WARN] "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_the_second_thread_matched_have_the_same_signs() {
        let rules = RuleSet::built_in();
        // The first and the fourth are read by the line below them. An odd length moves them across the middle.
        let lines =
            ["3c3", "", "< 90", "cannot load the cart", "    at load (cart.js:3:9)", "done", "ok 1 tax"];
        for start in 0..2 * lines.len() {
            let rows = || lines.iter().cycle().take(MATCHED_ALONE + 99).map(|line| Row::new(line.as_bytes()));
            let [ahead, lazy] = [(); 2].map(|()| MatchedRows::read(rows().collect(), &rules));
            ahead.helped(start..MATCHED_ALONE + 50, || ());
            for index in (MATCHED_ALONE / 2..MATCHED_ALONE / 2 + 60).chain(MATCHED_ALONE..MATCHED_ALONE + 99)
            {
                let read = |output: &MatchedRows| {
                    output
                        .sign(index)
                        .map(|sign| (sign.rule.map(|rule| rule.id.to_string()), sign.role, sign.strength))
                };
                assert_eq!(read(&ahead), read(&lazy), "row {index}");
            }
        }
    }
}
