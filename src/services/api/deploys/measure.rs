//! The figures that monitoring scrapes.

use crate::adapters::store::RunFilter;
use crate::model::run::RunStatus;
use crate::services::api::prelude::*;

pub struct Measure;

pub struct Measures {
    pub accepted_commits: usize,
    pub refused_commits: usize,
    /// A mirror whose last fetch failed doesn't know its remote's tip, and so can't say that it is live.
    pub is_tip_live: bool,
    pub workflows: usize,
    /// None while the store doesn't answer. The other figures matter most just then.
    pub open_runs: Option<usize>,
    pub waiting_runs: Option<usize>,
    pub seconds_since_fetch: Option<i64>,
}

impl Operation for Measure {
    type Output = Measures;
    const ACTION: &'static str = "reading the metrics";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, _: &Caller) -> Result<Measures> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let records = snapshot.ledger.records();
        let accepted_commits = records.iter().filter(|record| record.was_deployed()).count();
        let open = RunFilter { statuses: vec![RunStatus::Running], ..RunFilter::default() };
        let fetches = app.deploy.upstream.as_ref().map(|upstream| upstream.fetches()).unwrap_or_default();
        Ok(Measures {
            accepted_commits,
            refused_commits: records.len() - accepted_commits,
            is_tip_live: snapshot.is_tip_live() && fetches.error.is_none(),
            workflows: snapshot.deployed.as_ref().map_or(0, |deployed| deployed.catalog.workflows().count()),
            open_runs: app.store.count_runs(&open).await.ok(),
            waiting_runs: app.store.count_runs(&RunFilter { waiting: true, ..RunFilter::default() }).await.ok(),
            seconds_since_fetch: fetches.seconds_since_success(),
        })
    }
}
