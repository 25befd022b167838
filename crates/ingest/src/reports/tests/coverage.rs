use super::*;

pub const JACOCO: &str = r#"<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report name="shop">
<package name="shop"><sourcefile name="Cart.java"><line nr="3" mi="1" ci="4"/><line nr="4" mi="2" ci="0"/>
<counter type="LINE" missed="1" covered="1"/></sourcefile></package></report>"#;

/// Each file's path, and its lines with their hits.
fn hits(content: &str) -> Vec<(String, Vec<(u32, u32)>)> {
    let file = file(content);
    assert_eq!(file.incomplete, None);
    let files = file.coverage.unwrap().files.into_iter();
    files.map(|file| (file.path, file.lines.iter().map(|line| (line.line, line.hits)).collect())).collect()
}

#[test]
fn lcov_counts_only_sound_line_records() {
    let lcov =
        "TN:\nSF:a.c\nFN:1,9,f\nFN:-1,g\nDA:1,2,c2Vl\nDA:2,-1\nDA:0,1\nDA:x,1\nLF:70\nLH:70\nend_of_record\n";
    assert_eq!(hits(lcov), [("a.c".into(), vec![(1, 2), (2, 0)])]);
}

#[test]
fn lcov_records_of_one_source_merge() {
    let lcov = "SF:a.c\nDA:2,0\nDA:1,1\nend_of_record\nSF:a.c\nDA:1,0\nDA:2,3\nend_of_record\n";
    assert_eq!(hits(lcov), [("a.c".into(), vec![(1, 1), (2, 3)])]);
}

#[test]
fn cobertura_counts_each_line_once_however_it_is_laid_out() {
    let method = "<method><lines><line number='1' hits='1'/><line number='2' hits='1'/></lines></method>";
    let report = format!(
        "<!DOCTYPE coverage SYSTEM 'coverage-04.dtd'><coverage><packages>
         <class filename='a.go'><methods>{method}{method}</methods><lines><line number='2' hits='1'/></lines></class>
         <class filename='a.go'><lines><line number='2' hits='0'/><line number='3'/></lines></class>
         <class name='B'><methods>{method}{method}</methods></class></packages></coverage>"
    );
    assert_eq!(hits(&report), [("a.go".into(), vec![(2, 1), (3, 0)]), ("B".into(), vec![(1, 1), (2, 1)])]);
}

#[test]
fn jacoco_packages_are_found_at_any_depth() {
    let grouped = JACOCO
        .replace("<package", "<group name='a'><group name='b'><package")
        .replace("</report>", "</group></group></report>");
    for report in [JACOCO, &grouped] {
        assert_eq!(hits(report), [("shop/Cart.java".into(), vec![(3, 1), (4, 0)])]);
    }
}

#[test]
fn clover_is_told_from_cobertura_by_its_children() {
    let clover = "<coverage><project><file name='a.php'><line num='1' type='method' count='1'/>
                  <line num='2' type='stmt' count='0'/><line num='3' type='cond' truecount='1' falsecount='0'/></file></project></coverage>";
    assert_eq!(
        (file(clover).format, file("<coverage><packages/></coverage>").format),
        ("clover", "cobertura")
    );
    assert_eq!(hits(clover), [("a.php".into(), vec![(2, 0), (3, 1)])]);
}

#[test]
fn coverage_py_totals_come_from_the_summary() {
    let report = r#"{"files": {"a.py": {"executed_lines": [1, 2, 3], "missing_lines": [4],
        "summary": {"covered_lines": 2, "num_statements": 3}}}}"#;
    let lines = file(report).coverage.unwrap();
    assert_eq!((lines.lines_total(), lines.lines_covered()), (3, 2));
}

#[test]
fn a_go_profile_counts_lines_and_says_so() {
    let profile = "mode: count\nshop/a.go:1.9,2.4 1 5\nshop/a.go:2.4,3.2 1 0\n";
    assert_eq!(hits(profile), [("shop/a.go".into(), vec![(1, 5), (2, 5), (3, 0)])]);
    assert!(warns(&file(profile), "lines are counted"));
}

#[test]
fn no_measurable_line_is_no_percentage() {
    let file = file("SF:a.c\nend_of_record\n");
    assert!(warns(&file, "undefined"));
    assert_eq!(file.coverage.unwrap().percent(), None);
}
