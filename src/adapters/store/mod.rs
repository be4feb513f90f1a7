//! Everything that flowpin stores outside git, on SQLite or PostgreSQL.

mod audit;
mod changes;
mod children;
mod copy;
mod database;
mod deadline;
mod delegating;
mod error;
mod figures;
mod files;
mod health;
mod lease;
mod ledger;
mod lists;
mod migrations;
mod notes;
mod old_notes;
mod people;
mod postgres;
mod presence;
mod prune;
mod runs;
mod secrets;
mod sessions;
mod space;
mod sqlite;
#[cfg(test)]
mod tests;
mod told;
mod trials;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::children::{Availability, Offered};
pub use self::copy::Copying;
use self::database::sql;
pub use self::error::{Error, Result, damaged};
pub use self::figures::{Outcomes, Recount};
use self::health::Watched;
pub use self::lease::{Lease, Leased};
pub use self::lists::RunFilter;
pub use self::notes::NoteChange;
pub use self::old_notes::OutdatedNote;
pub use self::presence::Presence;
pub use self::runs::{Columns, Commit, StartKey};

/// Where a store is.
#[derive(Clone, PartialEq)]
pub enum Address {
    Sqlite(PathBuf),
    /// A URL, which may hold a password.
    Postgres(String),
}

impl Address {
    /// Reads `postgres://…` or `sqlite:PATH`.
    pub fn parse(url: &str) -> Option<Self> {
        // A hook is handed the address, and runs in another folder.
        if url.starts_with("postgres://") || url.starts_with("postgresql://") {
            return Some(Self::Postgres(postgres::with_absolute_paths(url)));
        }
        let path = url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:"))?;
        std::path::absolute(path).ok().map(Self::Sqlite)
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite(path) => format!("sqlite:{}", path.display()),
            Self::Postgres(url) => url.clone(),
        }
    }
}

#[derive(Clone)]
pub struct Store {
    database: Arc<Watched>,
    /// The database's file, which only SQLite has.
    file: Option<Arc<Path>>,
}

impl Store {
    /// Opens a store, making it or bringing its schema up to date where that is needed.
    pub async fn open(address: &Address) -> Result<Self> {
        let store = Self::connect(address).await?;
        if store.is_shared() {
            store.ensure_whole().await?;
        }
        Ok(store)
    }

    async fn connect(address: &Address) -> Result<Self> {
        Ok(match address {
            Address::Sqlite(path) => Self::on(sqlite::Sqlite::open(path)?),
            Address::Postgres(url) => {
                Self { database: Arc::new(Watched::new(postgres::Postgres::connect(url).await?)), file: None }
            }
        })
    }

    /// An empty store that is gone once it is dropped.
    pub fn scratch() -> Result<Self> {
        sqlite::Sqlite::scratch().map(Self::on)
    }

    fn on(sqlite: sqlite::Sqlite) -> Self {
        Self { file: Some(sqlite.path().into()), database: Arc::new(Watched::new(sqlite)) }
    }

    pub fn back_up_sqlite(path: &Path, to: &Path) -> Result<()> {
        sqlite::back_up(path, to)
    }

    /// Whether daemons with repositories of their own may use this store too.
    pub fn is_shared(&self) -> bool {
        self.file.is_none()
    }

    /// Fails where the store can't be read, or is known not to take writes.
    pub async fn check(&self) -> Result<()> {
        self.database.check().await
    }

    /// One of the few values that a store has only once.
    async fn meta(&self, name: &str) -> Result<Option<String>> {
        let rows = self.database.lookup(sql!("SELECT body FROM meta WHERE name = ?1", name)).await?;
        rows.first().map(|row| row.text(0).map(str::to_owned)).transpose()
    }

    async fn set_meta(&self, name: &str, value: &str) -> Result<()> {
        let upsert = "INSERT INTO meta (name, body) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET body = ?2";
        self.database.transact(vec![sql!(upsert, name, value)]).await.map(drop)
    }
}
