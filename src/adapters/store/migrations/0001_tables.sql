-- Columns exist for filters and guards; everything else is JSON in `body`.

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    workflow TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    status TEXT NOT NULL,
    waiting BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    remind_at BIGINT,
    busy_until BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX runs_to_remind ON runs (remind_at) WHERE remind_at IS NOT NULL;

CREATE TABLE settled (run TEXT PRIMARY KEY, seq BIGINT NOT NULL, body TEXT NOT NULL);

CREATE TABLE events (
    run TEXT NOT NULL,
    seq BIGINT NOT NULL,
    attempt TEXT,
    body TEXT NOT NULL,
    reply BYTEA,
    PRIMARY KEY (run, seq)
);

CREATE TABLE start_keys (hash TEXT PRIMARY KEY, run TEXT NOT NULL, request TEXT NOT NULL, busy_until BIGINT NOT NULL);

CREATE TABLE notes (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    deleted BIGINT NOT NULL,
    tags TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (owner, name, version)
);

CREATE TABLE ledger (seq BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, revoked BIGINT NOT NULL, body TEXT NOT NULL);
CREATE UNIQUE INDEX tokens_in_use ON tokens (name) WHERE revoked = 0;

CREATE TABLE grants (hash TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, body TEXT NOT NULL);

CREATE TABLE files (id TEXT PRIMARY KEY, content BYTEA NOT NULL);
