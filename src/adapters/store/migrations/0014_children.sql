-- A delegation is here for as long as its parent waits for it. `claimants` has names between spaces, and `room` is how
-- many more children may be open.
CREATE TABLE delegations (
    id TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    claimants TEXT NOT NULL,
    room BIGINT NOT NULL,
    unclaimed BIGINT NOT NULL,
    unended BIGINT NOT NULL,
    last_end BIGINT
);
CREATE INDEX delegations_ended ON delegations (last_end) WHERE unended = 0;

-- What its children all start with. This may be large, so it is apart from the row that each of them changes.
CREATE TABLE delegation_inputs (id TEXT PRIMARY KEY, body TEXT NOT NULL);

-- A child becomes a run when it is claimed. `state` is unclaimed, claimed, orphaned, or the standing that it has ended with.
CREATE TABLE children (
    run TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    delegation TEXT NOT NULL,
    node TEXT NOT NULL,
    workflow TEXT NOT NULL,
    about TEXT NOT NULL,
    state TEXT NOT NULL,
    claim_key TEXT,
    silent_at BIGINT,
    ended_at BIGINT,
    item TEXT,
    result TEXT
);
CREATE INDEX children_by_parent ON children (parent, run);
CREATE INDEX children_by_state ON children (state, delegation, run);
CREATE INDEX children_by_silence ON children (delegation, silent_at) WHERE silent_at IS NOT NULL;
CREATE INDEX children_by_key ON children (claim_key) WHERE claim_key IS NOT NULL;
