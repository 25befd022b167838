//! The policy file: which rules apply, and what each does when it is broken.

use globset::{Glob, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::document::{self, Invalid, unknown_key};

const RULES: [&str; 11] = [
    "new_failure",
    "likely_regression",
    "flaky",
    "duration_regression",
    "critical_severity",
    "high_severity",
    "sarif_error",
    "critical_sarif",
    "sarif_warning",
    "coverage_delta",
    "changed_line_coverage",
];

/// Mildest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    #[default]
    Pass,
    Warn,
    Block,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Block => "block",
        }
    }
}

/// The rules in force in one environment. An omitted rule passes.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub new_failure: Decision,
    pub likely_regression: Decision,
    pub flaky: Decision,
    pub duration_regression: Decision,
    pub critical_severity: Decision,
    pub high_severity: Decision,
    pub sarif_error: FindingRule,
    pub critical_sarif: FindingRule,
    pub sarif_warning: FindingRule,
    pub coverage_delta: Option<CoverageRule>,
    pub changed_line_coverage: Option<CoverageRule>,
    /// The environments that the file has overrides for.
    pub environments: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct FindingRule {
    pub outcome: Decision,
    pub scope: Scope,
}

/// The findings that a rule looks at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    All,
    New,
    ChangedLines,
}

#[derive(Debug, Clone)]
pub struct CoverageRule {
    pub outcome: Decision,
    /// A fraction of 1.
    pub minimum: f64,
    pub max_unmapped_lines: u64,
    include: Option<GlobSet>,
    exclude: GlobSet,
}

impl CoverageRule {
    pub fn applies_to(&self, path: &str) -> bool {
        self.include.as_ref().is_none_or(|globs| globs.is_match(path)) && !self.exclude.is_match(path)
    }
}

impl Policy {
    /// Checks the whole file, and gives the rules for `environment`.
    pub fn parse(text: &str, environment: &str) -> Result<Self, Invalid> {
        let root = document::parse(text)?;
        let root = mapping("the policy", &root)?;
        only_keys("", root, &["version", "rules", "environments"])?;
        document::require_version(root.get("version"))?;
        let rules = root.get("rules").ok_or_else(|| Invalid("rules is missing".to_owned()))?;
        let common = Self::default().with("rules", rules)?;
        let mut chosen = common.clone();
        let environments = root.get("environments").map(|it| mapping("environments", it)).transpose()?;
        for (name, overrides) in environments.into_iter().flatten() {
            // The overrides may stand under `rules`, as at the top.
            let nested = overrides.as_object().filter(|it| it.len() == 1).and_then(|it| it.get("rules"));
            let policy = common.clone().with(&format!("environments.{name}"), nested.unwrap_or(overrides))?;
            if name.eq_ignore_ascii_case(environment) {
                chosen = policy;
            }
        }
        chosen.environments = environments.into_iter().flat_map(Map::keys).cloned().collect();
        Ok(chosen)
    }

    fn with(mut self, place: &str, rules: &Value) -> Result<Self, Invalid> {
        for (name, value) in mapping(place, rules)? {
            let at = &format!("{place}.{name}");
            match name.as_str() {
                "new_failure" => self.new_failure = plain_rule(at, value)?,
                "likely_regression" => self.likely_regression = plain_rule(at, value)?,
                "flaky" => self.flaky = plain_rule(at, value)?,
                "duration_regression" => self.duration_regression = plain_rule(at, value)?,
                "critical_severity" => self.critical_severity = plain_rule(at, value)?,
                "high_severity" => self.high_severity = plain_rule(at, value)?,
                "sarif_error" => self.sarif_error = finding_rule(at, value)?,
                "critical_sarif" => self.critical_sarif = finding_rule(at, value)?,
                "sarif_warning" => self.sarif_warning = finding_rule(at, value)?,
                "coverage_delta" => self.coverage_delta = coverage_rule(at, value, Measure::Delta)?,
                "changed_line_coverage" => {
                    self.changed_line_coverage = coverage_rule(at, value, Measure::Share)?
                }
                _ => return Err(unknown_key(place, name, &RULES)),
            }
        }
        Ok(self)
    }

    /// The sternest outcome of the rules that judge test results.
    pub fn on_tests(&self) -> Decision {
        let on_failures = self.new_failure.max(self.likely_regression).max(self.flaky);
        on_failures.max(self.duration_regression).max(self.critical_severity).max(self.high_severity)
    }

    pub fn finding_rules(&self) -> [FindingRule; 3] {
        [self.critical_sarif, self.sarif_error, self.sarif_warning]
    }

    pub fn needs_changed_lines(&self) -> bool {
        let is_limited =
            |rule: &FindingRule| rule.outcome != Decision::Pass && rule.scope == Scope::ChangedLines;
        self.changed_line_coverage.is_some() || self.finding_rules().iter().any(is_limited)
    }
}

fn mapping<'a>(at: &str, value: &'a Value) -> Result<&'a Map<String, Value>, Invalid> {
    value.as_object().ok_or_else(|| Invalid(format!("{at} must be a mapping")))
}

fn only_keys(at: &str, fields: &Map<String, Value>, known: &[&str]) -> Result<(), Invalid> {
    let unknown = fields.keys().find(|key| !known.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| Err(unknown_key(at, key, known)))
}

/// The outcome of a rule that is written as one word, or as a mapping with these keys.
fn outcome(at: &str, rule: &Value, keys: &[&str]) -> Result<Decision, Invalid> {
    let (at, word) = match rule.as_object() {
        Some(fields) => only_keys(at, fields, keys).map(|()| (format!("{at}.outcome"), &rule["outcome"]))?,
        None => (at.to_owned(), rule),
    };
    let outcome = fixed_word(word).and_then(|word| Decision::deserialize(Value::from(word)).ok());
    outcome.ok_or_else(|| Invalid(format!("{at} must be pass, warn or block")))
}

fn fixed_word(value: &Value) -> Option<String> {
    value.as_str().map(str::to_ascii_lowercase)
}

fn plain_rule(at: &str, rule: &Value) -> Result<Decision, Invalid> {
    outcome(at, rule, &["outcome"])
}

fn finding_rule(at: &str, rule: &Value) -> Result<FindingRule, Invalid> {
    let outcome = outcome(at, rule, &["outcome", "scope"])?;
    let scope = match rule.get("scope").map_or(Some("all".to_owned()), fixed_word).as_deref() {
        Some("all") => Scope::All,
        Some("new") => Scope::New,
        Some("changed_lines") => Scope::ChangedLines,
        _ => return Err(Invalid(format!("{at}.scope must be all, new or changed_lines"))),
    };
    Ok(FindingRule { outcome, scope })
}

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Delta,
    Share,
}

fn coverage_rule(at: &str, rule: &Value, measure: Measure) -> Result<Option<CoverageRule>, Invalid> {
    let keys = ["outcome", "minimum", "threshold_percent", "include", "exclude", "max_unmapped_lines"];
    let (keys, lowest) = if measure == Measure::Delta { (&keys[..5], -1.0) } else { (&keys[..], 0.0) };
    let outcome = outcome(at, rule, keys)?;
    let (key, value, scale) = match (rule.get("minimum"), rule.get("threshold_percent")) {
        (Some(value), None) => ("minimum", value, 1.0),
        (None, Some(value)) => ("threshold_percent", value, 100.0),
        (None, None) if outcome == Decision::Pass => return Ok(None),
        _ => return Err(Invalid(format!("{at} needs either minimum or threshold_percent"))),
    };
    let minimum = value.as_f64().map(|it| it / scale).filter(|it| (lowest..=1.0).contains(it));
    let minimum = minimum
        .ok_or_else(|| Invalid(format!("{at}.{key} must be a number from {} to {scale}", lowest * scale)))?;
    let max_unmapped_lines = rule.get("max_unmapped_lines").map_or(Some(0), Value::as_u64);
    let max_unmapped_lines = max_unmapped_lines
        .ok_or_else(|| Invalid(format!("{at}.max_unmapped_lines must be a whole number, 0 or more")))?;
    let list = |key| rule.get(key).map(|value| globs(&format!("{at}.{key}"), value)).transpose();
    let (include, exclude) = (list("include")?, list("exclude")?.unwrap_or_default());
    if include.as_ref().is_some_and(GlobSet::is_empty) {
        return Err(Invalid(format!("{at}.include is empty, so the rule would measure nothing")));
    }
    let rule = CoverageRule { outcome, minimum, max_unmapped_lines, include, exclude };
    Ok((outcome != Decision::Pass).then_some(rule))
}

fn globs(at: &str, value: &Value) -> Result<GlobSet, Invalid> {
    let patterns =
        Vec::<String>::deserialize(value).map_err(|_| Invalid(format!("{at} must be a list of patterns")))?;
    let invalid = |error: globset::Error| Invalid(format!("{at}: {error}"));
    let mut set = GlobSetBuilder::new();
    for pattern in &patterns {
        let pattern = pattern.trim_start_matches("./");
        let inside = if pattern.ends_with('/') { "**" } else { "" };
        set.add(Glob::new(&format!("{pattern}{inside}")).map_err(invalid)?);
    }
    set.build().map_err(invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(text: &str) -> Result<Policy, Invalid> {
        Policy::parse(&format!("version: '1.0'\nrules:\n  {text}"), "")
    }

    #[test]
    fn a_threshold_is_a_fraction_or_a_percentage() {
        for (one, other) in
            [("minimum: -0.02", -0.02), ("threshold_percent: -2.0", -0.02), ("minimum: 0", 0.0)]
        {
            let policy = rules(&format!("coverage_delta: {{outcome: warn, {one}}}")).unwrap();
            assert_eq!(policy.coverage_delta.unwrap().minimum, other);
        }
    }

    #[test]
    fn an_environment_replaces_the_rules_that_it_names() {
        let text = r#"{"version": "1.0", "rules": {"flaky": "warn", "new_failure": "block"},
	"environments": {"prod": {"flaky": "block"}, "dev": {"rules": {"new_failure": "pass"}}}}"#;
        let outcomes = |name| Policy::parse(text, name).map(|it| (it.flaky, it.new_failure)).unwrap();
        assert_eq!(outcomes(""), (Decision::Warn, Decision::Block));
        assert_eq!(outcomes("Prod"), (Decision::Block, Decision::Block));
        assert_eq!(outcomes("dev"), (Decision::Warn, Decision::Pass));
    }

    #[test]
    fn fixed_words_count_in_any_letter_case() {
        let text = "Version: 1\nRULES: {New_Failure: Block, SARIF_ERROR: {Outcome: WARN, Scope: Changed_Lines}}\n\
            Environments: {Prod: {Flaky: BLOCK}}";
        let policy = Policy::parse(text, "prod").unwrap();
        assert_eq!([policy.new_failure, policy.flaky], [Decision::Block; 2]);
        assert_eq!(
            (policy.sarif_error.outcome, policy.sarif_error.scope),
            (Decision::Warn, Scope::ChangedLines)
        );
        assert_eq!(policy.environments, ["Prod"]);
        assert!(rules("flaky: warn\n  Flaky: pass").unwrap_err().to_string().contains("duplicate"));
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, complaint) in [
            ("new_failures: block", "rules.new_failures is not a known key; did you mean new_failure?"),
            ("flaky: warn\n  flaky: pass", "duplicate"),
            ("flaky:", "rules.flaky must be pass, warn or block"),
            ("flaky: {outcome: warn, scope: new}", "rules.flaky.scope is not a known key"),
            ("sarif_error: {scope: new}", "rules.sarif_error.outcome must be"),
            ("sarif_error: {outcome: warn, scope: old}", "scope must be all, new or changed_lines"),
            ("coverage_delta: block", "needs either minimum or threshold_percent"),
            ("coverage_delta: {outcome: warn, minimum: 0, threshold_percent: 0}", "needs either"),
            ("changed_line_coverage: {outcome: warn, minimum: 80}", "minimum must be a number from 0 to 1"),
            ("changed_line_coverage: {outcome: warn, minimum: 1, include: ['[']}", "include: error parsing"),
            ("changed_line_coverage: {outcome: warn, minimum: 1, include: []}", "would measure nothing"),
            ("flaky: warn\nenvironments: {unused: {flakey: warn}}", "environments.unused.flakey is not"),
        ] {
            let error = rules(text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{text}: {error}");
        }
        for (text, complaint) in [
            ("", "must be a mapping"),
            ("rules: {}", "version is missing"),
            ("version: '2.0'\nrules: {}", "needs a newer Hound"),
            (r#"{"version": "1.0", "rules": {"flaky": "block", "flaky": "pass"}}"#, "duplicate"),
        ] {
            let error = Policy::parse(text, "").unwrap_err().to_string();
            assert!(error.contains(complaint), "{text}: {error}");
        }
    }
}
