//! Whether a workflow would pass the check, with every diagnostic on its file. Nothing is written.

use serde_json::Value;

use crate::model::check::Diagnostic;
use crate::model::edit::workflow::{Revision, WorkflowEdit};
use crate::model::edit::{self, Edit};
use crate::model::release::verdict;
use crate::model::workflow::config::Level;
use crate::services::api::ReadWorkflow;
use crate::services::api::prelude::*;

/// `companions` are the edits of scenarios and playbooks that would be committed with it.
pub enum Validate {
    /// A whole workflow, as it would be on a proposal or else on the deploy branch.
    Document { edit: WorkflowEdit, companions: Vec<Edit>, proposal: Option<String> },
    /// A workflow that exists, as it is or after a `changes` object.
    Existing { workflow: ReadWorkflow, changes: Option<Value>, companions: Vec<Edit> },
}

pub struct Validation {
    pub valid: bool,
    pub diagnostics: Vec<Diagnostic>,
    /// The deployed workflow that a whole document would replace.
    pub replaces: Option<WorkflowId>,
}

impl Operation for Validate {
    type Output = Validation;
    const ACTION: &'static str = "validating a workflow";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Validation> {
        match self {
            Self::Document { edit, companions, proposal } => {
                let snapshot = app.deploy.reconciler.up_to_date().await;
                let branch = proposal.map(|name| app.authoring.proposal(&name)).transpose()?;
                let base = match branch.map(|branch| app.proposals.unmerged_head(&branch)).transpose()?.flatten() {
                    Some(tip) => tip,
                    None => snapshot.serving()?.commit,
                };
                let replaces = snapshot.deployed_outline(&edit.id()?).map(|workflow| workflow.name.as_str().into());
                Ok(Validation { replaces, ..judge(app, base, Some(edit), companions, "").await? })
            }
            Self::Existing { workflow, changes, companions } => {
                let found = workflow.perform(app, caller).await?;
                let id = found.workflow.name.clone();
                let edit = changes.map(|changes| WorkflowEdit::Revise { id, revision: Revision::Changes(changes) });
                judge(app, found.commit, edit, companions, found.path()).await
            }
        }
    }
}

/// `path` is the file to report on where there is no edit.
async fn judge(
    app: &App,
    base: CommitId,
    edit: Option<WorkflowEdit>,
    companions: Vec<Edit>,
    path: &str,
) -> Result<Validation> {
    let tree = app.deploy.site.catalogs.tree(base).await?;
    let mut changes = match edit {
        Some(edit) => Edit::Workflow(edit).plan(&tree)?.changes,
        None => Vec::new(),
    };
    let path = changes.first().map_or(path, |change| &change.path).to_owned();
    for companion in companions {
        changes.extend(companion.plan(&tree)?.changes);
    }
    let after = edit::edited(&tree.inventory, &changes);
    let judgement = app.deploy.judge_draft(Some(base), &after, Level::Error).await?;
    let valid = !judgement.is_refusal();
    let mut diagnostics = judgement.diagnostics;
    diagnostics.extend(verdict::remarks(&after, &path, &app.repo)?);
    Ok(Validation { valid, diagnostics, replaces: None })
}
