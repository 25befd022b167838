use std::time::Duration;

use super::*;

pub const TRX: &str = r#"<TestRun id="1" xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testId="a" testName="Shop.CartTests.Total" duration="00:01:02,5" outcome="Timeout"><Output>
  <StdOut>pricing</StdOut><ErrorInfo><Message>too slow</Message><StackTrace>at Total()</StackTrace></ErrorInfo>
</Output></UnitTestResult>
<UnitTestResult testName="Later" outcome="NotExecuted"/><UnitTestResult testName="Never" outcome="Skipped"/>
<UnitTestResult testName="Rows" outcome="Passed"><InnerResults>
  <UnitTestResult testName="Rows (1)" outcome="Passed"/><UnitTestResult testName="Rows (2)" outcome="Inconclusive"/>
</InnerResults></UnitTestResult></Results>
<TestDefinitions><UnitTest id="a"><TestMethod className="Shop.CartTests, Shop, Version=1.0"/></UnitTest></TestDefinitions>
<ResultSummary outcome="Failed"><Counters total="5" failed="1" timeout="0" notExecuted="0"/></ResultSummary></TestRun>"#;

pub const NUNIT: &str = r#"<test-suite fullname="Shop.CartTests" result="Failed" site="Child">
<failure><message>One or more child tests had errors</message></failure>
<test-case name="Total" classname="Shop.CartTests" result="Failed"><failure><message>Expected: 9</message></failure></test-case>
<test-case name="Shop.CartTests.Tax(0.2)" executed="True" success="False"/><test-case name="Later" executed="False"/>
<test-case name="Maybe" result="Inconclusive"/><test-case name="Empty" result="Passed"/></test-suite>"#;

pub const XUNIT: &str = r#"<assemblies><assembly name="Shop.dll" total="2" failed="1">
<errors><error type="fixture-cleanup" name="Shop.Db"><failure><message>still open</message></failure></error></errors>
<collection><test name="Shop.Cart.Total" type="Shop.Cart" result="Fail">
<failure exception-type="EqualException"><message>not equal</message></failure></test>
<test name="Later" result="Skip"><reason><message>later</message></reason></test></collection></assembly></assemblies>"#;

#[test]
fn trx_counts_result_elements_and_finds_their_classes() {
    let tests = results(TRX);
    assert_eq!((counts(&tests), tests.totals.inconclusive, tests.suite_failures.len()), ([5, 1, 2], 1, 0));
    let case = &tests.failed[0];
    assert_eq!((&*case.suite, &*case.name, message(case)), ("Shop.CartTests", "Total", "too slow"));
    assert_eq!((case.duration, &*case.output), (Some(Duration::from_millis(62_500)), "pricing"));
}

#[test]
fn a_crashed_test_host_fails_the_run() {
    let tests = results(
        "<TestRun id='1'><ResultSummary outcome='Failed'><RunInfos>
         <RunInfo outcome='Error'><Text>Test host process crashed</Text></RunInfo></RunInfos></ResultSummary></TestRun>",
    );
    assert_eq!(message(&tests.suite_failures[0]), "Test host process crashed");
}

#[test]
fn nunit_has_three_roots_and_shows_inconclusive_apart() {
    for content in [
        NUNIT.into(),
        format!("<test-run>{NUNIT}</test-run>"),
        format!("<test-results>{NUNIT}</test-results>"),
    ] {
        assert!(warns(&file(&content), "inconclusive"));
        let tests = results(content);
        assert_eq!(
            (counts(&tests), tests.totals.inconclusive, tests.suite_failures.len()),
            ([5, 2, 1], 1, 0)
        );
        assert_eq!((&*tests.failed[1].suite, &*tests.failed[1].name), ("Shop.CartTests", "Tax(0.2)"));
    }
}

#[test]
fn an_nunit_tear_down_fails_its_suite_once() {
    let tests = results(
        "<test-suite result='Failed' site='Child'><failure/><test-suite name='Db' result='Failed' site='TearDown'>
         <failure><message>still open</message></failure><test-case result='Passed'/></test-suite></test-suite>",
    );
    assert_eq!(tests.suite_failures.iter().map(message).collect::<Vec<_>>(), ["still open"]);
}

#[test]
fn xunit_keeps_clean_up_errors_apart_from_tests() {
    let tests = results(XUNIT);
    assert_eq!((counts(&tests), message(&tests.suite_failures[0])), ([2, 1, 1], "still open"));
    assert_eq!(
        (&*tests.failed[0].name, &*tests.failed[0].problems[0].type_name),
        ("Total", "EqualException")
    );
}

#[test]
fn xunit_s_escapes_are_undone() {
    assert_eq!(read_all(fixture("xunit.xml")).1[3].name, r#"Taxes(country: "NL")"#);
    assert_eq!(message(&results(XUNIT.replace("not equal", r"no C:\new\Data")).failed[0]), r"no C:\new\Data");
}

#[test]
fn a_testng_attempt_that_was_retried_is_no_test() {
    let retried = String::from_utf8(fixture("testng.xml"))
        .unwrap()
        .replace(r#""1" status="SKIP""#, r#""1" status="SKIP" retried="true""#);
    let tests = results(retried);
    assert_eq!(
        (counts(&tests), &*tests.flaky[0].retries[0].message),
        ([4, 1, 1], "stock service is warming up")
    );
}
