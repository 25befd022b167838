//! Measures the diagnosis on folders that hold `fail.log` with `labels.json`, or `pass.log`.

mod case;
mod labels;
mod model;
mod score;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytes;
use hound_engine::rules::RuleSet;
use hound_engine::{Engine, Log};
use hound_ingest::Input;
use hound_model::Diagnosis;
use hound_redact::Policy;

pub use case::Case;
pub use labels::LABELS_VERSION;
pub use score::Scores;

use crate::consult::SecondOpinions;
use labels::Labels;

struct Diagnosed {
    name: String,
    diagnosis: Diagnosis,
    labels: Option<Labels>,
}

pub fn evaluate(
    directory: &Path,
    rules: RuleSet,
    second_opinions: Option<SecondOpinions>,
) -> anyhow::Result<Scores> {
    let logs = logs_under(directory)?;
    ensure!(!logs.is_empty(), "{}: found no fail.log or pass.log", directory.display());
    let (mut scores, mut cases) = (Scores::default(), Vec::new());
    let policy =
        second_opinions.as_ref().map_or_else(Policy::of_environment, |it| it.strict_policy().clone());
    let engine = Engine { rules, policy };
    for log in logs {
        let labels =
            log.ends_with("fail.log").then(|| read_labels(&log.with_file_name("labels.json"))).transpose()?;
        let name = log.display().to_string();
        let diagnosis = diagnose(&log, &name, &engine).context(name.clone())?;
        scores.add(&name, &diagnosis, labels.as_ref());
        cases.extend(second_opinions.is_some().then_some(Diagnosed { name, diagnosis, labels }));
    }
    if let Some(second_opinions) = second_opinions {
        model::score(cases, second_opinions, &mut scores);
    }
    Ok(scores)
}

/// As `hound analyze` reads it, but never as a report: the labels count its lines.
fn diagnose(log: &Path, name: &str, engine: &Engine) -> anyhow::Result<Diagnosis> {
    let opened = Input::of_stream(name.to_owned(), File::open(log)?).open(&Default::default())?;
    Ok(engine.read_log(Log::named(name), opened.reader)?.0.diagnosis)
}

fn logs_under(directory: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut logs = Vec::new();
    for entry in
        ignore::WalkBuilder::new(directory).standard_filters(false).sort_by_file_path(Ord::cmp).build()
    {
        let path = entry?.into_path();
        if path.ends_with("fail.log") || path.ends_with("pass.log") {
            logs.push(path);
        }
    }
    Ok(logs)
}

fn read_labels(path: &Path) -> anyhow::Result<Labels> {
    let read = || -> anyhow::Result<Labels> {
        let text = std::io::read_to_string(DecodeReaderBytes::new(File::open(path)?))?;
        let labels: Labels = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        anyhow::ensure!(
            labels.version.is_none_or(|version| version <= LABELS_VERSION),
            "its version needs a newer Hound"
        );
        Ok(labels)
    };
    read().with_context(|| path.display().to_string())
}
