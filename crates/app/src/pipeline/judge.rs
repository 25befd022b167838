//! The stage that gives each run its verdicts, records it in the history, and redacts its report.

use std::cell::LazyCell;

use hound_model::Report;
use hound_redact::{Redacted, Redactor};
use tracing::debug;

use super::describe::DraftRun;
use super::gather::Problems;
use super::join::Batch;
use super::setup::Pipeline;
use crate::history::{self, Closing, RunRecorder};
use crate::quarantine::Entries;
use crate::render;

pub struct Judged {
    /// Each with the redactor that can put its secrets back, if redaction is off.
    pub reports: Vec<(Redacted<Report>, Option<Redactor>)>,
    /// The store, which may still be writing.
    pub closing: Option<Closing>,
    pub problems: Problems,
}

impl Pipeline<'_> {
    pub(super) fn judge(&self, described: Batch<DraftRun>) -> Judged {
        let Batch { runs, recorder, mut problems, .. } = described;
        let mut reports = Vec::new();
        let checkout = &self.request.checkout;
        let directory =
            (!checkout.is_off_limits).then(|| checkout.repo_dir.clone().unwrap_or_else(|| ".".into()));
        let quarantine = LazyCell::new(|| {
            Entries::around(directory.as_deref()?, &self.request.labels.base(self.config), &self.job)
        });
        for DraftRun { mut report, failure_list, mut redactor, .. } in runs {
            match &recorder {
                Some(recorder) => recorder.consult(&mut report, failure_list),
                None => history::judge_alone(&mut report, &failure_list),
            }
            if let Some(quarantine) =
                (!report.failure.failed_tests.is_empty()).then(|| quarantine.as_ref()).flatten()
            {
                quarantine.mark(&mut report);
            }
            let report = render::with_ticket(&redactor.seal(report));
            let triage = &report.triage;
            debug!(log = report.meta.log_file, status = %report.status(), verdict = %triage.verdict, reason = triage.verdict_reason, "judged");
            for source in &report.sources {
                problems
                    .warnings
                    .extend(source.warnings.iter().map(|warning| format!("{}: {warning}", source.path)));
            }
            reports.push((report, self.trust.policy.is_reversible().then_some(redactor)));
        }
        if let Some(recorder) = &recorder {
            self.record_unread_passes(recorder);
        }
        Judged { reports, closing: recorder.map(RunRecorder::finish), problems }
    }

    /// Without the forge's passes, a base branch that was mended would go on excusing its old failure.
    fn record_unread_passes(&self, recorder: &RunRecorder) {
        let labels = &self.request.labels;
        for (pass, ended_at) in self.remote.passes().filter(|_| labels.job_name.is_none()) {
            let mut context = pass.into_context(&self.job);
            labels.apply(&mut context);
            recorder.note_pass(&Report { context, ..Report::default() }, ended_at);
        }
    }
}
