//! A page of a run's history, oldest first.

use crate::model::run::HistoryEntry;
use crate::services::api::Page;
use crate::services::api::prelude::*;

pub struct GetRunHistory {
    pub id: RunId,
    pub limit: usize,
    pub offset: usize,
}

impl Operation for GetRunHistory {
    type Output = Page<HistoryEntry>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Page<HistoryEntry>> {
        let run = app.runs.find(caller, &self.id).await?;
        let events = app.store.events(&run.id, self.offset.try_into().unwrap_or(i64::MAX), self.limit).await?;
        Ok(Page {
            items: events.into_iter().map(|event| HistoryEntry::new(&run, event)).collect(),
            total: run.events(),
        })
    }
}
