//! GitLab CI. It names no failed step: the script stops at the command that failed.

use super::{Clean, Closing, Dialect, Effect, Mark, Profile, Verdict, name, number_after, starts_with_any};
use crate::scan::transport::Colour;

pub const PROFILE: Profile = Profile {
    name: "GitLab CI",
    closing: Closing::Job,
    stops_at_failure: true,
    recognises: |line| {
        starts_with_any(line.text, &["Running with gitlab-", "ERROR: Job failed"])
            || line.overwritten.starts_with(b"section_start:")
    },
    start: || Box::new(GitLab::default()),
};

/// The runner's phases by their heading, and whether each runs even after a failure.
const PHASES: [(&str, bool); 15] = [
    ("Preparing the \"", false),
    ("Preparing environment", false),
    ("Getting source from Git repository", false),
    ("Restoring cache", false),
    ("Downloading artifacts", false),
    ("Executing \"step_script\" stage", false),
    ("Executing \"build_script\" stage", false),
    ("Saving cache for successful job", false),
    ("Uploading artifacts for successful job", false),
    ("Running after_script", true),
    ("Running after script", true),
    ("Saving cache for failed job", true),
    ("Uploading artifacts for failed job", true),
    ("Cleaning up project directory", true),
    ("Cleaning up file based variables", true),
];

#[derive(Default)]
struct GitLab {
    cleaning_up: bool,
    /// The runner's own `$ command` lines are green here, unlike those that Yarn prints.
    coloured: bool,
}

impl Dialect for GitLab {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        self.coloured |= line.colour != Colour::Plain;
        if text.starts_with(b"ERROR: Job failed") {
            let code = number_after(text, b"exit code ").or_else(|| number_after(text, b"exit status "));
            effects.extend([Effect::Exit(code), Effect::Verdict(Verdict::Failed)]);
            return Mark::Output;
        }
        if text.starts_with(b"Running with gitlab-") {
            effects.push(Effect::Job);
        }
        if text == b"Job succeeded" {
            effects.push(Effect::Verdict(Verdict::Passed));
        } else if let Some((_, always)) = PHASES.iter().find(|(title, _)| text.starts_with(title.as_bytes()))
        {
            self.cleaning_up = *always;
            effects.extend(text.ends_with(b" for failed job").then_some(Effect::Fail));
            effects.extend((!always).then(|| Effect::Begin(name(text))));
        } else if self.cleaning_up || starts_with_any(text, &["section_start:", "section_end:"]) {
        } else if let Some(command) = text.strip_prefix(b"$ ")
            && (line.colour == Colour::Green || !self.coloured)
        {
            let command = command.strip_suffix(b" # collapsed multi-line command").unwrap_or(command);
            effects.push(Effect::Begin(name(command)));
            return Mark::Script;
        } else {
            return Mark::Output;
        }
        Mark::Hidden
    }
}
