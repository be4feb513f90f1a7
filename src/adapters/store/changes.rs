//! A run's states, from what its events have changed.

use std::ops::RangeInclusive;

use super::database::{json, sql};
use super::{Result, Store};
use crate::model::engine::State;
use crate::model::ids::RunId;
use crate::model::run::{Event, StateChange};

impl Store {
    async fn changes(&self, run: &RunId, events: RangeInclusive<i64>) -> Result<Vec<StateChange>> {
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let select = "SELECT changes FROM events WHERE run = ?1 AND seq >= ?2 AND seq <= ?3 AND changes IS NOT NULL ORDER BY seq";
        self.database
            .lookup(sql!(select, run, *events.start(), *events.end()))
            .await?
            .iter()
            .map(|row| row.json(0))
            .collect()
    }

    /// Takes a state through these events. The default state will do if the first holds a whole.
    pub async fn apply_changes(&self, run: &RunId, mut state: State, events: RangeInclusive<i64>) -> Result<State> {
        self.changes(run, events).await?.into_iter().for_each(|change| state.apply(change.frames));
        Ok(state)
    }

    /// The place and the variables after an event that changed them. Nothing if that event is yet to be converted.
    pub async fn state_at(&self, run: &RunId, seq: i64) -> Result<Option<State>> {
        let Some(change) = self.changes(run, seq..=seq).await?.pop() else { return Ok(None) };
        self.apply_changes(run, State::default(), change.whole_at..=seq).await.map(Some)
    }

    pub async fn unconverted_runs(&self, after: &RunId, limit: usize) -> Result<Vec<RunId>> {
        let select = sql!("SELECT run FROM unconverted WHERE run > ?1 ORDER BY run LIMIT ?2", after, limit);
        self.database.lookup(select).await?.iter().map(|row| row.text(0).map(RunId::from)).collect()
    }

    /// The first event of the run that says what it changed, unless all do.
    pub async fn unconverted_before(&self, run: &RunId) -> Result<Option<i64>> {
        let rows = self.database.lookup(sql!("SELECT seq FROM unconverted WHERE run = ?1", run)).await?;
        rows.first().map(|row| row.int(0)).transpose()
    }

    /// An event that has its change keeps it. Nothing happens if another process has converted or pruned the run.
    pub async fn complete_conversion(&self, run: &RunId, events: &[(Event, Option<StateChange>)]) -> Result<()> {
        // The run's row comes first, as in a prune, so that on PostgreSQL the two never wait for each other.
        let mut statements = vec![
            sql!("UPDATE runs SET seq = seq WHERE id = ?1", run).guard(),
            sql!("DELETE FROM unconverted WHERE run = ?1", run).guard(),
        ];
        for (event, change) in events {
            let update = "UPDATE events SET body = ?3, changes = COALESCE(changes, ?4) WHERE run = ?1 AND seq = ?2";
            statements.push(sql!(update, run, event.seq, json(event)?, change.as_ref().map(json).transpose()?));
        }
        self.database.transact(statements).await.map(drop)
    }
}
