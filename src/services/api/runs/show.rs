//! One run with its variables and its whole history.

use super::{GetRunDetails, GetRunHistory, RunDetails};
use crate::model::run::HistoryEntry;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ShowRun {
    pub id: RunId,
}

#[derive(Serialize, Deserialize)]
pub struct ShownRun {
    #[serde(flatten)]
    pub details: RunDetails,
    pub history: Vec<HistoryEntry>,
}

impl Remote for ShowRun {
    const NAME: &'static str = "run";
}

impl Operation for ShowRun {
    type Output = ShownRun;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<ShownRun> {
        let details = GetRunDetails(self.id.clone()).perform(app, caller).await?;
        let history = GetRunHistory { id: self.id, limit: details.events, offset: 0 }.perform(app, caller).await?;
        Ok(ShownRun { details, history: history.items })
    }
}
