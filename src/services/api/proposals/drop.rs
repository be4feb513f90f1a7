//! Deletes a proposal's branch, as an author could with a push.

use crate::services::api::prelude::*;
use crate::services::authoring::Closed;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DropProposal {
    /// With or without `proposals/`.
    pub name: String,
    /// Refuses unless the proposal is still at this commit.
    pub expected_commit: Option<String>,
}

impl Remote for DropProposal {
    const NAME: &'static str = "drop-proposal";
}

impl Operation for DropProposal {
    type Output = Closed;
    const ACTION: &'static str = "dropping a proposal";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::ServedHistory;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Closed> {
        app.authoring.drop_proposal(&self.name, self.expected_commit.as_deref(), caller).await
    }
}
