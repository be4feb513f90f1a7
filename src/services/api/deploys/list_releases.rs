//! The releases of one workflow or playbook, or of all, newest first.

use crate::model::release::log::{self, LoggedRelease};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ListReleases {
    /// A workflow's id, a playbook's name, or `playbooks/<name>`.
    pub id: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Releases {
    pub releases: Vec<LoggedRelease>,
}

impl Releases {
    /// Of all the releases of one unit, each with its [revision](crate::model::release::Ledger::revision).
    pub fn numbered(&self) -> impl Iterator<Item = (usize, &LoggedRelease)> {
        (1..=self.releases.len()).rev().zip(&self.releases)
    }
}

impl Remote for ListReleases {
    const NAME: &'static str = "log";
}

impl Operation for ListReleases {
    type Output = Releases;
    const ACTION: &'static str = "listing releases";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Releases> {
        let snapshot = app.deploy.reconciler.up_to_date().await.untroubled()?;
        let limit = self.limit.unwrap_or(usize::MAX);
        let Some(id) = self.id else {
            return Ok(Releases { releases: log::all_releases(snapshot.ledger()?).take(limit).collect() });
        };
        let unit = snapshot.unit(&id);
        if !snapshot.head().has_released(&unit) {
            let message = format!("`{}` has no releases", words::clip(&id, 100));
            return Err(Error::not_found(message).next(Next::ListWorkflows));
        }
        Ok(Releases { releases: log::releases_of(snapshot.ledger()?, &unit).into_iter().take(limit).collect() })
    }
}
