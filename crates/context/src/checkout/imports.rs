//! The tracked files that a source file imports.

use super::outline::{is_comment, words};
use super::snapshot::{Snapshot, directory, extension, file_name, stem};

/// Files that stand for their directory.
pub const FACADES: [&str; 4] = ["__init__", "mod", "index", "lib"];
/// Files of one package that are searched for a definition.
const MAX_SIBLINGS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    C,
    Go,
    Ruby,
    /// Java, C#, PHP and the like, where a class lives in a file of its name.
    ClassPerFile,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match extension(path) {
            "py" | "pyi" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => {
                Self::JavaScript
            }
            "rs" => Self::Rust,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" => Self::C,
            "go" => Self::Go,
            "rb" => Self::Ruby,
            "java" | "kt" | "scala" | "groovy" | "cs" | "php" | "swift" => Self::ClassPerFile,
            _ => return None,
        })
    }
}

/// What `path` imports by name.
pub fn imports<'a>(snapshot: &'a Snapshot, path: &str) -> Vec<&'a str> {
    let Some((language, text)) = Language::of(path).zip(snapshot.text(path)) else { return Vec::new() };
    let lines = text.content.lines().map(str::trim).filter(|line| !is_comment(line));
    let mut specs: Vec<_> = lines.flat_map(|line| specs(language, line)).collect();
    specs.sort();
    specs.dedup();
    let mut files = Vec::new();
    for spec in specs {
        files.extend(match language {
            Language::JavaScript if spec[0].starts_with('.') => relative(snapshot, path, &spec),
            Language::Go => go_package(snapshot, &spec),
            _ => named(snapshot, path, &spec),
        });
    }
    files.retain(|file| *file != path && Language::of(file) == Some(language));
    files.sort_unstable();
    files.dedup();
    files
}

/// Where the names that `path` uses may be defined: its imports, what those pass on, and its own package.
pub fn scope<'a>(snapshot: &'a Snapshot, path: &str) -> Vec<&'a str> {
    let (language, mut files) = (Language::of(path), imports(snapshot, path));
    let is_header = |file: &str| extension(file).starts_with('h');
    let facades: Vec<_> =
        files.iter().copied().filter(|file| FACADES.contains(&stem(file)) || is_header(file)).collect();
    files.extend(facades.iter().flat_map(|facade| imports(snapshot, facade)));
    let siblings = |of: &str| {
        let all = snapshot.in_directory(directory(of)).into_iter();
        all.filter(|file| Language::of(file) == language).take(MAX_SIBLINGS).collect::<Vec<_>>()
    };
    match language {
        Some(Language::Go) => files.extend(siblings(path)),
        Some(Language::C) => files.extend(facades.iter().flat_map(|header| siblings(header))),
        Some(Language::Python) => {
            files.extend(snapshot.with_stem("conftest").filter(|it| path.starts_with(directory(it))))
        }
        _ => {}
    }
    let mut seen = std::collections::HashSet::from([path]);
    files.retain(|file| seen.insert(file));
    files
}

/// The modules that a line names, each in parts.
fn specs(language: Language, line: &str) -> Vec<Vec<&str>> {
    let quoted = || line.split(['"', '\'', '<', '>']).nth(1).filter(|it| !it.is_empty());
    let as_path = |is_import: bool| {
        quoted().filter(|_| is_import).map(|it| it.split('/').collect()).into_iter().collect()
    };
    match language {
        Language::Python => python_specs(line),
        Language::JavaScript => {
            let is_import =
                ["from ", "require(", "import ", "import("].iter().any(|word| line.contains(word));
            as_path(is_import && quoted().is_some_and(|it| it.contains('/')))
        }
        Language::C => as_path(line.starts_with("#include")),
        Language::Go => as_path(line.ends_with('"') && line.matches('"').count() == 2 && !line.contains('=')),
        Language::Ruby => as_path(line.starts_with("require")),
        Language::Rust => rust_specs(line),
        Language::ClassPerFile if line.starts_with("import ") || line.starts_with("use ") => {
            vec![words(line).skip(1).collect()]
        }
        Language::ClassPerFile => {
            words(line).filter(|it| it.starts_with(char::is_uppercase)).map(|it| vec![it]).collect()
        }
    }
}

fn python_specs(line: &str) -> Vec<Vec<&str>> {
    fn modules(list: &str) -> impl Iterator<Item = Vec<&str>> {
        list.split(',').filter_map(|item| item.split_whitespace().next()).map(|item| words(item).collect())
    }
    match (line.strip_prefix("import "), line.strip_prefix("from ").and_then(|it| it.split_once(" import ")))
    {
        (Some(list), _) => modules(list).collect(),
        (_, Some((package, list))) => {
            let package: Vec<_> = words(package).collect();
            modules(list).map(|member| [&package[..], &member].concat()).chain([package.clone()]).collect()
        }
        _ => Vec::new(),
    }
}

fn rust_specs(line: &str) -> Vec<Vec<&str>> {
    let is_declaration =
        words(line).take(3).any(|word| word == "use" || word == "mod") && !line.ends_with(" {");
    if words(line).any(|word| ["std", "core", "alloc"].contains(&word)) && is_declaration {
        return Vec::new();
    }
    let is_module = |word: &&str| is_declaration || line.contains(&format!("{word}::"));
    let modules = words(line).filter(|word| !["use", "mod", "pub"].contains(word)).filter(is_module);
    // An integration test reaches `lib.rs` by the crate's name, which no file has.
    modules.chain(line.starts_with("use ").then_some("lib")).map(|word| vec![word]).collect()
}

fn relative<'a>(snapshot: &'a Snapshot, importer: &str, spec: &[&str]) -> Vec<&'a str> {
    let mut parts: Vec<_> = directory(importer).split_terminator('/').collect();
    for &part in spec {
        match part {
            "." | "" => {}
            ".." => _ = parts.pop(),
            part => parts.push(part),
        }
    }
    let target = parts.join("/");
    // TypeScript imports `cart.ts` as `./cart` or `./cart.js`.
    let bare = |path: &'_ str| {
        path.rsplit_once('.').filter(|_| Language::of(path).is_some()).map_or(path, |it| it.0).to_owned()
    };
    let files = snapshot.with_stem(&target).filter(|file| bare(file) == bare(&target));
    files.chain(snapshot.with_stem("index").filter(|file| directory(file) == target)).collect()
}

/// An import path ends in the package's directory.
fn go_package<'a>(snapshot: &'a Snapshot, spec: &[&str]) -> Vec<&'a str> {
    let mut directories = (1..spec.len()).map(|from| snapshot.in_directory(&spec[from..].join("/")));
    let files = directories.find(|files| !files.is_empty()).unwrap_or_default();
    files.into_iter().filter(|file| !file.ends_with("_test.go")).take(MAX_SIBLINGS).collect()
}

/// The module whose path ends in `spec` and lies nearest to the importer. A C header brings its source file.
fn named<'a>(snapshot: &'a Snapshot, importer: &str, spec: &[&str]) -> Vec<&'a str> {
    let spec: Vec<_> =
        spec.iter().filter(|part| !["", ".", "..", "@", "~"].contains(part)).map(|it| stem(it)).collect();
    let Some(last) = spec.last() else { return Vec::new() };
    let language = Language::of(importer);
    let ends_in_spec = |module: &str| {
        let mut parts = module.rsplit('/');
        spec.iter().rev().all(|part| parts.next().is_some_and(|own| own == *part))
    };
    let files = snapshot.with_stem(last).filter(|file| {
        file_name(file).matches('.').count() == 1
            && file.rsplit_once('.').is_some_and(|(module, _)| ends_in_spec(module))
    });
    let facade = match language {
        Some(Language::Python) => "__init__",
        Some(Language::Rust) => "mod",
        _ => "index",
    };
    let packages = snapshot.with_stem(facade).filter(|file| ends_in_spec(directory(file)));
    let files: Vec<_> = files.chain(packages).filter(|file| Language::of(file) == language).collect();
    let nearness = |file: &str| {
        let shared = file.split('/').zip(importer.split('/')).take_while(|(one, other)| one == other).count();
        (shared, directory(file).rsplit('/').next() == directory(importer).rsplit('/').next())
    };
    let nearest = |of_kind: &dyn Fn(&str) -> bool| {
        let best = files.iter().filter(|file| of_kind(file)).map(|file| nearness(file)).max()?;
        let mut tied = files.iter().copied().filter(|file| of_kind(file) && nearness(file) == best);
        tied.next().filter(|_| tied.next().is_none())
    };
    let is_header = |file: &str| extension(file).starts_with('h');
    nearest(&is_header).into_iter().chain(nearest(&|file| !is_header(file))).collect()
}
