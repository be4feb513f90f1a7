//! Merges a proposal into the deploy branch by node, if the result passes the check.

use crate::model::audit::Act;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;
use crate::services::authoring::Closed;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AcceptProposal {
    /// With or without `proposals/`.
    pub name: String,
    /// Refuses unless the proposal is still at this commit.
    pub expected_commit: Option<String>,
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
        let author = app.authoring.author_for(caller);
        let closed = app.authoring.accept(&self.name, self.expected_commit.as_deref(), &author).await?;
        let act = Act::ProposalAccepted { branch: closed.branch.clone(), commit: closed.head };
        app.store.add_to_audit(&audited(caller, act)).await?;
        Ok(closed)
    }
}
