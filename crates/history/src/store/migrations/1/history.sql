-- Valid in both SQLite and PostgreSQL. Times are microseconds since 1970. Nothing is NULL.

CREATE TABLE hound_schema (version BIGINT NOT NULL);

CREATE TABLE hound_runs (
    number BIGINT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    execution_id TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    job TEXT NOT NULL,
    input_file TEXT NOT NULL,
    commit_sha TEXT NOT NULL,
    branch TEXT NOT NULL,
    environment TEXT NOT NULL,
    url TEXT NOT NULL,
    outcome TEXT NOT NULL,
    tests BIGINT NOT NULL
);
CREATE INDEX hound_runs_by_time ON hound_runs (recorded_at);
CREATE INDEX hound_runs_by_branch ON hound_runs (branch, recorded_at);
CREATE INDEX hound_runs_by_job ON hound_runs (job, recorded_at);
CREATE INDEX hound_runs_by_commit ON hound_runs (commit_sha);

CREATE TABLE hound_failures (
    run BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    role TEXT NOT NULL,
    incident TEXT NOT NULL,
    -- 0 outside the tests.
    test BIGINT NOT NULL,
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    component TEXT NOT NULL,
    summary TEXT NOT NULL,
    places BIGINT NOT NULL,
    PRIMARY KEY (run, fingerprint, role)
);
CREATE INDEX hound_failures_by_fingerprint ON hound_failures (fingerprint, role, run);
CREATE INDEX hound_failures_by_test ON hound_failures (test, run);

CREATE TABLE hound_invalidations (incident TEXT PRIMARY KEY, invalidated_at BIGINT NOT NULL);

-- The failures that still count, with their runs.
CREATE VIEW hound_occurrences AS
SELECT f.run, f.fingerprint, f.role, f.incident, f.test, f.kind, f.severity, f.component, f.summary,
    f.places, r.id, r.recorded_at, r.environment
FROM hound_failures f JOIN hound_runs r ON r.number = f.run
WHERE NOT EXISTS (
    SELECT 1 FROM hound_invalidations i WHERE i.incident = f.incident AND i.invalidated_at >= r.recorded_at
);

CREATE TABLE hound_tests (
    id BIGINT PRIMARY KEY,
    suite TEXT NOT NULL,
    name TEXT NOT NULL,
    file TEXT NOT NULL,
    -- A hash of the name's last word, which every spelling of the name shares.
    word BIGINT NOT NULL,
    -- The last week in which it ran.
    week BIGINT NOT NULL
);
CREATE INDEX hound_tests_by_word ON hound_tests (word);
CREATE INDEX hound_tests_by_week ON hound_tests (week);

-- A run's test results, packed into pages by the leading bits of each test's id.
CREATE TABLE hound_results (
    run BIGINT NOT NULL,
    page BIGINT NOT NULL,
    results BYTEA NOT NULL,
    PRIMARY KEY (run, page)
);

-- For a run of several pages, a digest of the tests and statuses in each.
CREATE TABLE hound_outlines (run BIGINT PRIMARY KEY, digests BYTEA NOT NULL);

CREATE TABLE hound_feedback (
    id TEXT PRIMARY KEY,
    recorded_at BIGINT NOT NULL,
    incident TEXT NOT NULL,
    review TEXT NOT NULL,
    -- JSON.
    record TEXT NOT NULL,
    log TEXT NOT NULL
);
CREATE INDEX hound_feedback_by_incident ON hound_feedback (incident);
