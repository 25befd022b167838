//! Jenkins. A stage can fail without saying so, so earlier stages stay in the running.

use super::{
    Clean, Closing, Dialect, Effect, Mark, Profile, Verdict, contains, name, number_after, starts_with_any,
};

pub const PROFILE: Profile = Profile {
    name: "Jenkins",
    closing: Closing::Job,
    stops_at_failure: false,
    recognises: |line| starts_with_any(line.text, &OPENINGS) || verdict(line.text).is_some(),
    start: || Box::new(Jenkins::default()),
};

const OPENINGS: [&str; 6] = [
    "[Pipeline] ",
    "Started by user ",
    "Started by timer",
    "Started by an SCM change",
    "Started by upstream project",
    "Running as SYSTEM",
];

#[derive(Default)]
struct Jenkins {
    /// A stage that has printed nothing yet. One that is skipped never will.
    next_stage: Option<String>,
    cleaning_up: bool,
    has_begun: bool,
}

impl Dialect for Jenkins {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if starts_with_any(text, &OPENINGS) && !std::mem::replace(&mut self.has_begun, true) {
            effects.push(Effect::Job);
        }
        if let Some(verdict) = verdict(text) {
            effects.push(Effect::Verdict(verdict));
        } else if let Some(stage) = text.strip_prefix(b"[Pipeline] { (") {
            self.cleaning_up = stage.starts_with(b"Declarative: Post Actions");
            self.next_stage = Some(name(stage.strip_suffix(b")").unwrap_or(stage)));
        } else if text == b"[Pipeline] End of Pipeline" {
            (self.cleaning_up, self.next_stage) = (false, None);
        } else if let Some(branch) = text.strip_prefix(b"Failed in branch ") {
            effects.extend([Effect::Rename(name(branch)), Effect::Fail]);
        } else if text.starts_with(b"Stage \"") && contains(text, b"\" skipped due to") {
            self.next_stage = None;
        } else if text.starts_with(b"Build step '") && text.ends_with(b"marked build as failure") {
            effects.push(Effect::Exit(None));
            self.cleaning_up = true;
            return Mark::Output;
        } else if !self.cleaning_up
            && !starts_with_any(text, &["[Pipeline] ", "[WS-CLEANUP]", "Sending e-mails"])
        {
            effects.extend(self.next_stage.take().map(Effect::BeginUnjudged));
            if text.starts_with(b"ERROR: script returned exit code") {
                effects.push(Effect::Exit(number_after(text, b"code ")));
            }
            return Mark::Output;
        }
        Mark::Hidden
    }
}

fn verdict(text: &[u8]) -> Option<Verdict> {
    match text.strip_prefix(b"Finished: ")? {
        b"SUCCESS" => Some(Verdict::Passed),
        b"FAILURE" | b"UNSTABLE" | b"ABORTED" => Some(Verdict::Failed),
        _ => None,
    }
}
