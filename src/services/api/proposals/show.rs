//! One proposal, with what accepting it would change.

use serde_json::{Value, json};

use crate::model::change::report;
use crate::model::proposal::Proposal;
use crate::model::trial::PostedTrial;
use crate::model::workflow::Catalog;
use crate::services::api::Compared;
use crate::services::api::prelude::*;
use crate::services::proposals::{Assessment, Manner};

#[derive(Serialize, Deserialize)]
pub struct ShowProposal {
    /// With or without `proposals/`.
    pub name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShownProposal {
    #[serde(flatten)]
    pub proposal: Proposal,
    pub deploy_branch: String,
    /// As `diff --format json` has it.
    pub change: Value,
    /// As `diff` prints it.
    pub report: String,
    #[serde(default)]
    pub trials: Vec<PostedTrial>,
    /// None where it can't be merged at all.
    #[serde(skip)]
    pub compared: Option<Compared>,
}

impl Remote for ShowProposal {
    const NAME: &'static str = "proposal";
}

impl Operation for ShowProposal {
    type Output = ShownProposal;
    const ACTION: &'static str = "reading a proposal";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::ServedHistory;

    async fn perform(self, app: &App, _: &Caller) -> Result<ShownProposal> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let proposal = app.proposals.find(&self.name).await?;
        let tip = snapshot.tip.ok_or_else(|| snapshot.obstacle())?;
        let (mut compared, mut trials) = (None, Vec::new());
        // If this fails, the proposal's own verdict says why.
        if let Ok(assessment) = Assessment::of(&app.deploy, tip, proposal.commit, Manner::ByNode).await {
            let comparison = assessment.comparison(&app.deploy).await?;
            trials = app.proposals.trials(&assessment, &comparison, proposal.commit, &<_>::default()).await?;
            let Assessment { base, before, after, .. } = assessment;
            let [before, after] = Catalog::load_change(&before, &after, &app.repo)?;
            compared = Some(Compared { unit: None, from: base, to: proposal.commit, before, after, comparison });
        }
        let comparison = compared.as_ref().map(|compared| &compared.comparison);
        Ok(ShownProposal {
            proposal,
            deploy_branch: app.settings.branch.clone(),
            change: json!(comparison),
            report: comparison.map(|comparison| report::text(comparison, false)).unwrap_or_default(),
            trials,
            compared,
        })
    }
}
