//! Hands a run to another owner.

use crate::adapters::system;
use crate::model::access::LOCAL;
use crate::model::run::{Expected, Run, RunSummary};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct AssignRun {
    pub id: RunId,
    /// The name of a token or a person.
    pub to: String,
    #[serde(skip)]
    pub expected: Expected,
}

/// The names that a run can be handed to.
pub struct ListOwners;

impl Operation for ListOwners {
    type Output = Vec<String>;
    const ACTION: &'static str = AssignRun::ACTION;
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<String>> {
        app.auth.possible_owners().await
    }
}

impl Remote for AssignRun {
    const NAME: &'static str = "assign";
}

impl Operation for AssignRun {
    type Output = RunSummary;
    const ACTION: &'static str = "handing a run over";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let owners = app.auth.possible_owners().await?;
        if self.to != LOCAL && !owners.contains(&self.to) {
            let message = format!(
                "no token named `{}` is in use that can take steps, and no such person",
                words::clip(&self.to, 100)
            );
            return Err(
                Error::not_found(message).hint(words::suggest_or_list(&self.to, owners.iter().map(String::as_str)))
            );
        }
        ensure_children_stay_independent(app, &app.runs.find(caller, &self.id).await?, &self.to).await?;
        let hand_over = |run: &mut Run| {
            run.ensure_running()?;
            self.expected.ensure(run, String::new)?;
            if run.owner == self.to {
                return Err(Error::refused(format!("the run belongs to {} already", self.to)));
            }
            Ok(Some(run.hand_over(&self.to, system::secret()?)))
        };
        Ok(RunSummary::from(&app.runs.amend(caller, &self.id, hand_over).await?.run))
    }
}

/// No token gets both an independent child and its parent.
async fn ensure_children_stay_independent(app: &App, run: &Run, to: &str) -> Result<()> {
    if let Some((parent, childhood)) = run.parent.as_ref().zip(run.childhood.as_ref()) {
        let parent = app.store.run(parent).await?;
        let waiting = parent.filter(|it| it.delegation().is_some_and(|it| it.id == childhood.delegation));
        waiting.map_or(Ok(()), |parent| parent.ensure_independent_of(to))?;
    }
    let Some(delegation) = run.delegation().filter(|it| it.is_independent) else { return Ok(()) };
    let mut children = app.store.children(&run.id).await?.into_iter();
    match children.find(|it| it.execution_id.starts_with(&delegation.id) && it.owner.as_deref() == Some(to)) {
        Some(child) => Err(Error::refused(format!("`{to}` has this run's independent child {}", child.execution_id))
            .hint("hand the run to another token, or wait until it has moved on")),
        None => Ok(()),
    }
}
