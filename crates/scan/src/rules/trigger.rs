//! Finds what a line must hold for a pattern to match it. Shared with the build script.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// More alternatives than this cost more to search for than their extra length saves.
const MAX_ALTERNATIVES: usize = 12;
/// Second literals are searched for one by one.
const MAX_SECOND_LITERALS: usize = 6;
/// Past this length a literal is no rarer.
const ENOUGH: usize = 14;

type Literals = Vec<Vec<u8>>;

/// Letter case and the value of a digit are ignored, so that `(?i)` and `\d` still yield literals.
pub const fn fold(byte: u8) -> u8 {
    if byte.is_ascii_digit() { b'0' } else { byte.to_ascii_lowercase() }
}

/// A bit for each byte.
pub type Leads = [u64; 4];
const ANY: Leads = [u64::MAX; 4];

/// What a line needs for one of a pattern's alternatives to match.
pub struct Trigger {
    /// Folded literals of which every match holds at least one. Empty if there are none.
    pub literals: Literals,
    /// Another set of which every match holds one, such as `:0` beside `error`. Empty if there is none.
    pub second_literals: Literals,
    /// The bytes that a matching line can start with.
    pub leads: Leads,
}

/// A line that matches meets one of these. In `^all passed|, 0 failed`, "passed" then counts only after an `a`.
pub fn of(pattern: &str) -> Result<Vec<Trigger>, Box<regex_syntax::Error>> {
    let hir =
        ParserBuilder::new().unicode(false).utf8(false).build().parse(&super::place::outline(pattern))?;
    let branches = match hir.kind() {
        HirKind::Alternation(branches) => branches,
        _ => std::slice::from_ref(&hir),
    };
    let mut triggers = Vec::<Trigger>::new();
    for new in branches.iter().map(of_branch) {
        let is_alike = |old: &&mut Trigger| {
            (old.literals.is_empty(), &old.second_literals, old.leads)
                == (new.literals.is_empty(), &new.second_literals, new.leads)
        };
        match triggers.iter_mut().find(is_alike) {
            Some(old) => old.literals.extend(new.literals),
            None => triggers.push(new),
        }
    }
    for Trigger { literals, .. } in &mut triggers {
        literals.sort();
        literals.dedup();
    }
    Ok(triggers)
}

fn of_branch(hir: &Hir) -> Trigger {
    let mut literals = best(hir, &|_| true);
    if literals.iter().any(|literal| literal.len() < 2) {
        literals.clear();
    }
    let holds = |long: &[u8], short: &[u8]| long.windows(short.len()).any(|part| part == short);
    let is_new = |second: &Vec<u8>| !second.is_empty() && !literals.iter().any(|first| holds(first, second));
    let mut second_literals = best(hir, &|second_literals| {
        second_literals.len() <= MAX_SECOND_LITERALS && second_literals.iter().all(is_new)
    });
    second_literals.sort();
    second_literals.dedup();
    if second_literals.len() > MAX_SECOND_LITERALS {
        second_literals.clear();
    }
    let mut leads = [0; 4];
    let anchored = hir.properties().look_set_prefix().contains(Look::Start);
    let leads = if anchored && !add_leads(hir, &mut leads) { leads } else { ANY };
    Trigger { literals, second_literals, leads }
}

/// Adds the bytes that a match of `hir` can start with. True if it can also be empty.
fn add_leads(hir: &Hir, leads: &mut Leads) -> bool {
    let mut add = |byte: u8| leads[usize::from(byte / 64)] |= 1 << (byte % 64);
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => return true,
        HirKind::Capture(capture) => return add_leads(&capture.sub, leads),
        HirKind::Repetition(repetition) => return add_leads(&repetition.sub, leads) || repetition.min == 0,
        HirKind::Concat(parts) => return parts.iter().all(|part| add_leads(part, leads)),
        HirKind::Alternation(branches) => {
            return branches.iter().filter(|branch| add_leads(branch, leads)).count() > 0;
        }
        HirKind::Literal(literal) => add(literal.0[0]),
        HirKind::Class(Class::Bytes(bytes)) => {
            bytes.iter().flat_map(|byte| byte.start()..=byte.end()).for_each(add)
        }
        HirKind::Class(Class::Unicode(chars)) => {
            let first_byte = |char: char| char.encode_utf8(&mut [0; 4]).as_bytes()[0];
            chars.iter().flat_map(|char| first_byte(char.start())..=first_byte(char.end())).for_each(add);
        }
    }
    false
}

/// The rarest of the sets that are `allowed`.
fn best(hir: &Hir, allowed: &dyn Fn(&Literals) -> bool) -> Literals {
    if let Some(literals) = exact(hir).filter(allowed) {
        return literals;
    }
    match hir.kind() {
        HirKind::Capture(capture) => best(&capture.sub, allowed),
        HirKind::Repetition(repetition) if repetition.min > 0 => best(&repetition.sub, allowed),
        HirKind::Alternation(branches) => {
            let each: Vec<Literals> = branches.iter().map(|branch| best(branch, allowed)).collect();
            if each.iter().any(Vec::is_empty) { Vec::new() } else { each.concat() }
        }
        HirKind::Concat(_) => best_of_sequence(&flatten(hir), allowed),
        _ => Vec::new(),
    }
}

/// Tries every run of adjacent fixed parts, and what each other part needs by itself.
fn best_of_sequence(parts: &[&Hir], allowed: &dyn Fn(&Literals) -> bool) -> Literals {
    let mut options = Vec::new();
    let mut run: Literals = vec![Vec::new()];
    for part in parts {
        if let Some(next) = exact(part) {
            let longer = product(&run, &next);
            options.push(run);
            run = longer.unwrap_or(next);
            continue;
        }
        options.push(best(part, allowed));
        // `\d+` ends one run with a digit and starts the next with one.
        let edge = repeated(part).unwrap_or_else(|| vec![Vec::new()]);
        options.push(product(&run, &edge).unwrap_or(run));
        run = edge;
    }
    options.push(run);
    options
        .into_iter()
        .filter(|option| !option.is_empty() && allowed(option))
        .max_by_key(rarity)
        .unwrap_or_default()
}

/// A set is as common as its most common member. Spaces and digits say little.
fn rarity(literals: &Literals) -> (usize, std::cmp::Reverse<usize>) {
    let weight = |literal: &Vec<u8>| -> usize {
        let sum: usize = literal.iter().map(|byte| if matches!(byte, b' ' | b'0') { 1 } else { 2 }).sum();
        if literal.len() < 2 { 0 } else { sum.min(2 * ENOUGH) }
    };
    (literals.iter().map(weight).min().unwrap_or(0), std::cmp::Reverse(literals.len()))
}

fn flatten(hir: &Hir) -> Vec<&Hir> {
    match hir.kind() {
        HirKind::Concat(parts) => parts.iter().flat_map(flatten).collect(),
        HirKind::Capture(capture) => flatten(&capture.sub),
        _ => vec![hir],
    }
}

fn repeated(hir: &Hir) -> Option<Literals> {
    match hir.kind() {
        HirKind::Repetition(repetition) if repetition.min > 0 => {
            let once = exact(&repetition.sub)?;
            (1..repetition.min.min(4)).try_fold(once.clone(), |all, _| product(&all, &once))
        }
        _ => None,
    }
}

/// Every folded string that `hir` matches, if there are few.
fn exact(hir: &Hir) -> Option<Literals> {
    let mut all: Literals = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![Vec::new()],
        HirKind::Literal(literal) => vec![literal.0.iter().map(|&byte| fold(byte)).collect()],
        HirKind::Class(class) => members(class)?,
        HirKind::Capture(capture) => exact(&capture.sub)?,
        HirKind::Repetition(repetition) if (repetition.min, repetition.max) == (0, Some(1)) => {
            [exact(&repetition.sub)?, vec![Vec::new()]].concat()
        }
        HirKind::Repetition(repetition) if repetition.max == Some(repetition.min) && repetition.min <= 4 => {
            repeated(hir)?
        }
        HirKind::Repetition(_) => return None,
        HirKind::Alternation(branches) => branches.iter().map(exact).collect::<Option<Vec<_>>>()?.concat(),
        HirKind::Concat(parts) => {
            parts.iter().try_fold(vec![Vec::new()], |run, part| product(&run, &exact(part)?))?
        }
    };
    all.sort();
    all.dedup();
    (all.len() <= MAX_ALTERNATIVES).then_some(all)
}

fn members(class: &Class) -> Option<Literals> {
    let mut members: Literals = match class {
        Class::Bytes(bytes) => {
            bytes.iter().flat_map(|range| range.start()..=range.end()).map(|byte| vec![fold(byte)]).collect()
        }
        Class::Unicode(chars) => {
            let chars = chars.iter().flat_map(|range| range.start()..=range.end()).take(64);
            chars.map(|char| char.to_string().bytes().map(fold).collect()).collect()
        }
    };
    members.sort();
    members.dedup();
    (members.len() <= 8).then_some(members)
}

fn product(left: &Literals, right: &Literals) -> Option<Literals> {
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| [a.as_slice(), b].concat()));
    (left.len() * right.len() <= MAX_ALTERNATIVES).then(|| pairs.collect())
}

#[cfg(test)]
mod tests {
    fn literals(pattern: &str) -> Vec<String> {
        let literals = super::of(pattern).unwrap().into_iter().flat_map(|trigger| trigger.literals);
        literals.map(|bytes| String::from_utf8(bytes).unwrap()).collect()
    }

    #[test]
    fn picks_the_longest_fixed_text() {
        assert_eq!(literals(r"^(?<file>\S+): No such file"), [": no such file"]);
    }

    #[test]
    fn folds_case_and_digits() {
        assert_eq!(literals(r"(?i)Exit \d+ now"), ["exit 0"]);
        assert_eq!(literals(r"\S+:\d+"), [":0"]);
        assert_eq!(literals(r"error (?:CP\d{4}|PKV\d{3}): .+"), ["error cp0000: ", "error pkv000: "]);
    }

    #[test]
    fn needs_one_literal_from_every_branch() {
        assert_eq!(literals(r"^(?:panic.*now|fatal)"), ["fatal", "panic"]);
        assert!(literals(r"^(?:panic|\w+)").is_empty());
    }

    #[test]
    fn a_second_literal_is_no_part_of_the_first() {
        let second_literals = |pattern| super::of(pattern).unwrap().remove(0).second_literals;
        assert_eq!(second_literals(r"^\S+[:(]\d+\W+error"), [b"(0", b":0"]);
        assert!(
            second_literals(r"error:.+:").is_empty() && second_literals(r"^(?:panic.*now|fatal)").is_empty()
        );
    }

    #[test]
    fn optional_text_is_not_required() {
        assert_eq!(literals(r"(?:very long prefix \w+)?oops"), ["oops"]);
    }
}
