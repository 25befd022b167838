//! CircleCI. Each step's output opens with its shell and its script.

use super::{Clean, Closing, Dialect, Effect, Mark, Profile, name, number_after, starts_with_any};

pub const PROFILE: Profile = Profile {
    name: "CircleCI",
    closing: Closing::Step,
    stops_at_failure: true,
    recognises: |line| {
        opens_step(line.text)
            || starts_with_any(line.text, &["CircleCI received exit code", "Exited with code "])
    },
    start: || Box::new(CircleCi::default()),
};

#[derive(Default)]
struct CircleCi {
    script_follows: bool,
}

impl Dialect for CircleCi {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if std::mem::replace(&mut self.script_follows, opens_step(text)) {
            effects.push(Effect::Begin(name(text)));
            return Mark::Script;
        } else if text == b"CircleCI received exit code 0" {
            effects.push(Effect::Begin(String::new()));
        } else if text.starts_with(b"Exited with code ") {
            let code = number_after(text, b"exit status ").or_else(|| number_after(text, b"code "));
            effects.push(Effect::Exit(code));
            return Mark::Output;
        } else if text.starts_with(b"Too long with no output") {
            effects.push(Effect::Exit(None));
            return Mark::Error(text);
        } else if !self.script_follows && !text.starts_with(b"CircleCI received exit code") {
            return Mark::Output;
        }
        Mark::Hidden
    }
}

fn opens_step(text: &[u8]) -> bool {
    text.starts_with(b"#!/bin/") && text.ends_with(b" -eo pipefail")
}
