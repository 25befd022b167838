//! Azure Pipelines.

use super::{Clean, Closing, Dialect, Effect, Mark, Profile, Verdict, name, number_after, starts_with_any};

pub const PROFILE: Profile = Profile {
    name: "Azure Pipelines",
    closing: Closing::Job,
    stops_at_failure: true,
    recognises: |line| line.text.starts_with(b"##[section]Starting: "),
    start: || Box::new(Azure::default()),
};

const BANNER: [&str; 8] = [
    "Task         :",
    "Description  :",
    "Version      :",
    "Author       :",
    "Help         :",
    "Generating script.",
    "==============================================================================",
    "========================== Starting Command Output",
];

#[derive(Default)]
struct Azure {
    in_script: bool,
    /// How many sections are open: a step's lies within its job's, if the log has the whole job.
    depth: usize,
    /// The job has been initialized, and not yet finalized.
    in_job: bool,
}

impl Dialect for Azure {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if let Some(title) = text.strip_prefix(b"##[section]Starting: ") {
            (self.in_script, self.depth) = (false, self.depth + 1);
            if title == b"Initialize job" {
                self.in_job = true;
                effects.push(Effect::Job);
            }
            effects.push(Effect::Begin(name(title)));
            if starts_with_any(title, &["Publish", "Post-job", "Finalize Job"]) {
                effects.push(Effect::Cleanup);
            }
        } else if let Some(title) = text.strip_prefix(b"##[section]Finishing: ") {
            self.depth = self.depth.saturating_sub(1);
            let ends_job = title == b"Finalize Job" || (self.depth == 0 && !self.in_job);
            self.in_job &= !ends_job;
            effects.push(Effect::Begin(String::new()));
            effects.extend(ends_job.then_some(Effect::Verdict(Verdict::Finished)));
        } else if let Some(error) = text.strip_prefix(b"##[error]") {
            let code = number_after(error, b"exited with code '");
            effects.push(if code.is_some() { Effect::Exit(code) } else { Effect::Fail });
            return if code.is_some() { Mark::Plain(error) } else { Mark::Error(error) };
        } else if let Some(warning) = text.strip_prefix(b"##[warning]") {
            return Mark::Plain(warning);
        } else if text == b"Script contents:" {
            self.in_script = true;
        } else if starts_with_any(text, &BANNER) {
            self.in_script = false;
        } else if !self.in_script && !starts_with_any(text, &["##[", "[command]"]) {
            return Mark::Output;
        }
        Mark::Hidden
    }
}
