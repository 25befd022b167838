//! What to do about a report's main failure, once suspects and proof are known.

use std::borrow::Cow;

use hound_model::{Confidence, Kind, Report};

use super::{change, excerpt, proof};

/// The rule's advice. Where the failure is only a symptom and a commit points at the cause, it leads there first.
pub fn fix(report: &Report) -> Cow<'_, str> {
    let (own, kind) = (report.fix(), report.failure.kind);
    let is_symptom = matches!(kind, Kind::TestFailure | Kind::RuntimeError | Kind::Crash);
    let Some(start) = changed_place(report).filter(|_| is_symptom) else { return own.into() };
    match own {
        "" if kind == Kind::TestFailure => {
            format!("Start at {start}: mend the code, or the test if the new behaviour is intended.").into()
        }
        "" => format!("Start at {start}.").into(),
        _ => format!("Start at {start}. {own}").into(),
    }
}

/// `tax.py:2, which 5df2b85 changed`
fn changed_place(report: &Report) -> Option<String> {
    let (suspect, failure) = (report.context.suspects.first()?, &report.failure);
    let is_confirmed = proof::is_confirmed(report);
    let is_excused = failure.verdict.unwrap_or(report.triage.verdict).excuses();
    if !is_confirmed
        && (is_excused || suspect.confidence != Confidence::High || change::lead(report).is_some())
    {
        return None;
    }
    let author = change::short_commit(&suspect.commit).unwrap_or("your uncommitted work");
    match suspect.location.as_ref().map(excerpt::location) {
        Some(place) if Some(&place) == excerpt::place(failure).as_ref() => None,
        Some(place) => Some(format!("{place}, which {author} changed")),
        None => is_confirmed.then(|| format!("what {author} changed")),
    }
}

#[cfg(test)]
mod tests {
    use hound_model::{Location, Proof, Suspect, Verdict, Verification};

    use super::*;
    use crate::render::samples::failed;

    const OF_A_TEST: &str = "Update the snapshot.";

    fn suspecting(changed: Option<(&str, u32)>, advice: &str) -> Report {
        let place = |(file, line): (&str, u32)| Location {
            file: file.into(),
            line: Some(line),
            ..Default::default()
        };
        let mut report = failed("test.log", "assert 121 == 120", 3);
        (report.failure.fix, report.failure.location) = (advice.into(), Some(place(("test_cart.py", 4))));
        report.context.suspects = vec![Suspect {
            commit: "5df2b85aa".into(),
            location: changed.map(place),
            confidence: Confidence::High,
            ..Suspect::default()
        }];
        report
    }

    #[test]
    fn a_changed_line_comes_before_the_symptom() {
        for (advice, rest) in [
            ("", ": mend the code, or the test if the new behaviour is intended."),
            ("Run it by itself.", ". Run it by itself."),
        ] {
            let report = suspecting(Some(("tax.py", 2)), advice);
            assert_eq!(fix(&report), format!("Start at tax.py:2, which 5df2b85 changed{rest}"));
        }
    }

    #[test]
    fn the_rule_has_the_last_word_unless_the_suspect_adds_to_it() {
        assert_eq!(fix(&suspecting(None, OF_A_TEST)), OF_A_TEST);
        assert_eq!(fix(&suspecting(Some(("test_cart.py", 4)), OF_A_TEST)), OF_A_TEST);
        let mut excused = suspecting(Some(("tax.py", 2)), OF_A_TEST);
        excused.failure.verdict = Some(Verdict::Flaky);
        assert_eq!(fix(&excused), OF_A_TEST);
        let mut compiler = suspecting(Some(("tax.c", 2)), "Declare it.");
        compiler.failure.kind = Kind::CompilationError;
        assert_eq!(fix(&compiler), "Declare it.");
    }

    #[test]
    fn a_culprit_leads_even_without_a_line() {
        let mut report = suspecting(None, OF_A_TEST);
        report.verification = Some(Verification {
            outcome: Proof::Confirmed,
            culprit: Some("5df2b85aa".into()),
            ..Verification::default()
        });
        assert_eq!(fix(&report), "Start at what 5df2b85 changed. Update the snapshot.");
    }
}
