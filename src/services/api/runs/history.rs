//! A page of a run's history, oldest first.

use crate::model::run::HistoryEntry;
use crate::services::api::Page;
use crate::services::api::prelude::*;

/// A page ends with the entry that passes this, whatever its limit.
const PAGE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct GetRunHistory {
    pub id: RunId,
    pub limit: usize,
    #[serde(default)]
    pub offset: usize,
}

impl Remote for GetRunHistory {
    const NAME: &'static str = "history";
}

impl Operation for GetRunHistory {
    type Output = Page<HistoryEntry>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Page<HistoryEntry>> {
        let run = app.runs.find(caller, &self.id).await?;
        let from = self.offset.try_into().unwrap_or(i64::MAX);
        let events = app.store.events_within(&run.id, from, self.limit.min(1_000), PAGE_BYTES).await?;
        if events.is_empty() && self.limit > 0 && self.offset < run.events() {
            return Err(Error::not_found("the run was deleted while it was being read").code(Code::RunNotFound));
        }
        Ok(Page {
            items: events.into_iter().map(|event| HistoryEntry::new(&run, event)).collect(),
            total: run.events(),
        })
    }
}
