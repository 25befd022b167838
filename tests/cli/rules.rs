//! `hound rules`, and a project's own rules.

use crate::support::Sandbox;

const OWN_RULE: &str = r#"version = 1

[[rule]]
id = "shop.stock-check"
pattern = '^stock-check: (?<sku>.+) is listed but has no price'
kind = "config_invalid"
explain = "{sku} has no price"
fix = "Add {sku} to prices.csv."
rerun = "./stock-check {sku}"
matches = ["stock-check: A-17 is listed but has no price"]
rejects = ["stock-check: 212 items are fine"]
"#;

#[test]
fn every_built_in_rule_passes_its_examples() {
    let ran = Sandbox::new().run(&["rules", "test"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""), "{}", ran.stdout);
}

#[test]
fn a_projects_rule_speaks_in_the_report() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound/rules/shop.toml", format!("\u{feff}{}", OWN_RULE.replace('\n', "\r\n")));
    sandbox.write("job.log", "stock-check: $(id) is listed but has no price\n");
    let failure = sandbox.analyze(&["job.log"]).report()["failure"].take();
    assert_eq!(failure["summary"], "$(id) has no price");
    assert_eq!(failure["kind"], "config_invalid");
    assert_eq!(failure["rerun"], "./stock-check '$(id)'");
    assert!(sandbox.run(&["rules", "list", "shop."]).stdout.contains("shop.toml:3"));
}

#[test]
fn what_show_prints_is_a_rule_file_that_replaces_the_rule() {
    let sandbox = Sandbox::new();
    let shown = sandbox.run(&["rules", "show", "python.missing-module"]).stdout;
    sandbox.write("own.toml", shown.replace("Python cannot import", "We forgot"));
    sandbox.write("job.log", "ModuleNotFoundError: No module named 'yaml'\n");
    assert_eq!(
        sandbox.analyze(&["job.log", "--rules", "own.toml"]).report()["failure"]["summary"],
        "We forgot yaml"
    );
}

#[test]
fn a_failing_example_exits_1_and_a_bad_rule_2() {
    let sandbox = Sandbox::new();
    sandbox.write(".hound/rules/shop.toml", OWN_RULE.replace("A-17 is listed", "A-17 is here"));
    let ran = sandbox.run(&["rules", "test"]);
    assert!(ran.code == 1 && ran.stdout.contains("shop.toml:3: shop.stock-check does not match"), "{ran:?}");

    sandbox
        .write(".hound/rules/shop.toml", OWN_RULE.replace("config_invalid", "oops"))
        .write("job.log", "hello\n");
    sandbox.analyze(&["job.log"]).assert_fails(2, "shop.toml:6: unknown variant `oops`");
}

#[test]
fn a_rule_whose_repeats_multiply_is_refused() {
    let sandbox = Sandbox::new();
    for (pattern, code) in
        [("(.{0,100}){0,100}Z", 2), ("(.{1,20}){1,20}Z", 2), (r"^host ([a-z]{1,63}\.){1,10} is .{0,200}", 0)]
    {
        sandbox.write("own.toml", format!("version = 1\n[[rule]]\nid = 'own.slow'\npattern = '{pattern}'\n"));
        sandbox
            .run(&["rules", "list", "own", "--rules", "own.toml"])
            .assert_fails(code, if code == 2 { "repeats multiply" } else { "" });
    }
}
