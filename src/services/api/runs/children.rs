//! The children that a run has delegated to.

use crate::model::run::ChildSummary;
use crate::services::api::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct ListChildren {
    pub id: RunId,
}

#[derive(Serialize, Deserialize)]
pub struct Children {
    pub children: Vec<ChildSummary>,
}

impl Remote for ListChildren {
    const NAME: &'static str = "children";
}

impl Operation for ListChildren {
    type Output = Children;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Children> {
        Ok(Children { children: app.store.children(&app.runs.find(caller, &self.id).await?.id).await? })
    }
}
