//! The children that a run has delegated to.

use crate::model::run::ChildSummary;
use crate::services::api::prelude::*;

pub struct ListChildren(pub RunId);

impl Operation for ListChildren {
    type Output = Vec<ChildSummary>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Vec<ChildSummary>> {
        Ok(app.store.children(&app.runs.find(caller, &self.0).await?.id).await?)
    }
}
