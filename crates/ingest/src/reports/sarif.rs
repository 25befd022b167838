//! SARIF 2.1, and the 1.0 layout that Microsoft's compilers still write by default.

use std::collections::{HashMap, HashSet};

use hound_model::{BaselineState, Finding, FindingLevel, Location};

use super::collector::Collector;
use super::json::{ELEMENT, JsonReader, Place, ROOT, Route};
use super::json_value::Json;
use super::limits::{PROBLEMS_PER_CASE, TABLE_BYTES, WAITING_BYTES};
use super::{Stop, text};

#[derive(Default)]
pub struct Sarif {
    run: Run,
    has_run: bool,
}

/// One tool's run. Its rules and base URIs may come after its results, which therefore wait for its end.
#[derive(Default)]
struct Run {
    tool: String,
    rules: Vec<Rule>,
    rule_ids: HashMap<String, usize>,
    /// The driver's rules, which `ruleIndex` refers to, as places in `rules`.
    driver_rules: Vec<usize>,
    messages: Json,
    bases: Json,
    artifacts: Vec<(String, String)>,
    rule_bytes: usize,
    artifact_bytes: usize,
    level_overrides: HashMap<String, FindingLevel>,
    errors: Vec<String>,
    unsuccessful: bool,
    has_results: bool,
    waiting: Vec<Unresolved>,
    waiting_bytes: usize,
    waiting_rules: HashSet<(String, Option<usize>)>,
}

struct Rule {
    id: String,
    level: Option<FindingLevel>,
    security_severity: Option<f32>,
    description: String,
    help_uri: String,
    messages: Vec<(String, String)>,
}

/// A result, without what it takes from the rest of its run.
struct Unresolved {
    finding: Finding,
    level: Option<FindingLevel>,
    rule_index: Option<usize>,
    message_id: String,
    arguments: Vec<String>,
    base: String,
    artifact: Option<usize>,
}

fn level_of(level: &Json) -> Option<FindingLevel> {
    match level.str().to_ascii_lowercase().as_str() {
        "error" => Some(FindingLevel::Error),
        "warning" => Some(FindingLevel::Warning),
        "note" | "info" => Some(FindingLevel::Note),
        "none" | "pass" | "notapplicable" => Some(FindingLevel::None),
        _ => None,
    }
}

fn security_severity(owner: &Json) -> Option<f32> {
    owner["properties"]["security-severity"]
        .number()
        .filter(|score| score.is_finite())
        .map(|score| score as f32)
}

fn message_text(message: &Json) -> String {
    message["text"].or(&message["markdown"]).or(message).text()
}

fn index_of(index: &Json) -> Option<usize> {
    index.count().map(|index| index as usize)
}

fn is_suppressed(result: &Json) -> bool {
    let suppressions = result["suppressions"].items();
    let disputed = suppressions.iter().any(|suppression| {
        matches!(suppression["status"].or(&suppression["state"]).str(), "rejected" | "underReview")
    });
    (!suppressions.is_empty() && !disputed) || !result["suppressionStates"].items().is_empty()
}

impl Unresolved {
    fn new(result: &Json) -> Self {
        let place = result["locations"].first();
        let physical = place["physicalLocation"].or(&place["resultFile"]).or(&place["analysisTarget"]);
        let artifact = physical["artifactLocation"].or(&physical["fileLocation"]).or(physical);
        let (line, column) =
            (physical["region"]["startLine"].position(), physical["region"]["startColumn"].position());
        let (message, formatted) = (&result["message"], &result["formattedRuleMessage"]);
        let finding = Finding {
            rule: result["ruleId"].or(&result["rule"]["id"]).text(),
            security_severity: security_severity(result),
            message: message_text(message),
            location: Some(Location { file: artifact["uri"].text(), line, column, repo_path: None }),
            suppressed: is_suppressed(result),
            baseline: match result["baselineState"].str() {
                "new" => Some(BaselineState::New),
                "unchanged" | "existing" => Some(BaselineState::Unchanged),
                "updated" => Some(BaselineState::Updated),
                "absent" => Some(BaselineState::Absent),
                _ => None,
            },
            ..Finding::default()
        };
        let is_problem = matches!(result["kind"].str(), "" | "fail");
        let in_driver = result["rule"]["toolComponent"].is_null();
        Self {
            finding,
            level: if is_problem { level_of(&result["level"]) } else { Some(FindingLevel::None) },
            rule_index: index_of(result["ruleIndex"].or(&result["rule"]["index"])).filter(|_| in_driver),
            message_id: message["id"].or(&formatted["formatId"]).text(),
            arguments: message["arguments"]
                .or(&formatted["arguments"])
                .items()
                .iter()
                .filter_map(Json::shown)
                .collect(),
            base: artifact["uriBaseId"].text(),
            artifact: index_of(&artifact["index"]),
        }
    }

    fn weight(&self) -> usize {
        let path = self.finding.location.as_ref().map_or(0, |at| at.file.len());
        let arguments: usize = self.arguments.iter().map(String::len).sum();
        size_of::<Self>() + self.finding.message.len() + self.finding.rule.len() + path + arguments
    }
}

/// Fills in `{0}` and its like.
fn fill(template: &str, arguments: &[String]) -> String {
    let mut filled = text::Bounded::default();
    let mut rest = template;
    while let Some(at) = rest.find(['{', '}']) {
        filled.push(&rest.as_bytes()[..at]);
        rest = &rest[at..];
        let digits = rest[1..].bytes().take_while(u8::is_ascii_digit).count();
        let closed = rest.starts_with('{') && rest[1 + digits..].starts_with('}');
        let argument =
            rest[1..=digits].parse().ok().filter(|_| closed).and_then(|index: usize| arguments.get(index));
        let doubled = rest.starts_with("{{") || rest.starts_with("}}");
        filled.push(argument.map_or(&rest[..1], String::as_str).as_bytes());
        rest = &rest[if argument.is_some() { digits + 2 } else { 1 + usize::from(doubled) }..];
    }
    filled.push(rest.as_bytes());
    filled.finish()
}

impl Run {
    fn add_rule(&mut self, rule: &Json, in_driver: bool, out: &mut Collector) {
        if self.rule_bytes > TABLE_BYTES {
            // A result may take its level from a rule that is left out, so the scan cannot count as clean.
            return out.stopped(Stop::Limit(format!("a run's rules take over {} MiB", TABLE_BYTES >> 20)));
        }
        let templates = rule["messageStrings"].or(&rule["messageFormats"]).fields();
        let rule = Rule {
            id: rule["id"].text(),
            level: level_of(rule["defaultConfiguration"]["level"].or(&rule["defaultLevel"])),
            security_severity: security_severity(rule),
            description: message_text(rule["shortDescription"].or(&rule["fullDescription"])),
            help_uri: rule["helpUri"].text(),
            messages: templates.iter().map(|(id, template)| (id.clone(), message_text(template))).collect(),
        };
        let messages: usize = rule
            .messages
            .iter()
            .map(|message| size_of_val(message) + message.0.len() + message.1.len())
            .sum();
        self.rule_bytes +=
            size_of::<Rule>() + 2 * rule.id.len() + rule.description.len() + rule.help_uri.len() + messages;
        self.rule_ids.entry(rule.id.clone()).or_insert(self.rules.len());
        self.driver_rules.extend(in_driver.then_some(self.rules.len()));
        self.rules.push(rule);
    }

    fn add_artifact(&mut self, location: &Json, out: &mut Collector) {
        if self.artifact_bytes > TABLE_BYTES {
            let limit = TABLE_BYTES >> 20;
            return out.warn(format!(
                "a run's artifacts take over {limit} MiB, so findings in later ones lack a path"
            ));
        }
        let artifact = (location["uri"].text(), location["uriBaseId"].text());
        self.artifact_bytes += size_of_val(&artifact) + artifact.0.len() + artifact.1.len();
        self.artifacts.push(artifact);
    }

    fn add_invocation(&mut self, invocation: &Json) {
        // SpotBugs calls every run unsuccessful in which it found something.
        let ending = invocation["exitCodeDescription"].or(&invocation["exitSignalName"]).str();
        let only_found = ending.contains("BUGS FOUND") && !ending.contains("ERROR");
        self.unsuccessful |= invocation["executionSuccessful"].is_false() && !only_found;
        let notes = ["toolExecutionNotifications", "toolConfigurationNotifications"]
            .map(|key| invocation[key].items());
        let errors = notes.into_iter().flatten().filter(|note| note["level"].str() == "error");
        let room = PROBLEMS_PER_CASE.saturating_sub(self.errors.len());
        self.errors.extend(errors.map(|note| message_text(&note["message"])).take(room));
        for change in invocation["ruleConfigurationOverrides"].items() {
            let level = level_of(&change["configuration"]["level"]);
            self.level_overrides.extend(level.map(|level| (change["descriptor"]["id"].text(), level)));
        }
    }

    fn add_result(&mut self, result: Unresolved, out: &mut Collector) {
        // When room runs out, one result of each rule still waits, so that no error-level rule goes unnoticed.
        let is_first = result.level.is_none()
            && self.waiting_bytes < 2 * WAITING_BYTES
            && self.waiting_rules.insert((result.finding.rule.clone(), result.rule_index));
        if self.waiting_bytes < WAITING_BYTES || is_first {
            self.waiting_bytes += result.weight();
            return self.waiting.push(result);
        }
        if self.tool.is_empty() {
            out.warn("too many results come before their rules for all of them to take the rules' defaults");
        } else {
            std::mem::take(&mut self.waiting)
                .into_iter()
                .for_each(|result| out.finding(self.resolve(result)));
            self.waiting_bytes = 0;
        }
        out.finding(self.resolve(result));
    }

    fn rule_of(&self, result: &Unresolved) -> Option<&Rule> {
        let id = result.finding.rule.as_str();
        let indexed = result.rule_index.and_then(|index| self.driver_rules.get(index));
        let named = || self.rule_ids.get(id).or_else(|| self.rule_ids.get(id.rsplit_once('/')?.0));
        let agrees = |at: &&usize| id.is_empty() || self.rules[**at].id == id;
        indexed.filter(agrees).or_else(named).or(indexed).map(|&at| &self.rules[at])
    }

    /// Follows base URIs, but not onto the scanning machine's absolute path when a relative one is left.
    fn path_of<'a>(&'a self, mut uri: String, mut base: &'a str) -> String {
        let is_absolute = |uri: &str| uri.starts_with('/') || uri.contains(":/");
        for _ in 0..self.bases.fields().len().min(16) {
            let prefix = self.bases[base]["uri"].str();
            if is_absolute(&uri) || prefix.is_empty() || is_absolute(prefix) {
                break;
            }
            uri = format!("{}/{uri}", prefix.trim_end_matches('/'));
            base = self.bases[base]["uriBaseId"].str();
        }
        text::uri_path(&uri)
    }

    fn resolve(&self, result: Unresolved) -> Finding {
        let rule = self.rule_of(&result);
        let mut finding = Finding { tool: self.tool.clone(), ..result.finding };
        if let Some(rule) = rule {
            if finding.rule.is_empty() {
                finding.rule.clone_from(&rule.id);
            }
            finding.security_severity = finding.security_severity.or(rule.security_severity);
            finding.help_uri.clone_from(&rule.help_uri);
        }
        let configured = self.level_overrides.get(&finding.rule).copied();
        finding.level = result.level.or(configured).or(rule.and_then(|rule| rule.level)).unwrap_or_default();
        if finding.message.is_empty() {
            let own = rule.and_then(|rule| rule.messages.iter().find(|(id, _)| *id == result.message_id));
            let shared = self.messages[result.message_id.as_str()]["text"].shown();
            let description = || rule.map(|rule| rule.description.clone());
            finding.message =
                own.map(|(_, text)| text.clone()).or(shared).or_else(description).unwrap_or_default();
        }
        if !result.arguments.is_empty() {
            finding.message = fill(&finding.message, &result.arguments);
        }
        finding.location = finding.location.and_then(|at| {
            let file = match result.artifact.and_then(|index| self.artifacts.get(index)) {
                Some((uri, base)) if at.file.is_empty() => self.path_of(uri.clone(), base),
                _ => self.path_of(at.file, &result.base),
            };
            text::location(file, at.line, at.column)
        });
        finding
    }

    fn finish(mut self, out: &mut Collector) {
        std::mem::take(&mut self.waiting).into_iter().for_each(|result| out.finding(self.resolve(result)));
        let tool = if self.tool.is_empty() { "the scanner" } else { &self.tool };
        if !self.has_results {
            out.unfinished(format!("{tool} gave no result, which is not a clean scan"));
        } else if self.unsuccessful {
            out.unfinished(format!("{tool} did not run successfully, so its scan may be partial"));
        }
        if self.unsuccessful || !self.has_results {
            self.errors.iter().for_each(|error| out.tool_error(format!("{tool}: {error}")));
        }
    }
}

impl JsonReader for Sarif {
    fn route(&mut self, parent: Place, key: &str) -> Route {
        match (parent, key) {
            (ROOT, "runs") => Route::Enter("runs"),
            ("runs", ELEMENT) => Route::Enter("run"),
            ("run", "tool") => Route::Enter("tool"),
            ("run", "results") => Route::Enter("results"),
            ("run", "artifacts") => Route::Enter("artifacts"),
            ("run", "invocations") => Route::Enter("invocations"),
            ("run", "originalUriBaseIds") => Route::Take("bases"),
            ("tool", "driver") => Route::Enter("driver"),
            ("tool", "extensions") => Route::Enter("extensions"),
            ("extensions", ELEMENT) => Route::Enter("extension"),
            ("tool" | "driver", "name") => Route::Take("name"),
            ("driver", "globalMessageStrings") => Route::Take("messages"),
            ("driver", "rules") => Route::Enter("rules"),
            ("extension" | "run", "rules") => Route::Enter("other rules"),
            ("results" | "artifacts" | "invocations" | "rules" | "other rules", _) => Route::Take(parent),
            _ => Route::Skip,
        }
    }

    fn take(&mut self, place: Place, value: Json, out: &mut Collector) {
        let run = &mut self.run;
        match place {
            "results" => run.add_result(Unresolved::new(&value), out),
            "artifacts" => run.add_artifact(&value["location"], out),
            "invocations" => run.add_invocation(&value),
            "bases" => run.bases = value,
            "name" => run.tool = value.text(),
            "messages" => run.messages = value,
            _ => run.add_rule(&value, place == "rules", out),
        }
    }

    fn leave(&mut self, place: Place, out: &mut Collector) {
        match place {
            "results" => self.run.has_results = true,
            "run" => {
                self.has_run = true;
                std::mem::take(&mut self.run).finish(out);
            }
            ROOT if !self.has_run => {
                out.unfinished("the file holds no run, which is not a clean scan".to_owned())
            }
            _ => {}
        }
    }

    fn unused(&self) -> &'static [&'static str] {
        &[
            "codeFlows",
            "stacks",
            "graphs",
            "fixes",
            "relatedLocations",
            "contents",
            "snippet",
            "contextRegion",
            "help",
        ]
    }
}
