//! The services, put together for one repository.

use std::path::PathBuf;
use std::sync::Arc;

use crate::adapters::delivery::Channels;
use crate::adapters::git::Repo;
use crate::adapters::store::Store;
use crate::services::authoring::Authoring;
use crate::services::deploy::{Deployer, Mode, Settings};
use crate::services::error::{Error, Result};
use crate::services::runs::Runs;

pub struct App {
    pub store: Store,
    pub deployer: Arc<Deployer>,
    pub runs: Arc<Runs>,
    pub authoring: Authoring,
    pub serves_http: bool,
}

pub struct Setup {
    pub repo: Repo,
    pub settings: Settings,
    pub mode: Mode,
    /// A PostgreSQL URL or the path of an SQLite file, in place of the repository's own.
    pub database: Option<String>,
    pub channels: Channels,
    pub serves_http: bool,
}

pub fn is_postgres(url: &str) -> bool {
    url.starts_with("postgres://") || url.starts_with("postgresql://")
}

/// The path in `sqlite:PATH`.
pub fn sqlite_url(url: &str) -> Option<&str> {
    url.strip_prefix("sqlite://").or(url.strip_prefix("sqlite:")).filter(|path| !path.is_empty())
}

pub fn sqlite_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("flowpin.db")
}

impl App {
    pub async fn open(Setup { repo, settings, mode, database, channels, serves_http }: Setup) -> Result<Arc<Self>> {
        let own = sqlite_path(&repo);
        let store = match database {
            Some(url) if is_postgres(&url) => Store::postgres(&url).await.map_err(|error| {
                Error::from(error).hint("check that PostgreSQL is up, and the URL in `--database` or FLOWPIN_DATABASE")
            })?,
            Some(other) => Store::sqlite(
                sqlite_url(&other)
                    .ok_or_else(|| Error::invalid("`--database` takes `postgres://…` or `sqlite:PATH`"))?
                    .as_ref(),
            )?,
            // A command that only looks leaves nothing in a clone that has never been served.
            None if mode == Mode::Observe && (settings.external_database || !own.exists()) => Store::scratch()?,
            None => {
                repo.make_state_dir()?;
                Store::sqlite(&own)?
            }
        };
        let deployer = Arc::new(Deployer::new(repo, settings, store.clone(), mode));
        let runs = Arc::new(Runs::new(store.clone(), deployer.clone(), channels, serves_http));
        let authoring = Authoring::new(deployer.clone(), store.clone());
        Ok(Arc::new(Self { store, deployer, runs, authoring, serves_http }))
    }
}
