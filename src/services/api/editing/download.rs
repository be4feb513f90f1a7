//! What a short-lived URL hands out.

use crate::model::edit::Tree;
use crate::model::output_file::OutputFile;
use crate::model::workflow::syntax::Syntax;
use crate::services::api::prelude::*;
use crate::services::api::{GetRunFiles, GetRunSkill};
use crate::services::auth::grants::{Grant, Ticket};

pub struct Download {
    pub ticket: Ticket,
    /// A look that doesn't use a single-use URL up.
    pub is_peek: bool,
}

pub enum Downloaded {
    Workflow(Syntax, Vec<u8>),
    /// Those of a `materialize` node or a skill. Their URL works as often as it is asked, until it expires.
    Files(Vec<OutputFile>),
}

impl Operation for Download {
    type Output = Downloaded;
    const ACTION: &'static str = "downloading";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Downloaded> {
        match &self.ticket.grant {
            Grant::Files { run } => GetRunFiles(run.clone()).perform(app, caller).await.map(Downloaded::Files),
            Grant::Skill { run, name } => {
                GetRunSkill { id: run.clone(), name: name.clone() }.files(app, caller).await.map(Downloaded::Files)
            }
            Grant::Download { commit, path, .. } => {
                let bytes = app.deploy.site.catalogs.tree(*commit).await?.bytes(path)?;
                if !self.is_peek {
                    self.ticket.spend(&app.store).await?;
                }
                Ok(Downloaded::Workflow(Syntax::of(path), bytes.ok_or_else(|| Error::not_found("the file is gone"))?))
            }
            Grant::Start { .. } => Err(crate::services::auth::grants::gone()),
            Grant::Upload { .. } => {
                Err(Error::invalid("this URL is for an upload").hint("send the file with `curl -T FILE URL`"))
            }
        }
    }
}
