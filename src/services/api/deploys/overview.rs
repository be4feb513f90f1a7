//! The status with the last deploys. Unlike the status alone, it answers even when nothing can be deployed.

use super::Status;
use crate::model::release::log::LoggedDeploy;
use crate::services::api::prelude::*;

pub struct GetOverview {
    pub deploys: usize,
}

pub struct Overview {
    pub status: Status,
    /// The commits that lead to the deployed one, newest first.
    pub deploys: Vec<LoggedDeploy>,
}

impl Operation for GetOverview {
    type Output = Overview;
    const ACTION: &'static str = "reading the status";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Overview> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        // Asking for no deploys must not replay the ledger.
        let chain = if self.deploys == 0 { &[] } else { snapshot.ledger()?.chain() };
        let deploys = chain.iter().rev().take(self.deploys).map(|record| LoggedDeploy::from(&**record)).collect();
        Ok(Overview { status: Status::of(app, &snapshot).await?, deploys })
    }
}
