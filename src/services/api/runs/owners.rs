//! Everyone who owns a run, also if their token is gone.

use crate::services::api::prelude::*;

pub struct ListRunOwners;

impl Operation for ListRunOwners {
    type Output = Vec<String>;
    const ACTION: &'static str = "listing everyone's runs";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<String>> {
        Ok(app.store.owners_of_runs().await?)
    }
}
