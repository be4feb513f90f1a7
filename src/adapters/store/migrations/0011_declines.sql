-- The last decline of each lock to each owner, which the next request mentions.
CREATE TABLE declines (
    owner TEXT NOT NULL,
    place TEXT NOT NULL,
    run TEXT NOT NULL,
    at BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (owner, place)
);
CREATE INDEX declines_by_run ON declines (run);
