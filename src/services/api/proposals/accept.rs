//! Merges a proposal into the deploy branch by node, if the result passes the check.

use crate::services::api::prelude::*;
use crate::services::authoring::Closed;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AcceptProposal {
    /// With or without `proposals/`.
    pub name: String,
    /// Refuses unless the proposal is still at this commit.
    pub expected_commit: Option<String>,
    /// Refuses unless it still has the [effect](crate::model::proposal::Outlook::effect) that a person's page has shown.
    #[serde(skip)]
    pub expected_effect: Option<String>,
}

impl Remote for AcceptProposal {
    const NAME: &'static str = "accept-proposal";
}

impl Operation for AcceptProposal {
    type Output = Closed;
    const ACTION: &'static str = "accepting a proposal";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::ServedHistory;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Closed> {
        app.authoring.accept(&self.name, self.expected_commit.as_deref(), self.expected_effect.as_deref(), caller).await
    }
}
