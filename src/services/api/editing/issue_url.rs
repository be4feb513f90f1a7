//! A short-lived URL for moving one workflow file, which may be too large for a tool call.

use std::time::Duration;

use crate::model::edit::Destination;
use crate::model::workflow::syntax::Syntax;
use crate::services::api::ReadWorkflow;
use crate::services::api::prelude::*;
use crate::services::auth::grants::Grant;

pub struct IssueUrl {
    pub transfer: Transfer,
    pub lifetime: Duration,
}

pub enum Transfer {
    /// Replaces the workflow, or without one makes a new one.
    Upload {
        workflow: Option<WorkflowId>,
        destination: Destination,
    },
    Download(ReadWorkflow),
}

pub struct IssuedUrl {
    pub url: String,
    /// Of the file in the repository. An upload may have either.
    pub syntax: Syntax,
}

impl Operation for IssueUrl {
    type Output = IssuedUrl;
    const ACTION: &'static str = "asking for a URL";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<IssuedUrl> {
        if app.hosting.is_none() {
            return Err(Error::refused("over stdio there is no server to hand out a URL")
                .hint("use `manage`, or the file in the repository"));
        }
        let (syntax, grant) = match self.transfer {
            Transfer::Upload { workflow, destination } => {
                // A bad name is refused now, and not after the upload.
                destination.branch.as_deref().map(|branch| app.authoring.proposal(branch)).transpose()?;
                let snapshot = app.deploy.reconciler.up_to_date().await;
                let syntax = snapshot.serving().map_or(Syntax::default(), |deployed| {
                    let replaced = workflow.as_ref().and_then(|id| deployed.inventory.workflow_item(id));
                    replaced.map_or(deployed.inventory.config().syntax, |file| Syntax::of(&file.path))
                });
                (syntax, Grant::Upload { caller: caller.clone(), workflow, destination })
            }
            Transfer::Download(workflow) => {
                let found = workflow.perform(app, caller).await?;
                let path = found.path().to_owned();
                (Syntax::of(&path), Grant::Download { caller: caller.clone(), commit: found.commit, path })
            }
        };
        Ok(IssuedUrl { url: grant.issue(&app.store, &app.settings.public_url, self.lifetime).await?, syntax })
    }
}
