//! One run with its variables.

use crate::model::run::RunSummary;
use crate::model::workflow::value::Object;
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
        })
    }
}
