//! Every commit seen, accepted or refused, newest first.

use crate::model::release::log::LoggedDeploy;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ListDeploys {
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Deploys {
    pub deploys: Vec<LoggedDeploy>,
}

impl Remote for ListDeploys {
    const NAME: &'static str = "deploys";
}

impl Operation for ListDeploys {
    type Output = Deploys;
    const ACTION: &'static str = "reading the deploy log";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Deploys> {
        let snapshot = app.deploy.reconciler.reconcile().await.untroubled()?;
        let records = snapshot.ledger()?.records().iter().rev().take(self.limit.unwrap_or(usize::MAX));
        Ok(Deploys { deploys: records.map(|record| LoggedDeploy::from(&**record)).collect() })
    }
}
