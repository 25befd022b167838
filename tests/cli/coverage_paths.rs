//! Coverage reports whose paths are not the repository's.

use crate::repository::Repository;
use crate::support::Sandbox;

#[test]
fn jacoco_finds_sources_whose_folders_are_not_their_packages() {
    let sandbox = Sandbox::new();
    let git = Repository::init(&sandbox, "", &[]);
    let policy = "version: '1.0'\nrules: {changed_line_coverage: {outcome: block, threshold_percent: 80}}\n";
    git.write(".hound/gate.yml", policy).commit("Start");
    git.branch("feature");
    git.write("app/src/main/kotlin/basket/Rules.kt", "package org.shop.cart\nval limit = 9\n")
        .write("app/src/main/kotlin/Rules.kt", "package org.shop\nval rate = 20\n")
        .write("app/src/main/java/org.shop.tax/Tax.java", "package org.shop.tax;\nclass Tax {}\n")
        .commit("Add rules");
    let package = |name: &str, file: &str, hits: u32| {
        format!(
            "<package name='{name}'><sourcefile name='{file}'><line nr='2' ci='{hits}'/></sourcefile></package>"
        )
    };
    let packages = [
        package("org/shop/cart", "Rules.kt", 0),
        package("org/shop", "Rules.kt", 1),
        package("org/shop/tax", "Tax.java", 1),
    ];
    git.write("jacoco.xml", &format!("<report>{}</report>", packages.concat()))
        .write("junit.xml", "<testsuite><testcase name='sums'/></testsuite>");
    let ran = sandbox.run(&[
        "gate",
        "junit.xml",
        "--baseline-ref",
        "main",
        "--coverage",
        "jacoco.xml",
        "--format",
        "text",
    ]);
    assert!(ran.code == 1 && ran.stdout.contains("ran 2 of 3 changed lines"), "{ran:?}");
    assert!(ran.stdout.contains("basket/Rules.kt") && !ran.stdout.contains("not measured"), "{ran:?}");
}
