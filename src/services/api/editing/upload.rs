//! The file that was sent to a short-lived URL, as an edit.

use super::CommitEdit;
use crate::model::edit::Edit;
use crate::model::edit::workflow::WorkflowEdit;
use crate::services::api::prelude::*;
use crate::services::auth::grants::{Grant, Ticket};
use crate::services::authoring::Committed;

pub struct Upload {
    pub ticket: Ticket,
    pub bytes: Vec<u8>,
}

impl Operation for Upload {
    type Output = Committed;
    const ACTION: &'static str = "uploading";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Committed> {
        let Grant::Upload { workflow, destination, .. } = &self.ticket.grant else {
            return Err(Error::invalid("this URL is for a download"));
        };
        // A file that can't be read leaves the URL good for another try.
        let edit = Edit::Workflow(WorkflowEdit::upload(workflow.clone(), &self.bytes)?);
        self.ticket.spend(&app.store).await?;
        CommitEdit { edit, destination: destination.clone() }.perform(app, caller).await
    }
}
