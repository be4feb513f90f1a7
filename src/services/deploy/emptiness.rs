//! Why a project has no workflow. That is nearly always a slip in the set-up, and nothing else would show it.

use crate::adapters::git::Repo;
use crate::model::ids::CommitId;
use crate::model::words;
use crate::model::workflow::Inventory;
use crate::model::workflow::file::Role;

/// Nothing where the inventory has a workflow file. `commit` is searched for a project that may have been meant.
pub fn explain(repo: &Repo, commit: Option<CommitId>, inventory: &Inventory) -> Option<String> {
    if inventory.items().any(|file| file.role == Role::Workflow || file.role == Role::Folder) {
        return None;
    }
    let mut others = commit.and_then(|commit| repo.reader().likely_projects(commit).ok()).unwrap_or_default();
    others.retain(|project| project != repo.project());
    let cause = match others.as_slice() {
        _ if inventory.excluded().iter().any(|file| file.role == Role::Workflow) => {
            "`exclude` in `flowpin.toml` leaves all of them out".to_owned()
        }
        [] => "commit one there, or check `--branch` and `--path`".to_owned(),
        [only] => format!("there is a project in `{only}`, so pass `--path {only}`"),
        several => {
            format!(
                "there are projects in {}, so pass `--path`",
                words::listed(several.iter().map(ToString::to_string), 5)
            )
        }
    };
    Some(format!("there is no workflow in `{}`; {cause}", repo.project().join("workflows/")))
}
