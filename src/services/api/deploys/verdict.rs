//! Whether a revision is live or was refused. There is no answer while it is neither.

use crate::model::ids::HashPrefix;
use crate::model::release::log::LoggedDeploy;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct GetVerdict {
    pub revision: String,
}

impl Remote for GetVerdict {
    const NAME: &'static str = "verdict";
}

impl Operation for GetVerdict {
    type Output = Option<LoggedDeploy>;
    const ACTION: &'static str = "reading the deploy log";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::ServedHistory;

    async fn perform(self, app: &App, _: &Caller) -> Result<Option<LoggedDeploy>> {
        let ledger = app.deploy.reconciler.reconcile().await.untroubled()?.ledger()?.clone();
        let commit = app.repo.reader().revision(&self.revision);
        let (commit, own_record) = match HashPrefix::parse(&self.revision) {
            // A hash may name a commit that the repository lacks: one that hasn't arrived yet, or was turned away.
            Some(prefix) => (commit.ok(), ledger.record_matching(&prefix)),
            None => commit.map(|commit| (Some(commit), ledger.record_of(commit)))?,
        };
        let still_holds = own_record.filter(|it| !it.was_deployed() || ledger.position_on_chain(it.commit).is_some());
        // A commit that came in through a merge has no record of its own.
        let merged_into =
            || ledger.chain().last().filter(|it| commit.is_some_and(|own| app.repo.is_ancestor(own, it.commit)));
        Ok(still_holds.or_else(merged_into).map(|record| LoggedDeploy::from(&**record)))
    }
}
