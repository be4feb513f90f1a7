//! Edits that flowpin makes to a repository's files, worked out as values before anything is committed.

pub mod channels;
pub mod convert;
pub mod message;
pub mod playbook;
pub mod rename;
pub mod restore;
pub mod scenario;
pub mod variables;
pub mod workflow;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::playbook::PlaybookEdit;
use self::scenario::ScenarioEdit;
use self::workflow::WorkflowEdit;
use super::error::{Error, Result};
use super::limits;
use super::workflow::file::{Content, Role, with_mark_of};
use super::workflow::syntax::Syntax;
use super::workflow::{Blobs, File, Inventory, imports};

pub enum Edit {
    Workflow(WorkflowEdit),
    Playbook(PlaybookEdit),
    Scenario(ScenarioEdit),
    /// One commit, which is about the first of these.
    Together(Vec<Edit>),
}

/// Where an edit goes, and on what terms. This is a stored format, as a part of a grant.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Destination {
    /// A proposal's name.
    pub branch: Option<String>,
    pub expected_commit: Option<String>,
    /// The [revision](crate::model::release::Head::revision) of the workflow that the edit is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_revision: Option<usize>,
    pub dry_run: bool,
    /// The author's reason, for the body of the commit message.
    pub message: Option<String>,
}

/// The files of one commit.
pub trait Tree {
    fn inventory(&self) -> &Arc<Inventory>;

    fn blobs(&self) -> &dyn Blobs;

    /// A file's bytes as committed, with its byte order mark and line ends.
    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>>;
}

#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: String,
    /// None deletes the file.
    pub content: Option<Vec<u8>>,
}

/// What an edit would commit.
pub struct Plan {
    pub changes: Vec<FileChange>,
    /// The workflow or playbook that the edit is about. Empty where it is about the whole repository.
    pub id: String,
    /// The subject of the commit. Without one it is made from the diff.
    pub subject: Option<String>,
}

impl Edit {
    pub fn plan(&self, base: &dyn Tree) -> Result<Plan> {
        let plan = match self {
            Self::Workflow(edit) => edit.plan(base)?,
            Self::Playbook(edit) => edit.plan(base)?,
            Self::Scenario(edit) => edit.plan(base)?,
            Self::Together(edits) => return together(edits, base),
        };
        plan.changes
            .iter()
            .try_for_each(|change| ensure_ours(&change.path).and_then(|()| require_read(base, change)))?;
        Ok(plan)
    }
}

pub fn ensure_ours(path: &str) -> Result<()> {
    let Some((import, _)) = imports::split(path) else { return Ok(()) };
    Err(Error::refused(format!("`{path}` is imported, and flowpin doesn't edit it")).hint(format!(
        "change it in its own repository and run `flowpin import update {import}`, or make a copy that is yours"
    )))
}

/// A file that flowpin would skip passes the check, and deploys nothing.
fn require_read(base: &dyn Tree, FileChange { path, content }: &FileChange) -> Result<()> {
    let refusal = |hint: &str| Err(Error::refused(format!("`{path}` would never be read")).hint(hint));
    if base.inventory().config().excludes(path) {
        return refusal("`exclude` in flowpin.toml names it, so take another name");
    }
    let (Some(bytes), Some(role), Syntax::Yaml) = (content, Role::of(path), Syntax::of(path)) else { return Ok(()) };
    let file = File::read(path, role, Content::Bytes(bytes));
    match file.faults.first() {
        _ if !file.is_foreign() => Ok(()),
        Some(fault) => refusal(&format!("{}; {}", fault.message, fault.hint)),
        None => refusal(&format!("keep it under {}", limits::bytes(limits::FILE_BYTES))),
    }
}

fn together(edits: &[Edit], base: &dyn Tree) -> Result<Plan> {
    let mut plans = edits.iter().map(|edit| edit.plan(base));
    let mut whole = plans.next().ok_or_else(|| Error::invalid("there is nothing to change"))??;
    for plan in plans {
        whole.changes.extend(plan?.changes);
    }
    Ok(whole)
}

/// A new text for a file, which keeps its byte order mark.
fn replace(base: &dyn Tree, path: &str, text: &str) -> Result<FileChange> {
    let old = base.bytes(path)?.unwrap_or_default();
    Ok(FileChange { path: path.to_owned(), content: Some(with_mark_of(&old, text)) })
}

/// The files as they would be after the changes.
pub fn edited(inventory: &Inventory, changes: &[FileChange]) -> Arc<Inventory> {
    let read = |FileChange { path, content }: &FileChange| {
        Some(Arc::new(File::read(path, Role::of(path)?, Content::Bytes(content.as_ref()?))))
    };
    inventory.with(changes.iter().map(|change| (change.path.as_str(), read(change))).collect())
}

/// For tests, a catalog stands for the files that it was read from.
#[cfg(test)]
impl Tree for super::workflow::Catalog {
    fn inventory(&self) -> &Arc<Inventory> {
        &self.inventory
    }

    fn blobs(&self) -> &dyn Blobs {
        &super::workflow::InMemory
    }

    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.file(path).map(|file| file.text.clone().into_bytes()))
    }
}
