//! Reads a CI runner's own marks: where steps begin, and which of them failed.

mod azure;
mod buildkite;
mod circleci;
mod github;
mod gitlab;
mod jenkins;
mod travis;

use super::transport::Clean;

/// What a line is to the runner.
#[derive(Debug, PartialEq, Eq)]
pub enum Mark<'a> {
    /// A tool printed it.
    Output,
    /// Output that the runner flagged as an error, without the flag.
    Error(&'a [u8]),
    /// Output under one of the runner's other flags, without the flag.
    Plain(&'a [u8]),
    /// The step's script, echoed.
    Script,
    /// The runner's own words, or clean-up.
    Hidden,
}

/// What a line says about the steps. Effects take place before its text is stored, unless noted.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    /// A job begins, and the runner will close it with a verdict.
    Job,
    /// A step begins. The one before it passed, unless it was marked otherwise.
    Begin(String),
    /// A step begins, and the runner does not say how the one before it went.
    BeginUnjudged(String),
    Rename(String),
    /// The current step runs after the job's work, or only reports on it.
    Cleanup,
    /// The first lines of the step were its script, not its output.
    Echoed(usize),
    Fail,
    /// The step failed and ends after this line.
    Exit(Option<i32>),
    /// The job has ended without the marks that would say how its steps went.
    Unmarked,
    /// The runner's last word on the job.
    Verdict(Verdict),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// The job ran to its end, and only its steps say how it went.
    Finished,
}

/// What a runner always writes at an end, so that a log without it was cut short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Closing {
    /// A verdict on the job.
    Job,
    /// The exit code of each step, but nothing after the last.
    Step,
    /// Nothing, if all went well.
    None,
}

trait Dialect: Send {
    fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a>;
}

/// Finds out whose log this is from its first mark, and stays with that runner.
#[derive(Default)]
pub struct Runner {
    dialect: Option<(&'static Profile, Box<dyn Dialect>)>,
}

pub struct Profile {
    pub name: &'static str,
    pub closing: Closing,
    /// It runs no ordinary step after one that failed, unless that one was allowed to.
    pub stops_at_failure: bool,
    recognises: fn(&Clean) -> bool,
    start: fn() -> Box<dyn Dialect>,
}

/// Constants, so that their tests are inlined: a log without marks meets all of them on every line.
const PROFILES: [&Profile; 7] = [
    &github::PROFILE,
    &azure::PROFILE,
    &gitlab::PROFILE,
    &travis::PROFILE,
    &jenkins::PROFILE,
    &buildkite::PROFILE,
    &circleci::PROFILE,
];

impl Runner {
    pub fn profile(&self) -> Option<&'static Profile> {
        self.dialect.as_ref().map(|(profile, _)| *profile)
    }

    pub fn read<'a>(&mut self, line: &Clean<'a>, effects: &mut Vec<Effect>) -> Mark<'a> {
        if self.dialect.is_none() {
            let profile = PROFILES.iter().find(|profile| (profile.recognises)(line));
            self.dialect = profile.map(|&profile| (profile, (profile.start)()));
        }
        self.dialect.as_mut().map_or(Mark::Output, |(_, dialect)| dialect.read(line, effects))
    }
}

fn name(text: &[u8]) -> String {
    let text = text.trim_ascii();
    let text = if text.len() > 1024 { super::lines::whole_words(text, 1024) } else { text };
    String::from_utf8_lossy(text).into_owned()
}

fn contains(text: &[u8], needle: &[u8]) -> bool {
    memchr::memmem::find(text, needle).is_some()
}

fn starts_with_any(text: &[u8], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
}

/// The number that follows the last `lead` in `text`.
fn number_after(text: &[u8], lead: &[u8]) -> Option<i32> {
    let rest = &text[memchr::memmem::rfind(text, lead)? + lead.len()..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'-').count();
    // Windows reports crashes as unsigned 32-bit codes.
    str::from_utf8(&rest[..digits]).ok()?.parse::<i64>().ok().map(|code| code as i32)
}
