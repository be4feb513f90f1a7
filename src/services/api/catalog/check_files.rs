//! The verdict that the daemon would reach on some files.

use crate::model::check::Diagnostic;
use crate::model::release::verdict;
use crate::model::workflow::config::Level;
use crate::services::api::prelude::*;
use crate::services::api::{Api, Overrides};
use crate::services::files::{Files, Standing};

pub struct CheckFiles {
    pub files: Files,
    /// Rules below this level are not run.
    pub floor: Level,
}

impl CheckFiles {
    /// Opens the repository's history and store only if the verdict depends on them, since that takes far longer.
    pub async fn verdict(self, overrides: &Overrides) -> Result<Vec<Diagnostic>> {
        match self.files.history_for_verdict().cloned() {
            Some(repo) => Api::call_in(repo, overrides, self).await,
            None => Ok(verdict::examine(&self.files.catalog, self.floor, None)),
        }
    }
}

impl Operation for CheckFiles {
    type Output = Vec<Diagnostic>;
    const ACTION: &'static str = "checking files";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<Diagnostic>> {
        let Files { catalog, standing } = &self.files;
        let head = app.repo.reader().revision("HEAD").ok();
        let commit = match (standing, head) {
            // An unchanged work tree is its commit, whose message may declare what the gate asks about.
            (Standing::WorkTree(_), Some(head)) => {
                let committed = app.deploy.site.catalogs.get(head).await?;
                let is_unchanged = catalog.differing(&committed).chain(committed.differing(catalog)).next().is_none();
                is_unchanged.then_some(head)
            }
            _ => self.files.commit(),
        };
        let judgement = match commit {
            Some(commit) => app.deploy.forecast().judge_commit(commit, self.floor).await?,
            None => app.deploy.forecast().judge_draft(head, catalog, None, self.floor).await?,
        };
        Ok(judgement.diagnostics)
    }
}
