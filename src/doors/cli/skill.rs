//! `skill`: unpacks a skill of a run.

use std::path::PathBuf;

use super::prelude::*;
use crate::adapters::disk;
use crate::model::ids::RunId;
use crate::model::output_file::OutputFile;
use crate::services::api::GetRunSkill;

#[derive(clap::Args)]
pub struct Options {
    /// NAME, or IMPORT/NAME
    name: String,
    /// The run, whose commit it comes from
    #[arg(long)]
    run: RunId,
    /// The folder for its files [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

pub async fn command(place: &Place, Options { name, run, to }: Options) -> Answer {
    let files = place.ask(GetRunSkill { id: run, name }).await?.files;
    let temporary =
        || tempfile::tempdir().map(tempfile::TempDir::keep).map_err(Error::io("make", "a temporary folder".as_ref()));
    let folder = to.map_or_else(temporary, Ok)?;
    let is_in_the_way =
        |file: &&OutputFile| std::fs::read(folder.join(&file.path)).is_ok_and(|it| *it != *file.content);
    if let Some(file) = files.iter().find(is_in_the_way) {
        return Err(Error::refused(format!("`{}` has another `{}`", folder.display(), file.path))
            .hint("name a folder of its own with `--to`"));
    }
    files.iter().try_for_each(|file| disk::write_within(&folder, file))?;
    output::line(folder.display().to_string());
    Ok(true)
}
