//! Pushes, as the receive hooks see them.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Deploy, push_note, refs, walk};
use crate::adapters::git::{self, ProjectPath, RefMove, Turn};
use crate::model::check::Diagnostic;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::PROPOSALS;
use crate::model::release::UnitKind;
use crate::model::release::{Record, Verdict};
use crate::model::workflow::config::Level;

#[derive(Clone)]
pub struct Push {
    pub updates: Vec<RefMove>,
    /// The name of the token, for a push over HTTP.
    pub pusher: Option<String>,
    /// Whether the pusher may only propose changes.
    pub proposals_only: bool,
}

impl Deploy {
    pub fn ensure_takes_pushes(&self) -> Result<()> {
        let Some(remote) = &self.site.remote else { return Ok(()) };
        Err(Error::refused("this repository is a mirror, and takes no pushes").hint(format!("push to {remote}")))
    }

    /// The commit that the push puts on the deploy branch, if it puts one there.
    pub fn pushed_tip(&self, push: &Push) -> Option<CommitId> {
        self.deploy_update(push)?.new
    }

    fn deploy_update<'p>(&self, push: &'p Push) -> Option<&'p RefMove> {
        push.updates.iter().find(|update| update.name == git::branch_ref(&self.site.settings.branch))
    }

    /// Lets a push through, or says why not. It has to hold the turn that it is given until git has moved its refs.
    pub async fn admit_push(&self, push: &Push) -> Result<Turn<'_>> {
        self.ensure_takes_pushes()?;
        let has_tags = push.updates.iter().any(|update| update.name.starts_with(refs::TAGS));
        let has_skills = has_tags && self.reconciler.up_to_date().await.head().has_released_a(UnitKind::Skill);
        push.updates
            .iter()
            .try_for_each(|update| ensure_may_update(self.site.repo.project(), push, &update.name, has_skills))?;
        let deploy_update = self.deploy_update(push);
        // The verdict may take long, and holds for as long as the branch stays where the pusher saw it.
        if let Some(update) = deploy_update {
            self.ensure_deployable(push, update).await?;
        }
        let turn = self.site.repo.take_turn()?;
        for RefMove { name, old, .. } in &push.updates {
            // Git would find this out too, but only after it has updated the work tree.
            if let Some(branch) = name.strip_prefix("refs/heads/")
                && self.site.repo.reader().branch(branch)? != *old
            {
                return Err(
                    Error::refused(format!("`{branch}` moved during the push")).hint("run `git pull`, and push again")
                );
            }
        }
        if let Some(tip) = self.pushed_tip(push) {
            push_note::leave(&self.site.repo, tip, push.pusher.clone())?;
        }
        Ok(turn)
    }

    /// Only the new tip must be good, so a fix can follow a broken commit.
    async fn ensure_deployable(&self, push: &Push, update: &RefMove) -> Result<()> {
        let branch = &self.site.settings.branch;
        let Some(tip) = update.new else {
            return Err(Error::refused(format!("`{branch}` is the deploy branch, and can't be deleted")));
        };
        if self.passes_by(update)? {
            return Ok(());
        }
        let judgement = self.judge_commit(tip, Level::Error).await?;
        if judgement.is_refusal() {
            self.record_refusal(push, tip, &judgement.diagnostics).await?;
            return Err(Error::refused(format!("commit {} can't be deployed, so the push is refused", tip.short()))
                .hint("fix it and push again; `flowpin check` gives the same verdict")
                .with_diagnostics(judgement.diagnostics));
        }
        Ok(())
    }

    /// Whether the push leaves a project in a folder alone. Other work in the repository then never waits for flowpin,
    /// and is not refused for a fault that it didn't bring.
    fn passes_by(&self, update: &RefMove) -> Result<bool> {
        let (Some(old), Some(new)) = (update.old, update.new) else { return Ok(false) };
        let reader = self.site.repo.reader();
        Ok(!reader.project().is_top() && reader.project_tree(old)? == reader.project_tree(new)?)
    }

    async fn record_refusal(&self, push: &Push, tip: CommitId, diagnostics: &[Diagnostic]) -> Result<()> {
        let diagnostics = diagnostics.iter().take(walk::DIAGNOSTICS_OF_TIP).cloned().collect();
        let verdict = Verdict::Refused { landed: false, diagnostics };
        let commit = self.site.repo.reader().commit(tip)?;
        let record = Arc::new(walk::record(&self.site, &commit, push.pusher.as_deref(), verdict));
        self.reconciler.record_refusal(record).await
    }

    /// Deploys a push that has landed, and gives the newest record of each of its commits, oldest first.
    pub async fn deploy_push(&self, push: &Push) -> Result<Vec<Arc<Record>>> {
        let Some(update @ &RefMove { old, new: Some(new), .. }) = self.deploy_update(push) else {
            return Ok(Vec::new());
        };
        if self.passes_by(update)? {
            return Ok(Vec::new());
        }
        let snapshot = self.reconciler.reconcile().await.untroubled()?;
        // Commits that the branch had before are no news, even where this is the first walk over them.
        let mut pushed: HashSet<CommitId> = self.site.repo.commits_between(old, new)?.into_iter().collect();
        pushed.insert(new);
        let newest_first = snapshot.ledger()?.records().iter().rev().filter(|record| pushed.remove(&record.commit));
        let mut records: Vec<_> = newest_first.cloned().collect();
        records.reverse();
        Ok(records)
    }
}

fn ensure_may_update(project: &ProjectPath, push: &Push, name: &str, has_skills: bool) -> Result<()> {
    if refs::is_protected(project, name, has_skills) {
        return Err(Error::refused(format!("`{name}` belongs to flowpin, and a push may not touch it"))
            .hint("push branches only: releases are tagged here, and `git fetch --tags` gets them"));
    }
    if push.proposals_only && !name.starts_with(&git::branch_ref(PROPOSALS)) {
        return Err(Error::refused(format!("edits are reviewed here, so this token may not push to `{name}`"))
            .hint("push to a branch under `proposals/`: `git push origin HEAD:refs/heads/proposals/my-change`"));
    }
    Ok(())
}
