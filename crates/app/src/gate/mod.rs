//! Gathers the evidence for a gate, and evaluates it.

mod after_analysis;
mod artifacts;
mod base;
mod change;
mod documents;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, anyhow, ensure};
use hound_context::checkout::{self, Diff};
use hound_context::ci::CiJob;
use hound_context::config::{Config, Project};
use hound_context::git::{self, Commit, Repository};
use hound_engine::{ReportPart, Statement};
use hound_history::gate::{
    self, Artifact, Decision, GateInputs, GateReport, Policy, RepositoryFiles, Summary,
};
use hound_history::store::Location;
use hound_history::triage::Change;
use hound_model::Completion;
use hound_redact::{Redacted, Redactor};
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use after_analysis::after_analysis;

use super::insights::Answer;
use crate::history::assess::Assessor;
use crate::history::{GitChange, RunLabels, State};
use crate::pipeline::{Gathered, Progress, Request, results};
use crate::render;
use base::Base;

/// The commits of a change that are kept from counting as the base.
const MAX_OWN_COMMITS: usize = 10_000;

#[derive(Debug, Default)]
pub struct GateRequest {
    /// Test reports and logs.
    pub paths: Vec<PathBuf>,
    pub repo_dir: PathBuf,
    pub baseline_ref: String,
    pub candidate_ref: String,
    /// `None` is the baseline's `.hound/gate.yml`.
    pub policy: Option<PathBuf>,
    /// The text of the policy for a baseline that has none.
    pub fallback_policy: Option<&'static str>,
    /// `None` is the baseline's `.hound/quarantine.yml`.
    pub quarantine: Option<PathBuf>,
    pub coverage: Vec<PathBuf>,
    pub baseline_coverage: Vec<PathBuf>,
    pub sarif: Vec<PathBuf>,
    pub baseline_sarif: Vec<PathBuf>,
    /// `None` is the baseline's `.hound.yml`.
    pub config: Option<PathBuf>,
    /// What `--state` says, and the folder of the default store.
    pub state: Option<String>,
    pub output_dir: PathBuf,
    pub labels: RunLabels,
    /// How the steps that wrote the results ended.
    pub statement: Option<Statement>,
    pub report_only: bool,
}

/// An error means bad input or a bad policy. Writes nothing, to the store or elsewhere.
pub fn run(request: &GateRequest, progress: &Progress) -> anyhow::Result<Answer<Redacted<GateReport>>> {
    run_with(request, None, progress)
}

/// `gathered` is what an analysis has read of the same paths.
fn run_with(
    request: &GateRequest,
    gathered: Option<Gathered>,
    progress: &Progress,
) -> anyhow::Result<Answer<Redacted<GateReport>>> {
    let directory = request
        .repo_dir
        .canonicalize()
        .with_context(|| format!("--repo-dir {}", request.repo_dir.display()))?;
    let root = git::checkout_around(&directory).with_context(|| {
        format!("{} is in no Git repository; name one with --repo-dir", directory.display())
    })?;
    let repository = &Repository::open(&root)?;
    let baseline = resolve(repository, "--baseline-ref", &request.baseline_ref)?;
    let head = resolve(repository, "--candidate-ref", &request.candidate_ref)?;
    let start = directory.strip_prefix(&root)?;
    let base = Base { repository, commit: &baseline, name: &request.baseline_ref, start };
    let is_checked_out = repository.resolve("HEAD").is_some_and(|it| it.id == head.id);
    Gate { request, base, head: &head, is_checked_out, notes: Vec::new() }.run(gathered, progress)
}

fn resolve(repository: &Repository, flag: &str, name: &str) -> anyhow::Result<Rc<Commit>> {
    let branch = name.trim_start_matches("refs/heads/").trim_start_matches("origin/");
    let found = repository.resolve(name).or_else(|| repository.resolve(&format!("origin/{branch}")));
    found.ok_or_else(|| {
        anyhow!("{flag} {name} is not in this repository; fetch it with `git fetch origin {branch}`")
    })
}

struct Gate<'a> {
    request: &'a GateRequest,
    base: Base<'a>,
    head: &'a Commit,
    is_checked_out: bool,
    notes: Vec<String>,
}

impl Gate<'_> {
    fn run(
        mut self,
        gathered: Option<Gathered>,
        progress: &Progress,
    ) -> anyhow::Result<Answer<Redacted<GateReport>>> {
        let request = self.request;
        let environment = request.labels.environment.clone().unwrap_or_else(|| CiJob::detect().environment);
        let (policy, policy_file) = self.policy(&environment)?;
        let base_files = self.files_at(self.base.commit)?;
        let settings = self.base.settings(&base_files)?;
        let config = Config::load(request.config.as_deref(), &settings.project)
            .map_err(|error| settings.error(error))?;
        let mut evidence = self.evidence(&policy, base_files)?;

        let reading = self.reading(&settings.project, &config)?;
        let results =
            results::read(&reading, &config, gathered, progress).map_err(|error| settings.error(error))?;
        self.add_scans(results.others, &mut evidence);
        let own_commits =
            self.base.repository.range(self.base.commit, self.head, MAX_OWN_COMMITS).unwrap_or_default();
        let own_commits: Vec<_> = own_commits.iter().map(|commit| commit.id.clone()).collect();
        let is_changed = |file: &str| {
            evidence.files.place(file, &[]).is_some_and(|it| evidence.change.files.contains_key(it.path))
        };
        let with_durations = policy.duration_regression != Decision::Pass;
        let assessor = Assessor {
            config: &config,
            own_commits: &own_commits,
            is_changed: &is_changed,
            with_durations,
            window_days: None,
        };
        evidence.tests =
            assessor.assess(results.runs, results.recorder.with_change(self.change_under_test()));

        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let mut report =
            gate::evaluate(&policy, &evidence, today, self.summary(&evidence, environment, policy_file));
        report.enforced = !request.report_only;
        report.notes.append(&mut self.notes);
        let mut redactor = Redactor::new(&results.trust.policy);
        let warnings = config.warnings().into_iter().chain(results.warnings);
        let warnings = warnings.map(|it| redactor.text(&settings.renamed(&it))).collect();
        Ok(Answer { value: render::gate::with_defect_draft(&redactor.seal(report)), warnings })
    }

    fn change_under_test(&self) -> Rc<dyn Change> {
        let root = self.base.repository.root().to_owned();
        let (baseline, head) = (self.base.commit.id.clone(), self.head.id.clone());
        GitChange::lazy(move || {
            let repository = Rc::new(Repository::open(&root).ok()?);
            Diff::since(repository.clone(), &repository.commit(&baseline)?, repository.commit(&head)?)
        })
    }

    /// The path from the top of the checkout. The file need not exist, and no link inside the checkout is followed.
    fn in_checkout(&self, path: &Path) -> Option<String> {
        let (root, path) = (self.base.repository.root(), std::path::absolute(path).ok()?);
        let top = path.ancestors().filter(|it| it.canonicalize().is_ok_and(|it| it == root)).last();
        let real = path.canonicalize().unwrap_or_default();
        let plain = top
            .and_then(|top| path.strip_prefix(top).ok())
            .filter(|rest| rest.iter().all(|part| part != ".."));
        let inside = plain.or_else(|| real.strip_prefix(root).ok())?;
        Some(inside.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/"))
    }

    fn files_at(&self, commit: &Commit) -> anyhow::Result<Vec<String>> {
        let files = self.base.repository.files_at(commit);
        files.map_err(|_| {
            anyhow!("this partial clone lacks the trees of {}; clone without --filter=tree", commit.id)
        })
    }

    /// All but the tests.
    fn evidence(&mut self, policy: &Policy, base_files: Vec<String>) -> anyhow::Result<GateInputs> {
        let (request, repository) = (self.request, self.base.repository);
        let coverage =
            |flag, paths| artifacts::read(flag, "coverage report", paths, |file| file.coverage.take());
        let scans = |flag, paths| artifacts::read(flag, "SARIF report", paths, |file| file.findings.take());
        let mut notes = Vec::new();
        let change = change::read(repository, self.base.commit, self.head, self.is_checked_out, &mut notes);
        self.notes.extend(notes.into_iter().filter(|_| policy.needs_changed_lines()));
        let (root, files) = (repository.root().to_string_lossy(), self.files_at(self.head)?);
        let mut evidence = GateInputs {
            coverage: coverage("--coverage", &request.coverage)?,
            baseline_coverage: coverage("--baseline-coverage", &request.baseline_coverage)?,
            findings: scans("--sarif", &request.sarif)?,
            baseline_findings: scans("--baseline-sarif", &request.baseline_sarif)?,
            files: RepositoryFiles::new(&root, files.into_iter().chain(change.files.keys().cloned())),
            baseline_files: RepositoryFiles::new(&root, base_files),
            quarantine: self.quarantine()?,
            change,
            ..GateInputs::default()
        };
        for (files, reports, commit, is_on_disk) in [
            (&mut evidence.files, &evidence.coverage, self.head, self.is_checked_out),
            (&mut evidence.baseline_files, &evidence.baseline_coverage, self.base.commit, false),
        ] {
            let paths = reports.iter().flat_map(|report| &report.content.files).map(|file| &*file.path);
            files.read_packages(paths, |path| {
                let on_disk = is_on_disk.then(|| repository.working_file(path)?.ok()).flatten();
                on_disk.or_else(|| repository.blob(&repository.file_at(commit, path).ok()??).ok())
            });
        }
        Ok(evidence)
    }

    fn reading(&self, project: &Project, config: &Config) -> anyhow::Result<Request> {
        let request = self.request;
        let mut labels = request.labels.clone();
        labels.commit = labels.commit.or_else(|| (!self.is_checked_out).then(|| self.head.id.clone()));
        let checkout = checkout::Options {
            repo_dir: Some(request.repo_dir.clone()),
            baseline_ref: Some(request.baseline_ref.clone()),
            ..checkout::Options::default()
        };
        let state = State::resolve(request.state.as_deref(), &request.output_dir, config)?;
        if let Location::File(path) = &state.location {
            ensure!(
                !self.is_edited(path),
                "{}: the change commits the history that would judge it",
                path.display()
            );
        }
        let reading = results::request(request.paths.clone(), project.clone(), checkout, state, labels);
        Ok(Request { statement: request.statement.clone(), ..reading })
    }

    fn is_edited(&self, path: &Path) -> bool {
        let Some(path) = self.in_checkout(path) else { return false };
        let at = |commit| self.base.repository.file_at(commit, &path).ok().flatten();
        at(self.head).is_some_and(|id| Some(id) != at(self.base.commit))
    }

    /// A scan among the test results counts like one that `--sarif` names.
    fn add_scans(&mut self, others: Vec<ReportPart>, evidence: &mut GateInputs) {
        let real = |path: &str| Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
        let named: HashSet<_> = named_by_flags(evidence).map(|path| real(path)).collect();
        for ReportPart { source, file, completion, .. } in
            others.into_iter().filter(|other| !named.contains(&real(&other.source.path)))
        {
            let incomplete = (completion == Completion::Unfinished).then(|| source.warnings.join("; "));
            match file.findings {
                Some(content) => evidence.findings.push(Artifact { path: source.path, content, incomplete }),
                None if evidence.coverage.is_empty() => {
                    self.notes.push(format!("{} counts only if --coverage names it", source.path))
                }
                None => {}
            }
        }
    }

    fn summary(&self, evidence: &GateInputs, environment: String, policy_file: String) -> Summary {
        Summary {
            environment,
            policy_file,
            baseline: self.request.baseline_ref.clone(),
            head: self.request.candidate_ref.clone(),
            baseline_commit: self.base.commit.id.clone(),
            head_commit: self.head.id.clone(),
            repository: self.base.repository.root().display().to_string(),
            quarantine_file: Some(evidence.quarantine.source.clone()).filter(|it| !it.is_empty()),
            source_artifacts: evidence
                .tests
                .artifacts
                .iter()
                .chain(named_by_flags(evidence))
                .cloned()
                .collect(),
            history_store: evidence.tests.history_store.clone(),
            ..Summary::default()
        }
    }
}

fn named_by_flags(evidence: &GateInputs) -> impl Iterator<Item = &String> {
    let coverage = evidence.coverage.iter().chain(&evidence.baseline_coverage).map(|it| &it.path);
    coverage.chain(evidence.findings.iter().chain(&evidence.baseline_findings).map(|finding| &finding.path))
}
