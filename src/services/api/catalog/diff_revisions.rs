//! The change from a revision to another, or to the work tree.

use crate::model::change::Comparison;
use crate::model::check::Diagnostic;
use crate::model::release::verdict;
use crate::model::workflow::config::Level;
use crate::services::api::prelude::*;
use crate::services::deploy::End;
use crate::services::files::{Files, Head, Provenance, Revisions};

pub struct DiffRevisions {
    pub revisions: Revisions,
    pub with_diagnostics: bool,
}

/// A change, with what a report says besides.
pub struct Review {
    pub comparison: Comparison,
    /// Those that the change brings.
    pub diagnostics: Vec<Diagnostic>,
    pub after: Files,
}

impl Operation for DiffRevisions {
    type Output = Review;
    const ACTION: &'static str = "comparing versions";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Review> {
        let App { repo, deploy, .. } = app;
        repo.reader().require_history()?;
        let (base, head) = self.revisions.resolve(repo)?;
        let after = match head {
            Head::Commit(commit) => {
                // Only diagnostics take every file.
                let catalog = match self.with_diagnostics {
                    true => deploy.site.catalogs.whole(commit).await?,
                    false => deploy.site.catalogs.diagnosed(commit, &[]).await?,
                };
                Files { catalog, provenance: Provenance::Committed(repo.clone(), commit) }
            }
            Head::WorkTree(root) => Files::in_folder(&root)?,
        };
        let inventory = &after.catalog.inventory;
        let comparison = deploy.compare(base, End { inventory, commit: after.commit() }).await?;
        let mut diagnostics = Vec::new();
        if self.with_diagnostics {
            let now = deploy.judge_draft(Some(base), inventory, Level::Warning).await?;
            let known = verdict::examine(&*deploy.site.catalogs.whole(base).await?, Level::Warning);
            diagnostics = verdict::brought(&known, now.diagnostics, &after.catalog);
        }
        Ok(Review { comparison, diagnostics, after })
    }
}
