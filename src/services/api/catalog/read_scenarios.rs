//! The scenarios of one workflow.

use std::sync::Arc;

use super::ReadWorkflow;
use crate::model::workflow::File;
use crate::model::workflow::file::Role;
use crate::services::api::prelude::*;

pub struct ReadScenarios(pub ReadWorkflow);

impl Operation for ReadScenarios {
    type Output = (CommitId, Vec<Arc<File>>);
    const ACTION: &'static str = "reading a workflow";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Self::Output> {
        let found = self.0.perform(app, caller).await?;
        // A lost scenario may be about any workflow.
        let lost = found.catalog.items().filter(|item| item.role == Role::Scenario && item.loss().is_some());
        let files = found.catalog.scenarios_of(&found.workflow.name).chain(lost).map(|item| item.load(&app.repo));
        Ok((found.commit, files.collect::<Result<_, _>>()?))
    }
}
