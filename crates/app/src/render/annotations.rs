//! Failures at their places in the code, as SARIF and as GitLab's Code Quality report.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use hound_model::{Failure, Severity, in_checkout};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::excerpt::statement;
use super::{Run, json};

const SARIF_SCHEMA: &str = "https://schemastore.azurewebsites.net/schemas/json/sarif-2.1.0.json";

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
        let words = kind.replace('_', " ");
        let about =
            json!({"text": format!("Hound found the cause of a failed CI job here. Its kind is {words}.")});
        json!({"fullDescription": about, "help": about, "id": kind, "shortDescription": {"text": words}})
    };
    let rules: Vec<_> = kinds.into_iter().map(rule).collect();
    let results: Vec<_> = annotations.iter().map(result).collect();
    let driver = json!({"name": "Hound", "rules": rules, "version": env!("CARGO_PKG_VERSION")});
    let run = json!({"results": results, "tool": {"driver": driver}});
    json(&json!({"$schema": SARIF_SCHEMA, "runs": [run], "version": "2.1.0"}))
}

fn result(annotation: &Annotation) -> Value {
    let Annotation { failure, line, column, .. } = *annotation;
    let mut place = json!({"artifactLocation": {"uri": uri(&annotation.path), "uriBaseId": "%SRCROOT%"}});
    if let Some(line) = line {
        place["region"] = match column {
            Some(column) => json!({"startColumn": column, "startLine": line}),
            None => json!({"startLine": line}),
        };
    }
    // In a SARIF message, brackets can make a link.
    let text = format!("{}\n{}", statement(failure), failure.fix).trim_end().replace("](", r"\](");
    json!({
        "level": "error",
        "locations": [{"physicalLocation": place}],
        "message": {"text": text},
        "partialFingerprints": {
            "hound/v1": annotation.fingerprint,
            // The only one by which GitHub follows an alert from commit to commit.
            "primaryLocationLineHash": format!("{}:1", &annotation.fingerprint[..16]),
        },
        "ruleId": failure.kind.as_str(),
    })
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
