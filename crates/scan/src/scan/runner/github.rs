//! GitHub Actions.

use super::{
    Clean, Closing, Dialect, Effect, Mark, Profile, Verdict, contains, name, number_after, starts_with_any,
};
use crate::scan::transport::Colour;

pub const PROFILE: Profile = Profile {
    name: "GitHub Actions",
    closing: Closing::Job,
    stops_at_failure: true,
    recognises: |line| {
        line.text.starts_with(JOB_OPENING)
            || (line.text.starts_with(b"##[")
                && starts_with_any(&line.text[3..], &["group]", "error]", "endgroup]"]))
    },
    start: || Box::new(GitHub::default()),
};

const JOB_OPENING: &[u8] = b"Current runner version: '";
const JOB_CLOSING: &[u8] = b"Cleaning up orphan processes";

/// How the runner itself begins a sentence that ends a step.
const RUNNER_ERRORS: [&str; 9] = [
    "The operation was canceled",
    "The action ",
    "The job ",
    "The runner ",
    "The hosted runner",
    "The self-hosted runner",
    "An error occurred trying to start process",
    "Unable to process ",
    "Executing the custom container",
];

/// Steps that usually run after a failure, to save or publish what is left of it.
const REPORTERS: [&str; 9] =
    ["upload", "report", "publish", "codecov", "coveralls", "slack", "comment", "cache", "annotat"];

#[derive(Default)]
struct GitHub {
    state: State,
    /// The step is a `run:`, which fails by its exit code and not by its annotations.
    shell: bool,
    /// The echo has passed the script and reached `shell:`, `with:` or `env:`.
    in_settings: bool,
    /// The last line of output was an error annotation.
    ended_on_error: bool,
    /// Text that was copied from the job's page has the runner's sentences, but none of its `##[` marks.
    has_marks: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Output,
    /// A group called "Run …" has opened. Tools can open one too, so the next line decides.
    Opening(String),
    Echo,
}

impl Dialect for GitHub {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        let text = line.text;
        if !matches!(self.state, State::Output) && self.echo(line, effects) {
            let is_setting = self.shell || text.starts_with(b"with:") || text.starts_with(b"env:");
            self.in_settings |= is_setting;
            return if self.in_settings { Mark::Hidden } else { Mark::Script };
        }
        if let Some(command) = text.strip_prefix(b"##[") {
            self.has_marks = true;
            return self.command(command, effects);
        }
        if text.starts_with(JOB_OPENING) {
            effects.push(Effect::Job);
        } else if !self.has_marks {
            effects.extend((text == JOB_CLOSING).then_some(Effect::Unmarked));
        } else if text == b"Post job cleanup." || text == JOB_CLOSING {
            // An error with nothing after it may be one that the runner has newly learnt to write.
            effects.extend(self.ended_on_error.then_some(Effect::Fail));
            effects.extend([Effect::Begin(name(text)), Effect::Cleanup]);
            // A step's clean-up can still fail the job.
            effects.extend((text == JOB_CLOSING).then_some(Effect::Verdict(Verdict::Finished)));
            (self.shell, self.ended_on_error) = (false, false);
            return Mark::Hidden;
        }
        self.ended_on_error &= text.is_empty();
        if text.starts_with(b"[command]") { Mark::Hidden } else { Mark::Output }
    }
}

impl GitHub {
    /// Follows the script and settings that open a step. True while `line` is part of them.
    fn echo(&mut self, line: &Clean, effects: &mut Vec<Effect>) -> bool {
        let text = line.text;
        if let State::Opening(title) = std::mem::take(&mut self.state) {
            let is_script = line.colour == Colour::Cyan || text.trim_ascii().starts_with(title.as_bytes());
            if !is_script && !starts_with_any(text, &["with:", "env:", "shell:", "##[endgroup]"]) {
                return false;
            }
            (self.shell, self.in_settings, self.ended_on_error) = (false, false, false);
            let reports = REPORTERS.iter().any(|word| title.contains(word)) && title.contains('@');
            let named = !line.step.is_empty() && line.step != b"UNKNOWN STEP";
            effects.push(Effect::Begin(if named { name(line.step) } else { title }));
            effects.extend(reports.then_some(Effect::Cleanup));
        }
        self.shell |= text.starts_with(b"shell: ");
        if !text.starts_with(b"##[") {
            self.state = State::Echo;
        }
        !text.starts_with(b"##[")
    }

    fn command<'a>(&mut self, command: &'a [u8], effects: &mut Vec<Effect>) -> Mark<'a> {
        let Some(close) = memchr::memchr(b']', command) else { return Mark::Output };
        let rest = &command[close + 1..];
        match &command[..close] {
            b"group" => {
                if let Some(title) = rest.strip_prefix(b"Run ") {
                    self.state = State::Opening(name(title));
                }
                Mark::Hidden
            }
            b"error" if rest.starts_with(b"Process completed with exit code") => {
                effects.push(Effect::Exit(number_after(rest, b"exit code ")));
                self.ended_on_error = false;
                Mark::Plain(rest)
            }
            // Some actions pass all of a tool's standard error on as errors.
            b"error" if starts_with_any(rest, &["[notice]", "WARNING:", "Warning:", "DEPRECATION:"]) => {
                Mark::Plain(rest)
            }
            b"error" => {
                let fatal = starts_with_any(rest, &RUNNER_ERRORS) || contains(rest, b" with exit code ");
                effects.extend((fatal || !self.shell).then_some(Effect::Fail));
                self.ended_on_error = true;
                Mark::Error(rest)
            }
            b"warning" | b"notice" => Mark::Plain(rest),
            _ => Mark::Hidden,
        }
    }
}
