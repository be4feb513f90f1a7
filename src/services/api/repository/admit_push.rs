//! The pre-receive hook's question: may this push land?

use std::sync::Arc;

use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::deploy::Push;

pub struct AdmitPush(pub Push);

pub enum Admission {
    Admitted,
    /// With the pushed files, where the error's diagnostics are about those.
    Refused(Error, Option<Arc<Catalog>>),
}

impl Operation for AdmitPush {
    type Output = Admission;
    const ACTION: &'static str = "pushing";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::Tags;

    async fn perform(self, app: &App, _: &Caller) -> Result<Admission> {
        let gate = app.deploy.push_gate();
        let Err(error) = gate.admit(&self.0).await else { return Ok(Admission::Admitted) };
        let files = match gate.pushed_tip(&self.0) {
            Some(tip) if !error.diagnostics.is_empty() => app.deploy.site.catalogs.get(tip).await.ok(),
            _ => None,
        };
        Ok(Admission::Refused(error, files))
    }
}
