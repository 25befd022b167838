//! `--format html`, in Chromium. `.ci/runners` installs it; `HOUND_TEST_SCREENSHOTS` names a folder for pictures.

use std::process::Command;

use crate::repository::{Broken, Repository};
use crate::support::{Ran, Sandbox};
use crate::why::Scene;

const MARKUP: &str = "</script><img src=x onerror=alert(1)> ##[error]";

#[test]
fn a_page_has_the_log_around_the_cause_as_text_and_without_secrets() {
    let sandbox = Sandbox::new();
    let secret = ["ghp", "Zq81xKd07mVb45Tt2Zq81xKd07mVb45Tt2ab"].join("_");
    let noise = |count| "compiling\n".repeat(count);
    sandbox.write(
        "red.log",
        format!("{}token {secret}\n{}src/cart.c:41:12: error: {MARKUP}\n", noise(400), noise(100)),
    );
    for page in [
        sandbox.run(&["analyze", "red.log", "--format", "html"]).stdout,
        sandbox.run(&["report", "--format", "html"]).stdout,
    ] {
        assert!(
            page.contains("id=\"cause-1-L401\"")
                && !page.contains("-L300\"")
                && page.contains("&lt;img src=x"),
            "{page}"
        );
        assert!(!page.contains(&secret) && !page.contains("<img") && !page.contains("##["), "{page}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_pages_work_in_a_browser() {
    let sandbox = Sandbox::new();
    let page = |name: &str, ran: Ran| _ = sandbox.write(name, ran.stdout);
    let scene = Scene::large(&sandbox, false);
    page("why.html", scene.run(&["why", "--format", "html"]));

    let Broken { repository, command, .. } = Broken::python(Repository::init(&sandbox, "shop", &[]));
    repository.run(&[&["log", "--prove", "--"], &command.split(' ').collect::<Vec<_>>()[..]].concat());
    page("proof.html", repository.run(&["report", "--format", "html"]));

    let case = |number: usize, failure: &str| {
        format!(
            r#"<testcase classname="cart" name="test_{number}" time="{}">{failure}</testcase>"#,
            number % 7
        )
    };
    let failure = format!("<failure><![CDATA[AssertionError: {MARKUP}]]></failure>");
    let suite = |cases: String| format!("<testsuite>{cases}</testsuite>");
    sandbox.write("many.xml", suite((0..5000).map(|number| case(number, &failure)).collect()));
    page("many.html", sandbox.run(&["analyze", "--no-dedup", "many.xml", "--format", "html"]));

    for run in 0..12 {
        sandbox.write(
            "run.xml",
            suite(
                (0..6)
                    .map(|number| case(number, if number > 3 && run % number == 0 { &failure } else { "" }))
                    .collect(),
            ),
        );
        sandbox.run(&[
            "insights",
            "import",
            "run.xml",
            "--run-id",
            &run.to_string(),
            "--commit",
            &(run / 2).to_string(),
            "--job-name",
            "unit",
        ]);
    }
    page("insights.html", sandbox.run(&["insights", "--format", "html"]));

    let mut browser = Command::new("python3");
    browser.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/page/browse.py")).arg(sandbox.path(""));
    let ran = Ran::of(browser, b"");
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}
