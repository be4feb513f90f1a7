-- The summaries that `flowpin trial` has posted. A key stands for both sides' content, the poster and the model.
CREATE TABLE trials (id TEXT PRIMARY KEY, workflow TEXT NOT NULL, at BIGINT NOT NULL, body TEXT NOT NULL);
CREATE INDEX trials_by_workflow ON trials (workflow, at);
