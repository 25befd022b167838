//! Travis CI. It runs every command of `script`, and says after each how it exited.

use super::{
    Clean, Closing, Dialect, Effect, Mark, Profile, Verdict, contains, name, number_after, starts_with_any,
};

pub const PROFILE: Profile = Profile {
    name: "Travis CI",
    closing: Closing::Job,
    stops_at_failure: false,
    recognises: |line| {
        line.overwritten.starts_with(b"travis_")
            || starts_with_any(line.text, &["travis_fold:", "travis_time:", "Using worker: "])
            || (line.text.starts_with(b"The command \"") && exit_code(line.text).is_some())
    },
    start: || Box::new(Travis::default()),
};

const TERMINATED: [&str; 5] = [
    "No output has been received in the last",
    "The job exceeded the maximum",
    "The log length has exceeded",
    "I'm sorry but your test run exceeded",
    "Your test run exceeded",
];

/// A command that is quoted over more lines than this was something else.
const MAX_QUOTED_LINES: usize = 200;

#[derive(Default)]
struct Travis {
    /// Commands are timed here, which tells them from the `$ command` lines that tools print.
    timed: bool,
    timer_started: bool,
    has_begun: bool,
    /// Further lines read of a command that the runner is quoting.
    quoting: Option<usize>,
}

impl Dialect for Travis {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if contains(line.overwritten, b"travis_time:start") || text.starts_with(b"travis_time:start") {
            (self.timed, self.timer_started) = (true, true);
        }
        if text.is_empty() {
            return Mark::Output;
        }
        if (self.timed || text.starts_with(b"Using worker: "))
            && !std::mem::replace(&mut self.has_begun, true)
        {
            effects.push(Effect::Job);
        }
        if text.starts_with(b"travis_") {
            return Mark::Hidden;
        }
        let timed = std::mem::take(&mut self.timer_started);
        if self.quoting.is_some() || text.starts_with(b"The command \"") {
            return self.quote(text, effects);
        }
        if let Some(command) = text.strip_prefix(b"$ ")
            && (timed || !self.timed)
        {
            effects.push(if self.timed {
                Effect::Begin(name(command))
            } else {
                Effect::BeginUnjudged(name(command))
            });
            return Mark::Script;
        } else if text.starts_with(b"Done. Your build exited with") {
            let passed = number_after(text, b"with ") == Some(0);
            effects.push(Effect::Verdict(if passed { Verdict::Passed } else { Verdict::Failed }));
        } else if text == b"Your build has been stopped." {
            effects.push(Effect::Verdict(Verdict::Failed));
        } else if starts_with_any(text, &TERMINATED) {
            effects.extend([Effect::Exit(None), Effect::Verdict(Verdict::Failed)]);
            return Mark::Error(text);
        } else {
            return Mark::Output;
        }
        Mark::Hidden
    }
}

impl Travis {
    fn quote<'a>(&mut self, text: &'a [u8], effects: &mut Vec<Effect>) -> Mark<'a> {
        let further_lines = self.quoting.take().map_or(0, |lines| lines + 1);
        match exit_code(text) {
            Some(0) => effects.push(Effect::Begin(String::new())),
            Some(code) => {
                effects.extend([Effect::Echoed(further_lines), Effect::Exit(Some(code))]);
                return if further_lines == 0 { Mark::Output } else { Mark::Hidden };
            }
            None if text.ends_with(b" times.") => effects.push(Effect::Fail),
            None if contains(text, b"\" failed. Retrying") || further_lines > MAX_QUOTED_LINES => {}
            None => self.quoting = Some(further_lines),
        }
        Mark::Hidden
    }
}

fn exit_code(text: &[u8]) -> Option<i32> {
    number_after(text, b"\" exited with ").or_else(|| number_after(text, b"\" failed and exited with "))
}
