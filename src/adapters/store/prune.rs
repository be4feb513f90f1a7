//! Deleting the runs that have ended.

use std::collections::BTreeMap;

use super::database::{Row, Statement, sql};
use super::runs::add_to_total;
use super::{Result, Store, audit};
use crate::adapters::system;
use crate::model::audit::Audited;
use crate::model::run::{Run, preview_notes};

/// Runs that are deleted in one transaction. Small ones let steps through in between.
const DELETED_AT_ONCE: usize = 100;
const HAS_ENDED: &str = "standing IN ('succeeded', 'failed', 'stopped') AND updated_at < ?1";
const TABLES_OF_A_RUN: [&str; 6] = ["events", "declines", "start_keys", "run_counts", "run_marks", "unconverted"];

/// Takes the columns `id, seq, owner, workflow, standing`. All of it is held back if one of the runs has changed since.
fn deletions(runs: &[Row]) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    let mut totals = BTreeMap::<_, i64>::new();
    for run in runs {
        let id = run.text(0)?;
        statements.push(sql!("DELETE FROM runs WHERE id = ?1 AND seq = ?2", id, run.int(1)?).guard());
        statements.extend(TABLES_OF_A_RUN.map(|table| sql!(format!("DELETE FROM {table} WHERE run = ?1"), id)));
        // An orphan's row is what gets it stopped, so that goes with the orphan's own run.
        let children = "DELETE FROM children WHERE parent = ?1 AND state <> 'orphaned' \
                        OR run = ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = children.parent)";
        statements.push(sql!(children, id));
        let of_preview = |table| sql!(format!("DELETE FROM {table} WHERE owner = ?1"), &preview_notes(id));
        statements.extend(["notes", "note_totals"].map(of_preview));
        *totals.entry((run.text(2)?, run.text(3)?, run.text(4)?)).or_default() -= 1;
    }
    statements.extend(totals.into_iter().map(|(kind, change)| add_to_total(kind, change)));
    Ok(statements)
}

impl Store {
    pub async fn count_ended_before(&self, time: i64) -> Result<usize> {
        let select = sql!(format!("SELECT COUNT(*) FROM runs WHERE {HAS_ENDED}"), time);
        self.database.scan(select).await?.iter().map(|row| row.count(0)).sum()
    }

    /// Also takes its texts out of the audit log. Gives `false` where the run has changed since it was read.
    pub async fn delete_run(&self, run: &Run, record: &Audited) -> Result<bool> {
        let select =
            sql!("SELECT id, seq, owner, workflow, standing FROM runs WHERE id = ?1 AND seq = ?2", &run.id, run.seq);
        let rows = self.database.lookup(select).await?;
        let mut statements = deletions(&rows)?;
        let entries = sql!("SELECT body FROM audit WHERE substr(id, 1, length(?1)) = ?1", &format!("{}/", run.id));
        for row in self.database.scan(entries).await? {
            statements.push(audit::insert(&row.json::<Audited>(0)?.without_texts())?);
        }
        // A prepared start has the run's first variables.
        statements.push(sql!("DELETE FROM grants WHERE replace(body, ?1, '') <> body", &run.id));
        statements.push(audit::insert(record)?);
        Ok(!rows.is_empty() && self.database.transact(statements).await?)
    }

    /// Gives the number of runs. `record` gives the audit record for a number, and the stored one is true at every moment.
    pub async fn delete_ended_before(&self, time: i64, record: impl Fn(usize) -> Audited) -> Result<usize> {
        // With the `'' ||`, only the index of ids fits, in which each batch goes on from the last.
        let select = format!(
            "SELECT id, seq, owner, workflow, standing FROM runs WHERE id > ?2 AND '' || {HAS_ENDED} ORDER BY id LIMIT ?3"
        );
        let record_id = audit::new_id();
        let (mut deleted, mut last) = (0, String::new());
        loop {
            let runs = self.database.scan(sql!(select.clone(), time, &last, DELETED_AT_ONCE)).await?;
            let mut statements = deletions(&runs)?;
            statements.push(audit::put(&record_id, &record(deleted + runs.len()))?);
            if runs.is_empty() {
                statements.push(sql!("DELETE FROM leases WHERE ends_at < ?1", system::now()));
            }
            self.make_room_for_deleting().await?;
            if self.database.transact(statements).await? {
                let Some(newest) = runs.last() else { return Ok(deleted) };
                deleted += runs.len();
                last = newest.text(0)?.to_owned();
            }
        }
    }
}
