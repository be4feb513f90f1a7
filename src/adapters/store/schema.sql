-- Schema version 1. Columns exist for filters and guards; everything else is JSON in `body`.
CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS runs (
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
CREATE INDEX IF NOT EXISTS runs_to_remind ON runs (remind_at) WHERE remind_at IS NOT NULL;

CREATE TABLE IF NOT EXISTS settled (run TEXT PRIMARY KEY, seq BIGINT NOT NULL, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS events (
    run TEXT NOT NULL,
    seq BIGINT NOT NULL,
    attempt TEXT,
    body TEXT NOT NULL,
    reply BYTEA,
    PRIMARY KEY (run, seq)
);

CREATE TABLE IF NOT EXISTS start_keys (hash TEXT PRIMARY KEY, run TEXT NOT NULL, request TEXT NOT NULL, busy_until BIGINT NOT NULL);

CREATE TABLE IF NOT EXISTS notes (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    deleted BIGINT NOT NULL,
    tags TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (owner, name, version)
);

CREATE TABLE IF NOT EXISTS ledger (seq BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, revoked BIGINT NOT NULL, body TEXT NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS tokens_in_use ON tokens (name) WHERE revoked = 0;

CREATE TABLE IF NOT EXISTS grants (hash TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS files (id TEXT PRIMARY KEY, content BYTEA NOT NULL);

INSERT INTO meta (name, body) VALUES ('schema', '1') ON CONFLICT DO NOTHING;
