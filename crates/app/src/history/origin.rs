//! Gives a run its identity.

use std::cell::OnceCell;
use std::path::PathBuf;

use hound_context::base_branch::branch_name;
use hound_context::head::Head;
use hound_history::store;
use hound_model::{Origin, Report, RunContext};
use sha2::{Digest, Sha256};

use super::leg;
use super::trace::Trace;

pub struct Origins {
    /// Stands for a run id where there is none: the inputs of one command are one execution.
    inputs: String,
    /// The name that the CI service gives the job in which Hound runs.
    own_job: String,
    /// A flag or the CI job names the commit.
    commit_is_stated: bool,
    directory: Option<PathBuf>,
    head: OnceCell<Option<Head>>,
}

impl Origins {
    pub fn new<'a>(
        traces: impl Iterator<Item = &'a Trace>,
        job: &RunContext,
        directory: Option<PathBuf>,
        flag: bool,
    ) -> Self {
        let mut checksums: Vec<_> = traces.map(|trace| trace.checksum.text()).collect();
        checksums.sort();
        Self {
            inputs: digest(&checksums),
            own_job: job.job_name.clone(),
            commit_is_stated: flag || !job.commit_sha.is_empty(),
            directory,
            head: OnceCell::new(),
        }
    }

    /// `trace` is that of the run's first source.
    pub fn of(&self, report: &Report, trace: &Trace) -> Origin {
        let (run, environment) = (&report.context.run, &report.context.deployment.environment);
        let attempt = u32::try_from(run.attempt.unwrap_or(1)).unwrap_or(u32::MAX).max(1);
        let job = [&*run.workflow, &run.job_name]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join(" / ");
        let branch = branch_name(&run.branch);
        let commit = if run.commit_sha.is_empty() { &run.head_sha } else { &run.commit_sha };
        // What Git says is left out, or a commit would turn an artifact into a new run.
        let stated =
            digest(&[&run.run_id, &attempt.to_string(), &run.job_id, &job, commit, branch, environment]);
        let Head { commit, branch } =
            self.tested(Head { commit: commit.clone(), branch: branch.to_owned() }, trace);
        let leg = leg::of_run(trace.checksum.header(), &report.meta.log_file, &run.leg);
        // Two legs may write the very same bytes.
        let legs = [&leg.variables, &leg.system].into_iter();
        let is_told = *leg.system != *trace.checksum.header().system || !leg.variables.is_empty();
        let checksum = trace.checksum.text();
        let parts: Vec<_> = [&stated, &checksum].into_iter().chain(legs.filter(|_| is_told)).collect();
        Origin {
            id: digest(&parts),
            leg: Some(leg),
            execution_id: if run.run_id.is_empty() { digest(&[&stated, &self.inputs]) } else { stated },
            recorded_at: trace.ended_at.unwrap_or_else(store::now),
            run_id: run.run_id.clone(),
            attempt,
            input_file: trace
                .command
                .as_ref()
                .map_or_else(|| self.input_file(report, &commit), |command| digest(&[command])),
            job,
            commit,
            branch,
            environment: environment.clone(),
            url: run.run_url.clone(),
        }
    }

    /// Whether somebody says which commit the run tested, rather than Git what is checked out.
    pub fn states_commit(&self, report: &Report, trace: &Trace) -> bool {
        let run = &report.context.run;
        let is_described = !run.commit_sha.is_empty() || !run.head_sha.is_empty();
        self.commit_is_stated || (is_described && trace.command.is_none())
    }

    /// Git fills in for a run that is not described, unless the log came from a CI service.
    fn tested(&self, described: Head, trace: &Trace) -> Head {
        let clean = || self.head.get_or_init(|| Head::of_clean_checkout(self.directory.as_ref()?)).clone();
        if described == Head::default() && !trace.from_runner {
            clean().unwrap_or_default()
        } else if trace.command.is_some() && !self.commit_is_stated {
            // `hound log` notes what is checked out, whatever has been changed since that commit.
            clean().filter(|head| head.commit == described.commit).map_or_else(Head::default, |_| described)
        } else {
            described
        }
    }

    /// One CI job may hand Hound several logs, but a job that was named for a log is that log's.
    fn input_file(&self, report: &Report, commit: &str) -> String {
        let run = &report.context.run;
        if !run.job_name.is_empty() && run.job_name != self.own_job {
            return String::new();
        }
        let name = report.meta.log_file.rsplit(['/', '\\']).next().unwrap_or_default();
        let is_the_runs = |word: &str| !word.is_empty() && [&run.run_id, &run.job_id, commit].contains(&word);
        let words = name.split_inclusive(|char: char| !char.is_alphanumeric());
        words
            .filter(|word| !is_the_runs(word.trim_end_matches(|char: char| !char.is_alphanumeric())))
            .collect()
    }
}

pub fn digest<S: AsRef<str>>(parts: &[S]) -> String {
    let hasher =
        parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part.as_ref()).chain_update([0]));
    hex::encode(&hasher.finalize()[..16])
}
