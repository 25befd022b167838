//! Parses and checks rule files.

use hound_model::Kind;
use serde::Deserialize;
use toml::Spanned;

use super::pattern::{compile, repeats_too_much};
use super::rule::{Rule, base_name};
use super::spec::{Role, RuleSpec};
use super::template;

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("{file}:{line}: {problem}")]
pub struct RuleError {
    file: String,
    line: usize,
    problem: String,
}

/// The text of a user's `.toml` file.
#[derive(Debug, Clone)]
pub struct RuleFile {
    pub name: String,
    pub text: String,
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    rule: Vec<Spanned<RuleSpec>>,
}

/// The rules of one folder's files, among which no id may repeat.
pub fn parse_all(files: &[RuleFile]) -> Result<Vec<Rule>, RuleError> {
    let mut rules: Vec<Rule> = Vec::new();
    for file in files {
        for rule in parse(&file.name, &file.text)? {
            if let Some(first) = rules.iter().find(|other| other.id == rule.id) {
                let problem = format!("the id {} is taken at {}:{}", rule.id, first.file, first.line);
                return Err(RuleError { file: rule.file, line: rule.line, problem });
            }
            rules.push(rule);
        }
    }
    Ok(rules)
}

pub(super) fn parse(file: &str, text: &str) -> Result<Vec<Rule>, RuleError> {
    let line_at = |offset: usize| text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1;
    let invalid = |offset, problem| RuleError { file: file.to_owned(), line: line_at(offset), problem };
    let unreadable = |error: toml::de::Error| {
        invalid(error.span().map_or(0, |span| span.start), error.message().to_owned())
    };
    // First, since a newer format may have keys that this one lacks.
    let Versioned { version } = toml::from_str(text).map_err(unreadable)?;
    if let Some(version) = version.filter(|version| *version.get_ref() != FORMAT_VERSION) {
        let problem = format!("this Hound reads rule files of version {FORMAT_VERSION}, not {version}");
        return Err(invalid(version.span().start, problem));
    }
    let parsed: Document = toml::from_str(text).map_err(unreadable)?;
    let check = |spec: Spanned<RuleSpec>| {
        let (start, mut spec) = (spec.span().start, spec.into_inner());
        spec.generic |= spec.id.starts_with("generic.");
        let rule = Rule::new(spec, file.to_owned(), line_at(start));
        validate(&rule).map_err(|problem| invalid(start, format!("rule {}: {problem}", rule.id)))?;
        Ok(rule)
    };
    parsed.rule.into_iter().map(check).collect()
}

pub(super) fn validate(rule: &Rule) -> Result<(), String> {
    if rule.id.is_empty() || rule.id.contains(char::is_whitespace) {
        return Err("the id must be one word, such as \"shop.stock-check\"".into());
    }
    if rule.kind == Kind::None {
        return Err("kind \"none\" is for runs that passed; use role \"noise\" or \"passed\"".into());
    }
    let is_progress = rule.role == Role::Progress;
    if rule.event.is_some() != is_progress || rule.tool.is_some() != is_progress {
        return Err("role \"progress\" needs an event and a tool, and no other role takes them".into());
    }
    if rule.closes && rule.role != Role::Passed {
        return Err("only a rule with role \"passed\" can close a run".into());
    }
    let mut known: Vec<String> = template::BUILT_IN.map(String::from).into();
    for pattern in rule.patterns().into_iter().flatten() {
        if repeats_too_much(&super::place::expand(pattern)) {
            return Err("its counted repeats multiply, which would stall the analysis; write * or + in place of one {m,n}".into());
        }
        let regex = compile(pattern)
            .map_err(|error| error.syntax_error().map_or(error.to_string(), ToString::to_string))?;
        known.extend(
            regex.group_info().all_names().filter_map(|(_, _, name)| Some(base_name(name?).to_owned())),
        );
    }
    if compile(&rule.pattern).is_ok_and(|regex| regex.is_match("")) {
        return Err("the pattern matches an empty line".into());
    }
    let templates = [&rule.explain, &rule.fix, &rule.rerun].into_iter().flatten();
    if templates.clone().any(|text| text.trim().is_empty()) {
        return Err("explain, fix and rerun may be left out, but not be empty".into());
    }
    match templates.flat_map(|text| template::names(text)).find(|name| !known.iter().any(|it| it == name)) {
        Some(name) => Err(format!("{{{name}}} is not captured by the pattern")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    fn problem(text: &str) -> String {
        parse("team.toml", text).unwrap_err().to_string()
    }

    #[test]
    fn a_bad_rule_names_its_file_and_line() {
        let rule = "version = 1\n\n[[rule]]\nid = 'a'\n";
        assert!(problem(&format!("{rule}pattern = '('")).starts_with("team.toml:3: rule a: regex parse"));
        assert!(problem(&format!("{rule}pattern = 'x'\nkind = 'odd'")).starts_with("team.toml:6: unknown"));
        assert!(problem(&format!("{rule}pattern = 'x'\nfix = '{{y}}'")).contains("{y} is not captured"));
        assert!(problem(&format!("{rule}pattern = 'x*'")).contains("matches an empty line"));
        assert!(problem(&format!("{rule}pattern = 'x'\nexplain = ''")).contains("not be empty"));
    }

    #[test]
    fn a_newer_format_is_refused() {
        assert!(problem("version = 2\nnew_key = 1").contains("version 1, not 2"));
    }
}
