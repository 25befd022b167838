//! Infers which program printed each line, from the prefixes that repeat.
//!
//! A host, a task runner and a build tool may each put something before the lines of what they run. Hound knows
//! none of them by name. It takes one prefix off at a time, for as long as nearby lines share it:
//!
//! ```text
//! 14:02:11 #14 0.35 @shop/cart:test: FAIL cart.test.js      stream #14, @shop/cart:test
//! 14:02:11 #14 0.36 @shop/stock:test: PASS stock.test.js    its sibling
//! 14:02:12 #14 ERROR: process did not complete              their parent, #14
//! ```
//!
//! Repetition alone is no proof, since `warning:`, `go:` and `src/cart.py:` repeat too. What gives a prefix away is
//! the text behind it. That is another program's output, so it starts in many ways, and has blank and indented
//! lines of its own. A tool's own signature also makes its lines readable: the rules know them better with it.

use std::collections::HashMap;
use std::ops::Range;

use hound_util::text::is_one_of;

use super::prefix::{self, Prefix, Style};
use super::row::Row;
use crate::rules::{Role, RuleSet, Scratch};

const MAX_DEPTH: usize = 8;
/// A label repeats if one of this many lines before it has it too. Siblings print in between.
const NEARBY: usize = 8;
/// The rules are asked about this many lines of a label.
const SAMPLE: usize = 24;
/// With these, programs say how much a line matters.
const LEVELS: &str = "trace debug dbg verbose info information notice note hint help log warn warning err error \
errors fatal critical severe panic fail failed failure ok pass passed skip skipped run expected received";

/// A program whose lines have a name before them. The first is the step itself, and has none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Source<'a> {
    pub name: &'a [u8],
    pub parent: usize,
    pub children: usize,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Line<'a> {
    /// Without its prefixes.
    pub text: &'a [u8],
    /// Its place among the sources.
    pub source: usize,
}

pub struct Nesting<'a> {
    pub lines: Vec<Line<'a>>,
    /// A parent comes before its children.
    pub sources: Vec<Source<'a>>,
    /// A prefix came off that [`readings`] would have left on.
    pub has_unusual_prefix: bool,
}

impl<'a> Nesting<'a> {
    pub fn infer(lines: impl Iterator<Item = &'a [u8]>, rules: &RuleSet) -> Self {
        let lines = lines.map(|text| Line { text, source: 0 }).collect();
        let mut nesting = Self { lines, sources: vec![Source::default()], has_unusual_prefix: false };
        nesting.peel((0..nesting.lines.len()).collect(), None, 0, rules);
        nesting
    }

    /// Takes the next prefix off `lines`, which have had the same ones so far, the last of them in the style `outer`.
    fn peel(&mut self, mut lines: Vec<usize>, outer: Option<Style>, depth: usize, rules: &RuleSet) {
        lines.retain(|&line| !self.lines[line].text.is_empty());
        if lines.is_empty() || depth == MAX_DEPTH {
            return;
        }
        let texts: Vec<_> = lines.iter().map(|&line| self.lines[line].text).collect();
        let mut groups = Level::of(&texts, outer).accepted(rules);
        if groups.iter().map(|group| group.members.len()).sum::<usize>() * 10 < texts.len() * 9 {
            let all = shared_by_all(&texts).filter(|all| !all.is_read_better_whole(&texts, rules));
            self.has_unusual_prefix |= all.is_some();
            groups = all.map_or(groups, |all| vec![all]);
        }
        let parent = self.lines[lines[0]].source;
        for group in groups {
            let source = if group.is_named() { self.source(parent, group.name) } else { parent };
            // Some hosts follow their clock with two spaces.
            let padding = usize::from(group.style == Style::Stamp && group.indents().start == 1);
            for &(at, rest) in &group.members {
                self.lines[lines[at]] = Line { text: rest.get(padding..).unwrap_or_default(), source };
            }
            self.peel(
                group.members.iter().map(|&(at, _)| lines[at]).collect(),
                Some(group.style),
                depth + 1,
                rules,
            );
        }
    }

    fn source(&mut self, parent: usize, name: &'a [u8]) -> usize {
        let known = self.sources.iter().rposition(|source| source.parent == parent && source.name == name);
        known.unwrap_or_else(|| {
            self.sources[parent].children += 1;
            self.sources.push(Source { name, parent, children: 0 });
            self.sources.len() - 1
        })
    }
}

/// The lines that start with one label, or with any time.
struct Group<'a> {
    style: Style,
    name: &'a [u8],
    is_indented: bool,
    /// Each line's place, and what follows the prefix.
    members: Vec<(usize, &'a [u8])>,
}

impl<'a> Group<'a> {
    fn is_named(&self) -> bool {
        !self.name.is_empty() && !is_level(self.name)
    }

    fn rests(&self) -> impl Iterator<Item = &'a [u8]> {
        self.members.iter().map(|&(_, rest)| rest)
    }

    /// The least and the most that the text behind it is indented.
    fn indents(&self) -> Range<usize> {
        let indents = self
            .rests()
            .filter(|rest| !rest.is_empty())
            .map(|rest| rest.len() - rest.trim_ascii_start().len());
        indents
            .map(|indent| indent..indent)
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end))
            .unwrap_or(0..0)
    }

    /// The text behind it has a layout of its own.
    fn relays(&self) -> bool {
        self.rests().any(<[u8]>::is_empty) || !self.indents().is_empty()
    }

    /// The text behind it, and behind any further prefixes, starts in at least three ways.
    fn is_varied(&self) -> bool {
        let mut starts = Vec::new();
        self.rests().any(|rest| {
            let start = Row::new(readings(rest).last().unwrap_or(rest))
                .body
                .iter()
                .take(3)
                .map(|byte| if byte.is_ascii_digit() { b'0' } else { *byte });
            let start = start.fold(0_u32, |start, byte| start << 8 | u32::from(byte));
            starts.extend(Some(start).filter(|start| !starts.contains(start)));
            starts.len() >= 3
        })
    }

    /// Half of its lines follow another within `distance` lines.
    fn repeats(&self, distance: usize) -> bool {
        let near = self.members.windows(2).filter(|pair| pair[1].0 - pair[0].0 <= distance).count();
        near > 0 && 2 * near >= self.members.len()
    }

    /// The rules know more of its lines with the prefix than without.
    fn is_read_better_whole(&self, texts: &[&[u8]], rules: &RuleSet) -> bool {
        let mut scratch = Scratch::default();
        let mut is_known = |text: &[u8]| {
            let reading = rules.read(Row::new(text).subject(), || None, &mut scratch);
            reading.progress.is_some()
                || reading.rule.is_some_and(|(rule, _)| !rule.generic || rule.role == Role::Noise)
        };
        let sample = self.members.iter().rev().step_by(self.members.len().div_ceil(SAMPLE));
        sample
            .map(|&(at, rest)| i32::from(is_known(texts[at])) - i32::from(readings(rest).any(&mut is_known)))
            .sum::<i32>()
            > 0
    }

    /// A logger dates its own messages, and begins each with a level.
    fn is_loggers(&self) -> bool {
        let has_level = |rest: &&[u8]| {
            let words = rest.split(|&byte| byte == b' ').take(2);
            Row::new(rest).body.len() == rest.len()
                && words.into_iter().any(|word| !word.starts_with(b"[") && is_level(word))
        };
        !self.relays() && 10 * self.rests().filter(has_level).count() >= 7 * self.members.len()
    }
}

/// The lines at one depth, by what they start with.
struct Level<'t, 'a> {
    texts: &'t [&'a [u8]],
    outer: Option<Style>,
    groups: Vec<Group<'a>>,
}

impl<'t, 'a> Level<'t, 'a> {
    fn of(texts: &'t [&'a [u8]], outer: Option<Style>) -> Self {
        let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::new());
        let mut last = None;
        for (at, text) in texts.iter().enumerate() {
            let Some(Prefix { style, name, is_indented, rest }) = prefix::of(text) else { continue };
            let key = (style, name, is_indented);
            let place = match last {
                Some((last, place)) if last == key => place,
                _ => *places.entry(key).or_insert(groups.len()),
            };
            if place == groups.len() {
                groups.push(Group { style, name, is_indented, members: Vec::new() });
            }
            groups[place].members.push((at, rest));
            last = Some((key, place));
        }
        Self { texts, outer, groups }
    }

    fn accepted(mut self, rules: &RuleSet) -> Vec<Group<'a>> {
        let mut lines_of_style = HashMap::<_, usize>::new();
        for group in &self.groups {
            *lines_of_style.entry((group.style, group.is_indented)).or_default() += group.members.len();
        }
        let style = |group: &Group| (group.style, group.is_indented);
        let is_own = |group: &Group| self.is_tools_own(group, rules);
        let proven: Vec<_> = self
            .groups
            .iter()
            .map(|group| self.is_prefix(group, lines_of_style[&style(group)]) && !is_own(group))
            .collect();
        let styles: Vec<_> =
            self.groups.iter().zip(&proven).filter(|(_, is)| **is).map(|(group, _)| style(group)).collect();
        // A task that printed one line has a label too, in the style of its siblings'.
        let is_sibling = |group: &Group| {
            group.style != Style::Word && group.is_named() && styles.contains(&style(group)) && !is_own(group)
        };
        let keep: Vec<_> =
            self.groups.iter().zip(proven).map(|(group, is)| is || is_sibling(group)).collect();
        let mut keep = keep.into_iter();
        self.groups.retain(|_| keep.next() == Some(true));
        self.groups
    }

    /// `alike` lines have a label of its style.
    fn is_prefix(&self, group: &Group, alike: usize) -> bool {
        let (count, total) = (group.members.len(), self.texts.len());
        let covers = 10 * count >= 9 * total;
        let is_common = 2 * alike >= total;
        let is_label = || count >= 3 && group.repeats(NEARBY) && group.is_varied();
        match group.style {
            Style::Seconds if self.outer == Some(Style::Number(b'#')) => true,
            _ if count < 2 => false,
            Style::Stamp | Style::Seconds if group.is_indented && !covers => false,
            Style::Stamp => !group.is_loggers(),
            Style::Seconds => count >= 3 && group.repeats(1) && group.is_varied(),
            // A mark by itself ends the prefix before it.
            _ if group.name.is_empty() => self.outer.is_some() && 2 * count >= total,
            // A host may mark standard output and standard error with levels.
            Style::BracketAndColon if !group.is_named() => is_common,
            _ if !group.is_named() => false,
            Style::Word => {
                count >= 4
                    && group.repeats(2)
                    && group.is_varied()
                    && group.relays()
                    && (covers || !group.is_indented)
            }
            _ if group.is_indented => is_label() && (covers || group.relays()),
            Style::Bar(_) | Style::Compound => group.repeats(NEARBY),
            Style::Bracket | Style::BracketAndColon | Style::Number(_) => {
                (covers && count >= 3) || (is_label() && (group.relays() || is_common))
            }
        }
    }

    /// The label is part of what a tool says. Without it, redaction or the rules would miss what its lines mean.
    fn is_tools_own(&self, group: &Group, rules: &RuleSet) -> bool {
        let is_timed = |rest| prefix::of(rest).is_some_and(|inner| inner.style == Style::Seconds);
        let is_runners = match group.style {
            Style::Number(b'#') => group.rests().any(is_timed),
            Style::Compound | Style::Bar(_) => group.relays(),
            _ => false,
        };
        if !group.is_named() || is_runners {
            return false;
        }
        if Row::new(self.texts[group.members[0].0]).is_tagged()
            || (group.style == Style::Word && hound_redact::is_name_of_secret(group.name))
        {
            return true;
        }
        group.is_read_better_whole(self.texts, rules)
    }
}

/// The text, and what is left of it behind each thing that could be a prefix.
pub fn readings(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(text), |text| Some(prefix::of(text)?.rest).filter(|rest| !rest.is_empty()))
        .take(MAX_DEPTH)
}

/// Nearly all of these lines have a prefix of no usual shape.
pub fn share_a_prefix(texts: &[&[u8]]) -> bool {
    shared_by_all(texts).is_some()
}

/// A prefix of no usual shape, which nearly every line has.
fn shared_by_all<'a>(texts: &[&'a [u8]]) -> Option<Group<'a>> {
    const FEWEST_LINES: usize = 8;
    const LONGEST: usize = 120;
    if texts.len() < FEWEST_LINES {
        return None;
    }
    let model = texts[texts.len() / 2..].iter().take(FEWEST_LINES).max_by_key(|text| text.len())?;
    let model = &model[..model.len().min(LONGEST)];
    let (mut lengths, allowed) = (Vec::with_capacity(texts.len()), texts.len() / 50);
    let mut strangers = 0;
    for text in texts {
        let (in_model, in_line) = prefix::shared_start(model, text);
        strangers += usize::from(in_model == 0);
        if strangers > allowed {
            return None;
        }
        // A line that has nothing behind the prefix has lost its last space.
        lengths.push(in_model + usize::from(in_line == text.len() && model.get(in_model) == Some(&b' ')));
    }
    let shared = &model[..*lengths.select_nth_unstable(allowed).1];
    let is_tagged = |&at: &usize| {
        (at == 0 || shared[at - 1] == b' ') && Row::new(&shared[at..]).is_tagged() && !shared.ends_with(b"]")
    };
    let shared = &shared[..(0..shared.len()).find(is_tagged).unwrap_or(shared.len())];
    let shared = &shared[..=shared.iter().rposition(|byte| b" \t]|>".contains(byte))?];
    let bare = shared.trim_ascii_end();
    let rest = |(at, text): (usize, &&'a [u8])| {
        let (in_model, in_line) = prefix::shared_start(bare, text);
        let separator = usize::from(shared.len() > bare.len());
        (in_model == bare.len()).then(|| (at, text.get(in_line + separator..).unwrap_or_default()))
    };
    let members = texts.iter().enumerate().filter_map(rest).collect();
    let group = Group { style: Style::Word, name: b"", is_indented: false, members };
    let is_plain = !bare.is_empty()
        && !is_level(bare.split(|&byte| byte == b' ').next()?)
        && !hound_redact::is_name_of_secret(bare);
    (is_plain && group.relays() && group.is_varied()).then_some(group)
}

/// `INFO`, `[warn]`, `npm notice` or `ERROR:root`
fn is_level(name: &[u8]) -> bool {
    let is_one = |word: Option<&[u8]>| {
        let word = word.unwrap_or_default();
        let letters = word
            .iter()
            .position(u8::is_ascii_alphanumeric)
            .zip(word.iter().rposition(u8::is_ascii_alphanumeric));
        letters.is_some_and(|(first, last)| is_one_of(&word[first..=last], LEVELS))
    };
    is_one(name.split(|byte| b" :".contains(byte)).next())
        || (!name.contains(&b'/') && is_one(name.rsplit(|&byte| byte == b' ').next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line as `source>source: text`.
    fn inferred(text: &str) -> Vec<String> {
        let nesting =
            Nesting::infer(text.lines().map(|line| line.trim_end().as_bytes()), &RuleSet::built_in());
        let describe = |line: &Line| {
            let sources = std::iter::successors(Some(line.source), |&at| Some(nesting.sources[at].parent));
            let mut names: Vec<_> =
                sources.take_while(|&at| at > 0).map(|at| nesting.sources[at].name).collect();
            names.reverse();
            format!("{}: {}", String::from_utf8_lossy(&names.join(&b'>')), String::from_utf8_lossy(line.text))
        };
        nesting.lines.iter().map(describe).collect()
    }

    #[test]
    fn prefixes_come_off_to_any_depth_and_name_their_streams() {
        let log = "14:02:11.5 #14 0.35 @shop/cart:test: FAIL cart.test.js\n\
                   14:02:11.6 #14 0.36 @shop/stock:test: PASS stock.test.js\n\
                   14:02:11.7 #14 0.37 @shop/cart:test:   adds tax\n\
                   14:02:11.8 #14 0.38 @shop/cart:test:\n\
                   14:02:12.0 #14 ERROR: process did not complete\n\
                   14:02:12.1 #14 DONE 1.0s\n\
                   14:02:12.2 the build failed";
        let expected = [
            "#14>@shop/cart:test: FAIL cart.test.js",
            "#14>@shop/stock:test: PASS stock.test.js",
            "#14>@shop/cart:test:   adds tax",
            "#14>@shop/cart:test: ",
            "#14: ERROR: process did not complete",
            "#14: DONE 1.0s",
            ": the build failed",
        ];
        assert_eq!(inferred(log), expected);
    }

    #[test]
    fn what_merely_repeats_stays() {
        for log in [
            "src/cart.py: unused import\nsrc/cart.py: line too long\nsrc/cart.py: no docstring\nsrc/cart.py: bad name",
            "hint: Pull first.\nhint:\nhint:   git pull\nhint: See the manual.",
            "[INFO] Building shop\n[INFO]\n[INFO]   compiling\n[INFO] Tests run",
            "#0 0x55d1 in total\n#1 0x55d2 in main\n#2 0x55d3 in start",
            "2026-03-14 09:00:00 INFO started\n2026-03-14 09:00:01 ERROR no cache\n2026-03-14 09:00:02 INFO done",
            "password: one\npassword:\npassword:   two\npassword: six",
        ] {
            assert_eq!(inferred(log), log.lines().map(|line| format!(": {line}")).collect::<Vec<_>>());
        }
    }
}
