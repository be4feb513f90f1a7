//! Changes a workflow or a playbook, as one checked commit.

use crate::adapters::git::Author;
use crate::model::edit::{Destination, Edit};
use crate::services::api::prelude::*;
use crate::services::authoring::{Committed, Terms};

pub struct CommitEdit {
    pub edit: Edit,
    pub destination: Destination,
}

impl Operation for CommitEdit {
    type Output = Committed;
    const ACTION: &'static str = "editing";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Committed> {
        let terms = Terms {
            author: Author::of(&caller.principal),
            branch: app.authoring.branch_for(caller, &self.destination)?,
            destination: &self.destination,
            may_change_others: true,
            is_by_agent: caller.is_agent(),
            switch: None,
        };
        app.authoring.commit(terms, |base| self.edit.plan(base)).await
    }
}
