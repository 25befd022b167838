//! The guide's commands print what it shows, and the docs' links lead somewhere.

use std::fs;
use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::support::{Ran, Sandbox};
use crate::why::Scene;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const GUIDE: &str = include_str!("../../docs/guide.md");
const README: &str = include_str!("../../README.md");
/// Printed before each step.
const BOUNDARY: &str = "\u{1e}";

/// A `sh` block, whose output is not shown, or one command of a `console` block.
struct Step {
    script: String,
    shown: Option<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(script) = block.strip_prefix("sh\n") {
            steps.push(Step { script: script.to_owned(), shown: None });
        }
        for command in block.strip_prefix("console").into_iter().flat_map(|rest| rest.split("\n$ ").skip(1)) {
            let (script, shown) = command.split_once('\n').unwrap_or((command, ""));
            steps.push(Step { script: script.to_owned(), shown: Some(shown.to_owned()) });
        }
    }
    steps
}

/// Hashes, durations and dates may differ. `…` stands for any text, and by itself for any lines.
fn fits(shown: &str, printed: &str) -> bool {
    let varying = Regex::new(r"\b[0-9a-f]{7,}\b|\b\d+\.\d+s\b|\d{4}-\d\d-\d\d").unwrap();
    let steady = |text: &str| varying.replace_all(text.trim_matches('\n'), "#").into_owned() + "\n";
    let line = |line: &str| match line {
        "…" => "(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace('…', ".*") + "\n",
    };
    let pattern: String = steady(shown).lines().map(line).collect();
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&steady(printed))
}

/// What each step prints, when one shell runs them in turn.
fn run(steps: &[Step]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    let script = steps.iter().map(|step| format!("printf '{BOUNDARY}'\n{}\n", step.script));
    let programs = Path::new(env!("CARGO_BIN_EXE_hound")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.arg("-c").arg(format!("exec 2>&1\n{}", script.collect::<String>())).current_dir(sandbox.path(""));
    shell.env_clear().env("HOME", sandbox.path(""));
    shell.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
    Ran::of(shell, b"").stdout.split(BOUNDARY).skip(1).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs the runners"]
fn the_commands_print_what_is_shown() {
    let (remote, local): (Vec<_>, Vec<_>) =
        steps(GUIDE).into_iter().partition(|step| step.script == "hound why");
    let mut printed = run(&local);
    assert_eq!((printed.len(), remote.len()), (local.len(), 1), "{printed:#?}");
    printed.push(Scene::large(&Sandbox::new(), false).run(&["why"]).stdout);

    let all: Vec<_> = local.iter().chain(&remote).zip(&printed).collect();
    let in_readme = steps(README);
    let in_readme = in_readme.iter().filter(|step| step.shown.is_some());
    let in_readme =
        in_readme.map(|step| (step, all.iter().find(|(own, _)| own.script == step.script).unwrap().1));
    let wrong = all
        .iter()
        .copied()
        .chain(in_readme)
        .filter(|(step, printed)| !fits(step.shown.as_deref().unwrap_or("…"), printed));
    let wrong: String = wrong.map(|(step, printed)| format!("$ {}\n{printed}\n", step.script)).collect();
    assert!(wrong.is_empty(), "these print something else:\n{wrong}");
}

/// As GitHub makes them of the headings.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let headings =
        prose.filter_map(|line| line.strip_prefix('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_kept = |char: char| char.is_alphanumeric() || " -_".contains(char);
    headings
        .map(|heading| heading.to_lowercase().replace(|char| !is_kept(char), "").replace(' ', "-"))
        .collect()
}

#[test]
fn each_link_leads_to_a_file_and_to_one_heading() {
    let link = Regex::new(r"\]\(([^)#:\s]*)(?:#([^)]+))?\)").unwrap();
    let files = [PROJECT.to_owned(), format!("{PROJECT}/docs")].map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let is_once = |anchor: &str| {
                anchors(&fs::read_to_string(&target).unwrap()).iter().filter(|own| *own == anchor).count()
                    == 1
            };
            if !target.exists() || found.get(2).is_some_and(|anchor| !is_once(anchor.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
