//! Pushes, as the receive hooks see them.

use std::collections::HashSet;
use std::sync::Arc;

use super::forecast::Forecast;
use super::reconciler::Reconciler;
use super::site::Site;
use super::{push_note, refs, walk};
use crate::adapters::git;
use crate::model::check::Diagnostic;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::release::{Record, Verdict};
use crate::model::workflow::config::Level;

pub struct Push {
    pub updates: Vec<Update>,
    /// The name of the token, for a push over HTTP.
    pub pusher: Option<String>,
    /// Whether the pusher may only propose changes.
    pub proposals_only: bool,
}

/// One ref that a push moves. Without `old` it is created, and without `new` deleted.
pub struct Update {
    old: Option<CommitId>,
    new: Option<CommitId>,
    name: String,
}

impl Update {
    /// Reads one line of a receive hook's input.
    pub fn parse(line: &str) -> Option<Self> {
        let [old, new, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        let commit = |hex| CommitId::parse(hex).map(|commit| (!commit.object().is_null()).then_some(commit));
        Some(Self { old: commit(old)?, new: commit(new)?, name: name.to_owned() })
    }
}

pub struct PushGate<'a> {
    site: &'a Site,
    reconciler: &'a Reconciler,
}

impl<'a> PushGate<'a> {
    pub(super) fn new(site: &'a Site, reconciler: &'a Reconciler) -> Self {
        Self { site, reconciler }
    }

    pub fn ensure_open(&self) -> Result<()> {
        let Some(remote) = &self.site.remote else { return Ok(()) };
        Err(Error::refused("this repository is a mirror, and takes no pushes").hint(format!("push to {remote}")))
    }

    /// The commit that the push puts on the deploy branch, if it puts one there.
    pub fn pushed_tip(&self, push: &Push) -> Option<CommitId> {
        self.deploy_update(push)?.new
    }

    fn deploy_update<'p>(&self, push: &'p Push) -> Option<&'p Update> {
        push.updates.iter().find(|update| update.name == git::branch_ref(&self.site.settings.branch))
    }

    /// Lets a push through, or says why not. Only the new tip must be good, so a fix can follow a broken commit.
    pub async fn admit(&self, push: &Push) -> Result<()> {
        self.ensure_open()?;
        push.updates.iter().try_for_each(|update| ensure_may_update(push, &update.name))?;
        let Some(update) = self.deploy_update(push) else { return Ok(()) };
        let branch = &self.site.settings.branch;
        let Some(tip) = update.new else {
            return Err(Error::refused(format!("`{branch}` is the deploy branch, and can't be deleted")));
        };
        let judgement = Forecast::new(self.site, self.reconciler).judge_commit(tip, Level::Error).await?;
        if judgement.is_refusal() {
            self.record_refusal(push, tip, &judgement.diagnostics).await?;
            return Err(Error::refused(format!("commit {} can't be deployed, so the push is refused", tip.short()))
                .hint("fix it and push again; `flowpin check` gives the same verdict")
                .with_diagnostics(judgement.diagnostics));
        }
        let _lock = self.site.repo.lock()?;
        if self.site.tip()? != update.old {
            return Err(Error::refused(format!("`{branch}` moved during the push"))
                .hint("run `git pull --rebase`, and push again"));
        }
        push_note::leave(&self.site.repo, update.old, tip, push.pusher.clone())
    }

    async fn record_refusal(&self, push: &Push, tip: CommitId, diagnostics: &[Diagnostic]) -> Result<()> {
        let diagnostics = diagnostics.iter().take(walk::DIAGNOSTICS_OF_TIP).cloned().collect();
        let verdict = Verdict::Refused { landed: false, diagnostics };
        let record = walk::record(self.site, &self.site.repo.reader().commit(tip)?, push.pusher.as_deref(), verdict);
        self.reconciler.record_refusal(record).await
    }

    /// Deploys a push that has landed, and gives the newest record of each of its commits, oldest first.
    pub async fn deploy(&self, push: &Push) -> Result<Vec<Arc<Record>>> {
        let Some(&Update { old, new: Some(new), .. }) = self.deploy_update(push) else { return Ok(Vec::new()) };
        let snapshot = self.reconciler.reconcile().await.untroubled()?;
        // Commits that the branch had before are no news, even where this is the first walk over them.
        let mut pushed: HashSet<CommitId> = self.site.repo.commits_between(old, new)?.into_iter().collect();
        pushed.insert(new);
        let newest_first = snapshot.ledger.records().iter().rev().filter(|record| pushed.remove(&record.commit));
        let mut records: Vec<_> = newest_first.cloned().collect();
        records.reverse();
        Ok(records)
    }
}

fn ensure_may_update(push: &Push, name: &str) -> Result<()> {
    if refs::is_protected(name) {
        return Err(Error::refused(format!("`{name}` belongs to flowpin, and a push may not touch it"))
            .hint("push branches only: releases are tagged here, and `git fetch --tags` gets them"));
    }
    if push.proposals_only && !name.starts_with(&git::branch_ref(refs::PROPOSALS)) {
        return Err(Error::refused(format!("edits are reviewed here, so this token may not push to `{name}`"))
            .hint("push to a branch under `proposals/`: `git push origin HEAD:refs/heads/proposals/my-change`"));
    }
    Ok(())
}
