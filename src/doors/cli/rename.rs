//! `rename`.

use std::path::{Path, PathBuf};

use super::prelude::*;
use super::source::Named;
use crate::adapters::disk;
use crate::model::edit::rename::{self, Renamed};
use crate::model::pin::WorkflowSpec;
use crate::model::workflow::file::is_document;
use crate::services::files::{Provenance, root_of};
use crate::services::rewriting;

#[derive(clap::Args)]
pub struct Rename {
    /// The workflow's id, or its file
    workflow: String,
    /// A node's id, or a variable's name
    old: String,
    /// Its new name
    new: String,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn command(place: &Place, options: Rename) -> Answer {
    let is_file = is_document(&options.workflow) && Path::new(&options.workflow).is_file();
    if !is_file && WorkflowSpec::from(options.workflow.as_str()).pin.is_some() {
        return Err(Error::invalid("a committed version can't be changed").hint("name the workflow without a pin"));
    }
    let root = root(place, &options.workflow, is_file)?;
    let purpose = format!("flowpin rename {} {} {}", options.workflow, options.old, options.new);
    if !options.dry_run
        && let Some(finished) = rewriting::finish(&root)?
    {
        output::line(format!("Finished `{finished}`, which had been cut short."));
        if finished == purpose {
            return Ok(true);
        }
    }
    let Named { catalog, workflow, .. } = Named::find(place, &options.workflow).await?;
    let renamed = rename::by_name(&catalog, &workflow, &options.old, &options.new)?;
    if !options.dry_run {
        rewriting::apply(&root, &purpose, &renamed.changes(|path| disk::read(&root.join(path)))?)?;
    }
    report(&renamed, &options);
    Ok(true)
}

/// The folder that the paths of the workflow's catalog start from.
fn root(place: &Place, workflow: &str, is_file: bool) -> Result<PathBuf> {
    let found = if is_file {
        let file = Path::new(workflow).canonicalize().map_err(Error::io("read", workflow.as_ref()))?;
        root_of(&file).map(|(root, _)| root.to_owned())
    } else {
        match place.files(None)?.provenance {
            Provenance::WorkTree(repo) => repo.project_dir(),
            Provenance::Loose => Some(place.folder()),
            Provenance::Staged(_) | Provenance::Committed(..) => None,
        }
    };
    found.ok_or_else(|| {
        Error::invalid(format!("`{workflow}` is not in a work tree's `workflows/`"))
            .hint("renaming needs the files around it, such as its callers and scenarios")
    })
}

fn report(renamed: &Renamed, Rename { old, new, dry_run, .. }: &Rename) {
    output::diagnostics(&renamed.warnings, Some(&renamed.catalog));
    let verb = if *dry_run { "Would rename" } else { "Renamed" };
    output::line(format!("{verb} the {} `{old}` to `{new}`:", renamed.what));
    output::table(renamed.places.iter().map(|(path, count)| [path.clone(), words::count(*count, "place")]));
    let listed = |lines: &[(String, usize)]| words::listed(lines.iter().map(|(path, at)| format!("{path}:{at}")), 10);
    if !renamed.remaining.is_empty() {
        let lines = listed(&renamed.remaining);
        output::line(format!("Prose and comments are not renamed. The word `{old}` still stands at {lines}."));
    }
    if !renamed.in_loops.is_empty() {
        let lines = listed(&renamed.in_loops);
        output::line(format!("Look at {lines}: inside `#each`, `{old}` may have meant a field of the item."));
    }
}
