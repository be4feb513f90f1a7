//! A workflow at a pin, as `start` would get it, for a run that leaves no trace.

use crate::model::pin::WorkflowSpec;
use crate::services::api::prelude::*;
use crate::services::deploy::Resolved;

pub struct ResolveWorkflow(pub WorkflowSpec);

impl Operation for ResolveWorkflow {
    type Output = Resolved;
    const ACTION: &'static str = "reading a workflow";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Resolved> {
        app.deploy.reconciler.up_to_date().await.untroubled()?.runnable_workflow(&self.0, caller).await
    }
}
