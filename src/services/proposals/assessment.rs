//! The verdict on a branch, as it would be once merged.

use std::sync::Arc;

use super::merge::{Manner, merge};
use crate::adapters::git::Oid;
use crate::model::change::Comparison;
use crate::model::check::Diagnostic;
use crate::model::error::{Code, Error, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, State};
use crate::model::release::{ChannelEffect, Release, verdict};
use crate::model::workflow::Inventory;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::Role;
use crate::services::deploy::{Blame, Deploy, End};

pub struct Assessment {
    /// The whole repository's tree after the merge.
    pub tree: Oid,
    /// A line for each.
    pub conflicts: Vec<String>,
    /// As an [`Outlook`] has them.
    pub diagnostics: Vec<Diagnostic>,
    is_blocked: bool,
    pub releases: Vec<Arc<Release>>,
    /// The tip, and the result. With conflicts there is no result, so these are where the branch forked, and its head.
    /// In place of files that are past a limit stand those that are live.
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
        let (base, before, excess) =
            match (catalogs.inventory(base).await, deploy.reconciler.last().head().deployed.as_ref()) {
                (Err(error), Some(live)) if error.code == Code::OverLimit => {
                    (live.commit, catalogs.inventory(live.commit).await?, error.diagnostics)
                }
                (before, _) => (base, before?, Vec::new()),
            };
        let after = match catalogs.of_tree(tree) {
            Err(error) if error.code == Code::OverLimit && !excess.is_empty() => {
                let after = before.clone();
                return Ok(Self {
                    tree,
                    conflicts,
                    diagnostics: excess,
                    is_blocked: true,
                    releases: Vec::new(),
                    base,
                    before,
                    after,
                });
            }
            after => after?,
        };
        let mut judgement = deploy.judge_draft(Some(base), &after, Level::Error).await?;
        let is_blocked = deploy.put_blame(base, &after, &mut judgement).await? == Blame::Base;
        let diagnostics = [judgement.diagnostics, verdict::new_warnings(&before, &after, repo)?].concat();
        let releases = if conflicts.is_empty() { judgement.releases } else { Vec::new() };
        Ok(Self { tree, conflicts, diagnostics, is_blocked, releases, base, before, after })
    }

    pub fn outlook(&self) -> Outlook {
        let state = match self {
            _ if !self.conflicts.is_empty() => State::Conflicts,
            _ if self.is_blocked => State::Blocked,
            _ if verdict::has_errors(&self.diagnostics) => State::Fails,
            _ => State::Ready,
        };
        Outlook {
            conflicts: self.conflicts.clone(),
            diagnostics: self.diagnostics.clone(),
            releases: self.releases.iter().map(|release| release.to_string()).collect(),
            channels: ChannelEffect::all(&self.before, &self.after, &self.releases)
                .iter()
                .map(ToString::to_string)
                .collect(),
            ..Outlook::only(state)
        }
    }

    /// The fix of a refused tip also deploys all else that is in that tip, so it is compared with what is live.
    pub async fn comparison(&self, deploy: &Deploy) -> Result<Comparison> {
        let snapshot = deploy.reconciler.last();
        let is_refused = snapshot.ledger()?.record_of(self.base).is_some_and(|record| record.refusal().is_some());
        let live = snapshot.head().deployed.as_ref().filter(|_| is_refused && self.outlook().state == State::Ready);
        deploy.compare(live.map_or(self.base, |live| live.commit), End { inventory: &self.after, commit: None }).await
    }
}
