//! One playbook at a pin.

use crate::model::pin::PlaybookSpec;
use crate::model::release::Unit;
use crate::model::release::log::{self, LoggedRelease};
use crate::model::workflow::file::Role;
use crate::services::api::prelude::*;

pub struct ReadPlaybook(pub PlaybookSpec);

pub struct FoundPlaybook {
    pub commit: CommitId,
    pub version: String,
    pub description: String,
    pub body: String,
    /// The workflows that reach it.
    pub used_by: Vec<WorkflowId>,
    pub releases: Vec<LoggedRelease>,
}

impl Operation for ReadPlaybook {
    type Output = FoundPlaybook;
    const ACTION: &'static str = "reading a playbook";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<FoundPlaybook> {
        let PlaybookSpec { id: name, pin } = self.0;
        let unit = Unit::playbook(&name);
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let located = snapshot.locate(&unit, pin.as_ref(), caller)?;
        let inventory = app.deploy.site.catalogs.inventory(located.commit).await?;
        let catalog = app.deploy.site.catalogs.load(|blobs| inventory.load(unit.item(&inventory), blobs)).await?;
        let playbook = catalog.playbook(&name).ok_or_else(|| {
            let hint = words::suggest_or_list(&name, catalog.outlines(Role::Playbook).map(|it| it.name.as_str()));
            Error::not_found(format!("there is no playbook `{}`", words::clip(&name, 100)))
                .code(Code::PlaybookNotFound)
                .hint(hint)
        })?;
        let users = catalog.outlines(Role::Workflow).filter(|it| catalog.names_reached(it).1.contains(&*name));
        Ok(FoundPlaybook {
            commit: located.commit,
            version: snapshot.label(&located, &unit, &catalog)?,
            description: playbook.description.clone(),
            body: playbook.body.source().to_owned(),
            used_by: users.map(|it| it.name.as_str().into()).collect(),
            releases: log::releases_of(snapshot.ledger()?, &unit),
        })
    }
}
