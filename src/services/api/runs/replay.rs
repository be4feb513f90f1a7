//! Tries recorded runs against a commit. Nothing is sent or stored.

use super::{ReplayOnFiles, Replays};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Replay {
    pub revision: String,
    pub workflows: Option<Vec<WorkflowId>>,
    pub limit: usize,
}

impl Remote for Replay {
    const NAME: &'static str = "replay";
}

impl Operation for Replay {
    type Output = Replays;
    const ACTION: &'static str = "replaying runs";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Replays> {
        let commit = app.repo.reader().revision(&self.revision)?;
        let inventory = app.deploy.site.catalogs.inventory(commit).await?;
        ReplayOnFiles { inventory, workflows: self.workflows, limit: self.limit }.perform(app, caller).await
    }
}
