//! `store`: backups of the SQLite store, and its move to PostgreSQL.

use super::args::{Place, StoreCommand};
use super::{Answer, output};
use crate::adapters::git;
use crate::adapters::store::Store;
use crate::services::app::{self, App, Setup};
use crate::services::deploy::Mode;
use crate::services::error::Error;

pub async fn command(place: &Place, command: StoreCommand) -> Answer {
    let repo = place.repo()?;
    let path = place.database.as_deref().and_then(app::sqlite_url).map_or_else(|| app::sqlite_path(&repo), Into::into);
    if !path.exists() {
        return Err(Error::not_found(format!("there is no SQLite store at `{}`", path.display()))
            .hint("pass the daemon's `--repo`"));
    }
    match command {
        StoreCommand::Backup { .. }
            if place.settings(&repo)?.external_database
                && place.database.as_deref().and_then(app::sqlite_url).is_none() =>
        {
            Err(Error::invalid("this repository is served with `--database`").hint("back PostgreSQL up with `pg_dump`"))
        }
        StoreCommand::Backup { file } if file.exists() => {
            Err(Error::invalid(format!("`{}` exists", file.display())).hint("name a new file"))
        }
        StoreCommand::Backup { file } => Ok(Store::backup_sqlite(&path, &file).map(|()| true)?),
        StoreCommand::Copy { url } if !app::is_postgres(&url) => {
            Err(Error::invalid("the target must be a `postgres://…` URL"))
        }
        StoreCommand::Copy { url } => {
            let (source, settings) = (Store::sqlite(&path)?, place.settings(&repo)?);
            let setup = Setup {
                repo,
                settings,
                mode: Mode::Observe,
                database: Some(url),
                channels: <_>::default(),
                serves_http: false,
            };
            let target = App::open(setup).await?;
            // Other replicas get the runs' commits from the database, since the remote may have dropped them.
            for commit in source.commits_in_use().await? {
                target.deployer.share(git::oid(&commit)).await?;
            }
            let counts = source.copy_to(&target.store).await?;
            target
                .deployer
                .share(target.deployer.refresh().await.deployed.as_ref().map(|deployed| deployed.commit))
                .await?;
            output::table(counts.into_iter().map(|(table, rows)| [table.to_owned(), rows.to_string()]));
            output::line("Copied. Start the daemon with this URL as `--database`; the SQLite file is unchanged.");
            Ok(true)
        }
    }
}
