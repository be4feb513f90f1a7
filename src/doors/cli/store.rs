//! `store`: backups of the SQLite store, and its move to PostgreSQL.

use std::path::PathBuf;

use super::prelude::*;
use crate::services::maintenance;

#[derive(clap::Subcommand)]
pub enum StoreCommand {
    /// Write a consistent copy of the SQLite store, also while it is in use
    Backup {
        /// The file to create
        file: PathBuf,
    },
    /// Copy the SQLite store into an empty PostgreSQL database. Stop the daemon first
    Copy {
        /// postgres://…
        url: String,
    },
}

pub async fn command(place: &Place, command: StoreCommand) -> Answer {
    let repo = place.repo()?;
    match command {
        StoreCommand::Backup { file } => maintenance::back_up(&repo, &place.overrides()?, &file)?,
        StoreCommand::Copy { url } => {
            let counts = maintenance::copy_to_postgres(repo, &place.overrides()?, &url).await?;
            output::table(counts.into_iter().map(|(table, rows)| [table.to_owned(), rows.to_string()]));
            output::line("Copied. Start the daemon with this URL as `--database`; the SQLite file keeps all it had.");
        }
    }
    Ok(true)
}
