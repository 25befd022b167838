//! The command that repeats one test of a report, where the report shows which tool ran it.

use hound_model::TestCase;

use super::test_name::{TestName, stem_and_extension};
use crate::rules::template::{Values, render_command};

/// `path` and `format` are the report's.
pub fn command(test: &TestName, case: &TestCase, path: &str, format: &str) -> Option<String> {
    let said = |text: &str| {
        let parts = case
            .problems
            .iter()
            .flat_map(|problem| [&problem.message, &problem.details])
            .chain([&case.output]);
        parts.into_iter().any(|part| part.contains(text))
    };
    let extension = stem_and_extension(&test.file).1;
    let sentence = format!("{} {}", test.suite, test.name).replace(" › ", " ").replace(" > ", " ");
    let sentence = escape(sentence.trim());
    let method = test.name.split(['(', '[']).next().unwrap_or_default();
    let (template, selector) = match format {
        _ if extension == "py" && test.name == test.file => ("pytest {test}", test.file.clone()),
        _ if extension == "py" && (format.starts_with("pytest") || said("\nE  ")) => {
            ("pytest {test}", test.node_id())
        }
        "go-test-json" => {
            let levels: Vec<_> = test.name.split('/').map(|level| format!("^{}$", escape(level))).collect();
            ("go test {suite} -run {test}", levels.join("/"))
        }
        "libtest-json" => ("cargo test -- --exact {test}", test.name.rsplit('$').next()?.to_owned()),
        _ if said(" panicked at ") => ("cargo test {test}", test.name.clone()),
        "rspec-json" => ("rspec {file}:{test}", case.line?.to_string()),
        "playwright-json" => ("npx playwright test {file}:{test}", case.line?.to_string()),
        "mocha-json" => ("npx mocha --grep {test}", sentence),
        "dart-json" => ("dart test --plain-name {test}", test.name.clone()),
        _ if said("vitest") => ("npx vitest run [[{file} ]]-t {test}", sentence),
        _ if said("jest-circus") => ("npx jest [[{file} ]]-t {test}", sentence),
        "trx" | "nunit" | "xunit" => ("dotnet test --filter {test}", method.to_owned()),
        _ if extension == "php" => {
            ("vendor/bin/phpunit --filter {test} {file}", method.split(' ').next()?.into())
        }
        _ if method.contains(' ') => return None,
        _ if path.contains("surefire-reports") || said("org.apache.maven.surefire") => {
            ("mvn test -Dtest={test}", format!("{}#{method}", test.suite))
        }
        _ if said("org.gradle.") => ("./gradlew test --tests {test}", format!("{}.{method}", test.suite)),
        _ => return None,
    };
    let values = [("test", selector), ("suite", test.suite.clone()), ("file", test.file.clone())];
    let known = values.into_iter().filter(|(_, value)| !value.is_empty());
    render_command(template, &known.map(|(name, value)| (name.to_owned(), value)).collect::<Values>())
}

/// For a flag that takes a regular expression, in any of the tools' dialects.
fn escape(text: &str) -> String {
    let escaped = |char| r"\^$.|?*+()[]{}".contains(char).then_some('\\').into_iter().chain([char]);
    text.chars().flat_map(escaped).collect()
}
