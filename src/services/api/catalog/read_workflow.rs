//! One workflow, at a pin or on a proposal.

use crate::adapters::threads::blocking;
use crate::model::pin::WorkflowSpec;
use crate::services::api::prelude::*;
use crate::services::deploy::Resolved;

pub struct ReadWorkflow {
    pub spec: WorkflowSpec,
    /// A proposal to read from, if it is open.
    pub proposal: Option<String>,
}

impl Operation for ReadWorkflow {
    type Output = Resolved;
    const ACTION: &'static str = "reading a workflow";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Resolved> {
        let Self { mut spec, proposal } = self;
        if let Some(proposal) = proposal {
            let branch = app.authoring.proposal(&proposal)?;
            if spec.pin.as_ref().is_some_and(|pin| pin.branch() != branch) {
                return Err(Error::invalid("this names both a pin and a proposal to read from").hint("name only one"));
            }
            if spec.pin.is_none() && blocking(|| app.proposals.unmerged_head(&branch))?.is_some() {
                spec.pin = Some(branch.into());
            }
        }
        app.deploy.reconciler.up_to_date().await.workflow(&spec, caller).await
    }
}
