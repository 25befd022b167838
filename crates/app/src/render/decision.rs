//! What to do about a red run, in one line. Every format leads with it, and lists the causes in its order.

use hound_model::{Kind, Report, Verdict};
use serde::{Deserialize, Serialize};

use super::count;
use super::incident::RunGroup;

/// What a cause asks of the change's author, the most pressing first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// The change brought it in.
    Fix,
    /// Nothing shows whose it is.
    #[default]
    Examine,
    /// It is not excused, and a rerun would settle it.
    Settle,
    /// It is excused, and a rerun is likely to pass.
    Rerun,
    Leave,
}

impl Action {
    pub fn of(report: &Report) -> Self {
        match (report.triage.verdict, report.triage.retry_advised) {
            (verdict, true) if verdict.excuses() => Self::Rerun,
            (verdict, _) if verdict.excuses() || report.is_quarantined() => Self::Leave,
            (Verdict::New, _) => Self::Fix,
            (_, true) => Self::Settle,
            _ if report.failure.kind == Kind::Cancelled => Self::Settle,
            _ => Self::Examine,
        }
    }

    pub fn is_excused(self) -> bool {
        self >= Self::Rerun
    }
}

/// `causes` has each one's action and number of jobs. `unread` counts the red jobs and checks that have no cause.
pub fn decision(causes: &[(Action, usize)], unread: usize) -> String {
    let with = |actions: &[Action]| {
        causes
            .iter()
            .filter(|(action, _)| actions.contains(action))
            .map(|&(_, jobs)| jobs)
            .collect::<Vec<_>>()
    };
    let (to_fix, to_rerun) =
        (with(&[Action::Fix, Action::Examine]).len(), with(&[Action::Settle, Action::Rerun]).iter().sum());
    let steps = [
        (to_fix > 0).then(|| format!("fix {}", count(to_fix, "failure"))),
        (to_rerun > 0).then(|| format!("rerun {}", count(to_rerun, "job"))),
        (unread > 0 && to_fix == 0)
            .then(|| format!("look at {} that Hound cannot explain", count(unread, "job"))),
    ];
    let steps = steps.into_iter().flatten().collect::<Vec<_>>().join(", and ");
    let is_excused = unread == 0 && causes.iter().all(|(action, _)| action.is_excused());
    let sentence = match (steps.is_empty(), is_excused) {
        (true, _) => "nothing here is yours".to_owned(),
        (false, true) => format!("{steps}: nothing here is yours"),
        (false, false) => steps,
    };
    sentence[..1].to_uppercase() + &sentence[1..]
}

pub fn of_incidents(incidents: &[RunGroup], unread: usize) -> String {
    let causes: Vec<_> =
        incidents.iter().map(|incident| (Action::of(incident.report()), incident.runs.len())).collect();
    decision(&causes, unread)
}

#[cfg(test)]
mod tests {
    use super::Action::*;
    use super::*;

    #[test]
    fn nothing_is_yours_only_if_everything_is_excused() {
        assert_eq!(decision(&[(Fix, 20), (Rerun, 5), (Leave, 15)], 1), "Fix 1 failure, and rerun 5 jobs");
        assert_eq!(decision(&[(Rerun, 1), (Leave, 15)], 0), "Rerun 1 job: nothing here is yours");
        assert_eq!(decision(&[(Leave, 15)], 0), "Nothing here is yours");
        assert_eq!(decision(&[(Settle, 2), (Leave, 1)], 0), "Rerun 2 jobs");
        assert_eq!(decision(&[(Leave, 15)], 1), "Look at 1 job that Hound cannot explain");
    }
}
