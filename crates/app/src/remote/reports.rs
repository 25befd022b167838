//! Reads the test reports in a run's artifacts. Their logs are left alone, since the job's own log has that output.

use hound_engine::{Engine, Log, Part};
use hound_ingest::discover_stream;
use hound_util::sync::lock;

use super::Remote;
use crate::history::Trace;
use crate::pipeline::read::read;
use crate::pipeline::{Gathered, Progress, Request};

impl Remote {
    /// `at` is the position of the origin.
    pub(super) fn read_reports(
        &self,
        at: usize,
        request: &Request,
        engine: &Engine,
        progress: &Progress,
        gathered: &mut Gathered,
    ) {
        let origin = &self.origins[at];
        for artifact in &origin.artifacts {
            let found =
                origin.client.artifact(artifact).map(|stream| discover_stream(artifact.name.clone(), stream));
            let (inputs, problems) = match found {
                Ok(found) => {
                    (found.inputs, found.rejected.iter().map(|rejected| rejected.error.to_string()).collect())
                }
                Err(error) => (Vec::new(), vec![error.to_string()]),
            };
            gathered.problems.warnings.extend(
                problems.iter().map(|why| format!("the artifact {} is not read: {why}", artifact.name)),
            );
            let job = origin.run.jobs.iter().find(|job| Some(job.id) == artifact.job);
            let ended_at = job.or(origin.run.jobs.last()).and_then(|job| origin.time_of(job));
            for mut opened in inputs
                .into_iter()
                .filter_map(|input| input.open(&progress.read).ok())
                .filter(|opened| opened.format.is_some())
            {
                // Each attempt and each workflow may have an artifact of this name.
                while lock(&self.reports).contains_key(&opened.name) {
                    opened.name.insert_str(0, "again/");
                }
                let name = opened.name.clone();
                let mut trace = request.state.is_some().then(|| Trace {
                    ended_at,
                    from_runner: true,
                    ..Trace::default()
                });
                let part =
                    read(opened, Log { name: &name, exit: None, baseline: None }, engine, trace.as_mut());
                if let Some(part) = part
                    .ok()
                    .filter(|part| matches!(part, Part::Report(report) if report.file.tests.is_some()))
                {
                    lock(&self.reports).insert(name.clone(), (at, artifact.job));
                    gathered.traces.extend(trace.map(|trace| (name, trace)));
                    gathered.parts.push(part);
                }
            }
        }
    }
}
