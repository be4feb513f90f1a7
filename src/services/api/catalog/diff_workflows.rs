//! The change from one workflow to another, which are usually two pins of the same.

use super::ReadWorkflow;
use crate::model::change::{self, Comparison};
use crate::model::pin::WorkflowSpec;
use crate::services::api::prelude::*;
use crate::services::deploy::End;

pub struct DiffWorkflows {
    pub before: ReadWorkflow,
    /// By default, the same workflow as it is deployed.
    pub after: Option<WorkflowSpec>,
}

impl Operation for DiffWorkflows {
    type Output = Comparison;
    const ACTION: &'static str = "comparing versions";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Comparison> {
        let before = self.before.perform(app, caller).await?;
        let spec = self.after.unwrap_or_else(|| WorkflowSpec { id: before.workflow.name.clone(), pin: None });
        let after = ReadWorkflow { spec, proposal: None }.perform(app, caller).await?;
        let ends = [&before, &after].map(|end| (&end.catalog.inventory, &*end.workflow));
        let comparison = change::compare_workflows(ends, &app.repo)?;
        let end = End { inventory: &after.catalog.inventory, commit: Some(after.commit) };
        app.deploy.with_versions(comparison, before.commit, end, Some(&before.workflow.name)).await
    }
}
