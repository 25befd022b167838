//! How each test runner is told to run exactly some tests.

use hound_engine::TestName;
use hound_model::FailedTest;
use hound_redact::has_placeholder;

use super::arguments::{without_flags, without_paths};
use super::invocation::name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Pytest,
    Unittest,
    Jest,
    Vitest,
    Mocha,
    Node,
    Cargo,
    Nextest,
    Go,
    Maven,
    Gradle,
    Rspec,
    Phpunit,
    Ctest,
    Dotnet,
    /// Any that takes files as its last arguments.
    Linter,
}

/// The words that start each tool, the longest first.
const TOOLS: [(&str, Tool); 33] = [
    ("cargo nextest run", Tool::Nextest),
    ("cargo test", Tool::Cargo),
    ("pytest", Tool::Pytest),
    ("py.test", Tool::Pytest),
    ("-m unittest", Tool::Unittest),
    ("manage.py test", Tool::Unittest),
    ("jest", Tool::Jest),
    ("vitest run", Tool::Vitest),
    ("vitest", Tool::Vitest),
    ("mocha", Tool::Mocha),
    ("--test", Tool::Node),
    ("go test", Tool::Go),
    ("mvn", Tool::Maven),
    ("mvnw", Tool::Maven),
    ("gradle", Tool::Gradle),
    ("gradlew", Tool::Gradle),
    ("rspec", Tool::Rspec),
    ("phpunit", Tool::Phpunit),
    ("ctest", Tool::Ctest),
    ("dotnet test", Tool::Dotnet),
    ("ruff check", Tool::Linter),
    ("ruff format", Tool::Linter),
    ("biome check", Tool::Linter),
    ("biome lint", Tool::Linter),
    ("eslint", Tool::Linter),
    ("prettier", Tool::Linter),
    ("stylelint", Tool::Linter),
    ("flake8", Tool::Linter),
    ("pylint", Tool::Linter),
    ("black", Tool::Linter),
    ("rubocop", Tool::Linter),
    ("shellcheck", Tool::Linter),
    ("yamllint", Tool::Linter),
];

/// Between two titles of a test, in a pattern.
const ANY_GAP: &str = "(?: > | )";

/// After these, a tool's name is that of a package, a target or an environment.
const NO_LAUNCHERS: [&str; 12] =
    ["install", "add", "make", "tox", "nox", "turbo", "nx", "just", "task", "echo", "docker", "pre-commit"];

impl Tool {
    /// The tool, and where its arguments start.
    pub fn find(words: &[String]) -> Option<(Self, usize)> {
        let names: Vec<_> = words.iter().map(|word| name(word)).collect();
        let starts_here = |at: usize| {
            let (lead, tool) = TOOLS
                .iter()
                .find(|(lead, _)| names[at..].starts_with(&lead.split(' ').collect::<Vec<_>>()))?;
            let is_value =
                at > 0 && ["--with", "--from", "--package", "--group", "--extra"].contains(&names[at - 1]);
            let is_script =
                ["npm", "pnpm", "yarn", "bun"].contains(&names[0]) && names[..at].contains(&"run");
            let fits = !is_value
                && !is_script
                && (*tool != Self::Node || names[..at].iter().any(|it| ["node", "tsx"].contains(it)));
            fits.then(|| (*tool, at + lead.split(' ').count()))
        };
        (0..names.len()).take_while(|&at| !NO_LAUNCHERS.contains(&names[at])).find_map(starts_here)
    }

    /// Its selection holds whatever files a script has named before it.
    pub fn filters_by_name(self) -> bool {
        matches!(self, Self::Jest | Self::Vitest | Self::Mocha)
    }

    /// None if the tests' names do not say enough.
    pub fn select(self, arguments: Vec<String>, tests: &[FailedTest]) -> Option<Vec<String>> {
        let mut files: Vec<_> = tests.iter().map(|test| test.file.as_str()).collect();
        files.sort_unstable();
        files.dedup();
        let has_files = files.iter().all(|file| !file.is_empty() && !file.starts_with('-'));
        let each = |select: &dyn Fn(&FailedTest) -> Option<String>| {
            let mut all = tests.iter().map(select).collect::<Option<Vec<_>>>()?;
            all.dedup();
            Some(all).filter(|all| all.iter().all(|word| !word.starts_with('-') && !has_placeholder(word)))
        };
        let any_of =
            |select: &dyn Fn(&FailedTest) -> Option<String>| Some(format!("^({})$", each(select)?.join("|")));
        let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let with_files =
            |arguments: Vec<String>, filter: Vec<String>, spell: fn(&str) -> String| match has_files {
                true => [
                    without_paths(&arguments, &files),
                    filter,
                    files.iter().map(|file| spell(file)).collect(),
                ]
                .concat(),
                false => [arguments, filter].concat(),
            };
        Some(match self {
            Self::Pytest => {
                [without_paths(&arguments, &files), each(&node_id).filter(|_| has_files)?].concat()
            }
            // The names that discovery gives are relative to where it started.
            Self::Unittest if arguments.first().is_some_and(|first| first == "discover") => {
                let patterns = each(&dotted)?.into_iter().flat_map(|id| ["-k".to_owned(), format!("*{id}")]);
                without_flags(&arguments, &["-k"]).into_iter().chain(patterns).collect()
            }
            Self::Unittest => {
                [without_paths(&without_flags(&arguments, &["-k"]), &files), each(&dotted)?].concat()
            }
            Self::Jest | Self::Vitest => {
                let gap = if self == Self::Jest { " " } else { ANY_GAP };
                let filter = vec!["-t".to_owned(), any_of(&|test| sentence(test, gap))?];
                // Jest prints `./cart.test.js`, and matches a pattern against the whole path.
                let as_pattern = |file: &str| escape(file.trim_start_matches("./"));
                let spell = if self == Self::Jest { as_pattern } else { str::to_owned };
                with_files(without_flags(&arguments, &["-t", "--testNamePattern"]), filter, spell)
            }
            // Its other files may set things up.
            Self::Mocha if !arguments.iter().any(|word| ["-i", "--invert"].contains(&word.as_str())) => {
                let filter = vec!["--grep".to_owned(), any_of(&|test| sentence(test, " "))?];
                [without_flags(&arguments, &["-g", "--grep", "-f", "--fgrep"]), filter].concat()
            }
            Self::Node => {
                let filter = format!("--test-name-pattern={}", any_of(&|test| Some(escape(&test.name)))?);
                [vec![filter], without_flags(&arguments, &["--test-name-pattern"])].concat()
            }
            Self::Cargo => {
                let names = each(&|test| Some(test.name.clone()).filter(|name| !name.contains(' ')))?;
                let dashes = arguments.iter().position(|word| word == "--").unwrap_or(arguments.len());
                let (own, harness) = (&arguments[..dashes], arguments.get(dashes + 1..).unwrap_or_default());
                let goes_on = names.len() > 1 && !own.iter().any(|word| word == "--no-fail-fast");
                let harness: Vec<_> = harness.iter().filter(|word| *word != "--exact").cloned().collect();
                [
                    own,
                    &words(if goes_on { &["--no-fail-fast", "--"] } else { &["--"] }),
                    &harness,
                    &words(&["--exact"]),
                    &names,
                ]
                .concat()
            }
            Self::Nextest => {
                let filter = each(&|test| Some(format!("test(={})", test.name)))?.join(" | ");
                [words(&["-E", &filter]), without_flags(&arguments, &["-E", "--filterset", "--filter-expr"])]
                    .concat()
            }
            Self::Go => {
                let levels = |name: &str| {
                    name.split('/').map(|level| format!("^{}$", escape(level))).collect::<Vec<_>>().join("/")
                };
                let filter = each(&|test| Some(levels(&test.name)))?.join("|");
                [
                    words(&["-v", "-count=1", "-run", &filter]),
                    without_flags(&arguments, &["-run", "-count"])
                        .into_iter()
                        .filter(|word| word != "-v")
                        .collect(),
                ]
                .concat()
            }
            // Failsafe, which runs the classes that end in `IT`, has a property of its own.
            Self::Maven if !tests.iter().any(|test| test.suite.ends_with("IT")) => {
                let filter = format!("-Dtest={}", each(&|test| method(test, "#"))?.join(","));
                [
                    without_flags(&arguments, &["-Dtest"]),
                    words(&[&filter, "-Dsurefire.failIfNoSpecifiedTests=false"]),
                ]
                .concat()
            }
            Self::Gradle => {
                let mut arguments = without_flags(&arguments, &["--tests"]);
                let task = arguments
                    .iter()
                    .rposition(|word| !word.starts_with('-') && word.to_lowercase().ends_with("test"))?;
                arguments.splice(
                    task + 1..task + 1,
                    each(&|test| method(test, "."))?.into_iter().flat_map(|id| ["--tests".to_owned(), id]),
                );
                arguments
            }
            Self::Rspec => [
                without_paths(&arguments, &files),
                each(&|test| Some(format!("{}:{}", test.file, test.line?))).filter(|_| has_files)?,
            ]
            .concat(),
            Self::Phpunit => {
                let case = |test: &FailedTest| {
                    let data_set = test.name.find(" with data set ").map_or("", |at| &test.name[at..]);
                    let data_set = if has_placeholder(data_set) { "" } else { data_set };
                    Some(escape(&(method(test, "::")? + data_set)).replace('/', r"\/"))
                };
                let filter = each(&case)?.join("|");
                [
                    without_flags(&arguments, &["--filter"]),
                    words(&["--filter", &format!("/({filter})( |#|$)/")]),
                ]
                .concat()
            }
            Self::Ctest => {
                let name =
                    |test: &FailedTest| Some(escape(&method(test, ".").unwrap_or_else(|| test.name.clone())));
                [without_flags(&arguments, &["-R", "--tests-regex"]), words(&["-R", &any_of(&name)?])]
                    .concat()
            }
            Self::Dotnet => {
                let whole = |test: &FailedTest| {
                    method(test, ".").or_else(|| Some(test.name.split('(').next()?.to_owned()))
                };
                let filter = each(&|test| Some(format!("FullyQualifiedName={}", whole(test)?)))?.join("|");
                [without_flags(&arguments, &["--filter"]), words(&["--filter", &filter])].concat()
            }
            Self::Mocha | Self::Maven | Self::Linter => return None,
        })
    }
}

fn node_id(test: &FailedTest) -> Option<String> {
    // pytest lists a file that did not load as a test.
    let id = if test.name == test.file { test.file.clone() } else { TestName::of_failed(test).node_id() };
    // Parameters that were redacted select nothing, so every case of that function is run.
    let parameters = test.name.find('[').map(|at| &test.name[at..]).filter(|it| has_placeholder(it));
    Some(parameters.and_then(|it| id.strip_suffix(it)).unwrap_or(&id).to_owned())
}

/// `tests.test_cart.TestCart.test_total`
fn dotted(test: &FailedTest) -> Option<String> {
    method(test, ".").filter(|id| !id.starts_with("unittest.") && test.name.starts_with("test"))
}

/// The class and the method, without any parameters.
fn method(test: &FailedTest, separator: &str) -> Option<String> {
    let name = test.name.split(['(', '[', '{', ' ', '"', '#']).next()?;
    (!test.suite.is_empty() && !test.suite.contains(' ')).then(|| format!("{}{separator}{name}", test.suite))
}

/// A pattern for the titles from the outermost `describe` on. A hook that failed has no filter.
fn sentence(test: &FailedTest, gap: &str) -> Option<String> {
    let titles = [&test.suite, &test.name]
        .into_iter()
        .flat_map(|part| part.split(" › "))
        .flat_map(|part| part.split(" > "));
    let titles: Vec<_> =
        titles.filter(|title| !title.is_empty() && *title != test.file).map(escape).collect();
    // A ` > ` may divide two titles or stand inside one, as in `holds if a > b`, so the pattern allows both.
    let gap = if test.suite.contains(" > ") || test.name.contains(" > ") { ANY_GAP } else { gap };
    (!test.name.contains("\" hook")).then(|| titles.join(gap))
}

/// For a flag that takes a regular expression, in any of the tools' dialects.
fn escape(text: &str) -> String {
    let escaped = |char| r"\^$.|?*+()[]{}".contains(char).then_some('\\').into_iter().chain([char]);
    text.chars().flat_map(escaped).collect()
}
