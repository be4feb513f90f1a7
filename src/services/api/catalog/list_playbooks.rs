//! The deployed playbooks.

use crate::services::api::prelude::*;
use crate::services::deploy::Listed;

pub struct ListPlaybooks;

impl Operation for ListPlaybooks {
    type Output = Vec<Listed>;
    const ACTION: &'static str = "listing the playbooks";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<Listed>> {
        Ok(app.deploy.reconciler.up_to_date().await.playbooks())
    }
}
