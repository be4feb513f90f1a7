-- The steps that are sending a notification, with the notes that they touch. Every writer of an owner's notes locks
-- this one row first, so no two of them deadlock.
CREATE TABLE note_claims (owner TEXT PRIMARY KEY, body TEXT NOT NULL);
