//! The suggested `rerun` is run, with the real tool: it must show the same failure, and run no other test.
//!
//! Each project's tests note their name in `$OUT/ran`. The one that fails has a namesake that only an exact filter
//! leaves out. `.ci/runners` installs the tools.

use std::fs;
use std::process::Stdio;

use crate::repository::Repository;
use crate::support::Sandbox;

#[track_caller]
fn assert_repeats(files: &[(&str, &str)], command: &str, starts_with: &str) {
    let sandbox = Sandbox::new();
    let project = Repository::init(&sandbox, "shop", &[]);
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    if let Some(modules) = std::env::var_os("HOUND_TEST_NODE_MODULES") {
        std::os::unix::fs::symlink(modules, project.root.join("node_modules")).unwrap();
    }
    let run = |line: &str| {
        fs::write(sandbox.path("ran"), "").unwrap();
        let words = shlex::split(line).unwrap();
        // Both outputs go to one place, as on a terminal or in CI. Apart, their lines would reach the log in any order.
        let printed = fs::File::create(sandbox.path("printed")).unwrap();
        let mut wrapper = project.command(&["log", "--analyze", "--"]);
        wrapper.args(words).stdin(Stdio::null()).stdout(printed.try_clone().unwrap()).stderr(printed);
        let (status, ran) = (wrapper.status().unwrap(), fs::read_to_string(sandbox.path("printed")).unwrap());
        assert!(!status.success(), "{line}: {ran}");
        (project.last_report()["failure"].take(), fs::read_to_string(sandbox.path("ran")).unwrap(), ran)
    };
    let (failure, all, ran) = run(command);
    assert!(all.contains("good") && all.contains("bad"), "{ran:#?}");
    assert_eq!(failure["kind"], "test_failure", "{ran:#?}");
    let rerun = failure["rerun"].as_str().unwrap();
    assert!(rerun.starts_with(starts_with), "{rerun}");
    let (again, only, ran) = run(rerun);
    assert_eq!((&*only, &again["fingerprint"]), ("bad\n", &failure["fingerprint"]), "{rerun}: {ran:#?}");
}

const PYTHON_NOTE: &str = "import os\ndef note(name):\n    with open(os.environ['OUT'] + '/ran', 'a') as ran:\n        print(name, file=ran)\n";
const NODE_TESTS: &str = "const note = (name) => fs.appendFileSync(process.env.OUT + '/ran', name + '\\n');
describe('cart (new)', () => {
  it('adds 1+1 or throws error', () => { note('bad'); assert.equal(1 + 1, 3); });
  it('adds 1+1 or throws error twice', () => { note('good'); });
});
";
const COMMON_JS: &str = "const fs = require('node:fs'), assert = require('node:assert');\n";

#[test]
#[ignore = "needs the runners"]
fn pytest() {
    let tests = "import pytest\nclass TestCart:\n    @pytest.mark.parametrize('kind', ['a b', 'a b c'])\n    def test_total(self, kind):\n        \
        note('bad' if kind == 'a b' else 'good')\n        assert kind != 'a b'\n";
    assert_repeats(
        &[("tests/test_cart.py", &format!("{PYTHON_NOTE}{tests}"))],
        "python3 -m pytest -q tests",
        "python3 -m pytest -q ",
    );
}

#[test]
#[ignore = "needs the runners"]
fn unittest() {
    let tests = "import unittest\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        note('bad')\n        self.assertEqual(1, 2)\n    \
        def test_total_twice(self):\n        note('good')\n";
    let files = [("tests/__init__.py", ""), ("tests/test_cart.py", &format!("{PYTHON_NOTE}{tests}"))];
    assert_repeats(&files, "python3 -m unittest", "python3 -m unittest ");
    assert_repeats(&files, "python3 -m unittest discover -s tests", "python3 -m unittest discover -s tests ");
}

#[test]
#[ignore = "needs the runners"]
fn jest_and_mocha_behind_a_script() {
    for tool in ["jest", "mocha test"] {
        let manifest = format!(r#"{{"scripts": {{"test": "{tool}"}}}}"#);
        assert_repeats(
            &[("package.json", &manifest), ("test/cart.test.js", &format!("{COMMON_JS}{NODE_TESTS}"))],
            "npm test",
            "npm test -- ",
        );
    }
}

#[test]
#[ignore = "needs the runners"]
fn vitest_and_node() {
    let imports = |from: &str| {
        format!(
            "import fs from 'node:fs';\nimport assert from 'node:assert';\nimport {{ describe, it }} from '{from}';\n{NODE_TESTS}"
        )
    };
    assert_repeats(
        &[("package.json", "{}"), ("cart.test.mjs", &imports("vitest"))],
        "npx vitest run",
        "npx vitest run ",
    );
    assert_repeats(&[("cart.test.mjs", &imports("node:test"))], "node --test", "node --test ");
}

const CARGO: [(&str, &str); 2] = [
    ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n[features]\ntax = []\n[workspace]\n"),
    (
        "src/lib.rs",
        r#"#[cfg(all(test, feature = "tax"))]
mod tests {
    use std::io::Write;
    fn note(name: &str) {
        std::fs::File::options().append(true).open(std::env::var("OUT").unwrap() + "/ran").unwrap().write_all(name.as_bytes()).unwrap();
    }
    #[test] fn total() { note("bad\n"); assert_eq!(1, 2); }
    #[test] fn total_twice() { note("good\n"); }
}
"#,
    ),
];

#[test]
fn cargo_test() {
    assert_repeats(&CARGO, "cargo test --features tax", "cargo test --features tax ");
}

#[test]
#[ignore = "needs the runners"]
fn nextest() {
    assert_repeats(&CARGO, "cargo nextest run --no-fail-fast --features tax", "cargo nextest run ");
}

#[test]
#[ignore = "needs the runners"]
fn go() {
    let tests = r#"package shop
import ("os"; "testing")
func note(name string) { ran, _ := os.OpenFile(os.Getenv("OUT")+"/ran", os.O_APPEND|os.O_WRONLY, 0); ran.WriteString(name + "\n") }
func TestTotal(t *testing.T) {
	t.Run("a+b", func(t *testing.T) { note("bad"); t.Errorf("got 1, want 2") })
	t.Run("a+b twice", func(t *testing.T) { note("good") })
}
func TestTotalTwice(t *testing.T) { note("good") }
"#;
    assert_repeats(
        &[("go.mod", "module shop\ngo 1.19\n"), ("cart_test.go", tests)],
        "go test ./...",
        "go test ",
    );
}

#[test]
#[ignore = "needs the runners"]
fn rspec() {
    let spec = "def note(name) = File.write(ENV['OUT'] + '/ran', name + \"\\n\", mode: 'a')\nRSpec.describe 'Cart' do\n  \
        it 'adds' do\n    note('bad')\n    expect(1).to eq(2)\n  end\n  it('adds twice') { note('good') }\nend\n";
    assert_repeats(&[("spec/cart_spec.rb", spec)], "rspec spec", "rspec ");
}

#[test]
#[ignore = "needs the runners"]
fn phpunit() {
    let test = r#"<?php
function note($name) { file_put_contents(getenv('OUT') . '/ran', "$name\n", FILE_APPEND); }
class CartTest extends PHPUnit\Framework\TestCase {
    public function testTotal() { note('bad'); $this->assertSame(2, 1); }
    public function testTotalTwice() { note('good'); $this->assertSame(1, 1); }
}
"#;
    assert_repeats(&[("tests/CartTest.php", test)], "phpunit tests", "phpunit tests ");
}

#[test]
#[ignore = "needs the runners"]
fn titles_that_read_like_errors_or_commands_stay_titles() {
    let titles = [
        ["error handling", "makes a request"],
        ["Error: boom", "npm is missing"],
        ["购物车", "✓ throws TypeError"],
    ];
    let tests = titles.map(|[group, test]| {
        format!(
            "describe('cart', () => describe('{group}', () => it('{test}', () => assert.equal(1, 2))));\n"
        )
    });
    for tool in ["jest", "mocha"] {
        let sandbox = Sandbox::new();
        let project = Repository::init(&sandbox, "shop", &[]);
        project
            .write("package.json", "{}")
            .write("test/cart.test.js", &format!("{COMMON_JS}{}", tests.concat()));
        let ran = project.run(&["log", "--analyze", "--", tool, "test/cart.test.js"]);
        let failure = project.last_report()["failure"].take();
        let found = failure["failed_tests"].as_array().unwrap().iter();
        let found: Vec<_> =
            found.map(|test| ["suite", "name"].map(|part| test[part].as_str().unwrap().to_owned())).collect();
        assert_eq!(
            found,
            titles.map(|[group, test]| [format!("cart › {group}"), test.to_owned()]),
            "{ran:#?}"
        );
        assert!(
            failure["message"].as_str().unwrap().to_lowercase().contains(if tool == "jest" {
                "expected"
            } else {
                "1 == 2"
            }),
            "{failure:#}"
        );
    }
}

/// Their neighbours' titles, which the runners list or quote, speak of a full disk.
#[test]
#[ignore = "needs the runners"]
fn awkward_titles_and_data_sets_are_selected_exactly() {
    let tests = "const note = (name) => fs.appendFileSync(process.env.OUT + '/ran', name + '\\n');
describe('Cart::total', () => {
  it('waits if there is no space left on device', () => { note('good'); });
  it('holds if a > b', () => { note('bad'); assert.equal(1 + 1, 3); });
});
";
    let common = format!("{COMMON_JS}{tests}");
    let module = format!(
        "import fs from 'fs'; import assert from 'assert'; import {{ describe, it }} from 'vitest';\n{tests}"
    );
    let ruby = "RSpec.describe 'cart' do
  it('waits if there is no space left on device') { File.write(ENV['OUT'] + '/ran', \"good\\n\", mode: 'a') }
  it('adds') { File.write(ENV['OUT'] + '/ran', \"bad\\n\", mode: 'a'); expect(2).to eq(3) }
end
";
    let php = r#"<?php
class CartTest extends PHPUnit\Framework\TestCase {
    public static function cases() { return ['a/b "c" d' => ['bad'], 'a/b' => ['good']]; }
    /** @dataProvider cases */
    public function testTotal($name) { file_put_contents(getenv('OUT') . '/ran', "$name\n", FILE_APPEND); $this->assertSame('good', $name); }
}
"#;
    for (file, text, command) in [
        ("cart.test.js", &*common, "jest"),
        ("cart.test.js", &common, "mocha cart.test.js"),
        ("cart.test.mjs", &module, "vitest run"),
        ("spec/cart_spec.rb", ruby, "rspec --format documentation"),
        ("CartTest.php", php, "phpunit CartTest.php"),
    ] {
        assert_repeats(&[("package.json", "{}"), (file, text)], command, command);
    }
}

#[test]
#[ignore = "needs the runners"]
fn ctest() {
    let tests = "add_test(total.a sh -c \"echo bad >>$OUT/ran; exit 1\")\nadd_test(total.ab sh -c \"echo good >>$OUT/ran\")\n";
    assert_repeats(
        &[("CTestTestfile.cmake", tests)],
        "ctest --output-on-failure",
        "ctest --output-on-failure ",
    );
}

#[test]
#[ignore = "needs the runners"]
fn maven_and_gradle() {
    let pom = r#"<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies></project>"#;
    let test = r#"package shop;
public class CartTest {
  void note(String name) throws Exception { try (var ran = new java.io.FileWriter(System.getenv("OUT") + "/ran", true)) { ran.write(name + "\n"); } }
  @org.junit.Test public void total() throws Exception { note("bad"); org.junit.Assert.assertEquals(2, 1); }
  @org.junit.Test public void totalTwice() throws Exception { note("good"); }
}
"#;
    let build = "apply plugin: 'java'\ndependencies { testCompile files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n";
    let files = [("pom.xml", pom), ("build.gradle", build), ("src/test/java/shop/CartTest.java", test)];
    // Debian's plugins and JUnit, with no network.
    for command in [
        "mvn -B -o -s /etc/maven/settings-debian.xml test",
        "gradle --offline --no-daemon -g .gradle-home test",
    ] {
        assert_repeats(&files, command, command);
    }
}

#[test]
#[ignore = "needs the runners"]
fn a_linter_keeps_the_flag_that_stops_it_from_editing() {
    let sandbox = Sandbox::new();
    let project = Repository::init(&sandbox, "shop", &[]);
    project
        .write("ruff.toml", "fix = true\n")
        .write("src/cart.py", "import os\n")
        .write("src/tax.py", "RATE = 20\n");
    project.run(&["log", "--analyze", "--", "ruff", "check", "--no-fix", "src"]);
    assert_eq!(project.last_report()["failure"]["rerun"], "ruff check --no-fix src/cart.py");
    assert_eq!(project.run(&["log", "--", "ruff", "check", "--no-fix", "src/cart.py"]).code, 1);
}
