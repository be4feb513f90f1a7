-- Run ids sort by time, so an index that ends in the id gives a list newest first.
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_by_owner ON runs (owner, status, id);
CREATE INDEX runs_by_workflow ON runs (workflow, status, id);
CREATE INDEX runs_waiting ON runs (id) WHERE waiting = 1;
