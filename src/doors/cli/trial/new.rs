//! `trial new`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::adapters::disk;
use crate::doors::cli::prelude::*;
use crate::model::ids::RunId;
use crate::model::trial::draft;
use crate::model::workflow::names;
use crate::model::workflow::trial::FOLDER;
use crate::services::api::ShowRun;

#[derive(clap::Args)]
pub struct Options {
    /// The trial's name [default: the workflow's, and the end of the run's id]
    name: Option<String>,
    /// The run
    #[arg(long, value_name = "RUN")]
    from: RunId,
}

pub async fn command(place: &Place, Options { name, from }: Options) -> Answer {
    let bare =
        || Error::invalid("a bare repository has no folder for a trial").hint("run this in a clone, with `--server`");
    let folder = place.repo()?.project_dir().ok_or_else(bare)?.join(FOLDER);
    let shown = place.ask(ShowRun { id: from, without_history: false }).await?;
    let run = &shown.details.summary;
    let name = name.unwrap_or_else(|| format!("{}-{}", run.workflow_id.replace('/', "-"), run.short_id()));
    if !names::is_valid(&name) {
        return Err(
            Error::invalid(format!("`{}` can't be the name of a trial", words::clip(&name, 100))).hint(names::RULE)
        );
    }
    let (draft, path) = (draft(&name, run, &shown.history), folder.join(format!("{name}.yaml")));
    if path.exists() {
        return Err(Error::invalid(format!("`{FOLDER}/{name}.yaml` exists")).hint("give the trial another name"));
    }
    std::fs::create_dir_all(&folder).map_err(Error::io("make", &folder))?;
    disk::create(&path, draft.text.as_bytes(), Permissions::from_mode(0o644))?;
    output::line(format!(
        "Wrote {FOLDER}/{name}.yaml. It holds what the user and other people said. Before you commit it:"
    ));
    draft.gaps.iter().for_each(|gap| output::line(format!("- {gap}")));
    Ok(true)
}
