//! Buildkite. The agent opens its phases with `~~~`; scripts open theirs with `---` and `+++`.

use super::{Clean, Closing, Dialect, Effect, Mark, Profile, contains, name, number_after, starts_with_any};

pub const PROFILE: Profile = Profile {
    name: "Buildkite",
    closing: Closing::None,
    stops_at_failure: true,
    recognises: |line| {
        line.text.starts_with(b"~~~ ")
            && starts_with_any(&line.text[4..], &["Preparing ", "Running ", "Setting up plugins"])
    },
    start: || Box::new(Buildkite),
};

struct Buildkite;

impl Dialect for Buildkite {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if let Some(title) = text.strip_prefix(b"~~~ ") {
            effects.push(Effect::Begin(name(title)));
            if contains(title, b"pre-exit") || contains(title, b"post-") || title.starts_with(b"Uploading") {
                effects.push(Effect::Cleanup);
            }
        } else if let Some(command) = text.strip_prefix(b"$ ") {
            effects.push(Effect::Rename(name(command)));
        } else if let Some(error) = text.strip_prefix("🚨 ".as_bytes()) {
            effects.push(Effect::Exit(number_after(error, b"exited with status ")));
            return Mark::Plain(error);
        } else if text.starts_with(b"# Received cancellation signal") {
            effects.push(Effect::Fail);
            return Mark::Error(text);
        } else if text != b"^^^ +++" && !text.starts_with(b"user command error: ") {
            return Mark::Output;
        }
        Mark::Hidden
    }
}
