-- The delivery ledger.
CREATE TABLE hound_deliveries (
    incident_key TEXT NOT NULL,
    destination TEXT NOT NULL,
    target TEXT NOT NULL,
    state TEXT NOT NULL,
    external_id TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    -- 0 while no request is out that could have created something.
    sent_at BIGINT NOT NULL,
    error TEXT NOT NULL,
    PRIMARY KEY (incident_key, destination)
);
CREATE INDEX hound_deliveries_by_time ON hound_deliveries (updated_at);
