//! What a run's commit does to the delegation that it is a child of, and to the one that it waits for.
//!
//! Both change in the run's own transaction. No statement of a child's reads its siblings or its parent, so its cost doesn't
//! depend on their number. Each takes a delegation's row before those of its children, so no two wait for each other.

use super::Result;
use super::database::{Cell, Statement, json, sql};
use crate::adapters::system;
use crate::model::engine::{Delegation, Offer};
use crate::model::evidence::children::ChildResult;
use crate::model::run::{self, Event, EventKind, Run};

/// The delegation that a run waits for, as far as the store keeps it apart from the run.
#[derive(Clone, PartialEq)]
pub struct Awaiting {
    pub id: String,
    claimants: String,
}

/// One name as `claimants` holds it.
pub(super) fn among_claimants(name: &str) -> String {
    format!(" {name} ")
}

impl Awaiting {
    pub fn of(run: &Run) -> Option<Self> {
        let id = run.delegation()?.id.clone();
        Some(Self { id, claimants: run.claimants().into_iter().map(among_claimants).collect() })
    }
}

/// `result` is set where this event has ended the run.
pub(super) fn as_child(run: &Run, event: &Event, result: Option<&ChildResult>) -> Result<Vec<Statement>> {
    let Some(childhood) = &run.childhood else { return Ok(Vec::new()) };
    let (id, delegation, mut statements) = (&run.id, &childhood.delegation, Vec::new());
    match event.kind {
        EventKind::Started { .. } => {
            let take_room =
                "UPDATE delegations SET room = room - 1, unclaimed = unclaimed - 1 WHERE id = ?1 AND room > 0";
            let take = "UPDATE children SET state = 'claimed', item = NULL WHERE run = ?1 AND state = 'unclaimed'";
            statements.extend([sql!(take_room, delegation).guard(), sql!(take, id).guard()]);
        }
        EventKind::Claimed { .. } => {
            let take = "UPDATE children SET silent_at = NULL WHERE run = ?1 AND state = 'claimed' AND silent_at <= ?2";
            statements.push(sql!(take, id, event.at).guard());
        }
        _ => {}
    }
    if let (EventKind::Started { .. } | EventKind::Claimed { .. }, Some(key)) = (&event.kind, &childhood.claim.key) {
        let is_unused = "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM children WHERE claim_key = ?1 AND run <> ?2)";
        statements.push(sql!(is_unused, key, id).guard());
    }
    if let Some(result) = result {
        let give_room = "UPDATE delegations SET room = room + 1, unended = unended - 1, last_end = ?2 WHERE id = ?1";
        let end = "UPDATE children SET result = CASE WHEN state = 'claimed' THEN ?4 END, state = ?2, ended_at = ?3, \
                   silent_at = NULL, claim_key = NULL WHERE run = ?1";
        statements.push(sql!(give_room, delegation, event.at));
        statements.push(sql!(end, id, run.standing().name(), event.at, json(result)?));
    } else if run.is_running() {
        let silent_at = run.waits_for_agent().then(|| system::after(run.patience()));
        let update = "UPDATE children SET silent_at = ?2, claim_key = ?3 WHERE run = ?1 AND state = 'claimed'";
        statements.push(sql!(update, id, silent_at, childhood.claim.key.as_ref()));
    }
    Ok(statements)
}

pub(super) fn as_parent(run: &Run, event: &Event, [before, after]: [Option<&Awaiting>; 2]) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    match (before, after) {
        _ if before == after => {}
        (Some(before), Some(Awaiting { id, claimants })) if before.id == *id => {
            statements.push(sql!("UPDATE delegations SET claimants = ?2 WHERE id = ?1", id, claimants));
        }
        _ => {
            statements.extend(before.into_iter().flat_map(|before| close(run, &before.id)));
            if let (Some(after), Some(delegation), Some(offer)) = (after, run.delegation(), &event.trail.offer) {
                statements.extend(open(run, delegation, &after.claimants, offer)?);
            }
        }
    }
    Ok(statements)
}

fn open(parent: &Run, delegation: &Delegation, claimants: &str, offer: &Offer) -> Result<Vec<Statement>> {
    let Delegation { id, workflow, children, limit, .. } = delegation;
    let insert =
        "INSERT INTO delegations (id, parent, claimants, room, unclaimed, unended) VALUES (?1, ?2, ?3, ?4, ?5, ?5)";
    let mut statements = vec![
        sql!(insert, id, &parent.id, claimants, *limit, *children),
        sql!("INSERT INTO delegation_inputs (id, body) VALUES (?1, ?2)", id, json(&offer.shared)?),
    ];
    let insert = "INSERT INTO children (run, parent, delegation, node, workflow, about, state, item) \
                  VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'unclaimed', ?7)";
    let node = parent.state.node();
    for (position, own) in offer.own.iter().enumerate() {
        let about = Cell::from(&run::about(own).unwrap_or_default());
        statements.push(sql!(insert, &delegation.child(position), &parent.id, id, &node, workflow, about, json(own)?));
    }
    Ok(statements)
}

/// The parent has the results by now, or has no use for them. A child that is open becomes an orphan, which is stopped next.
fn close(parent: &Run, id: &str) -> [Statement; 3] {
    let children = "UPDATE children SET item = NULL, result = NULL, silent_at = NULL, claim_key = NULL, \
                    state = CASE state WHEN 'unclaimed' THEN 'stopped' WHEN 'claimed' THEN 'orphaned' ELSE state END \
                    WHERE parent = ?1 AND delegation = ?2";
    [
        sql!("DELETE FROM delegations WHERE id = ?1", id),
        sql!("DELETE FROM delegation_inputs WHERE id = ?1", id),
        sql!(children, &parent.id, id),
    ]
}
