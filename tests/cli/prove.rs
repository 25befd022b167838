//! `hound log --prove` and `hound verify --patch`, with real test runners. `.ci/runners` installs them.

use serde_json::{Value, json};

use crate::repository::{Broken, Repository};
use crate::support::{Ran, Sandbox};

const PYTEST: [&str; 4] = ["python3", "-m", "pytest", "-q"];
const TAX_TEST: &str = "from shop import tax\n\n\ndef test_due():\n    assert tax.due(100) == 20\n";

/// A passing project on `main`, with `feature` checked out.
fn project(sandbox: &Sandbox) -> Repository<'_> {
    let project = Repository::init(sandbox, "shop", &[]);
    project
        .write(".gitignore", "__pycache__\n.pytest_cache\n.venv\nnode_modules\n")
        .write("tests/test_tax.py", TAX_TEST);
    Broken::python_project(&project);
    project.branch("feature");
    project
}

/// The command's exit code is kept, and so is the checkout.
#[track_caller]
fn prove(project: &Repository, flags: &[&str], command: &[&str]) -> (Value, Ran) {
    let state = || {
        [
            project.git(&["status", "--porcelain"]),
            project.git(&["stash", "list"]),
            project.git(&["for-each-ref"]),
        ]
    };
    let (before, ran) = (state(), project.run(&[&["log", "--prove"], flags, &["--"], command].concat()));
    assert_eq!((ran.code, state()), (1, before), "{ran:#?}");
    (project.last_report(), ran)
}

#[test]
#[ignore = "needs the runners"]
fn the_commit_and_its_lines_are_found_and_the_gate_takes_the_proof() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    project.replace("shop/cart.py", " items", " articles").commit("Prepare");
    let culprit = project
        .replace("shop/tax.py", "20", "25")
        .replace("shop/cart.py", "sum(prices)", "sum(prices, 0)")
        .commit("Raise the tax");
    project.replace("shop/tax.py", "def due", "# In percent.\ndef due").commit("Explain");
    let (report, ran) = prove(&project, &["-o", "../job.log"], &PYTEST);

    assert_eq!(report["verification"]["culprit"], culprit, "{ran:#?}");
    assert_eq!(report["verification"]["hunks"], json!([{"file": "shop/tax.py", "start": 3, "end": 3}]));
    let answer = format!(
        "verdict   new: proven. It passes on the merge base, and fails 3 of 3 times here.\n  source    tests/test_cart.py:8\n  \
         culprit   {} \"Raise the tax\", shop/tax.py:3\n            With only these lines undone, the test passes.",
        &culprit[..7]
    );
    assert!(ran.stderr.contains(&answer), "{}", ran.stderr);
    assert_eq!(project.run(&["verify", "--repeat", "2", "--json"]).json()["culprit"], culprit);

    sandbox.write("gate.yml", "version: '1.0'\nrules: {likely_regression: block}\n");
    let gate = project.run(&["gate", "../job.log", "--baseline-ref", "main", "--policy", "../gate.yml"]);
    assert!(gate.code == 1 && gate.stdout.contains("proven"), "{gate:#?}");
}

#[test]
#[ignore = "needs the runners"]
fn many_failed_cases_share_their_runs_though_one_has_a_redacted_name() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    let tests = "import pytest\nfrom shop import tax\n\n\n@pytest.mark.parametrize('host', [*range(15), '10.1.2.3'])\n\
        def test_due(host):\n    assert tax.due(100) == 20\n";
    project.write("tests/test_tax.py", tests).commit("Test each host");
    project.git(&["branch", "--force", "main"]);
    let culprit = project.replace("shop/tax.py", "20", "25").commit("Raise the tax");
    let (report, ran) = prove(&project, &[], &PYTEST);

    assert_eq!(report["verification"]["culprit"], culprit, "{ran:#?}");
    let mut others = report["verification"]["others"].as_array().into_iter().flatten();
    assert!(others.all(|other| other["culprit"] == culprit), "{ran:#?}");
    // Three here, three on the base, and one with the hunk undone.
    assert_eq!(ran.stderr.matches("hound:   ").count(), 7, "{ran:#?}");
}

#[test]
#[ignore = "needs the runners"]
fn each_failure_gets_its_own_verdict() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    let flake = "import os\n\n\ndef test_first_time():\n    mark = os.environ['OUT'] + '/seen'\n    seen = os.path.exists(mark)\n    open(mark, 'w').close()\n    assert seen\n";
    project.git(&["switch", "main"]);
    project
        .write("tests/test_old.py", "def test_old():\n    assert 'a' == 'b'\n")
        .write("tests/test_flake.py", flake)
        .commit("Add tests");
    project.branch("other");
    project.replace("shop/cart.py", "sum(prices)", "max(prices)");
    let (report, ran) = prove(&project, &[], &PYTEST);
    let verdicts: Vec<_> = report["failure"]["failed_tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| (&test["name"], &test["verdict"]))
        .collect();
    assert_eq!(
        json!(verdicts),
        json!([["test_total", "new"], ["test_first_time", "flaky"], ["test_old", "broken_on_base"]]),
        "{ran:#?}"
    );
    assert_eq!(
        (&report["triage"]["verdict"], &report["verification"]["culprit"]),
        (&json!("new"), &json!(""))
    );
}

#[test]
#[ignore = "needs the runners"]
fn a_test_that_fails_only_in_company_is_judged_with_its_polluter() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    let polluter = "from shop import tax\n\n\ndef test_quiet():\n    pass\n\n\ndef test_patches():\n    tax.due = lambda amount: 0\n";
    let culprit = project.write("tests/test_stub.py", polluter).commit("Add a stub");
    let (report, ran) = prove(&project, &[], &PYTEST);
    let proof = &report["verification"];
    assert_eq!(
        (&proof["outcome"], &proof["polluter"]),
        (&json!("order_dependent"), &json!("tests/test_stub.py::test_patches")),
        "{ran:#?}"
    );
    assert_eq!(
        (&proof["culprit"], &report["triage"]["verdict"]),
        (&json!(culprit), &json!("new")),
        "{ran:#?}"
    );
}

#[test]
#[ignore = "needs the runners"]
fn an_editable_install_and_a_workspace_link_lead_to_the_trials_own_code() {
    let sandbox = Sandbox::new();
    let project = Repository::init(&sandbox, "shop", &[]);
    let test = "import unittest, rates\nclass Tax(unittest.TestCase):\n    def test_rate(self):\n        self.assertEqual(rates.RATE, 20)\n";
    project
        .write(".gitignore", "__pycache__\n.venv\nnode_modules\n")
        .write("src/rates/__init__.py", "RATE = 20\n")
        .write("test_rate.py", test);
    project.write("packages/rates/index.js", "exports.rate = 20;\n");
    project.write("rate.test.js", "require('node:test')('rate', () => require('node:assert').equal(require('@shop/rates').rate, 20));\n").commit("Start");
    let install = "python3 -m venv --without-pip .venv && echo \"$PWD/src\" >\"$(echo .venv/lib/*/site-packages)/shop.pth\" && \
                   mkdir -p node_modules/@shop && ln -s ../../packages/rates node_modules/@shop/rates";
    assert_eq!(project.run(&["log", "--", "sh", "-c", install]).code, 0);
    project.branch("feature");
    let culprit = project
        .replace("src/rates/__init__.py", "20", "25")
        .replace("packages/rates/index.js", "20", "25")
        .commit("Raise it");
    for command in [&[".venv/bin/python", "-m", "unittest"][..], &["node", "--test", "rate.test.js"]] {
        let (report, ran) = prove(&project, &[], command);
        assert_eq!(report["verification"]["culprit"], culprit, "{ran:#?}");
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_bumped_dependency_excuses_nothing_and_is_proven_once_it_can_be_installed() {
    let sandbox = Sandbox::new();
    let project = Repository::init(&sandbox, "shop", &[]);
    // Stands in for a registry: each version's rate is its major number.
    let install = "mkdir -p node_modules/rates && node -p \"'exports.rate = ' + parseInt(require('./package.json').dependencies.rates)\" >node_modules/rates/index.js";
    project
        .write(".gitignore", "node_modules\n")
        .write("package.json", "{\n\"dependencies\": {\"rates\": \"20.0.0\"}\n}\n");
    project
        .write(
            "rate.test.js",
            "require('node:test')('rate', () => require('node:assert').equal(require('rates').rate, 20));\n",
        )
        .commit("Start");
    project.branch("feature");
    let culprit = project.replace("package.json", "20", "25").commit("Bump rates");
    assert_eq!(project.run(&["log", "--", "sh", "-c", install]).code, 0);

    let (report, ran) = prove(&project, &[], &["node", "--test"]);
    let proof = &report["verification"];
    assert_eq!(
        json!([proof["outcome"], proof["changed_packages"], report["triage"]["verdict"]]),
        json!(["inconclusive", ["rates"], "unknown"]),
        "{ran:#?}"
    );
    let (report, ran) = prove(&project, &["--install", install], &["node", "--test"]);
    assert_eq!(report["verification"]["culprit"], culprit, "{ran:#?}");
    assert!(
        std::fs::read_to_string(project.root.join("node_modules/rates/index.js")).unwrap().contains("25")
    );
}

#[test]
#[ignore = "needs the runners"]
fn a_patch_is_a_fix_only_if_the_test_runs_and_passes_and_its_neighbours_do() {
    let sandbox = Sandbox::new();
    let project = project(&sandbox);
    project.replace("shop/cart.py", "sum(prices)", "max(prices)").commit("Break it");
    project.run(&[&["log", "--analyze", "--"], &PYTEST[..]].concat());
    let check = |edits: &[(&str, &str, &str)]| {
        edits.iter().for_each(|(path, old, new)| _ = project.replace(path, old, new));
        sandbox.write("fix.diff", project.git(&["diff"]) + "\n");
        project.git(&["checkout", "."]);
        let ran = project.run(&["verify", "--repeat", "2", "--patch", "../fix.diff"]);
        (ran.code, ran.stdout)
    };
    for (edits, code, said) in [
        (&[("shop/cart.py", "max(", "sum(")][..], 0, "fixed: "),
        (&[("shop/cart.py", "max(", "min(")], 1, "failed in another way"),
        (&[("shop/tax.py", "20", "100")], 1, "it breaks tests/test_tax.py::test_due"),
        (&[("tests/test_cart.py", "test_total", "old_total")], 1, "is gone"),
        (
            &[("tests/test_cart.py", "    def test", "    @unittest.skip('later')\n    def test")],
            1,
            "skipped",
        ),
        (&[("tests/test_cart.py", "120", "72")], 0, "the patch edits tests/test_cart.py"),
    ] {
        let (actual, text) = check(edits);
        assert!(actual == code && text.contains(said), "{edits:?}: {text}");
    }

    let (fix, bare) =
        (project.git(&["diff", "HEAD", "main"]), project.git(&["diff", "--no-prefix", "HEAD", "main"]));
    let from_powershell = format!("\u{feff}{fix}\n").replace('\n', "\r\n");
    for saved in [
        fix.into_bytes(),
        bare.into_bytes(),
        from_powershell.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        sandbox.write("fix.diff", saved);
        let ran = project.run(&["verify", "--repeat", "2", "--patch", "../fix.diff"]);
        assert!(ran.code == 0 && ran.stdout.contains("fixed: "), "{ran:#?}");
    }
    sandbox.write("fix.diff", "\n");
    project.run(&["verify", "--patch", "../fix.diff"]).assert_fails(2, "fix.diff is empty");
}

#[test]
fn when_time_runs_out_nothing_is_claimed_and_the_exit_code_is_the_commands() {
    let sandbox = Sandbox::new();
    let Broken { repository, command, .. } = Broken::c(Repository::init(&sandbox, "shop", &[]));
    let (report, _) = prove(&repository, &["--prove-budget", "0.000001"], &["sh", "-c", command]);
    assert_eq!(
        json!([report["verification"]["outcome"], report["triage"]["verdict"]]),
        json!(["inconclusive", "unknown"])
    );
}

#[test]
fn a_command_from_a_sidecar_that_came_from_elsewhere_is_never_run() {
    let sandbox = Sandbox::new();
    let Broken { repository, .. } = Broken::c(Repository::init(&sandbox, "shop", &[]));
    sandbox.write("job.json", json!({"command": ["touch", sandbox.path("ran")], "exit_code": 1}).to_string());
    repository.run(&["analyze", "../job.log"]);
    repository.run(&["verify"]).assert_fails(2, "name the command");
    repository.run(&["ci", "../job.log", "--prove"]).assert_fails(0, "no proof");
    assert!(!sandbox.path("ran").exists());
}
