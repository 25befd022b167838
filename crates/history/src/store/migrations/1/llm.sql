-- Cached answers of models, and what they cost.

CREATE TABLE hound_answers (
    -- A hash of the evidence, the model, the prompt's version, the policy and the project.
    id TEXT PRIMARY KEY,
    incident TEXT NOT NULL,
    recorded_at BIGINT NOT NULL,
    -- JSON.
    answer TEXT NOT NULL
);
CREATE INDEX hound_answers_by_time ON hound_answers (recorded_at);

-- Days since 1970, in UTC. Costs are in billionths of a dollar.
CREATE TABLE hound_spending (day BIGINT PRIMARY KEY, calls BIGINT NOT NULL, cost BIGINT NOT NULL);
