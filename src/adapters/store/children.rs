//! Finding the children of delegate nodes: those that can be claimed, their results, and their list.

use super::database::{Row, Statement, sql};
use super::delegating::among_claimants;
use super::{Result, Store, damaged};
use crate::adapters::system;
use crate::model::engine::{Delegation, Inputs};
use crate::model::evidence::children::{ChildOutcome, ChildResult};
use crate::model::ids::RunId;
use crate::model::limits;
use crate::model::run::{ChildStanding, ChildSummary, Run, Standing};

/// A child, as one who wants to claim it finds it.
pub struct Offered {
    pub parent: RunId,
    pub delegation: String,
    pub availability: Availability,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Availability {
    Unclaimed,
    /// It is unclaimed, and as many of its siblings are open as may be.
    AtLimit,
    Silent,
    Held,
    /// It has ended, or its parent no longer waits for it.
    Gone,
}

/// A delegation with a child that can be claimed.
pub struct Vacancy {
    pub delegation: String,
    has_room: bool,
}

impl Store {
    async fn ids(&self, select: Statement) -> Result<Vec<RunId>> {
        self.database.lookup(select).await?.iter().map(|row| row.text(0).map(RunId::from)).collect()
    }

    pub async fn offered(&self, child: &RunId) -> Result<Option<Offered>> {
        let select = "SELECT children.parent, delegation, state, COALESCE(room, 0), COALESCE(silent_at, ?2) \
                      FROM children LEFT JOIN delegations ON id = delegation WHERE run = ?1";
        let read = |row: &Row| {
            let availability = match row.text(2)? {
                "unclaimed" if row.int(3)? > 0 => Availability::Unclaimed,
                "unclaimed" => Availability::AtLimit,
                "claimed" if row.int(4)? <= system::now() => Availability::Silent,
                "claimed" => Availability::Held,
                _ => Availability::Gone,
            };
            Ok(Offered { parent: row.text(0)?.into(), delegation: row.text(1)?.to_owned(), availability })
        };
        self.database.lookup(sql!(select, child, i64::MAX)).await?.first().map(read).transpose()
    }

    /// The oldest after this delegation that lists the name among its claimants, perhaps of one parent only.
    pub async fn vacancy(&self, name: &str, parent: Option<&RunId>, after: &str) -> Result<Option<Vacancy>> {
        let select = "SELECT id, room FROM delegations \
                      WHERE id > ?1 AND replace(claimants, ?2, '') <> claimants AND parent = COALESCE(?3, parent) \
                      AND (room > 0 AND unclaimed > 0 \
                           OR EXISTS (SELECT 1 FROM children WHERE delegation = delegations.id AND silent_at <= ?4)) \
                      ORDER BY id LIMIT 1";
        let rows = self.database.lookup(sql!(select, after, &among_claimants(name), parent, system::now())).await?;
        let read = |row: &Row| Ok(Vacancy { delegation: row.text(0)?.to_owned(), has_room: row.int(1)? > 0 });
        rows.first().map(read).transpose()
    }

    /// A silent one comes first, since it takes up room already.
    pub async fn next_child(&self, vacancy: &Vacancy, except: &[RunId]) -> Result<Option<RunId>> {
        let silent = "SELECT run FROM children WHERE delegation = ?1 AND silent_at <= ?2 ORDER BY silent_at LIMIT ?3";
        let unclaimed = "SELECT run FROM children WHERE state = 'unclaimed' AND delegation = ?1 ORDER BY run LIMIT 1";
        let found = self.ids(sql!(silent, &vacancy.delegation, system::now(), except.len() + 1)).await?;
        match found.into_iter().find(|id| !except.contains(id)) {
            None if vacancy.has_room => Ok(self.ids(sql!(unclaimed, &vacancy.delegation)).await?.pop()),
            found => Ok(found),
        }
    }

    /// The open child that was last claimed with the `idempotencyKey` of this hash.
    pub async fn claimed_with(&self, key_hash: &str) -> Result<Option<RunId>> {
        Ok(self.ids(sql!("SELECT run FROM children WHERE claim_key = ?1", key_hash)).await?.pop())
    }

    /// Nothing unless the child is unclaimed.
    pub async fn inputs_of(&self, child: &RunId) -> Result<Option<Inputs>> {
        let select = "SELECT body, item FROM children JOIN delegation_inputs ON id = delegation \
                      WHERE run = ?1 AND state = 'unclaimed'";
        let read = |row: &Row| Ok(row.json::<Inputs>(0)?.with(row.json(1)?));
        self.database.lookup(sql!(select, child)).await?.first().map(read).transpose()
    }

    /// Sets when a child that waits for its agent is offered again, unless the run has changed since it was read.
    pub async fn set_silence(&self, child: &Run, at: i64) -> Result<()> {
        let update = "UPDATE children SET silent_at = ?3 WHERE run = ?1 AND silent_at IS NOT NULL \
                      AND EXISTS (SELECT 1 FROM runs WHERE id = ?1 AND seq = ?2)";
        self.database.transact(vec![sql!(update, &child.id, child.seq, at)]).await.map(drop)
    }

    pub async fn have_all_ended(&self, delegation: &str) -> Result<bool> {
        let select = sql!("SELECT id FROM delegations WHERE id = ?1 AND unended = 0", delegation);
        Ok(!self.database.lookup(select).await?.is_empty())
    }

    /// In the order of the items. A child that had not ended by the deadline has run out of time.
    pub async fn results(&self, parent: &RunId, delegation: &Delegation, deadline: i64) -> Result<Vec<ChildResult>> {
        let select = "SELECT run, COALESCE(CASE WHEN ended_at <= ?3 THEN result END, 'null'), COALESCE(owner, '') \
                      FROM children LEFT JOIN runs ON id = run \
                      WHERE parent = ?1 AND delegation = ?2 ORDER BY run";
        let read = |row: &Row| {
            let by = Some(row.text(2)?.to_owned()).filter(|owner| !owner.is_empty());
            let late = ChildResult { execution_id: Some(row.text(0)?.into()), by, ..ChildOutcome::Timeout.into() };
            Ok(row.json::<Option<ChildResult>>(1)?.unwrap_or(late))
        };
        self.database.scan(sql!(select, parent, &delegation.id, deadline)).await?.iter().map(read).collect()
    }

    /// The open children that their parent no longer waits for.
    pub async fn orphans(&self, delegation: &str) -> Result<Vec<RunId>> {
        self.ids(sql!("SELECT run FROM children WHERE state = 'orphaned' AND delegation = ?1", delegation)).await
    }

    /// The newest of all that a run has had, oldest first.
    pub async fn children(&self, parent: &RunId) -> Result<Vec<ChildSummary>> {
        let select = "SELECT run, children.workflow, node, about, COALESCE(owner, ''), \
                      CASE WHEN silent_at <= ?2 THEN 'silent' ELSE COALESCE(standing, state) END \
                      FROM children LEFT JOIN runs ON id = run WHERE parent = ?1 ORDER BY run DESC LIMIT ?3";
        let read = |row: &Row| {
            let given = |column| row.text(column).map(|text| (!text.is_empty()).then(|| text.to_owned()));
            let standing = match row.text(5)? {
                "unclaimed" => ChildStanding::Unclaimed,
                "silent" => ChildStanding::Silent,
                name => ChildStanding::AsARun(Standing::named(name).map_err(damaged)?),
            };
            Ok(ChildSummary {
                execution_id: row.text(0)?.into(),
                workflow_id: row.text(1)?.into(),
                node: row.text(2)?.to_owned(),
                about: given(3)?,
                owner: given(4)?,
                standing,
            })
        };
        self.database
            .scan(sql!(select, parent, system::now(), limits::CHILDREN))
            .await?
            .iter()
            .rev()
            .map(read)
            .collect()
    }
}
