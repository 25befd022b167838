//! Reads results for the store's sake: every failure, and no report for people.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::memory::{Memory, RunLabels, State};
use super::read::{Engine, Part, Reading};
use super::report_file::Read;
use super::{Posture, Progress, Request, draft, gather, join, statement};
use crate::config::{Config, Project};
use crate::context::checkout;
use crate::context::ci::CiJob;
use crate::diagnose::{NamedReport, Reported};
use crate::forge::is_url;
use crate::model::{Diagnosis, Report, ReportFile};
use crate::redact::Redactor;
use crate::rules::RuleSet;
use crate::triage::{Components, Docket, Transience};

/// Not yet redacted, beyond what a diagnosis does itself.
pub struct Results {
    pub posture: Posture,
    pub memory: Memory,
    pub runs: Vec<ResultRun>,
    /// SARIF and coverage files, which make no run.
    pub others: Vec<Read>,
    pub warnings: Vec<String>,
}

pub struct ResultRun {
    pub report: Report,
    pub docket: Docket,
    /// Its test reports, by path.
    pub files: Vec<(String, ReportFile)>,
}

pub fn request(
    paths: Vec<PathBuf>,
    project: Project,
    checkout: checkout::Options,
    state: State,
    labels: RunLabels,
) -> Request {
    Request {
        paths,
        rules: project.rule_directories(),
        checkout,
        state: Some(state),
        labels,
        ..Request::default()
    }
}

/// One input that cannot be read is an error, since a part of a run says too little.
pub fn read(request: &Request, config: &Config, progress: &Progress) -> anyhow::Result<Results> {
    ensure!(
        !request.paths.iter().any(|it| is_url(it)),
        "this reads files; a run's URL is for `hound analyze`"
    );
    let job = CiJob::detect();
    let posture = Posture::resolve(request.source_class, false, config, &job)?;
    // All of this is for the store, or is compared with it.
    let posture = Posture { policy: config.redaction_policy()?, warning: None, ..posture };
    let engine =
        Engine { policy: posture.policy.clone(), rules: RuleSet::load(&request.rules)?, green: None };
    let gathered = gather::gather(request, &engine, progress);
    let problems = [gathered.bad_inputs, gathered.internal_errors].concat();

    let (mut parts, mut others, mut files) = (Vec::new(), Vec::new(), HashMap::new());
    for part in gathered.readings {
        match part {
            Part::Report(read) if read.file.tests.is_none() => others.push(*read),
            Part::Report(read) => {
                files.insert(read.source.path.clone(), (parts.len(), read.file.clone()));
                parts.push(Part::Report(read));
            }
            log => parts.push(log),
        }
    }
    let maker = Maker {
        request,
        config,
        job: &job,
        engine: &engine,
        components: Components::new(config.components())?,
    };
    let mut readings = join::runs(parts, &engine);
    // A step that failed early leaves an empty log or no report, and its failure is the answer.
    let failed_unseen =
        statement::weigh(&mut readings, &gathered.sidecars, request.statement.as_ref(), &engine);
    ensure!(
        problems.is_empty() || failed_unseen,
        "{}",
        Redactor::new(&posture.policy).text(&problems.join("\n"))
    );
    let runs = readings.into_iter().map(|reading| {
        let mut own: Vec<_> = reading.sources.iter().filter_map(|it| files.remove_entry(&it.path)).collect();
        own.sort_by_key(|(_, (position, _))| *position);
        let sidecar = gathered.sidecars.get(&reading.sources[0].path);
        maker.run(reading, sidecar, own.into_iter().map(|(path, (_, file))| (path, file)).collect())
    });
    let runs = runs.collect();
    let state = request.state.clone().context("this needs a store")?;
    let memory = Memory::new(state, request, config, posture.source_class, &job, gathered.traces);
    let warnings = gathered.skipped;
    Ok(Results { posture, memory, runs, others, warnings })
}

struct Maker<'a> {
    request: &'a Request,
    config: &'a Config,
    job: &'a CiJob,
    engine: &'a Engine,
    components: Components,
}

impl Maker<'_> {
    fn run(
        &self,
        mut reading: Reading,
        sidecar: Option<&PathBuf>,
        files: Vec<(String, ReportFile)>,
    ) -> ResultRun {
        let sidecar = sidecar.and_then(|path| draft::own_sidecar(path, &mut reading));
        let Reading { sources, mut diagnosis, mut redactor, .. } = reading;
        if files.len() == sources.len()
            && (diagnosis.analysis.partial || !diagnosis.failure.others.is_empty())
        {
            let named: Vec<_> = files.iter().map(|(path, file)| NamedReport { path, file }).collect();
            list_all(&mut diagnosis, Reported::read(&named, &self.engine.rules, &mut redactor));
        }
        let mut context = sidecar.unwrap_or_default().into_context(self.job);
        self.request.labels.apply(&mut context);
        let severity = self.config.severity_override(&context.deployment.environment, diagnosis.failure.kind);
        let transience = Transience::of(&diagnosis);
        let report = draft::report(diagnosis, context, sources, &self.components, severity);
        ResultRun { docket: Docket::new(&report, &transience, &self.engine.rules), report, files }
    }
}

/// A diagnosis lists as many failures as a person would read.
fn list_all(diagnosis: &mut Diagnosis, reported: Reported) {
    diagnosis.failure.failed_tests = reported.failed_tests().cloned().collect();
    diagnosis.analysis.partial = reported.unexamined > 0;
    diagnosis.failure.others = reported.causes.into_iter().skip(1).map(|found| found.failure).collect();
}
