//! The versions that differ from a passing run, and whether one of them explains the failure.
//! See `docs/evidence.md#comparing-with-a-passing-log`.

mod naming;

use std::collections::BTreeSet;

use hound_engine::Versions;
use hound_model::{
    Analysis, BaseSource, BaselineContext, Certainty, Confidence, Context, Diagnosis, Drift, Evidence,
    Hypothesis, Kind, Provenance, Report, Support,
};
use hound_util::sort::Order;
use serde_json::json;

use super::checkout::is_blameless;
use naming::{Mention, Wording};

const MAX_DRIFT: usize = 50;
const UNTOUCHED: &str = "nothing in your change touches this; ";

/// How one log's versions differ from the baseline's.
pub struct Changes {
    baseline_log: String,
    changes: Vec<Change>,
}

struct Change {
    /// `before` is empty if the baseline does not mention it.
    drift: Drift,
    is_platform: bool,
}

impl Changes {
    pub fn between(baseline_log: &str, before: &Versions, after: &Versions) -> Self {
        // A passing run that was served from a cache names no package, which makes none of them new.
        let lists_packages = after
            .by_name
            .keys()
            .any(|name| !after.platform.contains(name) && before.by_name.contains_key(name));
        let change = |(name, now): (&String, &BTreeSet<String>)| {
            let (is_platform, none) = (after.platform.contains(name), BTreeSet::new());
            let then = before.by_name.get(name).or((lists_packages && !is_platform).then_some(&none))?;
            // A run that stopped early lists fewer versions, so only one that came is a change.
            let came = Some(joined(now.difference(then))).filter(|it| !it.is_empty())?;
            let went = if then.is_subset(now) { joined(then.iter()) } else { joined(then.difference(now)) };
            Some(Change { drift: Drift { name: name.clone(), before: went, after: came }, is_platform })
        };
        Self {
            baseline_log: baseline_log.to_owned(),
            changes: after.by_name.iter().filter_map(change).collect(),
        }
    }

    /// Fills `context.drift`, and leads the diagnosis with a change that the error names.
    /// The Git context must be there already.
    pub fn describe(self, diagnosis: &mut Diagnosis, context: &mut Context) {
        let wording = Wording::of(&diagnosis.failure);
        let mention = |it: &Change| match it.is_platform {
            true => wording.of_platform(&it.drift.name, &it.drift.after),
            false => wording.of_package(&it.drift.name),
        };
        let mut ranked: Vec<_> = self.changes.into_iter().map(|change| (mention(&change), change)).collect();
        ranked.retain(|(mention, it)| !it.drift.before.is_empty() || mention.is_telling());
        ranked.order_by_key(|(mention, it)| {
            (!mention.is_telling(), it.drift.before.is_empty(), *mention, !it.is_platform)
        });

        let may_lead = diagnosis.failure.kind != Kind::None && !is_blameless(diagnosis);
        let leader = ranked.first().filter(|(mention, _)| may_lead && mention.is_telling());
        let lead = leader.map(|(mention, change)| {
            let lead = Lead { drift: &change.drift, mention: *mention, is_untouched: is_untouched(context) };
            lead.put_first(diagnosis, &self.baseline_log)
        });
        let omitted = ranked.len().saturating_sub(MAX_DRIFT) as u64;
        context.drift = ranked.into_iter().take(MAX_DRIFT).map(|(_, change)| change.drift).collect();
        context.baseline = Some(BaselineContext { log_file: self.baseline_log, lead, omitted });
    }
}

/// Takes back the claim that the change is innocent, once a commit is proved guilty.
pub fn retract_innocence(report: &mut Report) {
    let lead = report.context.baseline.as_mut().and_then(|baseline| baseline.lead.as_mut());
    let Some((lead, drift)) = lead.zip(report.context.drift.first()) else { return };
    let claim = std::mem::replace(lead, drift.to_string());
    let statements = report.analysis.hypotheses.iter_mut().map(|hypothesis| &mut hypothesis.statement);
    for text in statements.chain([&mut report.root_cause.hypothesis]) {
        *text = text.replacen(&claim, lead, 1);
    }
}

fn joined<'a>(versions: impl Iterator<Item = &'a String>) -> String {
    versions.map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// The whole of a known change was examined, and nothing links it to the failure.
fn is_untouched(context: &Context) -> bool {
    context.suspects.is_empty()
        && context.git.as_ref().is_some_and(|git| {
            git.base_source.is_some_and(|source| source != BaseSource::RecentCommits)
                && git.notes.is_empty()
                && git.changed_files.is_empty()
        })
}

struct Lead<'a> {
    drift: &'a Drift,
    mention: Mention,
    is_untouched: bool,
}

impl Lead<'_> {
    /// Returns its statement.
    fn put_first(&self, diagnosis: &mut Diagnosis, baseline_log: &str) -> String {
        let Diagnosis { failure, root_cause, analysis, .. } = diagnosis;
        let (change, check) = (self.drift.to_string(), self.check());
        let statement = format!("{}{change}", if self.is_untouched { UNTOUCHED } else { "" });
        let confidence = self.certainty(root_cause.confidence);
        let message =
            analysis.evidence.iter().find(|it| it.kind == "failure_message").map(|it| it.id.clone());
        let cited = [add_evidence(analysis, &change, baseline_log)].into_iter().chain(message);

        failure.fix = format!("{check} {}", failure.fix).trim_end().to_owned();
        root_cause.fix_suggestion.clone_from(&failure.fix);
        root_cause.hypothesis = format!("{statement}: {}", root_cause.hypothesis);
        root_cause.confidence = confidence.band;
        root_cause.evidence.insert(0, change);
        let hypothesis = Hypothesis {
            statement: statement.clone(),
            support_status: Support::Supported,
            supporting_evidence_refs: cited.collect(),
            confidence,
            recommended_checks: vec![check],
            ..Hypothesis::default()
        };
        analysis.hypotheses.insert(0, hypothesis);
        for (number, hypothesis) in (1..).zip(&mut analysis.hypotheses) {
            hypothesis.id = format!("hyp-{number:03}");
        }
        statement
    }

    fn check(&self) -> String {
        match self.drift {
            Drift { name, before, .. } if before.is_empty() => {
                format!("Find out what brought in {name}, and try without it.")
            }
            Drift { name, before, after } => {
                format!("Go back to {name} {before} to confirm it, then pin that or adapt to {after}.")
            }
        }
    }

    /// Never surer than of the failure itself.
    fn certainty(&self, of_failure: Confidence) -> Certainty {
        let is_strong =
            self.mention == Mention::Message && self.is_untouched && !self.drift.before.is_empty();
        let band = of_failure.max(if is_strong { Confidence::High } else { Confidence::Medium });
        let score = match band {
            Confidence::High => 0.85,
            Confidence::Medium => 0.6,
            Confidence::Low => 0.3,
        };
        let mut reasons = vec![match self.mention {
            Mention::Thrower => format!("the error arose inside {}", self.drift.name),
            _ => format!("the error names {}", self.drift.name),
        }];
        reasons
            .extend(self.is_untouched.then(|| "no commit of the change is linked to the failure".to_owned()));
        Certainty { band, score, reasons }
    }
}

/// Returns its id.
fn add_evidence(analysis: &mut Analysis, change: &str, baseline_log: &str) -> String {
    let id = format!("ev-{:03}", analysis.evidence.len() + 1);
    let provenance = Provenance {
        source_type: "log".into(),
        artifact: baseline_log.into(),
        locator: "baseline".into(),
        collector: "drift".into(),
        observed_at: None,
    };
    analysis.evidence.push(Evidence {
        id: id.clone(),
        kind: "version_drift".into(),
        value: json!(change),
        provenance,
    });
    id
}

#[cfg(test)]
mod tests {
    use hound_engine::Baseline;

    use super::*;

    fn described(green: &str, red: &str, message: &str) -> (Vec<String>, BaselineContext) {
        let versions = |log: &str| Baseline::read(String::new(), log.as_bytes()).unwrap().versions;
        let (mut diagnosis, mut context) = (Diagnosis::default(), Context::default());
        diagnosis.failure.message = message.to_owned();
        Changes::between("green.log", &versions(green), &versions(red))
            .describe(&mut diagnosis, &mut context);
        (context.drift.iter().map(Drift::to_string).collect(), context.baseline.unwrap())
    }

    #[test]
    fn the_named_come_first_then_the_platform() {
        let green = "Python 3.11.7\nSuccessfully installed attrs-1.0 gone-1.0 same-1.0 Zope_Event-4.0\n";
        let red = "Python 3.12.1\nSuccessfully installed attrs-2.0 fresh-1.0 same-1.0 zope-event-5.0\n";
        let (drift, baseline) = described(green, red, "No module named 'ZOPE_EVENT'");
        let expected = [
            "zope-event went from 4.0 to 5.0",
            "python went from 3.11.7 to 3.12.1",
            "attrs went from 1.0 to 2.0",
        ];
        assert_eq!(drift, expected);
        assert_eq!(baseline.lead.as_deref(), Some(expected[0]));
    }

    #[test]
    fn a_package_is_new_only_if_named_and_the_baseline_lists_packages() {
        let (red, message) = ("Successfully installed fresh-1.0 same-1.0\n", "fresh.Error: no");
        assert_eq!(described("Successfully installed same-1.0\n", red, message).0, ["fresh 1.0 is new"]);
        assert!(described("Cache restored\n", red, message).0.is_empty());
    }

    #[test]
    fn a_build_that_stopped_early_has_not_drifted() {
        let green = "Compiling syn v1.0.9\nCompiling syn v2.0.1\n";
        assert!(described(green, "Compiling syn v1.0.9\n", "").0.is_empty());
        let red = "Compiling syn v1.0.9\nCompiling syn v2.0.5\n";
        assert_eq!(described(green, red, "").0, ["syn went from 2.0.1 to 2.0.5"]);
    }

    #[test]
    fn what_is_left_out_is_counted_and_is_never_the_lead() {
        let log = |version| (0..60).map(|it| format!("Compiling crate{it} v{version}\n")).collect::<String>();
        let (drift, baseline) = described(&log("1.0.0"), &log("1.1.0"), "could not compile `crate9`");
        assert_eq!((drift.len(), baseline.omitted), (MAX_DRIFT, 10));
        assert!(drift[0].starts_with("crate9 "));
    }
}
