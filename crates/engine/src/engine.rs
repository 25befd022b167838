//! The way into the engine.

use std::io::{self, Read};

use hound_model::Source;
use hound_redact::{Policy, Redactor};
use tracing::debug;

use crate::diagnose::{self, NamedReport, Outline, Reported};
use crate::rules::RuleSet;
use crate::runs::statement::{self, Statement};
use crate::runs::{Part, Reading, VersionsCompared, join};
use crate::scan::{self, Baseline, CommandExit};

pub struct Engine {
    pub rules: RuleSet,
    pub policy: Policy,
}

/// What is known of a log besides its text.
#[derive(Clone, Copy)]
pub struct Log<'a> {
    pub name: &'a str,
    /// How the command that printed it ended.
    pub exit: Option<&'a CommandExit>,
    /// What a passing run of the same job printed.
    pub baseline: Option<&'a Baseline>,
}

impl<'a> Log<'a> {
    pub fn named(name: &'a str) -> Self {
        Self { name, exit: None, baseline: None }
    }
}

pub struct Runs {
    /// In the order of the inputs.
    pub readings: Vec<Reading>,
    /// The statement about all the inputs tells of a failure that none of them shows.
    pub has_unseen_failure: bool,
}

impl Engine {
    /// Reads `text` to its end, and diagnoses it. It is taken for UTF-8, and may be anything.
    pub fn read_log(&self, log: Log, mut text: impl Read) -> io::Result<(Reading, Outline)> {
        let mut scan = scan::scan(&mut text, &self.rules, log.baseline)?;
        let runner = scan.runner.map(|runner| runner.name);
        log.exit.inspect(|exit| scan.conclude(exit));
        debug!(log = log.name, runner, steps = scan.steps.len(), is_cut = scan.is_cut, "scanned");

        let mut redactor = Redactor::new(&self.policy);
        redactor.learn(&scan.masks);
        let diagnosis = diagnose::diagnose(&scan, log.name, &mut redactor);
        let (failure, completion) = (&diagnosis.failure, diagnosis.completion);
        debug!(log = log.name, kind = %failure.kind, line = failure.line, rule = failure.rule, ?completion, "diagnosed");

        let outline = Outline { has_runner: runner.is_some(), ..Outline::of(&scan, failure.line) };
        let tests = diagnose::test_totals(&scan);
        let cut = diagnosis.analysis.shortfall.as_ref().filter(|shortfall| shortfall.is_cut());
        let warnings = scan.warnings.into_iter().chain(cut.map(ToString::to_string)).collect();
        let source =
            Source { path: log.name.into(), format: "log".into(), warnings, tests, ..Source::default() };
        let versions = log.baseline.map(|baseline| VersionsCompared {
            baseline_log: baseline.name.clone(),
            before: baseline.versions.clone(),
            after: scan.versions,
        });
        Ok((Reading { versions, ..Reading::new(vec![source], diagnosis, redactor) }, outline))
    }

    /// Makes runs of the inputs, and holds each against what the CI service says. `of_input` gives its word on one
    /// input, by name, and `of_all` is its word on all of them together.
    pub fn runs(
        &self,
        parts: Vec<Part>,
        of_input: &dyn Fn(&str) -> Option<Statement>,
        of_all: Option<&Statement>,
    ) -> Runs {
        let mut readings = join::runs(parts, self);
        let has_unseen_failure = statement::weigh(&mut readings, of_input, of_all, self);
        Runs { readings, has_unseen_failure }
    }

    /// A diagnosis lists as many failures as a person would read. This adds the rest, to a run without a log.
    pub fn list_every_failure(&self, Reading { diagnosis, redactor, sources, reports, .. }: &mut Reading) {
        if reports.len() < sources.len()
            || (!diagnosis.analysis.partial && diagnosis.failure.others.is_empty())
        {
            return;
        }
        let named: Vec<_> = reports.iter().map(|(path, file)| NamedReport { path, file }).collect();
        let reported = Reported::read(&named, &self.rules, redactor);
        diagnosis.failure.failed_tests = reported.failed_tests().cloned().collect();
        diagnosis.analysis.partial = reported.unexamined > 0;
        diagnosis.failure.others = reported.causes.into_iter().skip(1).map(|found| found.failure).collect();
    }
}
