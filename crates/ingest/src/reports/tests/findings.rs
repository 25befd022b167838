use hound_model::{Finding, FindingLevel, Location};

use super::*;

/// The rules come last, as they do from tools that sort their keys.
fn sarif(results: &str) -> String {
    let rule = r#"{"id": "R1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "{0} in {{x}}"}},
        "properties": {"security-severity": "7.5", "tags": ["a", "a"]}}"#;
    format!(
        r#"{{"version": "2.1.0", "runs": [{{"results": [{results}], "tool": {{"driver": {{"name": "scan", "rules": [{rule}, {rule}]}}}},
        "originalUriBaseIds": {{"SRC": {{"uri": "src/", "uriBaseId": "REPO"}}, "REPO": {{"uri": "file:///build/"}}}}}}]}}"#
    )
}

fn finding(result: &str) -> Finding {
    file(sarif(result)).findings.unwrap().kept.remove(0)
}

fn located(artifact: &str, line: i32) -> Location {
    let physical = format!(r#"{{"artifactLocation": {{{artifact}}}, "region": {{"startLine": {line}}}}}"#);
    finding(&format!(r#"{{"locations": [{{"physicalLocation": {physical}}}]}}"#)).location.unwrap()
}

#[test]
fn a_result_takes_its_defaults_from_its_rule() {
    let found = finding(r#"{"ruleIndex": 1, "message": {"id": "m", "arguments": ["key"]}}"#);
    assert_eq!((&*found.tool, &*found.rule, &*found.message), ("scan", "R1", "key in {x}"));
    assert_eq!((found.level, found.security_severity), (FindingLevel::Error, Some(7.5)));
    assert_eq!(finding(r#"{"ruleId": "R1", "level": "note"}"#).level, FindingLevel::Note);
    assert_eq!(finding(r#"{"ruleId": "other", "level": "severe"}"#).level, FindingLevel::Warning);
}

#[test]
fn a_finding_needs_no_location() {
    for result in [r#"{"ruleId": "R1"}"#, r#"{"ruleId": "R1", "locations": []}"#] {
        assert!(finding(result).is_blocking() && finding(result).location.is_none());
    }
}

#[test]
fn uris_become_paths() {
    assert_eq!(located(r#""uri": "a%20b.c", "uriBaseId": "SRC""#, 3).file, "src/a b.c");
    assert_eq!(located(r#""uri": "file:///C:/shop/a.cs""#, 3).file, "C:/shop/a.cs");
    assert_eq!(located(r#""uri": "100% of no file""#, 3).file, "100% of no file");
    assert_eq!(located(r#""uri": "a.c""#, -1), Location { file: "a.c".into(), ..Location::default() });
}

#[test]
fn waived_passed_and_fixed_results_do_not_block() {
    for field in
        [r#""suppressions": [{"kind": "inSource"}]"#, r#""kind": "pass""#, r#""baselineState": "absent""#]
    {
        assert!(!finding(&format!(r#"{{"ruleId": "R1", {field}}}"#)).is_blocking(), "{field}");
    }
    assert!(finding(r#"{"ruleId": "R1", "suppressions": [{"status": "rejected"}]}"#).is_blocking());
}

#[test]
fn a_scan_without_results_is_not_clean() {
    let failed = file(
        r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scan"}}, "invocations": [{"executionSuccessful": false,
        "toolExecutionNotifications": [{"level": "error", "message": {"text": "no licence"}}]}]}]}"#,
    );
    assert!(failed.incomplete.unwrap().contains("scan gave no result"));
    assert_eq!(failed.findings.unwrap().tool_errors, ["scan: no licence"]);
    assert!(file(r#"{"version": "2.1.0", "runs": null}"#).incomplete.is_some());
    assert_eq!(file(sarif("")).incomplete, None);
}

#[test]
fn version_one_is_read() {
    let old = file(
        r#"{"version": "1.0.0", "runs": [{"tool": {"name": "csc"}, "results": [{"ruleId": "CS0103", "message": "no name",
        "locations": [{"resultFile": {"uri": "file:///shop/A.cs", "region": {"startLine": 4}}}]}],
        "rules": {"CS0103": {"id": "CS0103", "defaultLevel": "error"}}}]}"#,
    );
    let found = old.findings.unwrap().kept.remove(0);
    assert!(found.is_blocking());
    assert_eq!((&*found.message, &*found.location.unwrap().file), ("no name", "/shop/A.cs"));
}

#[test]
fn notes_cannot_crowd_out_an_error() {
    let notes = r#"{"ruleId": "N", "level": "note"},"#.repeat(10_005);
    let file = file(sarif(&format!(r#"{notes} {{"ruleId": "R1"}}"#)));
    assert!(warns(&file, "5 more are only counted"));
    let findings = file.findings.unwrap();
    assert!(findings.total == 10_006 && findings.kept.last().unwrap().is_blocking());
}
