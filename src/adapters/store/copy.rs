//! Copies one store into another.

use super::database::{Statement, sql};
use super::{Error, Result, Store};

const BATCH: usize = 200;

/// A table's name, the query for its next rows, and the statement that takes one.
macro_rules! table {
    ($name:literal, $columns:literal, $values:literal) => {
        (
            $name,
            concat!("SELECT ", $columns, ", rowid FROM ", $name, " WHERE rowid > ?1 ORDER BY rowid LIMIT ?2"),
            concat!("INSERT INTO ", $name, " (", $columns, ") VALUES (", $values, ") ON CONFLICT DO NOTHING"),
        )
    };
}

/// The ledger comes last, so that a copy that was cut short can be run again.
const TABLES: [(&str, &str, &str); 16] = [
    table!(
        "runs",
        "id, owner, workflow, version, commit_id, standing, seq, updated_at, due_at, body",
        "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10"
    ),
    table!("unconverted", "run, seq", "?1, ?2"),
    table!("events", "run, seq, attempt, body, reply, changes", "?1, ?2, ?3, ?4, ?5, ?6"),
    table!("start_keys", "hash, run, request", "?1, ?2, ?3"),
    table!("declines", "owner, place, run, at, body", "?1, ?2, ?3, ?4, ?5"),
    table!("notes", "owner, name, version, deleted, tags, body", "?1, ?2, ?3, ?4, ?5, ?6"),
    table!("tokens", "hash, name, revoked, body", "?1, ?2, ?3, ?4"),
    table!("grants", "hash, expires_at, body", "?1, ?2, ?3"),
    table!("audit", "id, at, seq, body", "?1, ?2, ?3, ?4"),
    table!("told", "subject, news", "?1, ?2"),
    table!("run_counts", "run, workflow, started_at, body", "?1, ?2, ?3, ?4"),
    table!("run_marks", "run, mark", "?1, ?2"),
    table!("figures", "subject, version, day, succeeded, failed, stopped, body", "?1, ?2, ?3, ?4, ?5, ?6, ?7"),
    table!("run_totals", "owner, workflow, standing, runs", "?1, ?2, ?3, ?4"),
    table!("halts", "rollout, body", "?1, ?2"),
    table!("ledger", "seq, body", "?1, ?2"),
];

impl Store {
    /// Copies this SQLite store, which nothing may be writing to, and gives the rows of each table.
    pub async fn copy_to(&self, target: &Store) -> Result<Vec<(&'static str, usize)>> {
        if target.has_records_after(0).await? {
            return Err(Error::NotEmpty);
        }
        if let Some(branch) = self.deploy_branch().await? {
            target.move_deploy_branch(&branch).await?;
        }
        let mut counts = Vec::new();
        for (name, select, insert) in TABLES {
            let (mut after, mut count) = (i64::MIN, 0);
            let batch = if name == "ledger" { usize::MAX } else { BATCH };
            loop {
                let rows = self.database.scan(sql!(select, after, batch)).await?;
                let Some(last) = rows.last() else { break };
                after = last.int(last.0.len() - 1)?;
                count += rows.len();
                let statements = rows.into_iter().map(|mut row| {
                    row.0.pop();
                    Statement { sql: insert.into(), params: row.0, is_guard: false }
                });
                target.database.transact(statements.collect()).await?;
            }
            counts.push((name, count));
        }
        Ok(counts)
    }
}
