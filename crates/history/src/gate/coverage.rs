//! The rules on coverage.

use std::collections::{BTreeMap, HashMap, HashSet};

use hound_engine::is_test_file;
use hound_model::{Coverage, FileCoverage};
use serde_json::json;

use super::policy::CoverageRule;
use super::report::{ChangedLines, FileLines};
use super::{
    Artifact, Change, Citation, Decision, GateInputs, Grounds, Policy, ReasonList, RepositoryFiles, counted,
    gaps_in,
};

/// Exactly meeting a threshold must not fail by a rounding error.
const TOLERANCE: f64 = 1e-9;
/// One coverage tool measures all of each group.
const RELATED_EXTENSIONS: [&[&str]; 3] =
    [&["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"], &["java", "kt"], &["c", "cc", "cpp", "cxx"]];

/// What several reports say of each file, by its path in the repository where it has one.
struct Merged<'a> {
    files: HashMap<&'a str, Vec<&'a FileCoverage>>,
    any_placed: bool,
}

pub fn apply(policy: &Policy, evidence: &GateInputs, found: &mut ReasonList) {
    let now = Merged::new(&evidence.coverage, &evidence.files);
    let before = Merged::new(&evidence.baseline_coverage, &evidence.baseline_files);
    let rule = policy.coverage_delta.as_ref();
    let [now_share, before_share] = [&now, &before].map(|it| it.share(rule));
    found.summary.coverage = now_share.map(rounded);
    found.summary.baseline_coverage = before_share.map(rounded);
    found.summary.coverage_delta = now_share.zip(before_share).map(|(now, before)| rounded(now - before));
    if let Some(rule) = rule {
        delta(rule, now_share, before_share, evidence, found);
    }
    match &policy.changed_line_coverage {
        Some(rule) => changed_lines(rule, &now, evidence, found),
        None if rule.is_none() && !evidence.coverage.is_empty() => {
            found.lacking(
                "coverage_evidence",
                Decision::Warn,
                "a coverage report is not whole",
                gaps_in("", &evidence.coverage),
            );
        }
        None => {}
    }
}

impl<'a> Merged<'a> {
    fn new(reports: &'a [Artifact<Coverage>], repository: &'a RepositoryFiles) -> Self {
        let mut merged = Self { files: HashMap::new(), any_placed: false };
        for Coverage { roots, files } in reports.iter().map(|report| &report.content) {
            let placed: Vec<_> = files.iter().map(|file| repository.place(&file.path, roots)).collect();
            // A copy under `build/` ends like the file itself, and the closer path is the one that means it.
            let mut closest: HashMap<&str, usize> = HashMap::new();
            for it in placed.iter().flatten() {
                closest
                    .entry(it.path)
                    .and_modify(|least| *least = it.guessed.min(*least))
                    .or_insert(it.guessed);
            }
            merged.any_placed |= !closest.is_empty();
            for (file, placed) in files.iter().zip(placed) {
                let path = placed
                    .filter(|placed| closest[placed.path] == placed.guessed)
                    .map_or(&*file.path, |placed| placed.path);
                merged.files.entry(path).or_default().push(file);
            }
        }
        merged
    }

    /// `None` when no line is measurable.
    fn share(&self, rule: Option<&CoverageRule>) -> Option<f64> {
        let files = self.files.iter().filter(|(path, _)| rule.is_none_or(|rule| rule.applies_to(path)));
        let add =
            |sum: (f64, f64), (covered, total): (u64, u64)| (sum.0 + covered as f64, sum.1 + total as f64);
        let (covered, total) = files.map(|(_, versions)| totals(versions)).fold((0.0, 0.0), add);
        (total > 0.0).then(|| covered / total)
    }
}

/// Whether each measurable line ran, in any of the reports.
fn union(versions: &[&FileCoverage]) -> BTreeMap<u32, bool> {
    let mut lines = BTreeMap::new();
    for line in versions.iter().flat_map(|file| &file.lines) {
        *lines.entry(line.line).or_default() |= line.hits > 0;
    }
    lines
}

/// Covered lines, and all measurable ones.
fn totals(versions: &[&FileCoverage]) -> (u64, u64) {
    if versions.len() == 1 || versions.iter().all(|file| file.lines.is_empty()) {
        return versions.iter().map(|file| (file.lines_covered, file.lines_total)).max().unwrap_or_default();
    }
    let lines = union(versions);
    (lines.values().filter(|&&ran| ran).count() as u64, lines.len() as u64)
}

fn delta(
    rule: &CoverageRule,
    now: Option<f64>,
    before: Option<f64>,
    evidence: &GateInputs,
    found: &mut ReasonList,
) {
    let mut gaps = Vec::new();
    for (flag, reports, share) in [
        ("--coverage", &evidence.coverage, now),
        ("--baseline-coverage", &evidence.baseline_coverage, before),
    ] {
        gaps.extend(gaps_in(flag, reports));
        let empty = reports.iter().filter(|_| share.is_none());
        gaps.extend(empty.map(|empty| {
            Citation::new(&empty.path, "it measures no line in the files that the rule includes")
        }));
    }
    let whole = now.zip(before).filter(|_| gaps.is_empty());
    found.lacking(
        "coverage_delta_evidence",
        rule.outcome,
        "coverage cannot be compared with the baseline",
        gaps,
    );
    let Some((now, before)) = whole.filter(|(now, before)| now - before < rule.minimum - TOLERANCE) else {
        return;
    };
    let sides = [(&evidence.baseline_coverage, before), (&evidence.coverage, now)];
    let cite = |(reports, share): (&Vec<Artifact<Coverage>>, f64)| {
        let paths: Vec<_> = reports.iter().map(|report| report.path.as_str()).collect();
        Citation::new(paths.join(", "), format!("{} of lines covered", percent(share)))
    };
    let (change, least) = (100.0 * (now - before), 100.0 * rule.minimum);
    let grounds = Grounds {
        message: format!("coverage changed by {change:+.2} points, and the minimum is {least:+.2}"),
        citations: sides.map(cite).into(),
        evidence: json!({
            "coverage": rounded(now),
            "baseline_coverage": rounded(before),
            "coverage_delta": rounded(now - before),
            "minimum": rule.minimum,
        }),
        provenance: sides.iter().flat_map(|side| side.0).map(|it| it.path.as_str()).collect(),
    };
    found.broken("coverage_delta", rule.outcome, grounds);
}

fn changed_lines(rule: &CoverageRule, merged: &Merged, evidence: &GateInputs, found: &mut ReasonList) {
    const LACKING: &str = "changed_line_coverage_evidence";
    let mut gaps = gaps_in("--coverage", &evidence.coverage);
    gaps.extend(evidence.change.unknown.iter().map(|why| Citation::new("--baseline-ref", why)));
    for Artifact { path, content, .. } in &evidence.coverage {
        if content.files.iter().all(|file| file.lines.is_empty()) {
            gaps.push(Citation::new(path, "it does not say which lines ran"));
        } else if !merged.any_placed {
            gaps.push(Citation::new(path, "none of its paths names one file of the repository"));
        }
    }
    if !gaps.is_empty() {
        return found.lacking(
            LACKING,
            rule.outcome,
            "the coverage of the changed lines cannot be measured",
            gaps,
        );
    }
    let lines = measure(rule, merged, &evidence.change);
    let share = (lines.measured > 0).then(|| lines.covered as f64 / lines.measured as f64);
    let provenance = || evidence.coverage.iter().map(|it| it.path.as_str()).collect();
    if let Some(share) = share.filter(|&share| share < rule.minimum - TOLERANCE) {
        let (covered, measured, least) = (lines.covered, lines.measured, percent(rule.minimum));
        let grounds = Grounds {
            message: format!(
                "tests ran {covered} of {measured} changed lines ({}), and the minimum is {least}",
                percent(share)
            ),
            citations: cite_lines(&lines.uncovered, "not covered"),
            evidence: json!({
                "changed_line_coverage": rounded(share),
                "minimum": rule.minimum,
                "measured": measured,
                "covered": covered,
                "uncovered": lines.uncovered,
            }),
            provenance: provenance(),
        };
        found.broken("changed_line_coverage", rule.outcome, grounds);
    }
    let unmapped: usize = lines.unmapped.iter().map(|file| file.lines.len()).sum();
    if unmapped as u64 > rule.max_unmapped_lines {
        let (lines_are, most) =
            (counted(unmapped, "changed line is", "changed lines are"), rule.max_unmapped_lines);
        let grounds = Grounds {
            message: format!(
                "{lines_are} in source files that no coverage report lists, and max_unmapped_lines is {most}"
            ),
            citations: cite_lines(&lines.unmapped, "not measured"),
            evidence: json!({ "unmapped_lines": unmapped, "max_unmapped_lines": most, "unmapped": lines.unmapped }),
            provenance: provenance(),
        };
        found.lacks_evidence = true;
        found.broken(LACKING, rule.outcome, grounds);
    }
    found.summary.changed_line_coverage = share.map(rounded);
    found.summary.changed_lines = Some(lines);
}

fn measure(rule: &CoverageRule, merged: &Merged, change: &Change) -> ChangedLines {
    let languages: HashSet<_> = merged.files.keys().filter_map(|path| language(path)).collect();
    let mut result = ChangedLines::default();
    for (path, changed) in change.files.iter().filter(|(path, _)| rule.applies_to(path)) {
        let has_lines = |versions: &&Vec<&FileCoverage>| {
            versions.iter().any(|version| !version.lines.is_empty() || version.lines_total == 0)
        };
        let (list, lines): (_, Vec<u32>) = match merged.files.get(path.as_str()).filter(has_lines) {
            Some(versions) => {
                let ran = union(versions);
                let measured: Vec<_> =
                    changed.lines.iter().filter_map(|&line| Some((line, *ran.get(&line)?))).collect();
                result.measured += measured.len() as u64;
                result.covered += measured.iter().filter(|(_, ran)| *ran).count() as u64;
                (
                    &mut result.uncovered,
                    measured.iter().filter(|(_, ran)| !ran).map(|&(line, _)| line).collect(),
                )
            }
            // Many tools leave out a file that no test loads, which is the least covered of all.
            None if language(path).is_some_and(|it| languages.contains(it)) && !is_test_code(path) => {
                let filled = changed.lines.iter().filter(|line| changed.blank.binary_search(line).is_err());
                (&mut result.unmapped, filled.copied().collect())
            }
            None => continue,
        };
        list.extend((!lines.is_empty()).then(|| FileLines { file: path.clone(), lines }));
    }
    result
}

fn is_test_code(path: &str) -> bool {
    is_test_file(path) || path.rsplit('/').next() == Some("conftest.py")
}

fn language(path: &str) -> Option<&str> {
    let (_, extension) = path.rsplit(['/', '\\']).next()?.rsplit_once('.')?;
    Some(
        RELATED_EXTENSIONS
            .iter()
            .find(|group| group.contains(&extension))
            .map_or(extension, |group| group[0]),
    )
}

fn cite_lines(files: &[FileLines], what: &str) -> Vec<Citation> {
    files.iter().map(|file| Citation::new(&file.file, format!("{what}: {}", ranges(&file.lines)))).collect()
}

/// `3-5, 9`
fn ranges(lines: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    lines.chunk_by(|one, next| one + 1 == *next).map(range).collect::<Vec<_>>().join(", ")
}

fn percent(share: f64) -> String {
    format!("{}%", (10_000.0 * share).round() / 100.0)
}

fn rounded(share: f64) -> f64 {
    (share * 1e6).round() / 1e6
}
