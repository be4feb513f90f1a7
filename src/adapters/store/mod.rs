//! Everything that flowpin stores outside git, on SQLite or PostgreSQL.

mod copy;
mod database;
mod notes;
mod postgres;
mod runs;
mod secrets;
mod sqlite;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::database::{Database, json, sql};
pub use self::database::{Error, Result};
pub use self::runs::{Event, Run, RunFilter, RunStatus, StartKey, Transition, What};
pub use self::secrets::{Scope, Token};

const SCHEMA: &str = include_str!("schema.sql");
const SCHEMA_VERSION: i64 = 1;
const SCHEMA_QUERY: &str = "SELECT body FROM meta WHERE name = 'schema'";

/// Whether the stored schema needs no setting up.
fn schema_is_current(stored: Option<&str>) -> Result<bool> {
    match stored.and_then(|version| version.parse().ok()) {
        Some(version) if version > SCHEMA_VERSION => Err(Error::Newer(version)),
        version => Ok(version == Some(SCHEMA_VERSION)),
    }
}

#[derive(Clone)]
pub struct Store {
    database: Arc<dyn Database>,
    shared: bool,
}

impl Store {
    pub fn sqlite(path: &Path) -> Result<Self> {
        Ok(Self { database: Arc::new(sqlite::Sqlite::open(path)?), shared: false })
    }

    /// An empty store that is gone once it is dropped.
    pub fn scratch() -> Result<Self> {
        Ok(Self { database: Arc::new(sqlite::Sqlite::scratch()?), shared: false })
    }

    pub async fn postgres(url: &str) -> Result<Self> {
        Ok(Self { database: Arc::new(postgres::Postgres::connect(url).await?), shared: true })
    }

    pub fn backup_sqlite(path: &Path, to: &Path) -> Result<()> {
        sqlite::Sqlite::backup(path, to)
    }

    /// Whether daemons with repositories of their own may use this store too.
    pub fn is_shared(&self) -> bool {
        self.shared
    }

    /// The ledger's records after the first `known`.
    pub async fn ledger<T: DeserializeOwned>(&self, known: usize) -> Result<Vec<T>> {
        let statement = sql!("SELECT body FROM ledger WHERE seq >= ?1 ORDER BY seq", known);
        let rows = if known == 0 { self.database.scan(statement) } else { self.database.lookup(statement) };
        rows.await?.iter().map(|row| row.json(0)).collect()
    }

    /// Appends to a ledger of `known` records, unless someone else has appended first.
    pub async fn append_ledger(&self, known: usize, records: &[impl Serialize]) -> Result<bool> {
        let insert = |(seq, record): (usize, _)| {
            let statement =
                sql!("INSERT INTO ledger (seq, body) VALUES (?1, ?2) ON CONFLICT DO NOTHING", seq, json(record)?);
            Ok(statement.guard())
        };
        self.database.transact((known..).zip(records).map(insert).collect::<Result<_>>()?).await
    }

    pub async fn file(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let rows = self.database.lookup(sql!("SELECT content FROM files WHERE id = ?1", id)).await?;
        Ok(rows.first().and_then(|row| row.bytes(0)).map(<[u8]>::to_vec))
    }

    pub async fn has_file(&self, id: &str) -> Result<bool> {
        Ok(!self.database.lookup(sql!("SELECT id FROM files WHERE id = ?1", id)).await?.is_empty())
    }

    pub async fn put_file(&self, id: &str, content: Vec<u8>) -> Result<()> {
        let insert = sql!("INSERT INTO files (id, content) VALUES (?1, ?2) ON CONFLICT DO NOTHING", id, content);
        self.database.transact(vec![insert]).await.map(drop)
    }
}
