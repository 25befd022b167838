//! Whether the change under test is to blame for one failure. See `docs/history.md`.
//!
//! Only the record excuses a failure: it passed and failed on one commit, or the base branch has it too. What is
//! inferred from the change can withdraw an excuse, and never gives one. Take a test that once flaked with
//! `assert 503 == 200`, and now fails so:
//!
//! ```text
//! the change edits README.md               flaky
//! it edits the server that the test calls  unknown: rerun to settle it
//! and the rerun fails too                  new
//! ```

use hound_model::{History, Judgement, KnownTest, Origin, Outage, RunLink, Seen, Subject, Verdict};

use super::track_record::{Flake, STEADY_FAILURES, TrackRecord};

const CITED_RUNS: usize = 3;

/// What a verdict asks about the change under test. Answering takes Git, so it is asked only where it matters.
pub trait Change {
    fn bearing_on(&self, subject: &Subject) -> Bearing;

    /// Whether this is the commit of the base branch that the change was made on.
    fn starts_from(&self, commit: &str) -> bool;

    /// A file in which the change names a host that the file did not name before.
    fn file_that_adds(&self, host: &str) -> Option<String>;

    /// Whether it deletes a test, or marks it to be skipped.
    fn removes(&self, test: &KnownTest) -> bool;

    /// How many tests it removes, for runs that do not name theirs.
    fn removed_tests(&self) -> u64;
}

/// Whether a change can have had an effect on a failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bearing {
    Unrelated,
    /// Through this file, among others.
    Touches(String),
    /// There is no checkout that shows the change.
    NotExamined,
}

/// A change of which nothing is known.
pub struct UnseenChange;

impl Change for UnseenChange {
    fn bearing_on(&self, _: &Subject) -> Bearing {
        Bearing::NotExamined
    }

    fn starts_from(&self, _: &str) -> bool {
        false
    }

    fn file_that_adds(&self, _: &str) -> Option<String> {
        None
    }

    fn removes(&self, _: &KnownTest) -> bool {
        false
    }

    fn removed_tests(&self) -> u64 {
        0
    }
}

/// The first verdict that applies to a failure of the run `own`.
pub fn judge(subject: &Subject, own: &Origin, history: &History, change: &dyn Change) -> Judgement {
    let case = Case { subject, record: TrackRecord::new(subject, own, history), change };
    let by_record = || {
        case.flaky_here()
            .or_else(|| case.flaky_before())
            .or_else(|| case.broken_on_base())
            .or_else(|| case.broken_at_start())
    };
    let by_record = if subject.generic { None } else { by_record() };
    by_record
        .or_else(|| subject.infrastructure.as_ref().and_then(|outage| case.infrastructure(outage)))
        .or_else(|| case.transient())
        .unwrap_or_else(|| case.unexcused())
}

/// The verdict on several failures together: it excuses them only if each is excused. Each comes with a
/// name, and the first is the one that the reader is looking at.
pub fn judge_together(failures: &[(String, &Judgement)]) -> Judgement {
    let Some(&(_, first)) = failures.first() else { return Judgement::default() };
    let with = |verdict| failures.iter().position(|(_, it)| it.verdict == verdict);
    let differs = |(_, it): &&(String, &Judgement)| it.verdict != first.verdict;
    let mut together = match with(Verdict::New).or_else(|| with(Verdict::Unknown)) {
        Some(at) if at > 0 => {
            let (name, judgement) = &failures[at];
            let aside = if first.verdict.excuses() {
                format!("; the main failure is {}", first.verdict)
            } else {
                String::new()
            };
            Judgement {
                reason: format!("{name}: {}{aside}", judgement.reason),
                ..Judgement::clone(judgement)
            }
        }
        Some(_) => first.clone(),
        None => match failures.iter().find(differs) {
            Some((name, other)) => Judgement {
                reason: format!("{}; {name} is {}", first.reason, other.verdict),
                ..first.clone()
            },
            None => first.clone(),
        },
    };
    together.retry_advised = failures.iter().all(|(_, it)| it.retry_advised);
    together
}

fn cited<'a>(
    verdict: Verdict,
    runs: impl IntoIterator<Item = &'a Origin>,
    say: impl Fn(&str) -> String,
) -> Judgement {
    let (mut links, link) = (Vec::new(), |run: &Origin| RunLink { label: run.label(), url: run.url.clone() });
    let note_link =
        |run: &&Origin| links.extend((!run.url.is_empty() && links.len() < CITED_RUNS).then(|| link(run)));
    let runs: Vec<_> = runs.into_iter().inspect(note_link).map(Origin::label).collect();
    let more = if runs.len() > CITED_RUNS { ", …" } else { "" };
    let list = format!("{}{more}", runs[..runs.len().min(CITED_RUNS)].join(", "));
    Judgement { verdict, reason: say(&list), runs, links, retry_advised: false }
}

fn unknown(reason: String) -> Judgement {
    Judgement { reason, ..Judgement::default() }
}

fn flaky(Flake { failed, passed }: Flake) -> Judgement {
    let way = if failed.variant.is_some() { "this way, with another measurement," } else { "this way" };
    let failed = &*failed.run;
    let judgement = cited(Verdict::Flaky, [failed].into_iter().chain(passed), |_| match passed {
        Some(passed) => format!(
            "failed {way} in {} and passed in {}, both on commit {}",
            failed.label(),
            passed.label(),
            failed.short_commit()
        ),
        None => format!("failed {way} and passed on a retry in {}", failed.label()),
    });
    Judgement { retry_advised: true, ..judgement }
}

struct Case<'a> {
    subject: &'a Subject,
    record: TrackRecord<'a>,
    change: &'a dyn Change,
}

impl Case<'_> {
    fn branch(&self) -> &str {
        Some(&*self.record.history.base_branch).filter(|name| !name.is_empty()).unwrap_or("the base branch")
    }

    fn last(&self, runs: usize) -> String {
        match runs {
            1 => format!("the last run on {}", self.branch()),
            _ => format!("the last {runs} runs on {}", self.branch()),
        }
    }

    /// This very commit has passed, so it does not matter what it changes.
    fn flaky_here(&self) -> Option<Judgement> {
        let record = &self.record;
        let judgement = record.flake_on_own_commit().map(flaky).or_else(|| {
            // A test that is known to fail in another way earns no excuse for this one.
            let is_only_way = record.history.other_way.is_none() || record.standing_flake().is_some();
            let passed = record.pass_beside(record.own).filter(|_| is_only_way)?;
            let commit = record.own.short_commit();
            Some(cited(Verdict::Flaky, [passed], |run| {
                format!("passed on this same commit, {commit}, in {run}")
            }))
        })?;
        let in_a_row = record.failed_attempts(false).len() + 1;
        if in_a_row < STEADY_FAILURES {
            return Some(Judgement { retry_advised: true, ..judgement });
        }
        self.broken_on_base().or_else(|| {
            Some(unknown(format!(
                "this commit has passed, but has now failed on {in_a_row} attempts in a row, so something outside \
                 it may have changed; rerun {} to settle it",
                self.branch()
            )))
        })
    }

    /// It is a known flake, which is not always an excuse.
    fn flaky_before(&self) -> Option<Judgement> {
        let known = flaky(self.record.standing_flake()?);
        let attempts = self.record.failed_attempts(false).len() + 1;
        let (grounds, branch) = (known.reason.clone(), self.branch());
        let bearing = self.change.bearing_on(self.subject);
        let (verdict, reason) = match (attempts, &bearing) {
            (1, Bearing::Unrelated) => (Verdict::Flaky, grounds),
            (1, Bearing::NotExamined) => (Verdict::Flaky, format!("{grounds}; the change was not examined")),
            (1, Bearing::Touches(file)) => (
                Verdict::Unknown,
                format!(
                    "{grounds}, but this change edits {file}, which it may depend on; rerun to settle it"
                ),
            ),
            // The base branch's failure may be one more flake, which must not cover for a change to this code.
            (_, Bearing::Unrelated) if !self.record.base_failures().is_empty() => {
                return self.broken_on_base();
            }
            _ if !self.record.base_failures().is_empty() => (
                Verdict::Unknown,
                format!(
                    "failed on {attempts} attempts in a row, and on {branch}, where that may be a flake; \
                     rerun {branch} to settle it"
                ),
            ),
            (_, Bearing::Touches(file)) => (
                Verdict::New,
                format!(
                    "failed on {attempts} attempts in a row after a change to {file}, though it once {grounds}"
                ),
            ),
            _ if attempts < STEADY_FAILURES => (
                Verdict::Unknown,
                format!(
                    "{grounds}, but now on {attempts} attempts in a row; a pass on this commit would settle it"
                ),
            ),
            _ => (Verdict::New, format!("failed on {attempts} attempts in a row, though it once {grounds}")),
        };
        Some(Judgement { verdict, reason, retry_advised: attempts == 1, ..known })
    }

    fn broken_on_base(&self) -> Option<Judgement> {
        let failing = Some(self.record.base_failures()).filter(|runs| !runs.is_empty())?;
        let last = self.last(failing.len());
        let retry_advised = self.subject.infrastructure.is_some()
            && failing.len() + self.record.failed_attempts(true).len() + 1 < STEADY_FAILURES;
        let judgement =
            cited(Verdict::BrokenOnBase, failing, |runs| format!("failed this way in {last} ({runs})"));
        Some(Judgement { retry_advised, ..judgement })
    }

    /// The base branch has moved on, but the change was made on a commit that had the failure.
    fn broken_at_start(&self) -> Option<Judgement> {
        let failed = self.record.on_base().filter(|sighting| sighting.seen == Seen::FailedAlike);
        let start = failed.map(|sighting| &*sighting.run).find(|run| self.change.starts_from(&run.commit))?;
        self.record.pass_beside(start).is_none().then(|| {
            let (commit, branch) = (start.short_commit(), self.branch());
            cited(Verdict::BrokenOnBase, [start], |run| {
                format!(
                    "failed this way in {run} on {commit}, where this change left {branch}; update the branch"
                )
            })
        })
    }

    fn infrastructure(&self, outage: &Outage) -> Option<Judgement> {
        let failed = self.record.failed_attempts(true);
        // An outage would have hit a run of the base branch that came between two of ours.
        let passed_meanwhile = |first: &&Origin| {
            let passes = self.record.base_streak(|seen| seen == Seen::Passed);
            passes.first().is_some_and(|run| run.recorded_at > first.recorded_at)
        };
        if failed.len() + 1 >= STEADY_FAILURES && failed.last().is_some_and(passed_meanwhile) {
            return None;
        }
        let added = outage.hosts.iter().find_map(|host| Some((host, self.change.file_that_adds(host)?)));
        Some(match added {
            Some(_) if !failed.is_empty() => return None,
            Some((host, file)) => Judgement {
                retry_advised: true,
                ..unknown(format!(
                    "{host} may be down, but this change adds it to {file}; rerun to settle it"
                ))
            },
            None => Judgement {
                verdict: Verdict::Infrastructure,
                reason: format!("the runner or a service failed: {}", outage.summary),
                retry_advised: failed.len() + 1 < STEADY_FAILURES,
                ..Judgement::default()
            },
        })
    }

    /// A time-out, a kill or a refused connection: the machine's doing or the change's, until it repeats.
    fn transient(&self) -> Option<Judgement> {
        self.subject.transient?;
        let (attempts, branch) = (self.record.failed_attempts(true).len() + 1, self.branch());
        let green =
            self.record.base_streak(|seen| matches!(seen, Seen::Passed | Seen::Recovered | Seen::Green));
        let repeated = format!("failed like this on {attempts} attempts in a row");
        Some(if attempts == 1 {
            let reason = "the change may have caused this, or the machine or the network; rerun to settle it";
            Judgement { retry_advised: true, ..unknown(reason.to_owned()) }
        } else if green.is_empty() {
            unknown(format!("{repeated}; a green run on {branch} would show that the change is to blame"))
        } else {
            let last = self.last(green.len());
            cited(Verdict::New, green, |runs| format!("{repeated}, and not in {last} ({runs})"))
        })
    }

    fn unexcused(&self) -> Judgement {
        let (subject, record, branch) = (self.subject, &self.record, self.branch());
        let passing = record.base_streak(|seen| matches!(seen, Seen::Passed | Seen::Recovered));
        let green = record.base_streak(|seen| seen == Seen::Green);
        let earlier = record.on_base().find(|sighting| sighting.seen == Seen::FailedAlike);
        let (earlier, other_way) =
            (earlier.map(|sighting| &*sighting.run), record.history.other_way.as_deref());
        if !passing.is_empty() {
            let aside = match (earlier, other_way) {
                (Some(run), _) if !subject.generic => format!("; it was fixed there after {}", run.label()),
                (None, Some(run)) => format!("; in {} it failed in another way", run.label()),
                _ => String::new(),
            };
            let last = self.last(passing.len());
            return cited(Verdict::New, passing, |runs| format!("passed in {last} ({runs}){aside}"));
        }
        if !green.is_empty() {
            let last = self.last(green.len());
            return cited(Verdict::New, green, |runs| {
                format!("nothing failed in {last} ({runs}), which may not have included this")
            });
        }
        let settle = format!("analyze a run of this job on {branch} to settle it");
        if subject.generic {
            return unknown(format!(
                "the failure says too little to be matched with earlier runs; a green run on {branch} would settle it"
            ));
        }
        let latest = record.on_base().next();
        if let Some(latest) = latest.filter(|sighting| sighting.seen >= Seen::FailedInSomeLeg) {
            return cited(Verdict::Unknown, [&*latest.run], |run| {
                format!(
                    "failed this way on {branch} in {run}, but perhaps in another job or leg; \
                     a run of this leg there, under a name of its own, would settle it"
                )
            });
        }
        let otherwise = latest.filter(|sighting| sighting.seen == Seen::FailedOtherwise);
        let otherwise = otherwise.map(|sighting| &*sighting.run);
        let searched = record.history.on_base.iter();
        let searched =
            searched.filter(|sighting| sighting.seen != Seen::Unrelated || !subject.tests.is_empty());
        let searched: Vec<_> = searched.map(|sighting| &*sighting.run).collect();
        match (earlier, otherwise.or(other_way)) {
            (_, Some(run)) if otherwise.is_some() || earlier.is_none() => {
                cited(Verdict::New, [run], |run| format!("failed in {run} too, but in another way"))
            }
            (Some(run), _) => cited(Verdict::Unknown, [run], |run| {
                format!(
                    "failed this way on {branch} in {run}, and the runs since show neither a pass nor this \
                     failure; {settle}"
                )
            }),
            // A run that was red or cut short may never have come as far as this failure.
            _ if latest.is_some() && record.on_base().all(|sighting| sighting.seen == Seen::Absent) => {
                unknown(format!("the job has no recent green run on {branch} to compare with; {settle}"))
            }
            _ if !searched.is_empty() => {
                let last = self.last(searched.len());
                cited(Verdict::New, searched, |runs| format!("not seen in {last} ({runs})"))
            }
            _ => unknown(format!(
                "no earlier commit of {branch} has a run to compare with; analyze one to settle it"
            )),
        }
    }
}
