DROP TABLE settled;
DROP TABLE settled_changes;

DROP TABLE run_totals;
CREATE TABLE run_totals (
    owner TEXT NOT NULL,
    workflow TEXT NOT NULL,
    standing TEXT NOT NULL,
    runs BIGINT NOT NULL,
    PRIMARY KEY (owner, workflow, standing)
);
INSERT INTO run_totals SELECT owner, workflow, standing, COUNT(*) FROM runs GROUP BY owner, workflow, standing;

-- These are columns of `runs` now.
DELETE FROM run_marks WHERE mark NOT LIKE '% at %';
