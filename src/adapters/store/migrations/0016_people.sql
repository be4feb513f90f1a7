-- A person is an issuer and a subject. Their name is given once, and is what owns their runs.
CREATE TABLE people (name TEXT PRIMARY KEY, issuer TEXT NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (issuer, subject));

CREATE TABLE sessions (id TEXT PRIMARY KEY, owner TEXT NOT NULL, used_at BIGINT NOT NULL, body TEXT NOT NULL);
CREATE INDEX sessions_by_owner ON sessions (owner);

-- A session lasts as long as it has a key. A refresh token that was replaced stays, so that its reuse is noticed.
CREATE TABLE session_keys (hash TEXT PRIMARY KEY, session TEXT NOT NULL, expires_at BIGINT NOT NULL, replaced_at BIGINT NOT NULL);
CREATE INDEX session_keys_by_session ON session_keys (session);
CREATE INDEX session_keys_by_expiry ON session_keys (expires_at);

-- Sign-ins that are under way.
CREATE TABLE handshakes (hash TEXT PRIMARY KEY, expires_at BIGINT NOT NULL, body TEXT NOT NULL);

ALTER TABLE tokens ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;

UPDATE grants SET body = replace(body, '"caller":{"name":"local",', '"caller":{"name":"local","kind":"local",');
