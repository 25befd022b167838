//! Marks a report's quarantined tests.

use std::path::Path;

use hound_context::base_branch::BaseBranch;
use hound_context::ci::CiJob;
use hound_context::git::{Repository, checkout_around};
use hound_history::gate::{Quarantine, Standing};
use hound_model::{Quarantined, Report};

use super::{MAX_MIB, nearest, today};
use crate::history::assess::unjudged;

/// The quarantine as the checkout has it, and as the base branch does. A change cannot excuse itself.
pub struct Entries {
    here: Quarantine,
    on_base: Quarantine,
}

impl Entries {
    /// `None` where there is no file. One that cannot be read marks nothing; the gate says what is wrong with it.
    pub fn around(directory: &Path, base: &BaseBranch, job: &CiJob) -> Option<Self> {
        let path = nearest(directory)?;
        let parse = |text: String| Quarantine::parse(String::new(), &text).ok();
        let on_base = || {
            let repository = Repository::open(&checkout_around(directory)?).ok()?;
            let tip = repository
                .branch_tip(&base.find_in(job, &repository))
                .or_else(|| repository.resolve(&job.run.base_sha))?;
            let inside = path.strip_prefix(repository.root()).ok()?.to_str()?.replace('\\', "/");
            parse(repository.blob(&repository.file_at(&tip, &inside).ok()??).ok()?)
        };
        let here = hound_ingest::read_text(&path, MAX_MIB).ok().and_then(parse);
        Some(Self { here: here.unwrap_or_default(), on_base: on_base().unwrap_or_default() })
    }

    pub fn mark(&self, report: &mut Report) {
        let (before, today) = (report.clone(), today());
        let mark = |failure: &mut hound_model::Failure, cause: &hound_model::Failure| {
            for test in &mut failure.failed_tests {
                let judged = unjudged(&before, cause, test);
                test.quarantine = [(&self.on_base, true), (&self.here, false)].into_iter().find_map(
                    |(quarantine, is_in_force)| {
                        let Standing::Held(entry) = quarantine.standing(&judged, today) else { return None };
                        let reason = entry.reason.clone().unwrap_or_default();
                        Some(Quarantined {
                            owner: entry.owner.clone(),
                            expires: entry.expires.to_string(),
                            reason,
                            is_in_force,
                        })
                    },
                );
            }
        };
        mark(&mut report.failure, &before.failure);
        report
            .failure
            .others
            .iter_mut()
            .zip(&before.failure.others)
            .for_each(|(failure, cause)| mark(failure, cause));
    }
}
