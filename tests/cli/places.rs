//! Every tool's way to print a place, with every kind of path.

use serde_json::Value;

use crate::repository::Repository;
use crate::support::Sandbox;

/// Each has `EXT` for its extension.
const PATHS: [&str; 10] = [
    "src/cart.EXT",
    "src/price list/cart.EXT",
    "lib/old price list/my cart.EXT",
    "Price List/cart.EXT",
    "app/(shop)/[id]/[...slug].EXT",
    "src/réduction/café.EXT",
    "/Users/a.b/My Shop (2)/cart.EXT",
    r"C:\Program Files (x86)\shop\cart.EXT",
    r"D:\shop - Copy\cart.EXT",
    "./src/v1.2 beta/cart.EXT",
];

/// Each has `PATH` at line 41.
const LOGS: [(&str, &str); 19] = [
    ("c", "PATH:41:9: error: 'tax' undeclared (first use in this function)"),
    ("c", "PATH:41:9: fatal error: money.h: No such file or directory"),
    ("cs", "PATH(41,9): error CS0103: The name 'tax' does not exist in the current context"),
    (
        "cs",
        "Unhandled exception. System.InvalidOperationException: no rate\n   at Shop.Cart.Total(Int32 n) in PATH:line 41",
    ),
    ("go", "PATH:41:9: undefined: tax"),
    ("go", "panic: no rate\n\ngoroutine 1 [running]:\nmain.total()\n\tPATH:41 +0x1d\nexit status 2"),
    ("java", "PATH:41: error: cannot find symbol"),
    ("java", "[ERROR] PATH:[41,9] cannot find symbol"),
    ("js", "TypeError: no rate\n    at total (PATH:41:9)\n\nNode.js v20.11.0"),
    ("js", "TypeError: no rate\n    at PATH:41:9\n\nNode.js v20.11.0"),
    ("kt", "e: PATH:41:9 Unresolved reference: tax"),
    ("php", "PHP Parse error:  syntax error, unexpected token \";\" in PATH on line 41"),
    ("py", "PATH:41: error: Name \"tax\" is not defined  [name-defined]"),
    ("py", "Traceback (most recent call last):\n  File \"PATH\", line 41, in total\nKeyError: 'tax'"),
    ("rb", "PATH:41:in `total': undefined method `tax' for nil (NoMethodError)"),
    ("rs", "error[E0425]: cannot find value `tax` in this scope\n --> PATH:41:9"),
    ("rs", "thread 'main' panicked at PATH:41:9:\nno rate"),
    ("ts", "PATH:41:9 - error TS2304: Cannot find name 'tax'."),
    ("xyz", "PATH:41:9: error: no such rate"),
];

/// The file and the line at which each log fails.
fn places(logs: &[String]) -> Vec<String> {
    let sandbox = Sandbox::new();
    for (number, log) in logs.iter().enumerate() {
        sandbox.write(&format!("logs/{number:03}.log"), format!("{log}\nmake: *** [all] Error 1\n"));
    }
    let place = |run: &Value| {
        let location = &run["analysis"]["failure"]["location"];
        format!("{}:{}", location["file"].as_str().unwrap_or_default(), location["line"])
    };
    sandbox.analyze(&["logs"]).json()["runs"].as_array().unwrap().iter().map(place).collect()
}

#[track_caller]
fn assert_places(cases: Vec<(String, String)>) {
    let (logs, files): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let found = places(&logs);
    assert_eq!(found.len(), logs.len());
    let wrong = logs.iter().zip(files).zip(found).filter(|((_, file), found)| *found != format!("{file}:41"));
    let wrong: Vec<_> = wrong.map(|((log, _), found)| format!("{found} of {log:?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn owned<const N: usize>(cases: [(&str, &str); N]) -> Vec<(String, String)> {
    cases.map(|(log, file)| (log.to_owned(), file.to_owned())).into()
}

#[test]
fn each_tool_reads_each_path_whole() {
    let mut cases = Vec::new();
    for (extension, log) in LOGS {
        // A first folder can be told from a word only where a known tool is sure to begin its path.
        let is_ambiguous = |path: &&str| {
            path.starts_with("Price")
                && [" at PATH", "e: PATH", " in PATH on", "] PATH", "no such rate"]
                    .iter()
                    .any(|lead| log.contains(lead))
        };
        for path in PATHS.into_iter().filter(|path| !is_ambiguous(path)) {
            let path = path.replace("EXT", extension);
            cases.push((log.replace("PATH", &path), path));
        }
    }
    assert_places(cases);
}

#[test]
fn a_file_url_is_read_as_its_path() {
    assert_places(owned([
        (
            "TypeError: no rate\n    at total (file:///srv/my%20shop/caf%C3%A9.mjs:41:9)",
            "/srv/my shop/café.mjs",
        ),
        ("TypeError: no rate\n    at async file:///C:/shop/%5Bid%5D/cart.mjs:41:9", "C:/shop/[id]/cart.mjs"),
        ("e: file:///srv/my%20shop/Cart.kt:41:9 Unresolved reference: tax", "/srv/my shop/Cart.kt"),
        ("[ERROR] /C:/shop/Cart.java:[41,9] cannot find symbol", "/C:/shop/Cart.java"),
        ("file:///srv/shop/cart.xyz:41:9: error: no such rate", "/srv/shop/cart.xyz"),
        ("src/100%25/cart.c:41:9: error: no such rate", "src/100%25/cart.c"),
    ]));
}

#[test]
fn a_range_is_read_as_its_start() {
    let positions = [
        ":41:9-14",
        ":41:9-43:2",
        ":41.9-43.2",
        ":41-43",
        ":41:9:43:2",
        "(41,9,43,2)",
        "(41,9-14)",
        "(41-43)",
    ];
    let files = ["src/cart.c", "src/cart.py", "src/cart.xyz"];
    let cases = files
        .into_iter()
        .flat_map(|file| positions.map(|at| (format!("{file}{at}: error: no such rate"), file.to_owned())));
    assert_places(cases.collect());
}

#[test]
fn the_words_before_a_path_are_no_part_of_it() {
    let leads = ["ERROR", "Error in", "Compiling", "[3/7]", "3/7", "cc1:", "/usr/bin/cc", "lint"];
    let mut cases: Vec<_> = leads
        .map(|lead| (format!("{lead} shop/cart.c:41:9: error: no such rate"), "shop/cart.c".to_owned()))
        .into();
    cases.extend(owned([
        ("web src/cart.c:41:9: error: no such rate", "src/cart.c"),
        ("apps/web src/cart.c:41:9: error: no such rate", "src/cart.c"),
        ("PHP Parse error:  syntax error in a/b in shop/cart.php on line 41", "shop/cart.php"),
    ]));
    assert_places(cases);
}

#[test]
fn the_repository_settles_whether_a_word_is_part_of_the_name() {
    let sandbox = Sandbox::new();
    Repository::init(&sandbox, "", &[]).write("my cart.c", "int total = tax;\n").commit("Add the cart");
    sandbox.write("job.log", "my cart.c:1:13: error: 'tax' undeclared\nmake: *** [all] Error 1\n");
    let location = &sandbox.analyze(&["job.log"]).report()["failure"]["location"];
    assert_eq!([&location["file"], &location["repo_path"]], ["my cart.c"; 2]);
}

#[test]
fn a_teams_rule_can_call_the_grammar() {
    let sandbox = Sandbox::new();
    let rule = r"[[rule]]
id = 'shop.audit'
pattern = '^audit: (?<file>(?&path)):(?&line) is unsigned'";
    sandbox
        .write(".hound/rules/team.toml", rule)
        .write("job.log", "audit: docs/price list/2.md:4-9 is unsigned\n");
    let location = &sandbox.analyze(&["job.log"]).report()["failure"]["location"];
    assert_eq!(
        (location["file"].as_str(), location["line"].as_u64()),
        (Some("docs/price list/2.md"), Some(4))
    );
}
