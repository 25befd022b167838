//! Whether a change can have had an effect on a test.
//!
//! A known flake is excused at once only if the change is unrelated to it. A wrong "related" costs one rerun, and
//! a wrong "unrelated" lets a break through. So every changed file counts, unless it is prose, or source code that
//! the test cannot be seen to reach. Lockfiles, configuration and data always count.
//!
//! A test reaches what it imports, and every source file whose name its code has as a word, and so on from those.
//! The words catch what no list of imports does: `import_module("tax")`, a path alias, or Ruby's `CartItem` for
//! `cart_item.rb`. Code that starts a process or talks to a server may reach anything.

use std::collections::{HashMap, HashSet};

use hound_engine::is_test_file;
use hound_model::TestPlace;

use super::diff::Diff;
use super::imports::{Language, imports};
use super::manifests::is_manifest;
use super::outline::{is_comment, words};
use super::snapshot::{Snapshot, directory, extension, file_name, stem};

/// A test that reaches more files counts as reaching all.
const MAX_REACHED: usize = 2000;
const PROSE_EXTENSIONS: [&str; 5] = ["md", "markdown", "rst", "adoc", "asciidoc"];
const PICTURE_EXTENSIONS: [&str; 7] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "txt"];
const PROSE_NAMES: &str = "authors changelog changes codeowners contributing contributors copying history licence \
    license news notes notice readme todo .editorconfig .gitignore .mailmap";
/// Text in these folders is something that code reads.
const DATA_FOLDERS: &str = "__fixtures__ __snapshots__ assets content data fixtures golden prompts resources \
    snapshots templates testdata";
/// Source files with these in their path take effect without being imported.
const IMPLICIT: [&str; 8] = [
    "config",
    "setup",
    "settings",
    "sitecustomize",
    "__mocks__/",
    "migrations/",
    "plugins/",
    "initializers/",
];
/// Signs that code runs other code which it does not name.
const INDIRECTIONS: &str = "subprocess os.system child_process execa exec.Command Command::new CARGO_BIN_EXE \
    cargo_bin ProcessBuilder popen( import_module __import__ entry_points pkgutil import.meta.glob \
    require.context localhost 127.0.0.1 playwright cy.visit selenium requests.get requests.post urlopen django \
    rails_helper ActiveSupport SpringBootTest Autowired @Inject WebApplicationFactory";

impl Diff {
    /// A changed file that may have an effect on the test. Without a test, any file but prose may.
    pub fn file_under(&self, test: Option<&TestPlace>) -> Option<&str> {
        let snapshot = &self.snapshot;
        let own = test.map(|test| files_of(test, snapshot)).unwrap_or_default();
        let is_read = |path: &str| {
            let names =
                |file: &&str| snapshot.text(file).is_some_and(|text| text.content.contains(file_name(path)));
            own.contains(&path) || own.iter().any(names)
        };
        let changed = self.paths.iter().map(String::as_str);
        let changed: Vec<_> = changed.filter(|path| !is_prose(path) || is_read(path)).collect();
        let first = *changed.first()?;
        if own.is_empty() {
            return Some(first);
        }
        let reach = Reach::from(&own, snapshot);
        let reached = changed.iter().find(|path| reach.files.contains(**path));
        reached.or_else(|| changed.iter().find(|path| self.may_matter(path, &own, &reach))).copied()
    }

    /// For a changed file that the test does not reach as the files are now.
    fn may_matter(&self, path: &str, own: &[&str], reach: &Reach) -> bool {
        let (language, lower) = (Language::of(path), path.to_lowercase());
        let is_implicit = IMPLICIT.iter().any(|part| lower.contains(part)) || file_name(path) == "build.rs";
        if language.is_none() || is_manifest(path) || (is_implicit && !is_test_file(file_name(path))) {
            return true;
        }
        let is_named = reach.words.contains(&key(module_name(path)));
        let is_beside = |file: &&str| directory(file) == directory(path);
        let is_above = |file: &&str| file.starts_with(directory(path));
        if stem(path) == "conftest" || stem(path) == "__init__" && own.iter().any(is_above) {
            return own.iter().any(is_above);
        }
        if language == Some(Language::Go) && own.iter().any(is_beside) {
            return true;
        }
        if is_test_file(file_name(path)) {
            return false;
        }
        let is_same_language = own.iter().any(|file| Language::of(file) == language);
        let defines_a_word = || {
            let (old, new) = self.texts(path);
            let mut definitions = old.definitions().iter().chain(new.definitions());
            definitions.any(|definition| reach.words.contains(&key(&definition.name)))
        };
        reach.is_open
            || match language {
                Some(Language::Go) if is_same_language => reach.files.iter().any(is_beside),
                Some(Language::Python | Language::JavaScript | Language::Go) => is_named,
                // It may be built into a module of another language.
                Some(Language::C | Language::Rust) if !is_same_language => true,
                // These can implement or extend what another file declares.
                _ => is_named || defines_a_word(),
            }
    }
}

pub fn is_prose(path: &str) -> bool {
    let path = path.to_lowercase();
    let is_in = |names: &str| {
        directory(&path).split('/').any(|folder| names.split_whitespace().any(|name| name == folder))
    };
    let bare_name = file_name(&path).trim_end_matches(".txt");
    let is_text = PROSE_EXTENSIONS.contains(&extension(&path))
        || PROSE_NAMES.split_whitespace().any(|name| name == bare_name)
        || (is_in("doc docs") && PICTURE_EXTENSIONS.contains(&extension(&path)) && !is_manifest(&path))
        || is_in("issue_template");
    is_text
        && (stem(&path) == "readme"
            || !(is_in(DATA_FOLDERS) && !is_in("doc docs") || is_in("test tests spec")))
}

/// The test's own file and the files of its stack, namesakes included. Empty if its own file is not found.
fn files_of<'a>(test: &TestPlace, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let tracked = |printed: &String| {
        let printed = printed.replace('\\', "/");
        let named: Vec<_> =
            snapshot.with_stem(&printed).filter(|file| file_name(file) == file_name(&printed)).collect();
        let fits = |file: &&str| file.ends_with(printed.trim_start_matches("./")) || printed.ends_with(file);
        if named.iter().any(fits) { named.into_iter().filter(fits).collect() } else { named }
    };
    let (mut files, stack): (_, Vec<_>) =
        (tracked(&test.file), test.stack.iter().flat_map(tracked).collect());
    if files.is_empty() {
        let name =
            test.name.split(['[', '(', '/']).next().and_then(|name| words(name).last()).unwrap_or_default();
        let has_name = |file: &&str| snapshot.text(file).is_some_and(|text| text.content.contains(name));
        // A suite is named after its file or, in Go, its folder.
        let in_folder =
            test.suite.match_indices('/').flat_map(|(at, _)| snapshot.in_directory(&test.suite[at + 1..]));
        let named = words(&test.suite).chain(words(&test.name)).flat_map(|word| snapshot.with_stem(word));
        let holds_tests = |file: &&str| is_test_file(file) || extension(file) == "rs";
        let candidates = named.chain(in_folder).chain(stack.iter().copied());
        files.extend(
            candidates.filter(|file| Language::of(file).is_some()).filter(holds_tests).filter(has_name),
        );
    }
    if !files.is_empty() {
        files.extend(stack);
    }
    files.sort_unstable();
    files.dedup();
    files
}

struct Reach<'a> {
    files: HashSet<&'a str>,
    /// The [`key`] of each word in their code.
    words: HashSet<String>,
    /// There is no telling what else runs.
    is_open: bool,
}

impl<'a> Reach<'a> {
    fn from(own: &[&'a str], snapshot: &'a Snapshot) -> Self {
        let mut by_name: HashMap<String, Vec<&str>> = HashMap::new();
        let is_module = |file: &&str| {
            Language::of(file).is_some_and(|language| language != Language::Go) && !is_manifest(file)
        };
        for file in snapshot.files().filter(is_module) {
            by_name.entry(key(module_name(file))).or_default().push(file);
        }
        let mut reach = Self { files: own.iter().copied().collect(), words: HashSet::new(), is_open: false };
        let mut pending = own.to_vec();
        while let Some(file) = pending.pop() {
            let text = snapshot.text(file).filter(|_| reach.files.len() <= MAX_REACHED);
            let Some(text) = text else { return Self { is_open: true, ..reach } };
            let language = Language::of(file);
            reach.is_open |= language.is_none();
            let mut next = [imports(snapshot, file), loaded_with(file, snapshot)].concat();
            for line in text.content.lines().filter(|line| !is_comment(line)) {
                let hyphenated = line.split(|char: char| !char.is_alphanumeric() && char != '-');
                for word in words(line).chain(hyphenated.filter(|word| word.contains('-'))).map(key) {
                    let named = by_name.get(&word).filter(|_| !reach.words.contains(&word));
                    next.extend(named.into_iter().flatten().filter(|other| Language::of(other) == language));
                    reach.words.insert(word);
                }
            }
            reach.is_open |= INDIRECTIONS.split_whitespace().any(|sign| text.content.contains(sign));
            pending.extend(next.into_iter().filter(|file| reach.files.insert(file)));
        }
        reach
    }
}

/// What a language loads along with a file.
fn loaded_with<'a>(file: &str, snapshot: &'a Snapshot) -> Vec<&'a str> {
    match Language::of(file) {
        Some(Language::Python) => {
            let above = ["conftest", "__init__"].into_iter().flat_map(|name| snapshot.with_stem(name));
            above.filter(|other| file.starts_with(other.trim_end_matches(file_name(other)))).collect()
        }
        // Its package, and the module's own package, whose import path names no folder.
        Some(Language::Go) => {
            let is_library = |other: &&str| {
                let is_program =
                    || snapshot.text(other).is_some_and(|text| text.content.contains("package main"));
                extension(other) == "go"
                    && !other.ends_with("_test.go")
                    && (directory(other) == directory(file) || !is_program())
            };
            [directory(file), ""]
                .into_iter()
                .flat_map(|folder| snapshot.in_directory(folder))
                .filter(is_library)
                .collect()
        }
        _ => Vec::new(),
    }
}

/// What other code calls a file: `cart` for `cart.py`, `cart/__init__.py` and `cart/src/index.ts`.
fn module_name(path: &str) -> &str {
    let folder = || directory(path).rsplit('/').find(|folder| !["src", "lib"].contains(folder));
    match stem(path) {
        "__init__" | "index" | "mod" | "lib" => folder().unwrap_or_default(),
        stem => stem,
    }
}

/// The same for `CartItem`, `cart_item` and `cart-item`.
fn key(word: &str) -> String {
    word.chars().filter(|char| !"_-".contains(*char)).flat_map(char::to_lowercase).collect()
}
