-- Investigations and their hypotheses.

-- The latest graph and cards of each incident, as JSON.
CREATE TABLE hound_inquiries (
    incident TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    commit_sha TEXT NOT NULL,
    atlas TEXT NOT NULL
);
CREATE INDEX hound_inquiries_by_time ON hound_inquiries (recorded_at);

CREATE TABLE hound_inquiry_entries (
    incident TEXT NOT NULL,
    id TEXT NOT NULL,
    number BIGINT NOT NULL,
    version BIGINT NOT NULL,
    recorded_at BIGINT NOT NULL,
    -- JSON.
    record TEXT NOT NULL,
    PRIMARY KEY (incident, id)
);
CREATE INDEX hound_inquiry_entries_by_time ON hound_inquiry_entries (recorded_at);
