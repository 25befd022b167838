//! The failure of a step in which nothing at all was recognised.

use hound_model::{ExcerptLine, Failure, Kind};
use hound_redact::Redactor;

use super::candidate;
use super::cause::{Cause, redacted};
use super::excerpt::shortened;
use super::failures::{blame_exit_code, finish, step_name};
use super::fingerprint::{hash, normalise};
use crate::scan::Step;

pub fn describe(step: Option<&Step>, artifact: &str, redactor: &mut Redactor) -> Failure {
    let empty = Step::default();
    let step = step.unwrap_or(&empty);
    let output: Vec<_> =
        step.tail.iter().filter(|line| step.blocks().all(|block| block.anchor != line.line)).collect();
    let pointed = output
        .last()
        .copied()
        .or_else(|| decisive_command(&step.script))
        .or(step.tail.last())
        .map(|line| line.line);
    let lines = redacted(&[&step.script[..], &step.tail].concat(), redactor);
    let name = step_name(step, redactor);
    let subject = name.as_ref().map_or("The job".to_owned(), |name| format!("The step \"{name}\""));
    let ending = step.exit_code.map_or("failed".to_owned(), |code| format!("exited with code {code}"));

    let mut material: Vec<String> = lines.iter().map(|line| normalise(&line.text)).collect();
    // An exit code alone would make one incident of every silent failure.
    material.extend((output.is_empty() && step.script.is_empty()).then(|| format!("{artifact} {subject}")));
    let excerpt = shortened(lines);
    let mut failure = Failure {
        summary: format!("{subject} {ending} without saying why"),
        message: excerpt
            .iter()
            .find(|line| Some(line.line) == pointed)
            .map_or("", |line| line.text.trim())
            .to_owned(),
        line: pointed,
        excerpt,
        fix: "Make the script say what it checks, for example with `set -x`, and run it again.".into(),
        fingerprint: hash(&material.iter().map(String::as_str).collect::<Vec<_>>()),
        count: 1,
        step: name,
        command: super::failures::command(step, redactor),
        exit_code: step.exit_code,
        ..Failure::default()
    };
    let verdict = step
        .blocks()
        .filter(|block| block.role.reports_failure() && candidate::kind(block) != Kind::Unknown)
        .max_by_key(|block| block.anchor);
    if let Some(verdict) = verdict.filter(|verdict| step.tail.iter().any(|line| line.line == verdict.anchor))
    {
        let cause = Cause::read(verdict, redactor);
        (failure.kind, failure.summary) = (cause.kind, cause.statement());
        (failure.message, failure.line) = (cause.message().to_owned(), Some(verdict.anchor));
        failure.fix = cause.fix().unwrap_or_default();
    }
    blame_exit_code(&mut failure, step);
    finish(failure, false)
}

/// The script's last line that does something.
fn decisive_command(script: &[ExcerptLine]) -> Option<&ExcerptLine> {
    script.iter().rfind(|line| !matches!(line.text.trim(), "" | "fi" | "done" | "esac" | "}"))
}
