//! What people said of a diagnosis.

use hound_model::{Correction, Kind, Severity};
use hound_redact::Redacted;
use serde::{Deserialize, Serialize};

use super::error::{Result, StoreError};
use super::incidents::fingerprint;
use super::{Store, time_text};

macro_rules! choices {
    ($name:ident { $default:ident $(, $variant:ident)* }) => {
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, clap::ValueEnum)]
        #[serde(rename_all = "snake_case")]
        #[value(rename_all = "snake_case")]
        pub enum $name { #[default] $default $(, $variant)* }
    };
}

choices!(Usefulness { Unknown, Useful, Partial, NotUseful });
choices!(Answer { Unknown, Correct, Incorrect });
choices!(FeedbackOutcome {
    Unknown,
    RootCauseConfirmed,
    AlternativeCause,
    FalsePositive,
    Resolved,
    Unresolved
});
choices!(Review { Pending, Reviewed, Rejected });

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Feedback {
    pub feedback_id: String,
    /// RFC 3339, in UTC.
    pub created_at: String,
    /// The run directory's name.
    pub run_id: String,
    pub dedup_key: String,
    pub predicted_kind: Kind,
    pub predicted_severity: Option<Severity>,
    pub predicted_summary: String,
    pub usefulness: Usefulness,
    pub kind_correct: Answer,
    pub severity_correct: Answer,
    pub owner_correct: Answer,
    pub duplicate_correct: Answer,
    pub actual_outcome: FeedbackOutcome,
    pub actual_kind: Option<Kind>,
    pub actual_severity: Option<Severity>,
    pub actual_owner: String,
    pub root_cause_correction: String,
    pub review_status: Review,
    pub reviewer: String,
    pub validation_id: String,
    /// The hypothesis of an inquiry that `actual_outcome` is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub hypothesis_id: String,
    pub notes: String,
    /// The lines of `log` that the feedback gives or confirms as the cause.
    pub cause_lines: Vec<u64>,
    /// The run's log, or its excerpt. Empty for a run that had only a report.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub log: String,
    pub log_is_excerpt: bool,
}

impl Feedback {
    fn correction(self) -> Option<Correction> {
        let says_something = !(self.root_cause_correction.is_empty() && self.actual_owner.is_empty())
            || self.actual_kind.is_some()
            || self.actual_severity.is_some();
        says_something.then(|| Correction {
            root_cause: self.root_cause_correction,
            kind: self.actual_kind,
            severity: self.actual_severity,
            owner: self.actual_owner,
            reviewer: self.reviewer,
            recorded_at: self
                .created_at
                .parse()
                .map(|it: jiff::Timestamp| time_text(it.as_microsecond()))
                .unwrap_or_default(),
        })
    }
}

impl Store {
    /// False if the store had it already.
    pub fn add_feedback(&self, feedback: &Redacted<Feedback>) -> Result<bool> {
        let time = feedback.created_at.parse().map_or(0, jiff::Timestamp::as_microsecond);
        let record = serde_json::json!(Feedback { log: String::new(), ..Feedback::clone(feedback) });
        let parameters = [
            (&feedback.feedback_id).into(),
            time.into(),
            fingerprint(&feedback.dedup_key).into(),
            record["review_status"].as_str().unwrap_or_default().into(),
            (&record.to_string()).into(),
            (&feedback.log).into(),
        ];
        let sql = "INSERT INTO hound_feedback (id, recorded_at, incident, review, record, log)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING RETURNING id";
        self.db.write(|| Ok(!self.db.query(sql, &parameters, |_| Some(()))?.is_empty()))
    }

    /// Oldest first.
    pub fn each_feedback<E: From<StoreError>>(
        &self,
        mut each: impl FnMut(Feedback) -> Result<(), E>,
    ) -> Result<(), E> {
        for id in
            self.db.query("SELECT id FROM hound_feedback ORDER BY recorded_at, id", &[], |row| row.text())?
        {
            let found = self.db.query(
                "SELECT record, log FROM hound_feedback WHERE id = ?1",
                &[(&id).into()],
                |row| {
                    let feedback = hound_util::json::parse(row.text()?).ok()?;
                    Some(Feedback { log: row.text()?, ..feedback })
                },
            )?;
            found.into_iter().try_for_each(&mut each)?;
        }
        Ok(())
    }

    /// The newest reviewed correction of an incident. A later rejection for the same run withdraws one.
    pub fn correction(&self, key: &str) -> Result<Option<Correction>> {
        let sql = "SELECT record FROM hound_feedback f WHERE incident = ?1 AND review <> 'pending' AND NOT EXISTS (
                SELECT 1 FROM hound_invalidations i WHERE i.incident = f.incident AND i.invalidated_at >= f.recorded_at
            ) ORDER BY recorded_at DESC, id";
        let newest_first = self.db.query(sql, &[fingerprint(key).into()], |row| {
            hound_util::json::parse::<Feedback>(row.text()?).ok()
        })?;
        let mut withdrawn = Vec::new();
        Ok(newest_first.into_iter().find_map(|feedback| {
            if feedback.review_status == Review::Rejected {
                withdrawn.push(feedback.run_id.clone());
            }
            if withdrawn.contains(&feedback.run_id) { None } else { feedback.correction() }
        }))
    }
}
