//! The outcomes of one workflow over time, with its releases.

use crate::adapters::system;
use crate::model::figures::{DAY_MILLIS, Period};
use crate::model::release::Unit;
use crate::model::release::log::{self, LoggedRelease};
use crate::services::api::prelude::*;

pub struct GetOutcomesOverTime {
    /// Its present name.
    pub workflow: WorkflowId,
    /// The whole day of this time counts.
    pub since: Option<jiff::Timestamp>,
}

pub struct OutcomesOverTime {
    /// Oldest first.
    pub periods: Vec<Period>,
    /// Newest first.
    pub releases: Vec<LoggedRelease>,
}

impl Operation for GetOutcomesOverTime {
    type Output = OutcomesOverTime;
    const ACTION: &'static str = "reading the figures";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<OutcomesOverTime> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        app.figures.catch_up().await?;
        let first_day = self.since.map_or(0, |time| time.as_millisecond() / DAY_MILLIS);
        let by_day = app.store.sums_by_day(&snapshot.names_of(&self.workflow), first_day).await?;
        let releases = log::releases_of(snapshot.ledger()?, &Unit::workflow(&self.workflow));
        Ok(OutcomesOverTime { periods: Period::all(&by_day, system::now()), releases })
    }
}
