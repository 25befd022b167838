//! The server's queue. Its writes lock rows, never the store, and its times are the database's, so that
//! servers need not agree on theirs.

use hound_model::Report;
use hound_redact::Redacted;
use serde::{Deserialize, Serialize};

use super::Store;
use super::db::{Row, Value, marks};
use super::error::Result;

const COLUMNS: &str = "id, status, created_at, updated_at, attempts, request_id, name, engine, result";
const OPEN: &str = "status IN ('queued', 'running')";
/// The claim in `?1` and `?2` is still the latest.
const HELD: &str = "id = ?1 AND attempts = ?2 AND status = 'running'";
/// Jobs in one transaction, so that a backlog does not keep other writers waiting.
const FORGOTTEN_AT_ONCE: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Queued,
    Running,
    Completed,
    Failed,
    Canceled,
}

impl JobStatus {
    pub const ALL: [Self; 5] = [Self::Queued, Self::Running, Self::Completed, Self::Failed, Self::Canceled];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }
}

pub struct Job {
    pub id: String,
    pub status: JobStatus,
    pub created_at: i64,
    pub updated_at: i64,
    pub attempts: i64,
    pub request_id: String,
    pub name: String,
    /// Empty until there is a report.
    pub engine: String,
    pub result: JobResult,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobResult {
    pub outcome: Option<String>,
    pub runs: usize,
    pub warnings: Vec<String>,
    pub error: Option<String>,
    pub error_code: Option<String>,
    pub error_category: Option<String>,
    pub retryable: bool,
}

/// What tells a repeated request from a new one: hashes of its key and of its content.
#[derive(Clone)]
pub struct Identity {
    pub key: String,
    pub digest: String,
}

pub struct NewJob {
    pub id: String,
    pub identity: Identity,
    pub request_id: Redacted,
    pub name: Redacted,
    pub options: Redacted,
    /// Compressed, after redaction.
    pub content: Vec<u8>,
}

pub enum Admission {
    /// The job that has the key.
    Job(String),
    /// A different request has the key.
    KeyReused,
    Full,
}

/// One claim of a job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub job: String,
    pub attempt: i64,
}

pub struct Claim {
    pub lease: Lease,
    pub name: String,
    pub options: String,
    pub content: Vec<u8>,
}

impl Lease {
    fn and<const N: usize>(&self, more: [Value; N]) -> Vec<Value> {
        [(&self.job).into(), self.attempt.into()].into_iter().chain(more).collect()
    }
}

/// Durations are in microseconds.
impl Store {
    /// Safe to repeat, since every job has a key.
    pub fn enqueue(&self, job: &NewJob, capacity: i64) -> Result<Admission> {
        let (id, now) = (Value::from(&job.id), self.db.dialect().now);
        self.db.write_rows(|| {
            let input = [id.clone(), (&*job.options).into(), Value::Bytes(job.content.clone())];
            self.db.insert("hound_job_inputs (job, options, content)", [input], "ON CONFLICT DO NOTHING")?;
            // Only now, so that nobody waits for a large input to be written.
            self.db.script(self.db.dialect().lock_admission)?;
            if let Some(refusal) = self.refusal(&job.identity, capacity)? {
                let sql = format!(
                    "DELETE FROM hound_job_inputs WHERE job = ?1
                     AND NOT EXISTS (SELECT 1 FROM hound_jobs WHERE id = ?1 AND {OPEN})"
                );
                return self.db.execute(&sql, &[id]).map(|()| refusal);
            }
            let sql = format!(
                "INSERT INTO hound_jobs (id, request_key, request_digest, request_id, name, status,
                     created_at, updated_at, due_at, attempts, engine, fallback_reason, result)
                 VALUES (?1, ?2, ?3, ?4, ?5, 'queued', {now}, {now}, {now}, 0, '', '', '{{}}')"
            );
            let texts = [&job.id, &job.identity.key, &job.identity.digest, &*job.request_id, &*job.name];
            self.db.execute(&sql, &texts.map(Value::from)).map(|()| Admission::Job(job.id.clone()))
        })
    }

    /// Why the request would not make a new job.
    pub fn refusal(&self, identity: &Identity, capacity: i64) -> Result<Option<Admission>> {
        let sql = "SELECT id, request_digest FROM hound_jobs WHERE request_key = ?1";
        let found = self.db.query(sql, &[(&identity.key).into()], |row| {
            let id = row.text()?;
            Some(if row.text()? == identity.digest { Admission::Job(id) } else { Admission::KeyReused })
        });
        match found?.pop() {
            None if self.open_jobs()? >= capacity => Ok(Some(Admission::Full)),
            known => Ok(known),
        }
    }

    /// Queued and running.
    pub fn open_jobs(&self) -> Result<i64> {
        self.db.number(&format!("SELECT COUNT(*) FROM hound_jobs WHERE {OPEN}"), &[])
    }

    /// Takes the oldest job that is waiting, or whose lease has ended.
    pub fn claim(&self, lease: i64) -> Result<Option<Claim>> {
        let (now, skip_locked) = (self.db.dialect().now, self.db.dialect().skip_locked);
        let due =
            format!("SELECT id FROM hound_jobs WHERE {OPEN} AND due_at <= {now} ORDER BY created_at LIMIT 1");
        // An idle server should not take SQLite's lock, nor begin a transaction.
        if self.db.query(&due, &[], Row::text)?.is_empty() {
            return Ok(None);
        }
        self.db.write_rows(|| {
            let sql = format!(
                "UPDATE hound_jobs
                 SET status = 'running', attempts = attempts + 1, updated_at = {now}, due_at = {now} + ?1
                 WHERE id = ({due} {skip_locked}) RETURNING id, attempts, name"
            );
            let read = |row: &mut Row| Some((Lease { job: row.text()?, attempt: row.int()? }, row.text()?));
            let Some((lease, name)) = self.db.query(&sql, &[lease.into()], read)?.pop() else {
                return Ok(None);
            };
            let sql = "SELECT options, content FROM hound_job_inputs WHERE job = ?1";
            let input = self.db.query(sql, &[(&lease.job).into()], |row| Some((row.text()?, row.bytes()?)));
            // A job without its input fails, and does not block those behind it.
            let (options, content) = input?.pop().unwrap_or_default();
            Ok(Some(Claim { lease, name, options, content }))
        })
    }

    pub fn renew(&self, lease: &Lease, length: i64) -> Result<()> {
        let sql = format!("UPDATE hound_jobs SET due_at = {} + ?3 WHERE {HELD}", self.db.dialect().now);
        self.db.write_rows(|| self.db.execute(&sql, &lease.and([length.into()])))
    }

    /// Puts the job back, to be claimed after `delay`.
    pub fn release(&self, lease: &Lease, delay: i64) -> Result<()> {
        let now = self.db.dialect().now;
        let sql = format!(
            "UPDATE hound_jobs SET status = 'queued', updated_at = {now}, due_at = {now} + ?3 WHERE {HELD}"
        );
        self.db.write_rows(|| self.db.execute(&sql, &lease.and([delay.into()])))
    }

    /// Ends the job and stores its reports, as one. False, and nothing changes, if the lease is not the latest.
    pub fn finish(
        &self,
        lease: &Lease,
        result: &Redacted<JobResult>,
        reports: &[&Redacted<Report>],
        ttl: i64,
    ) -> Result<bool> {
        let status = if result.error.is_some() { JobStatus::Failed } else { JobStatus::Completed };
        let meta = reports.first().map(|report| &report.meta);
        let engine = meta.map(|meta| serde_json::json!(meta.engine)).unwrap_or_default();
        let values = lease.and([
            status.as_str().into(),
            ttl.into(),
            engine.as_str().unwrap_or_default().into(),
            meta.and_then(|meta| meta.llm.fallback_reason.as_deref()).unwrap_or_default().into(),
            json(result),
        ]);
        let now = self.db.dialect().now;
        let sql = format!(
            "UPDATE hound_jobs SET status = ?3, updated_at = {now}, due_at = {now} + ?4,
                 engine = ?5, fallback_reason = ?6, result = ?7
             WHERE {HELD} RETURNING id"
        );
        self.db.write_rows(|| {
            if self.db.query(&sql, &values, Row::text)?.is_empty() {
                return Ok(false);
            }
            let rows = (0..).zip(reports).map(|(run, it)| [(&lease.job).into(), Value::Int(run), json(it)]);
            self.db.insert("hound_job_reports (job, run, report)", rows, "")?;
            self.drop_input(&lease.job).map(|()| true)
        })
    }

    /// False unless the job was queued.
    pub fn cancel(&self, id: &str, ttl: i64) -> Result<bool> {
        let now = self.db.dialect().now;
        let sql = format!(
            "UPDATE hound_jobs SET status = 'canceled', updated_at = {now}, due_at = {now} + ?2
             WHERE id = ?1 AND status = 'queued' RETURNING id"
        );
        self.db.write_rows(|| match self.db.query(&sql, &[id.into(), ttl.into()], Row::text)?.pop() {
            Some(id) => self.drop_input(&id).map(|()| true),
            None => Ok(false),
        })
    }

    fn drop_input(&self, id: &str) -> Result<()> {
        self.db.execute("DELETE FROM hound_job_inputs WHERE job = ?1", &[id.into()])
    }

    pub fn job(&self, id: &str) -> Result<Option<Job>> {
        let sql = format!("SELECT {COLUMNS} FROM hound_jobs WHERE id = ?1");
        Ok(self.db.query(&sql, &[id.into()], read_job)?.pop())
    }

    /// Newest first, and older than `before`.
    pub fn jobs(&self, status: Option<JobStatus>, before: Option<&Job>, limit: usize) -> Result<Vec<Job>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM hound_jobs WHERE (?1 = '' OR status = ?1) AND (created_at, id) < (?2, ?3)
             ORDER BY created_at DESC, id DESC LIMIT {limit}"
        );
        let (time, id) = before.map_or((i64::MAX, ""), |job| (job.created_at, &job.id));
        self.db.query(&sql, &[status.map_or("", JobStatus::as_str).into(), time.into(), id.into()], read_job)
    }

    /// In the order in which they were stored: all, or the one with this number.
    pub fn job_reports(&self, id: &str, run: Option<u32>) -> Result<Vec<Report>> {
        let sql = "SELECT report FROM hound_job_reports WHERE job = ?1 AND (?2 < 0 OR run = ?2) ORDER BY run";
        let values = [id.into(), run.map_or(-1, i64::from).into()];
        self.db.query(sql, &values, |row| hound_util::json::parse(row.text()?).ok())
    }

    /// How many jobs have each status, engine and fallback reason.
    pub fn job_counts(&self) -> Result<Vec<(JobStatus, String, String, i64)>> {
        let sql = "SELECT status, engine, fallback_reason, COUNT(*) FROM hound_jobs GROUP BY 1, 2, 3";
        self.db.query(sql, &[], |row| Some((row.word()?, row.text()?, row.text()?, row.int()?)))
    }

    /// Forgets the finished jobs whose time is up.
    pub fn forget_jobs(&self) -> Result<()> {
        let expired = format!(
            "SELECT id FROM hound_jobs WHERE status IN ('completed', 'failed', 'canceled') AND due_at <= {}
             ORDER BY id LIMIT {FORGOTTEN_AT_ONCE}",
            self.db.dialect().now
        );
        loop {
            let ids = self.db.query(&expired, &[], |row| row.text().map(Value::Text))?;
            if ids.is_empty() {
                return Ok(());
            }
            let list = marks(0, ids.len());
            self.db.write_rows(|| {
                self.db.execute(&format!("DELETE FROM hound_jobs WHERE id IN ({list})"), &ids)?;
                self.db.execute(&format!("DELETE FROM hound_job_reports WHERE job IN ({list})"), &ids)
            })?;
        }
    }
}

fn json(value: &impl Serialize) -> Value {
    Value::Text(serde_json::json!(value).to_string())
}

fn read_job(row: &mut Row) -> Option<Job> {
    Some(Job {
        id: row.text()?,
        status: row.word()?,
        created_at: row.int()?,
        updated_at: row.int()?,
        attempts: row.int()?,
        request_id: row.text()?,
        name: row.text()?,
        engine: row.text()?,
        result: hound_util::json::parse(row.text()?).ok()?,
    })
}
