//! The post-receive hook's work: deploys a push that has landed, and gives the records of its commits.

use std::sync::Arc;

use crate::model::release::Record;
use crate::services::api::prelude::*;
use crate::services::deploy::Push;

pub struct DeployPush(pub Push);

impl Operation for DeployPush {
    type Output = Vec<Arc<Record>>;
    const ACTION: &'static str = "pushing";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::Tags;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<Arc<Record>>> {
        app.deploy.push_gate().deploy(&self.0).await
    }
}
