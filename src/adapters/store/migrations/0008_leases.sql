CREATE TABLE leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, ends_at BIGINT NOT NULL);
DROP TABLE note_claims;
DELETE FROM told WHERE news = '';
ALTER TABLE told DROP COLUMN busy_until;
DELETE FROM start_keys WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = start_keys.run);
ALTER TABLE start_keys DROP COLUMN busy_until;
CREATE INDEX start_keys_by_run ON start_keys (run);

-- The next step fills these in.
DROP INDEX runs_waiting;
ALTER TABLE runs DROP COLUMN waiting;
ALTER TABLE runs DROP COLUMN busy_until;
ALTER TABLE runs RENAME COLUMN status TO standing;
ALTER TABLE runs RENAME COLUMN remind_at TO due_at;
ALTER TABLE runs ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE events ADD COLUMN changes TEXT;

-- The runs whose events before `seq` don't say what they changed. Finding that out takes the runs' commits.
CREATE TABLE unconverted (run TEXT PRIMARY KEY, seq BIGINT NOT NULL);
