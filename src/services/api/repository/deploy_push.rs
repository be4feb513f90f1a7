//! The post-receive hook's work: deploys a push that has landed, and says what it has done.

use std::sync::Arc;

use crate::model::release::Record;
use crate::services::api::prelude::*;
use crate::services::deploy::Push;
use crate::services::runs::Reached;

pub struct DeployPush(pub Push);

pub struct Pushed {
    /// Those of the push's commits, oldest first.
    pub records: Vec<Arc<Record>>,
    pub reached: Reached,
    /// Says so where no workflow is deployed now.
    pub emptiness: Option<String>,
}

impl Operation for DeployPush {
    type Output = Pushed;
    const ACTION: &'static str = "pushing";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::Tags;

    async fn perform(self, app: &App, _: &Caller) -> Result<Pushed> {
        let records = app.deploy.deploy_push(&self.0).await?;
        let snapshot = app.deploy.reconciler.last();
        let before = match records.first() {
            Some(first) => snapshot.ledger()?.deployed_before(first),
            None => None,
        };
        let reached = match before.zip(records.iter().rfind(|record| record.was_deployed())) {
            Some((before, after)) => app.runs.reached_between(before, after.commit).await?,
            None => Reached::default(),
        };
        Ok(Pushed { records, reached, emptiness: snapshot.emptiness() })
    }
}
