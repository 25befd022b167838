//! The output directory: a copy of each job's runs, which the store holds, and room to work in.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use hound_app::render::Run;
use hound_app::runs::run_directories::{self, Batch};
use hound_model::Report;
use hound_redact::{Policy, Redactor};
use serde_json::json;
use tempfile::TempDir;

use super::{Level, Server, is_id};

const SCRATCH_PREFIX: &str = ".job-";
/// By this age, a scratch directory is one that a killed server left.
const ABANDONED: Duration = Duration::from_secs(6 * 3600);

pub fn scratch(server: &Server) -> io::Result<TempDir> {
    let root = &server.settings.request.output_dir;
    run_directories::prepare_root(root)?;
    tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(root)
}

/// The first is named after the job, and the others `<job>-1`, `<job>-2` and so on.
pub fn run_id(job: &str, number: usize) -> String {
    if number == 0 { job.to_owned() } else { format!("{job}-{number}") }
}

pub fn runs(job: &str, reports: Vec<Report>) -> Vec<Run> {
    // They were redacted before they were stored.
    let reports = reports.into_iter().map(|report| Redactor::new(&Policy::pass_through()).seal(report));
    reports.enumerate().map(|(at, report)| Run { id: run_id(job, at), report, directory: None }).collect()
}

pub fn report_path(server: &Server, job: &str) -> Option<String> {
    let path = server.settings.request.output_dir.join(job).join(Run::REPORT_JSON);
    path.is_file().then(|| path.display().to_string())
}

/// A failure costs only the copy, so it is logged.
pub fn write(server: &Server, runs: &[Run]) {
    let root = &server.settings.request.output_dir;
    let written = scratch(server).and_then(|scratch| {
        // The first comes last, since it stands for all.
        runs.iter().rev().try_for_each(|run| {
            let whole = Batch::new(scratch.path(), 0).write(run, None).map_err(io::Error::other)?;
            let target = root.join(&run.id);
            fs::rename(whole, &target).or_else(|error| if target.is_dir() { Ok(()) } else { Err(error) })
        })
    });
    if let Err(error) = written {
        server.log.write(
            Level::Error,
            "copy_failed",
            json!({ "error": format!("{}: {error}", root.display()) }),
        );
    }
}

/// Removes the copies that have outlived their jobs, and nothing that the server did not write.
pub fn sweep(server: &Server) {
    let root = &server.settings.request.output_dir;
    for run in run_directories::owned(root).unwrap_or_default() {
        let is_a_jobs = run.id.split('-').next().is_some_and(is_id);
        if is_a_jobs
            && is_older(&run.directory, server.settings.job_ttl)
            && let Err(error) = run.remove()
        {
            server.log.write(Level::Warning, "sweep_failed", json!({ "error": error.to_string() }));
        }
    }
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    let scratch = entries.filter(|it| it.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX));
    let abandoned: Vec<PathBuf> =
        scratch.map(|scratch| scratch.path()).filter(|path| is_older(path, ABANDONED)).collect();
    abandoned.iter().for_each(|path| _ = fs::remove_dir_all(path));
}

fn is_older(path: &Path, age: Duration) -> bool {
    path.symlink_metadata()
        .and_then(|it| it.modified())
        .is_ok_and(|time| time.elapsed().is_ok_and(|it| it > age))
}
