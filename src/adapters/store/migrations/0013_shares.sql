-- How much each owner's notes take, with all their versions.
CREATE TABLE note_totals (owner TEXT PRIMARY KEY, bytes BIGINT NOT NULL);
INSERT INTO note_totals SELECT owner, SUM(octet_length(body)) FROM notes GROUP BY owner;

-- Audit records that wait for their branch to move.
CREATE TABLE intents (id TEXT PRIMARY KEY, body TEXT NOT NULL);
