//! The rules on coverage and findings. Those on failures are tested end to end, with a store.

use hound_model::{BaselineState, FileCoverage, Finding, FindingLevel, LineHits, Location};

use super::*;

fn run(rule: &str, evidence: &GateInputs) -> GateReport {
    let policy = Policy::parse(&format!("version: 1\nrules:\n  {rule}"), "").unwrap();
    evaluate(&policy, evidence, Date::ZERO, Summary::default())
}

/// `rule: subject detail` for each citation.
fn cited(rule: &str, evidence: &GateInputs) -> Vec<String> {
    let each = |reason: &Reason| -> Vec<_> {
        reason
            .citations
            .iter()
            .map(|citation| format!("{}: {} {}", reason.rule, citation.subject, citation.detail))
            .collect()
    };
    run(rule, evidence).reasons.iter().flat_map(each).collect()
}

fn changing(files: &[(&str, &[u32])]) -> GateInputs {
    let tracked = || files.iter().map(|file| file.0).chain(["src/old.py"]).map(str::to_owned);
    let changed = |&(path, lines): &(&str, &[u32])| {
        (path.to_owned(), ChangedFile { old_path: path.to_owned(), lines: lines.to_vec(), blank: Vec::new() })
    };
    GateInputs {
        files: RepositoryFiles::new("/shop", tracked()),
        baseline_files: RepositoryFiles::new("/shop", tracked()),
        change: Change { files: files.iter().map(changed).collect(), unknown: None },
        ..GateInputs::default()
    }
}

/// Each file has a character for each line: `+` ran, `-` did not, and a space is no code.
fn coverage(files: &[(&str, &str)]) -> Artifact<Coverage> {
    let file = |&(path, marks): &(&str, &str)| {
        let lines = (1..).zip(marks.chars()).filter(|(_, mark)| *mark != ' ');
        let lines: Vec<_> = lines.map(|(line, mark)| LineHits { line, hits: (mark == '+').into() }).collect();
        let lines_covered = marks.matches('+').count() as u64;
        FileCoverage { path: path.to_owned(), lines_total: lines.len() as u64, lines_covered, lines }
    };
    let content = Coverage { roots: Vec::new(), files: files.iter().map(file).collect() };
    Artifact { path: "lcov.info".to_owned(), content, incomplete: None }
}

const CHANGED: &str = "changed_line_coverage: {outcome: block, threshold_percent: 80}";

#[test]
fn uncovered_changed_lines_are_listed_and_shards_add_up() {
    let mut evidence =
        changing(&[("src/a.py", &[1, 2, 3, 4, 5, 6]), ("README.md", &[1]), ("tests/test_a.py", &[1])]);
    evidence.coverage.push(coverage(&[("/ci/src/a.py", "+-- -+-"), ("/ci/build/src/a.py", "+++++++")]));
    assert_eq!(cited(CHANGED, &evidence), ["changed_line_coverage: src/a.py not covered: 2-3, 5"]);
    evidence.coverage.push(coverage(&[("src/a.py", "-++ ---")]));
    let report = run(CHANGED, &evidence);
    assert_eq!((report.policy_outcome, report.summary.changed_line_coverage), (Decision::Pass, Some(0.8)));
}

#[test]
fn a_source_file_that_no_report_lists_is_missing_evidence() {
    let mut evidence = changing(&[("src/new.py", &[1, 2])]);
    evidence.coverage.push(coverage(&[("src/old.py", "+")]));
    assert_eq!(cited(CHANGED, &evidence), ["changed_line_coverage_evidence: src/new.py not measured: 1-2"]);
    for allowance in ["max_unmapped_lines: 2", "exclude: [src/]", "include: ['lib/*']"] {
        assert_eq!(
            run(&CHANGED.replace('}', &format!(", {allowance}}}")), &evidence).policy_outcome,
            Decision::Pass
        );
    }
}

#[test]
fn coverage_that_shows_nothing_never_passes() {
    let cut = Artifact { incomplete: Some("cut off".to_owned()), ..coverage(&[("src/a.py", "+")]) };
    for reports in [vec![], vec![coverage(&[])], vec![coverage(&[("other/b.go", "+")])], vec![cut]] {
        let report = run(CHANGED, &GateInputs { coverage: reports, ..changing(&[("src/a.py", &[1])]) });
        assert_eq!(
            (report.policy_outcome, report.analysis_status),
            (Decision::Block, Status::InsufficientEvidence)
        );
    }
}

#[test]
fn a_drop_in_coverage_is_held_against_the_minimum() {
    let mut evidence = changing(&[]);
    evidence.coverage.push(coverage(&[("src/old.py", "+++++++---"), ("vendor/b.py", "----------")]));
    let rule = |least| {
        format!("coverage_delta: {{outcome: warn, threshold_percent: {least}, exclude: ['vendor/*']}}")
    };
    assert_eq!(
        cited(&rule(0.0), &evidence),
        ["coverage_delta_evidence: --baseline-coverage no file was given"]
    );
    evidence.baseline_coverage.push(coverage(&[("src/old.py", "++++++++--")]));
    assert_eq!(
        [-10.0, -9.9].map(|least| run(&rule(least), &evidence).policy_outcome),
        [Decision::Pass, Decision::Warn]
    );
    assert_eq!(run(&rule(0.0), &evidence).summary.coverage_delta, Some(-0.1));
}

fn error(file: &str, line: u32) -> Finding {
    let location = Some(Location { file: file.to_owned(), line: Some(line), ..Location::default() });
    Finding { level: FindingLevel::Error, message: "unused".to_owned(), location, ..Finding::default() }
}

fn scan(kept: Vec<Finding>) -> Vec<Artifact<Findings>> {
    let content = Findings { total: kept.len() as u64, kept, ..Findings::default() };
    vec![Artifact { path: "scan.sarif".to_owned(), content, incomplete: None }]
}

fn places(rule: &str, evidence: &GateInputs) -> Vec<String> {
    run(rule, evidence)
        .reasons
        .iter()
        .flat_map(|reason| &reason.citations)
        .map(|it| it.subject.clone())
        .collect()
}

#[test]
fn findings_count_within_the_rule_s_scope() {
    let mut evidence = changing(&[("src/a.py", &[2])]);
    let known = Finding { baseline: Some(BaselineState::Unchanged), ..error("src/old.py", 1) };
    let waived = Finding { suppressed: true, ..error("src/a.py", 2) };
    evidence.findings =
        scan(vec![error("/ci/src/a.py", 2), error("src/a.py", 9), known, waived, error("gen.py", 1)]);
    let scoped = |scope| format!("sarif_error: {{outcome: block, scope: {scope}}}");
    assert_eq!(places(&scoped("all"), &evidence), ["src/a.py:2", "src/a.py:9", "src/old.py:1", "gen.py:1"]);
    assert_eq!(places(&scoped("changed_lines"), &evidence), ["src/a.py:2", "gen.py:1"]);
    assert_eq!(places(&scoped("new"), &evidence), ["src/a.py:2", "src/a.py:9", "gen.py:1"]);
    evidence.baseline_findings = scan(vec![error("src/a.py", 8), error("src/old.py", 1), error("gen.py", 1)]);
    assert_eq!(places(&scoped("new"), &evidence), ["src/a.py:2"]);
}

#[test]
fn levels_and_scores_choose_the_rule() {
    let scored = |score| Finding {
        level: FindingLevel::Warning,
        security_severity: Some(score),
        ..error("src/old.py", score as u32)
    };
    let evidence = GateInputs { findings: scan(vec![scored(9.0), scored(8.9)]), ..changing(&[]) };
    let counts = ["critical_sarif", "sarif_error", "sarif_warning"]
        .map(|rule| places(&format!("{rule}: warn"), &evidence).len());
    assert_eq!(counts, [1, 0, 2]);
}

#[test]
fn a_scan_that_is_missing_failed_or_partly_read_never_passes() {
    let with = |content| vec![Artifact { content, ..Artifact::default() }];
    let failed = Findings { tool_errors: vec!["out of memory".to_owned()], ..Findings::default() };
    for findings in [vec![], with(failed), with(Findings { total: 1, ..Findings::default() })] {
        let report = run("sarif_error: block", &GateInputs { findings, ..GateInputs::default() });
        assert_eq!((report.policy_outcome, &*report.reasons[0].rule), (Decision::Block, "sarif_evidence"));
    }
}
