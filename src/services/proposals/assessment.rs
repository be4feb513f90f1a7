//! The verdict on a branch, as it would be once merged.

use std::sync::Arc;

use super::merge::{Manner, merge};
use crate::adapters::git::Oid;
use crate::model::change::Comparison;
use crate::model::check::Diagnostic;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, State};
use crate::model::release::{Release, verdict};
use crate::model::workflow::Inventory;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::Role;
use crate::services::deploy::{Deploy, End};

pub struct Assessment {
    /// The whole repository's tree after the merge.
    pub tree: Oid,
    /// A line for each.
    pub conflicts: Vec<String>,
    /// The errors of the result, and the warnings that it brings.
    pub diagnostics: Vec<Diagnostic>,
    pub releases: Vec<Arc<Release>>,
    /// The tip, and the result. With conflicts there is no result, so these are where the branch forked, and its head.
    pub base: CommitId,
    pub before: Arc<Inventory>,
    pub after: Arc<Inventory>,
}

impl Assessment {
    /// This blocks between its waits.
    pub async fn of(deploy: &Deploy, tip: CommitId, head: CommitId, manner: Manner) -> Result<Self> {
        let (repo, catalogs) = (&deploy.site.repo, &deploy.site.catalogs);
        let fork = repo.merge_base(tip, head).ok_or_else(|| {
            Error::refused(format!("the branch shares no history with `{}`", deploy.site.settings.branch))
        })?;
        let [from, to] = [fork, head].map(|commit| repo.reader().commit(commit).map(|it| it.tree));
        repo.reader().ensure_small_change(from?, to?)?;
        let mut merged = merge(repo, [fork, tip, head], manner)?;
        if manner == Manner::ByLine {
            // The forge itself reports the others, and they don't change the verdict.
            merged.conflicts.retain(|path, _| repo.project().strip(path).and_then(Role::of).is_some());
        }
        let lines = merged.conflicts.iter().flat_map(|(path, details)| match details.as_slice() {
            [] => vec![format!("`{path}` was changed on both sides")],
            _ => details.iter().map(|detail| format!("`{path}`: {detail}")).collect(),
        });
        let conflicts: Vec<String> = lines.collect();
        let (base, tree) =
            if conflicts.is_empty() { (tip, merged.tree) } else { (fork, repo.reader().commit(head)?.tree) };
        let (before, after) = (catalogs.inventory(base).await?, catalogs.of_tree(tree)?);

        let messages = repo.messages(tip, head)?;
        let judgement = deploy.judge_draft(Some(base), &after, Some(&messages), Level::Error).await?;
        let diagnostics = [judgement.diagnostics, verdict::new_warnings(&before, &after, repo)?].concat();
        let releases = if conflicts.is_empty() { judgement.releases } else { Vec::new() };
        Ok(Self { tree, conflicts, diagnostics, releases, base, before, after })
    }

    pub fn outlook(&self) -> Outlook {
        let state = match self {
            _ if !self.conflicts.is_empty() => State::Conflicts,
            _ if verdict::has_errors(&self.diagnostics) => State::Fails,
            _ => State::Ready,
        };
        Outlook {
            conflicts: self.conflicts.clone(),
            diagnostics: self.diagnostics.clone(),
            releases: self.releases.iter().map(|release| release.to_string()).collect(),
            ..Outlook::only(state)
        }
    }

    pub async fn comparison(&self, deploy: &Deploy) -> Result<Comparison> {
        deploy.compare(self.base, End { inventory: &self.after, commit: None }).await
    }
}
