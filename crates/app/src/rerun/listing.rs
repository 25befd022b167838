//! Asks a test runner for its tests, in the order in which it runs them.

use hound_model::FailedTest;
use serde_json::Value;

use super::arguments::without_flags;
use super::selection::Tool;

pub fn arguments(tool: Tool, own: Vec<String>) -> Option<Vec<String>> {
    let added: &[&str] = match tool {
        Tool::Pytest => &["--collect-only", "--verbosity=-1"],
        Tool::Unittest | Tool::Go => &["-v"],
        Tool::Jest => &["--json"],
        Tool::Vitest | Tool::Mocha => &["--reporter=json"],
        Tool::Cargo if own.iter().any(|word| word == "--") => &["--list"],
        Tool::Cargo => &["--", "--list"],
        _ => return None,
    };
    Some(
        without_flags(&own, &["--reporter", "-R"])
            .into_iter()
            .chain(added.iter().map(|&word| word.to_owned()))
            .collect(),
    )
}

pub fn read(tool: Tool, output: &str) -> Vec<FailedTest> {
    let test = |file: &str, suite: &str, name: &str| FailedTest {
        file: file.into(),
        suite: suite.into(),
        name: name.into(),
        ..FailedTest::default()
    };
    let of_line = |line: &str| match tool {
        Tool::Pytest => {
            let (file, rest) = line.split_once("::").filter(|(file, _)| file.ends_with(".py"))?;
            let classes = rest[..rest.find('[').unwrap_or(rest.len())].rfind("::");
            Some(classes.map_or_else(
                || test(file, "", rest),
                |at| test(file, &rest[..at].replace("::", "."), &rest[at + 2..]),
            ))
        }
        Tool::Unittest => {
            let (name, rest) =
                line.split_once(" (").filter(|(name, _)| name.starts_with("test") && !name.contains(' '))?;
            let id = rest.split(')').next()?;
            Some(test("", id.strip_suffix(&format!(".{name}")).unwrap_or(id), name))
        }
        Tool::Go => {
            line.strip_prefix("=== RUN   ").filter(|name| !name.contains('/')).map(|name| test("", "", name))
        }
        Tool::Cargo => {
            line.strip_suffix(": test").filter(|name| !name.contains(' ')).map(|name| test("", "", name))
        }
        _ => None,
    };
    let Some(document) = json_in(output).filter(|_| tool.filters_by_name()) else {
        return output.lines().filter_map(of_line).collect();
    };
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let of_mocha = items(&document["tests"]).into_iter().map(|case| {
        let (whole, name) = (text(&case["fullTitle"]), text(&case["title"]));
        test("", whole.strip_suffix(&name).unwrap_or_default().trim_end(), &name)
    });
    let of_jest = items(&document["testResults"]).into_iter().flat_map(|file| {
        let suite = move |case: &Value| {
            items(&case["ancestorTitles"]).iter().map(text).collect::<Vec<_>>().join(" › ")
        };
        items(&file["assertionResults"])
            .into_iter()
            .map(move |case| test(&text(&file["name"]), &suite(&case), &text(&case["title"])))
    });
    of_mocha.chain(of_jest).collect()
}

/// The report among whatever the tests printed.
fn json_in(output: &str) -> Option<Value> {
    let starts = output
        .match_indices('{')
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || output.as_bytes()[at - 1] == b'\n');
    let mut documents = starts
        .filter_map(|at| serde_json::Deserializer::from_str(&output[at..]).into_iter::<Value>().next()?.ok());
    documents.find(|document| document["tests"].is_array() || document["testResults"].is_array())
}
