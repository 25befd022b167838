//! Runs a rule's examples the way that the scanner reads a log.

use super::sign::MatchedRows;
use crate::rules::{Role, Rule, RuleSet};

/// What is wrong with the rule, by its own examples.
pub fn check_examples(rule: &Rule, rules: &RuleSet) -> Vec<String> {
    let matching = rule.matches.iter().filter_map(|example| match speaker(rule, example, rules) {
        None => Some(format!("does not match {example:?}")),
        // A shape is meant to yield to a tool's own rule.
        Some(Some(other)) if other != rule && !rule.generic => {
            Some(format!("matches {example:?}, but {} takes that line", other.id))
        }
        Some(None) => Some(format!("matches {example:?}, but is overruled on that line")),
        Some(_) => None,
    });
    let rejected = rule.rejects.iter().filter(|example| speaker(rule, example, rules).is_some());
    matching.chain(rejected.map(|example| format!("matches {example:?}, which it should reject"))).collect()
}

/// If `rule` matches the example's first line: the rule that speaks for that line.
fn speaker<'r>(rule: &Rule, example: &str, rules: &'r RuleSet) -> Option<Option<&'r Rule>> {
    let page = super::page_of(example);
    let output = MatchedRows::read(page.rows(), rules);
    rule.matches(output.rows[0].subject(), || output.below(0))?;
    if rule.role == Role::Progress {
        return Some(output.progress(0));
    }
    Some(
        output.sign(0).and_then(|sign| if rule.role == Role::Condition { sign.condition } else { sign.rule }),
    )
}
