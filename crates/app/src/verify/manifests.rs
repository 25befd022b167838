//! Which installed packages differ between two commits.
//!
//! Cargo, Go, Maven and Gradle fetch what a commit asks for whenever they run, so they are left out. Python's,
//! Node's, Ruby's and PHP's packages are installed once, and stay as they are.

use std::collections::BTreeSet;

use hound_context::checkout::manifests::{declared, is_manifest};
use hound_context::checkout::snapshot::{Text, extension, file_name};
use hound_context::git::{Commit, Repository, hunks};
use serde_json::Value;

const SELF_FETCHING: [&str; 10] = [
    "Cargo.",
    "go.",
    "pom.xml",
    "gradle",
    "libs.versions",
    "build.sbt",
    "proj",
    "Directory.",
    "packages.lock",
    "flake.lock",
];
const JSON_SECTIONS: [&str; 8] = [
    "dependencies",
    "devDependencies",
    "peerDependencies",
    "optionalDependencies",
    "overrides",
    "resolutions",
    "require",
    "require-dev",
];

pub fn changed_packages(repository: &Repository, old: &Commit, new: &Commit) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    for change in repository.changes(old, new).unwrap_or_default() {
        let name = file_name(&change.path);
        let fetches_itself = name != "pyproject.toml" && SELF_FETCHING.iter().any(|part| name.contains(part));
        if !is_manifest(&change.path) || fetches_itself {
            continue;
        }
        let text =
            |blob: &Option<String>| blob.as_ref().map_or(Some(String::new()), |id| repository.blob(id).ok());
        match text(&change.old).zip(text(&change.new)) {
            Some((old, new)) if ["package.json", "composer.json"].contains(&name) => {
                packages.extend(in_json(&old, &new))
            }
            Some((old, new)) => packages.extend(in_lines(&change.path, old, new)),
            None => _ = packages.insert(change.path),
        }
    }
    packages
}

fn in_json(old: &str, new: &str) -> Vec<String> {
    let [old, new] = [old, new].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    let differing = |section: &&str| {
        let names = [&old, &new]
            .into_iter()
            .filter_map(|manifest| manifest[section].as_object())
            .flat_map(|packages| packages.keys());
        names.filter(|name| old[section][name] != new[section][name]).cloned().collect::<Vec<_>>()
    };
    JSON_SECTIONS.iter().flat_map(differing).collect()
}

fn in_lines(path: &str, old: String, new: String) -> Vec<String> {
    // These hold settings too, and there a dependency is a requirement or a quoted name by itself.
    let is_mixed = ["toml", "py", "cfg", "gemspec"].contains(&extension(path));
    let is_dependency = |line: &str| {
        let (line, marks) = (
            line.trim(),
            [
                ">=",
                "==",
                "<=",
                "~=",
                "~>",
                "!=",
                "= \"^",
                "= \"~",
                "= \"*",
                "version = \"",
                "dependenc",
                "require",
            ],
        );
        let is_pinned = line
            .split_once(" = \"")
            .is_some_and(|(_, value)| value.starts_with(|char: char| char.is_ascii_digit()));
        let is_own = line.starts_with("version") || line.contains("python");
        !is_own
            && (is_pinned
                || marks.iter().any(|mark| line.contains(mark))
                || (line.starts_with(['"', '\'']) && !line.contains(' ')))
    };
    let hunks = hunks(&old, &new);
    let sides = [
        (Text::new(old), hunks.iter().map(|hunk| hunk.old.clone()).collect::<Vec<_>>()),
        (Text::new(new), hunks.iter().map(|hunk| hunk.new.clone()).collect()),
    ];
    let lines = sides
        .iter()
        .flat_map(|(text, ranges)| ranges.iter().cloned().flatten().map(move |line| (text, line)));
    let relevant = lines.filter(|(text, line)| !is_mixed || text.line(*line).is_some_and(is_dependency));
    relevant.flat_map(|(text, line)| declared(text, line)).collect()
}
