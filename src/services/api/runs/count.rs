//! How many runs each workflow has, under the name that it has now.

use std::collections::BTreeMap;

use super::RunSelection;
use crate::services::api::prelude::*;

pub struct CountRuns(pub RunSelection);

impl Operation for CountRuns {
    type Output = BTreeMap<WorkflowId, usize>;
    const ACTION: &'static str = "listing runs";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<BTreeMap<WorkflowId, usize>> {
        let by_stored_name = app.store.count_runs_by_workflow(&self.0.filter(app, caller).await?).await?;
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let mut counts = BTreeMap::new();
        for (name, count) in by_stored_name {
            *counts.entry(snapshot.current_name(&name)).or_default() += count;
        }
        Ok(counts)
    }
}
