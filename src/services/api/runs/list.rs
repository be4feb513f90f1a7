//! A page of runs, newest first.

use super::RunSelection;
use crate::model::run::{Run, RunSummary};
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
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunList> {
        let search = self.selection.search.as_deref().unwrap_or_default().trim().to_lowercase();
        let filter = self.selection.filter(app, caller).await?;
        let (limit, offset) = (self.limit.unwrap_or(DEFAULT_LIMIT), self.offset.unwrap_or(0));
        if search.is_empty() && !(caller.is_approver() && filter.waiting) {
            let executions = app.store.runs(&filter, limit, offset).await?.iter().map(RunSummary::from).collect();
            return Ok(RunList { executions, total: app.store.count_runs(&filter).await? });
        }
        let mut list = RunList { executions: Vec::new(), total: 0 };
        let sift = |run: Run| {
            if run.mentions(&search) && run.is_visible_to(caller) {
                if list.total >= offset && list.executions.len() < limit {
                    list.executions.push(RunSummary::from(&run));
                }
                list.total += 1;
            }
        };
        app.store.visit_runs(filter, sift).await?;
        Ok(list)
    }
}
