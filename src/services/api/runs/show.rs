//! One run with its variables and its whole history.

use super::{GetRunDetails, GetRunHistory, RunDetails};
use crate::model::run::HistoryEntry;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShowRun {
    pub id: RunId,
    /// For a caller who reads that page by page.
    #[serde(default)]
    pub without_history: bool,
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
        let details = GetRunDetails(self.id).perform(app, caller).await?;
        let mut history = Vec::new();
        while let Some(limit @ 1..) = details.events.checked_sub(history.len()).filter(|_| !self.without_history) {
            let page = GetRunHistory { id: details.summary.execution_id.clone(), limit, offset: history.len() }
                .perform(app, caller)
                .await?;
            history.extend(page.items);
        }
        Ok(ShownRun { details, history })
    }
}
