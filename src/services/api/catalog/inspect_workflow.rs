//! One workflow with its diagnostics and its releases.

use crate::model::check::Diagnostic;
use crate::model::pin::WorkflowSpec;
use crate::model::release::log::{self, LoggedRelease};
use crate::model::release::{Unit, verdict};
use crate::services::api::prelude::*;
use crate::services::deploy::Resolved;

pub struct InspectWorkflow(pub WorkflowSpec);

pub struct Inspection {
    pub found: Resolved,
    /// Gravest first.
    pub diagnostics: Vec<Diagnostic>,
    pub releases: Vec<LoggedRelease>,
}

impl Operation for InspectWorkflow {
    type Output = Inspection;
    const ACTION: &'static str = "reading a workflow";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Inspection> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let found = snapshot.workflow(&self.0, caller).await?;
        let mut diagnostics = verdict::remarks(&found.catalog.inventory, found.path(), &app.repo)?;
        // A commit that was deployed is never judged again, so only another can have errors.
        if !found.was_deployed {
            let errors = snapshot.errors_of(&found.catalog.inventory).await?;
            diagnostics.extend(errors.into_iter().filter(|error| error.path == found.path()));
        }
        diagnostics.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.level));
        let releases = log::releases_of(snapshot.ledger()?, &Unit::workflow(&found.workflow.name));
        Ok(Inspection { found, diagnostics, releases })
    }
}
