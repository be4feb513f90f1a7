//! The pre-receive hook's question: may this push land?

use std::process::Command;
use std::sync::Arc;

use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::deploy::Push;

pub struct AdmitPush {
    pub push: Push,
    /// The command that keeps the push's turn after the hook has ended, given the id of git's process.
    /// Of a repository's projects, only the last to be asked has one.
    pub keeper: Option<Keeper>,
}

pub type Keeper = Box<dyn FnOnce(u32) -> Command + Send>;

pub enum Admission {
    Admitted,
    /// With the pushed files that the error's diagnostics are about.
    Refused(Error, Option<Arc<Catalog>>),
}

impl Operation for AdmitPush {
    type Output = Admission;
    const ACTION: &'static str = "pushing";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::Tags;

    async fn perform(self, app: &App, _: &Caller) -> Result<Admission> {
        let error = match app.deploy.admit_push(&self.push).await {
            Ok(turn) => {
                self.keeper.map(|keeper| turn.hand_over(&self.push.updates, keeper)).transpose()?;
                return Ok(Admission::Admitted);
            }
            Err(error) => error,
        };
        let files = match app.deploy.pushed_tip(&self.push) {
            Some(tip) if !error.diagnostics.is_empty() => {
                app.deploy.site.catalogs.diagnosed(tip, &error.diagnostics).await.ok()
            }
            _ => None,
        };
        Ok(Admission::Refused(error, files))
    }
}
