//! Failures at their places in the code, as SARIF and as GitLab's Code Quality report.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use hound_model::{Failure, Severity, in_checkout};
use serde_json::json;
use serde_sarif::sarif;
use sha2::{Digest, Sha256};

use super::excerpt::statement;
use super::{Run, json};

/// One cause at one place, however many jobs show it.
struct Annotation<'a> {
    failure: &'a Failure,
    severity: Severity,
    path: String,
    line: Option<u32>,
    column: Option<u32>,
    fingerprint: String,
}

fn annotations<'a>(runs: &'a [Run], root: &Path) -> Vec<Annotation<'a>> {
    let (mut all, mut seen, mut repeats) = (Vec::new(), HashSet::new(), HashMap::new());
    for report in runs.iter().map(|run| &run.report).filter(|report| report.failed()) {
        for failure in [&report.failure].into_iter().chain(&report.failure.others) {
            let Some(place) = &failure.location else { continue };
            let path = place.repo_path.clone().unwrap_or_else(|| relative(&place.file, root));
            let cause =
                if failure.fingerprint.is_empty() { statement(failure) } else { &failure.fingerprint };
            let positive = |number: Option<u32>| number.filter(|&number| number > 0);
            if path.is_empty() || !seen.insert((cause, path.clone(), place.line)) {
                continue;
            }
            // The line stays out of the fingerprint, so that an edit above it does not make a new problem.
            let repeat = repeats.entry((cause, path.clone())).and_modify(|n| *n += 1).or_insert(0_u32);
            let digest = Sha256::digest(format!("{cause}\0{path}\0{repeat}"));
            all.push(Annotation {
                failure,
                severity: report.triage.severity,
                path,
                line: positive(place.line),
                column: positive(place.column),
                fingerprint: hex::encode(digest),
            });
        }
    }
    all
}

/// The path from the top of the checkout, as far as that can be told.
fn relative(file: &str, root: &Path) -> String {
    let file = file.strip_prefix("file://").unwrap_or(file);
    let inside = Path::new(file).strip_prefix(root).map_or(file.into(), Path::to_string_lossy);
    let path = in_checkout(&inside);
    let without_drive = path.split_once(":/").map_or(&*path, |(_, rest)| rest);
    without_drive.trim_start_matches('/').to_owned()
}

fn uri(path: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(escape).collect()
}

/// SARIF 2.1.0. `root` is the top of the checkout.
pub fn sarif(runs: &[Run], root: &Path) -> String {
    let annotations = annotations(runs, root);
    let kinds: BTreeSet<_> = annotations.iter().map(|annotation| annotation.failure.kind.as_str()).collect();
    let rule = |kind: &str| {
        let words = sarif::MultiformatMessageString::builder().text(kind.replace('_', " ")).build();
        let about =
            format!("Hound found the cause of a failed CI job here. Its kind is {}.", kind.replace('_', " "));
        let about = || sarif::MultiformatMessageString::builder().text(about.clone()).build();
        sarif::ReportingDescriptor::builder()
            .id(kind)
            .short_description(words)
            .full_description(about())
            .help(about())
            .build()
    };
    let driver = sarif::ToolComponent::builder()
        .name("Hound")
        .version(env!("CARGO_PKG_VERSION"))
        .rules(kinds.into_iter().map(rule).collect::<Vec<_>>())
        .build();
    let run = sarif::Run::builder()
        .tool(sarif::Tool::builder().driver(driver).build())
        .results(annotations.iter().map(result).collect::<Vec<_>>())
        .build();
    let version = sarif::Version::V2_1_0.to_string();
    json(&sarif::Sarif::builder().schema(sarif::SCHEMA_URL).version(version).runs(vec![run]).build())
}

fn result(annotation: &Annotation) -> sarif::Result {
    let Annotation { failure, line, column, .. } = *annotation;
    let artifact =
        sarif::ArtifactLocation::builder().uri(uri(&annotation.path)).uri_base_id("%SRCROOT%").build();
    let mut place = sarif::PhysicalLocation::builder().artifact_location(artifact).build();
    place.region = line.map(|line| sarif::Region {
        start_column: column.map(i64::from),
        ..sarif::Region::builder().start_line(line).build()
    });
    // In a SARIF message, brackets can make a link.
    let text = format!("{}\n{}", statement(failure), failure.fix).trim_end().replace("](", r"\](");
    sarif::Result::builder()
        .rule_id(failure.kind.as_str())
        .level(sarif::ResultLevel::Error)
        .message(sarif::Message::builder().text(text).build())
        .locations(vec![sarif::Location::builder().physical_location(place).build()])
        .partial_fingerprints(BTreeMap::from([
            ("hound/v1".to_owned(), annotation.fingerprint.clone()),
            // The only one by which GitHub follows an alert from commit to commit.
            ("primaryLocationLineHash".to_owned(), format!("{}:1", &annotation.fingerprint[..16])),
        ]))
        .build()
}

/// GitLab's Code Quality report. `root` is the top of the checkout.
pub fn code_quality(runs: &[Run], root: &Path) -> String {
    let issue = |annotation: &Annotation| {
        json!({
            "description": statement(annotation.failure),
            "check_name": annotation.failure.kind.as_str(),
            "fingerprint": annotation.fingerprint,
            "severity": match annotation.severity {
                Severity::Critical => "blocker",
                Severity::High => "critical",
                Severity::Medium => "major",
                Severity::Low => "minor",
            },
            "location": {"path": annotation.path, "lines": {"begin": annotation.line.unwrap_or(1)}},
        })
    };
    json(&annotations(runs, root).iter().map(issue).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_relative_references() {
        for file in [
            "./src/a b.py",
            "/builds/team/shop/src/a b.py",
            "/home/runner/work/shop/shop/src/a b.py",
            r"D:\a\shop\shop\src\a b.py",
            "file:///builds/team/shop/src/a b.py",
        ] {
            assert_eq!(uri(&relative(file, Path::new("/builds/team/shop"))), "src/a%20b.py", "{file}");
        }
    }
}
