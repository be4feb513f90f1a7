//! Which runs an operation on many is about.

use crate::adapters::store::RunFilter;
use crate::model::run::RunStatus;
use crate::services::api::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSelection {
    pub owner: Option<String>,
    /// Any of its names, which finds the runs under all of them.
    pub workflow: Option<WorkflowId>,
    /// Empty for any.
    pub statuses: Vec<RunStatus>,
    /// Only runs that wait for a person.
    pub waiting: bool,
}

impl RunSelection {
    /// The runs that haven't ended.
    pub fn open() -> Self {
        Self { statuses: vec![RunStatus::Running], ..Self::default() }
    }

    /// The selection, narrowed to what the caller may see.
    pub(super) async fn filter(self, app: &App, caller: &Caller) -> RunFilter {
        let workflows = match self.workflow.filter(|id| !id.is_empty()) {
            Some(id) => app.deploy.reconciler.up_to_date().await.names_of(&id),
            None => Vec::new(),
        };
        let owner = caller.listed_owner().map(str::to_owned).or(self.owner.filter(|name| !name.is_empty()));
        RunFilter { owner, workflows, commit: None, statuses: self.statuses, waiting: self.waiting }
    }
}
