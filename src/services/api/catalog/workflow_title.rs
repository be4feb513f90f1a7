//! The title of a workflow, which someone who may only run it can know too.

use crate::model::pin::WorkflowSpec;
use crate::services::api::prelude::*;

pub struct GetWorkflowTitle(pub WorkflowSpec);

impl Operation for GetWorkflowTitle {
    type Output = String;
    const ACTION: &'static str = "looking a workflow up";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        Ok(snapshot.workflow(&self.0, caller).await?.workflow.title.clone())
    }
}
