-- The server's queue.

CREATE TABLE hound_jobs (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- When a queued job may start, a running one's lease ends, or a finished one is forgotten.
    due_at BIGINT NOT NULL,
    -- Each claim adds one, and only the latest may finish the job.
    attempts BIGINT NOT NULL,
    -- Hashes of the Idempotency-Key (the id, if there was none) and of the request.
    request_key TEXT NOT NULL UNIQUE,
    request_digest TEXT NOT NULL,
    request_id TEXT NOT NULL,
    name TEXT NOT NULL,
    engine TEXT NOT NULL,
    fallback_reason TEXT NOT NULL,
    -- JSON.
    result TEXT NOT NULL
);
CREATE INDEX hound_jobs_by_status ON hound_jobs (status, due_at);
CREATE INDEX hound_jobs_by_time ON hound_jobs (created_at, id);

-- Until the job ends. The options are JSON, and the content is a redacted gzip or zip file.
CREATE TABLE hound_job_inputs (job TEXT PRIMARY KEY, options TEXT NOT NULL, content BYTEA NOT NULL);

CREATE TABLE hound_job_reports (
    job TEXT NOT NULL,
    run BIGINT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (job, run)
);
