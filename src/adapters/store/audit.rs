//! The audit log. Nothing deletes from it.

use super::database::{Statement, json, sql};
use super::{Result, Store};
use crate::model::audit::{Audited, Intent};

/// For the transaction that does what is recorded.
pub(super) fn insert(audited: &Audited) -> Result<Statement> {
    match audited {
        Audited::OfRun { run, event, .. } => put(&format!("{run}/{}", event.seq), audited),
        Audited::OfSite { act, .. } => put(&act.key().unwrap_or_else(new_id), audited),
    }
}

/// For an act that a commit shows. Whoever has recorded it already knows more of it.
pub(super) fn insert_unless_known(audited: &Audited) -> Result<Statement> {
    let sql = "INSERT INTO audit (id, at, seq, body) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING".into();
    Ok(Statement { sql, ..insert(audited)? })
}

pub(super) fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// An act of several transactions brings its one record up to date in each.
pub(super) fn put(id: &str, audited: &Audited) -> Result<Statement> {
    let (at, seq) = match audited {
        Audited::OfRun { event, .. } => (event.at, event.seq),
        Audited::OfSite { at, .. } => (*at, i64::MAX),
    };
    let upsert = "INSERT INTO audit (id, at, seq, body) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE SET at = ?2, body = ?4";
    Ok(sql!(upsert, id, at, seq, json(audited)?))
}

impl Store {
    /// Gives its id.
    pub async fn add_intent(&self, intent: &Intent) -> Result<String> {
        let id = new_id();
        self.database
            .transact(vec![sql!("INSERT INTO intents (id, body) VALUES (?1, ?2)", &id, json(intent)?)])
            .await?;
        Ok(id)
    }

    /// With their ids, oldest first.
    pub async fn intents(&self) -> Result<Vec<(String, Intent)>> {
        let rows = self.database.lookup(sql!("SELECT id, body FROM intents ORDER BY id")).await?;
        rows.iter().map(|row| Ok((row.text(0)?.to_owned(), row.json(1)?))).collect()
    }

    /// Ends an intent, with its record if it has come true. Only the first to end it counts.
    pub async fn end_intent(&self, id: &str, record: Option<&Audited>) -> Result<()> {
        let mut statements = vec![sql!("DELETE FROM intents WHERE id = ?1", id).guard()];
        statements.extend(record.map(insert).transpose()?);
        self.database.transact(statements).await.map(drop)
    }

    /// Newest first.
    pub async fn audit(&self, since: i64, limit: usize, offset: usize) -> Result<Vec<Audited>> {
        let select = "SELECT body FROM audit WHERE at >= ?1 ORDER BY at DESC, seq DESC, id DESC LIMIT ?2 OFFSET ?3";
        self.database.scan(sql!(select, since, limit, offset)).await?.iter().map(|row| row.json(0)).collect()
    }

    pub async fn count_audit(&self, since: i64) -> Result<usize> {
        let select = sql!("SELECT COUNT(*) FROM audit WHERE at >= ?1", since);
        self.database.scan(select).await?.iter().map(|row| row.count(0)).sum()
    }
}
