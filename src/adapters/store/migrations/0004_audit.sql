-- `seq` orders a run's records within one millisecond.
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, seq BIGINT NOT NULL, body TEXT NOT NULL);
CREATE INDEX audit_by_time ON audit (at, seq);

-- The decisions, stops and migrations that are in the runs' histories already. The two databases share no JSON
-- functions, but each body begins `{"seq":N,"at":<13 digits>,"kind":"…"`, and no id or name needs escaping.
INSERT INTO audit (id, at, seq, body)
SELECT run || '/' || seq, CAST(substr(rest, 1, 13) AS BIGINT), seq,
       '{"run":"' || run || '","workflow":"' || workflow || '","event":' || body || '}'
FROM (
    SELECT events.run, events.seq, events.body, runs.workflow,
           substr(events.body, length('{"seq":' || events.seq || ',"at":') + 1, 32) AS rest
    FROM events JOIN runs ON runs.id = events.run
    WHERE events.attempt IS NULL
) AS beginnings
WHERE substr(rest, 14, 17) IN (',"kind":"approved', ',"kind":"stopped"', ',"kind":"migrated');
