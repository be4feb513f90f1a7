//! Backing the SQLite store up, and moving it to PostgreSQL.

use std::path::{Path, PathBuf};

use super::app::Overrides;
use super::deploy::{Catalogs, branch};
use super::settings::Settings;
use crate::adapters::git::Repo;
use crate::adapters::store::{Address, Copying, Store};
use crate::model::error::{Error, Result};
use crate::model::release::Ledger;

/// The file that `--database` names, or else the repository's own. FLOWPIN_DATABASE may already name the PostgreSQL
/// database that a copy is for.
fn sqlite_file(repo: &Repo, overrides: &Overrides) -> Result<PathBuf> {
    let path = match &overrides.database {
        Some(Address::Sqlite(path)) => path.clone(),
        Some(Address::Postgres(_)) | None => super::app::own_store(repo),
    };
    if !path.exists() {
        let message = format!("there is no SQLite store at `{}`", path.display());
        return Err(Error::not_found(message).hint("pass the daemon's `--repo`"));
    }
    Ok(path)
}

/// The store is not migrated first, so a backup from before an upgrade still opens in the earlier release.
pub fn back_up(repo: &Repo, overrides: &Overrides, to: &Path) -> Result<()> {
    let path = sqlite_file(repo, overrides)?;
    let is_named = matches!(overrides.database, Some(Address::Sqlite(_)));
    if !is_named && Settings::load(repo)?.is_some_and(|settings| settings.external_database) {
        let error = Error::invalid("this repository is served with `--database`");
        return Err(error.hint("back PostgreSQL up with `pg_dump`"));
    }
    if to.exists() {
        return Err(Error::invalid(format!("`{}` exists", to.display())).hint("name a new file"));
    }
    Ok(Store::back_up_sqlite(&path, to)?)
}

/// Gives the number of rows that each table had.
pub async fn copy_to_postgres(repo: Repo, overrides: &Overrides, url: &str) -> Result<Vec<(&'static str, usize)>> {
    let path = sqlite_file(&repo, overrides)?;
    let database = Address::parse(url).filter(|address| matches!(address, Address::Postgres(_)));
    let database = database.ok_or_else(|| Error::invalid("the target must be a `postgres://…` URL"))?;
    let source = Store::open(&Address::Sqlite(path)).await?;
    branch::adopt_saved(&source, &repo).await?;
    let presence = source.enter()?;
    if !presence.is_alone().await? {
        return Err(Error::refused("a daemon or another copy is using the SQLite store")
            .hint("stop the daemon first, since the copy would miss what it writes, or wait for the other copy"));
    }
    let copying = Copying::begin(&database).await?;
    copying.target.set_project(&repo.project().to_string()).await?;
    // Other replicas get these commits from the database, since the remote may have dropped them.
    let deployed = Ledger::from_iter(source.ledger(0).await?).deployed_commit();
    let catalogs = Catalogs::new(repo, copying.target.clone());
    for commit in source.commits_in_use().await?.into_iter().chain(deployed) {
        catalogs.share(commit).await?;
    }
    Ok(copying.fill(&source).await?)
}
