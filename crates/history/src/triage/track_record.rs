//! Reads a subject's history for a verdict: which sightings are about the same failure in the same leg, and what
//! they add up to.

use std::collections::HashSet;

use hound_model::{History, Origin, Seen, Sighting, Subject};

use super::wording::fits_flakes;

/// After this many failures in a row, a failure no longer counts as coming and going.
pub const STEADY_FAILURES: usize = 3;

/// A failure and a pass of the same code.
#[derive(Clone, Copy)]
pub struct Flake<'a> {
    pub failed: &'a Sighting,
    /// `None` if a retry within the failed run passed.
    pub passed: Option<&'a Origin>,
}

impl Flake<'_> {
    fn recorded_at(&self) -> i64 {
        self.failed.run.recorded_at.max(self.passed.map_or(0, |run| run.recorded_at))
    }
}

/// A history in which `FailedAlike` and `Recovered` mean this way of failing, in this leg.
pub struct TrackRecord<'a> {
    pub own: &'a Origin,
    pub history: History,
}

impl<'a> TrackRecord<'a> {
    pub fn new(subject: &Subject, own: &'a Origin, history: &History) -> Self {
        let mut record = Self { own, history: history.clone() };
        record.separate_legs();
        record.separate_ways(subject);
        record
    }

    /// A leg that passed beside one that failed leaves open which of the two is ours.
    fn separate_legs(&mut self) {
        let History { on_base, repeats, .. } = &mut self.history;
        let telling = |sighting: &&Sighting| matches!(sighting.seen, Seen::Passed | Seen::FailedInSomeLeg);
        let others: Vec<_> = on_base.iter().chain(&*repeats).filter(telling).cloned().collect();
        let has_other_leg = |failed: &Origin| {
            let mut beside = others.iter().filter(|other| other.run.has_commit_of(failed));
            beside.any(|other| match other.seen {
                Seen::Passed => self.own.may_share_leg(&other.run) && !other.run.may_share_leg(failed),
                // A later attempt may hold only the leg that failed.
                _ => other.run.job == failed.job && other.run.leg == failed.leg,
            })
        };
        for Sighting { run, seen, .. } in on_base.iter_mut().chain(repeats.iter_mut()) {
            let is_ours = self.own.shares_leg(run);
            match seen {
                Seen::FailedAlike if !is_ours || has_other_leg(run) => *seen = Seen::FailedInSomeLeg,
                Seen::Recovered if !is_ours => *seen = Seen::Passed,
                _ => {}
            }
        }
        repeats.retain(|sighting| self.own.shares_leg(&sighting.run));
    }

    /// A variant is the same failure if only measurements set it apart.
    fn separate_ways(&mut self, subject: &Subject) {
        let own = subject.wording.as_ref().map_or(&[][..], |wording| &wording.numbers);
        let numbers = |flake: Flake| flake.failed.variant.clone().unwrap_or_else(|| own.to_vec());
        let flakes: Vec<_> = self.flakes().map(numbers).collect();
        let flakes: Vec<_> = flakes.iter().map(Vec::as_slice).collect();
        let is_known_flake = !own.is_empty() && fits_flakes(own, &flakes);
        let History { on_base, repeats, attempts, .. } = &mut self.history;
        for Sighting { seen, variant, .. } in [on_base, repeats, attempts].into_iter().flatten() {
            if variant.as_ref().is_some_and(|numbers| !is_known_flake || !fits_flakes(numbers, &flakes)) {
                *seen = if *seen == Seen::Recovered { Seen::Passed } else { Seen::FailedOtherwise };
            }
        }
    }

    fn flakes(&self) -> impl Iterator<Item = Flake<'_>> {
        let History { repeats, on_base, .. } = &self.history;
        repeats.iter().chain(on_base).filter_map(|failed| match failed.seen {
            Seen::Recovered => Some(Flake { failed, passed: None }),
            Seen::FailedAlike => Some(Flake { failed, passed: Some(self.pass_beside(&failed.run)?) }),
            _ => None,
        })
    }

    /// A pass of the same job on the commit of `failed`.
    pub fn pass_beside(&self, failed: &Origin) -> Option<&Origin> {
        let passes = self.history.repeats.iter().filter(|sighting| sighting.seen == Seen::Passed);
        let mut runs = passes.map(|sighting| &*sighting.run);
        runs.find(|run| run.has_commit_of(failed) && run.job == failed.job && run.may_share_leg(failed))
    }

    pub fn flake_on_own_commit(&self) -> Option<Flake<'_>> {
        self.flakes().find(|flake| flake.failed.run.has_commit_of(self.own))
    }

    /// The latest flake, unless the failure has settled on the base branch since, if only for a while.
    pub fn standing_flake(&self) -> Option<Flake<'_>> {
        let flake = self.flakes().max_by_key(Flake::recorded_at)?;
        let since = self.on_base().take_while(|sighting| sighting.run.recorded_at > flake.recorded_at());
        let since: Vec<_> =
            since.map(|sighting| sighting.seen).filter(|&seen| seen >= Seen::Passed).collect();
        let is_steady = |stretch: &[Seen]| stretch.iter().all(|&seen| seen == Seen::FailedAlike);
        (!since.windows(STEADY_FAILURES).any(is_steady)).then_some(flake)
    }

    /// The executions on the base branch that bear on the subject, newest first.
    pub fn on_base(&self) -> impl Iterator<Item = &Sighting> {
        self.history.on_base.iter().filter(|sighting| sighting.seen != Seen::Unrelated)
    }

    /// The base branch's latest runs, as long as each fits.
    pub fn base_streak(&self, fits: impl Fn(Seen) -> bool) -> Vec<&Origin> {
        self.on_base().take_while(|sighting| fits(sighting.seen)).map(|sighting| &*sighting.run).collect()
    }

    /// The base branch's latest runs, as long as each failed in this way in our leg.
    pub fn base_failures(&self) -> Vec<&Origin> {
        let failures = self.base_streak(|seen| seen == Seen::FailedAlike);
        // Of legs that cannot be told apart, those that pass may not have reported on the latest commit yet.
        let before = self.on_base().nth(failures.len()).filter(|before| before.seen == Seen::FailedInSomeLeg);
        let is_same_leg = |run: &&Origin| before.is_some_and(|before| before.run.leg == run.leg);
        if failures.iter().any(is_same_leg) { Vec::new() } else { failures }
    }

    /// The attempts that failed like this since the last that did not, newest first and without our own.
    /// With `whole_branch`, the branch's earlier commits count too.
    pub fn failed_attempts(&self, whole_branch: bool) -> Vec<&Origin> {
        let own = self.own;
        let counts = |Sighting { run, seen, .. }: &&Sighting| {
            // Without run ids, a log and a report of one attempt would pass for two.
            let is_another = match own.run_id.is_empty() || run.run_id.is_empty() {
                true => run.input_file == own.input_file,
                false => !run.is_attempt_of(own),
            };
            is_another && *seen >= Seen::Passed && (whole_branch || run.commit == own.commit)
        };
        let failed = |sighting: &&Sighting| {
            sighting.seen >= Seen::FailedInSomeLeg
                || (sighting.seen == Seen::FailedOtherwise && sighting.variant.is_some())
        };
        let runs =
            self.history.attempts.iter().filter(counts).take_while(failed).map(|sighting| &*sighting.run);
        let mut listed = HashSet::new();
        runs.filter(|run| run.run_id.is_empty() || listed.insert((&run.run_id, run.attempt, &run.url)))
            .collect()
    }
}
