-- JSON. It stays empty for the runs of version 1, which told no legs apart.
ALTER TABLE hound_runs ADD COLUMN leg TEXT NOT NULL DEFAULT '';
-- Without the skipped ones, from a report or a log's closing totals. 0 if neither says.
ALTER TABLE hound_runs ADD COLUMN tests_run BIGINT NOT NULL DEFAULT 0;
-- JSON, for a failed test whose message has numbers.
ALTER TABLE hound_failures ADD COLUMN wording TEXT NOT NULL DEFAULT '';
