//! A page of runs, newest first.

use super::RunSelection;
use crate::model::run::RunSummary;
use crate::services::api::prelude::*;

const DEFAULT_LIMIT: usize = 50;

#[derive(Serialize, Deserialize)]
pub struct ListRuns {
    #[serde(flatten)]
    pub selection: RunSelection,
    pub limit: Option<usize>,
    pub offset: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct RunList {
    pub executions: Vec<RunSummary>,
    pub total: usize,
}

impl Remote for ListRuns {
    const NAME: &'static str = "runs";
}

impl Operation for ListRuns {
    type Output = RunList;
    const ACTION: &'static str = "listing runs";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunList> {
        let filter = self.selection.filter(app, caller).await;
        let runs = app.store.runs(&filter, self.limit.unwrap_or(DEFAULT_LIMIT), self.offset.unwrap_or(0)).await?;
        let total = app.store.count_runs(&filter).await?;
        Ok(RunList { executions: runs.iter().map(RunSummary::from).collect(), total })
    }
}
