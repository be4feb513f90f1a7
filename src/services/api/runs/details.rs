//! One run with its variables.

use crate::model::engine::Question;
use crate::model::run::{ChildSummary, FollowUp, Revisions, Run, RunSummary};
use crate::model::workflow::value::{self, Object};
use crate::services::api::prelude::*;

pub struct GetRunDetails(pub RunId);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunDetails {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub attempt_id: Option<String>,
    /// Of the workflow that the run stands in, which may be a subgraph.
    pub variables: Object,
    /// How many entries its history has.
    pub events: usize,
    /// What the writing actions take as `expectedRevision`, and as the other expected revisions.
    pub revision: usize,
    pub metadata_revisions: MetadataRevisions,
    pub task_title: String,
    pub awaiting_user: Option<Question>,
    pub reminders: Vec<FollowUp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<ChildSummary>,
}

#[derive(Serialize, Deserialize)]
pub struct MetadataRevisions {
    #[serde(flatten)]
    pub annotations: Revisions,
    pub context: String,
}

/// A digest of the variables that the run has set in the workflow that it stands in.
pub(super) fn context_revision(run: &Run) -> String {
    let set = run.state.frames.last().into_iter().flat_map(|frame| frame.variables.iter());
    value::digest(&set.map(|(name, variable)| (name.to_owned(), value::digest(&variable.value))).collect())
}

impl Operation for GetRunDetails {
    type Output = RunDetails;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunDetails> {
        let run = app.runs.load(caller, &self.0).await?;
        let context = app.runs.context(&run).await?;
        Ok(RunDetails {
            summary: RunSummary::from(&run),
            attempt_id: run.is_running().then(|| run.attempt.clone()),
            variables: run.state.frames.last().map(|frame| context.variables(frame)).unwrap_or_default(),
            events: run.events(),
            revision: run.revision(),
            metadata_revisions: MetadataRevisions { annotations: run.revisions(), context: context_revision(&run) },
            task_title: context.task_title(&run.state),
            awaiting_user: run.question().cloned(),
            children: app.store.children(&run.id).await?,
            reminders: run.follow_ups,
        })
    }
}
