-- The summaries that `flowpin trial` has posted. An id stands for what was compared, by whom, and with what verdict.
CREATE TABLE trials (id TEXT PRIMARY KEY, workflow TEXT NOT NULL, at BIGINT NOT NULL, body TEXT NOT NULL);
CREATE INDEX trials_by_workflow ON trials (workflow, at);
