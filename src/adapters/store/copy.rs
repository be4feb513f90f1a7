//! Copies one store into another.
//!
//! A copy takes many transactions. The first marks the target, which nothing then opens, and the last takes the mark off.

use super::database::{Statement, sql};
use super::{Address, Error, Result, Store};

const BATCH: usize = 200;
/// Its value is the id of the copy that is under way.
const MARK: &str = "copying";

/// A table's name, the query for its next rows, and the statement that takes one.
macro_rules! table {
    ($name:literal, $columns:literal, $values:literal) => {
        (
            $name,
            concat!("SELECT ", $columns, ", rowid FROM ", $name, " WHERE rowid > ?1 ORDER BY rowid LIMIT ?2"),
            concat!("INSERT INTO ", $name, " (", $columns, ") VALUES (", $values, ")"),
        )
    };
}

const TABLES: [(&str, &str, &str); 26] = [
    table!(
        "runs",
        "id, owner, workflow, version, commit_id, standing, seq, updated_at, due_at, body",
        "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10"
    ),
    table!("unconverted", "run, seq", "?1, ?2"),
    table!("events", "run, seq, attempt, body, reply, changes", "?1, ?2, ?3, ?4, ?5, ?6"),
    table!("start_keys", "hash, run, request", "?1, ?2, ?3"),
    table!("delegations", "id, parent, claimants, room, unclaimed, unended, last_end", "?1, ?2, ?3, ?4, ?5, ?6, ?7"),
    table!("delegation_inputs", "id, body", "?1, ?2"),
    table!(
        "children",
        "run, parent, delegation, node, workflow, about, state, claim_key, silent_at, ended_at, item, result",
        "?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12"
    ),
    table!("declines", "owner, place, run, at, body", "?1, ?2, ?3, ?4, ?5"),
    table!("notes", "owner, name, version, deleted, tags, body", "?1, ?2, ?3, ?4, ?5, ?6"),
    table!("note_totals", "owner, bytes", "?1, ?2"),
    table!("tokens", "hash, name, revoked, used_at, body", "?1, ?2, ?3, ?4, ?5"),
    table!("people", "name, issuer, subject, body", "?1, ?2, ?3, ?4"),
    table!("sessions", "id, owner, used_at, body", "?1, ?2, ?3, ?4"),
    table!("session_keys", "hash, session, expires_at, replaced_at", "?1, ?2, ?3, ?4"),
    table!("handshakes", "hash, expires_at, body", "?1, ?2, ?3"),
    table!("grants", "hash, expires_at, body", "?1, ?2, ?3"),
    table!("audit", "id, at, seq, body", "?1, ?2, ?3, ?4"),
    table!("intents", "id, body", "?1, ?2"),
    table!("told", "subject, news", "?1, ?2"),
    table!("run_counts", "run, workflow, started_at, body", "?1, ?2, ?3, ?4"),
    table!("run_marks", "run, mark", "?1, ?2"),
    table!("figures", "subject, version, day, succeeded, failed, stopped, body", "?1, ?2, ?3, ?4, ?5, ?6, ?7"),
    table!("run_totals", "owner, workflow, standing, runs", "?1, ?2, ?3, ?4"),
    table!("halts", "rollout, body", "?1, ?2"),
    table!("trials", "id, workflow, at, body", "?1, ?2, ?3, ?4"),
    table!("ledger", "seq, body", "?1, ?2"),
];

/// A store that is being filled.
pub struct Copying {
    pub target: Store,
    id: String,
}

impl Store {
    pub(super) async fn ensure_whole(&self) -> Result<()> {
        self.meta(MARK).await?.map_or(Ok(()), |_| Err(Error::HalfCopied))
    }
}

impl Copying {
    /// The target has to be empty, but for what an unfinished copy has left. That goes, and the other copy then fails.
    pub async fn begin(address: &Address) -> Result<Self> {
        let copy = Self { target: Store::connect(address).await?, id: uuid::Uuid::new_v4().to_string() };
        let mut statements = Vec::new();
        if copy.target.meta(MARK).await?.is_some() {
            statements.push(sql!("UPDATE meta SET body = ?2 WHERE name = ?1", MARK, &copy.id).guard());
            statements.extend(TABLES.map(|(name, ..)| sql!(format!("TRUNCATE {name}"))));
        } else {
            let mark = "INSERT INTO meta (name, body) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            statements.push(sql!(mark, MARK, &copy.id).guard());
            let is_empty = |name| sql!(format!("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM {name})")).guard();
            statements.extend(TABLES.map(|(name, ..)| is_empty(name)));
        }
        if copy.target.database.transact(statements).await? { Ok(copy) } else { Err(Error::NotEmpty) }
    }

    /// Copies a SQLite store, which nothing may be writing to, and gives the rows of each table.
    pub async fn fill(self, source: &Store) -> Result<Vec<(&'static str, usize)>> {
        if let Some(branch) = source.deploy_branch().await? {
            self.target.move_deploy_branch(&branch).await?;
        }
        let mut counts = Vec::new();
        for (name, select, insert) in TABLES {
            let (mut after, mut count) = (i64::MIN, 0);
            loop {
                let rows = source.database.scan(sql!(select, after, BATCH)).await?;
                let Some(last) = rows.last() else { break };
                after = last.int(last.0.len() - 1)?;
                count += rows.len();
                let inserts = rows.into_iter().map(|mut row| {
                    row.0.pop();
                    Statement { sql: insert.into(), params: row.0, is_guard: false }
                });
                self.write("UPDATE meta SET body = ?2 WHERE name = ?1 AND body = ?2", inserts).await?;
            }
            counts.push((name, count));
        }
        self.write("DELETE FROM meta WHERE name = ?1 AND body = ?2", []).await?;
        Ok(counts)
    }

    /// `on_mark` finds its row only while the mark is this copy's own.
    async fn write(&self, on_mark: &'static str, statements: impl IntoIterator<Item = Statement>) -> Result<()> {
        let all = std::iter::once(sql!(on_mark, MARK, &self.id).guard()).chain(statements);
        if self.target.database.transact(all.collect()).await? { Ok(()) } else { Err(Error::NotEmpty) }
    }
}
