//! Pushes, as the receive hooks see them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ledger::{Record, Verdict};
use super::walk::KEPT;
use super::{Deployer, Mode, refs, settings, verdict};
use crate::adapters::git::{self, Oid, Repo};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::services::error::{Error, Result};
use crate::services::system;

pub const PROPOSALS: &str = "proposals/";
const PUSH_FILE: &str = "push.json";
/// Longer than git takes between its pre-receive hook and moving the branch.
const LANDING_MS: i64 = 3_000;

/// One line of a receive hook's input.
pub struct Update {
    old: Option<Oid>,
    new: Option<Oid>,
    name: String,
}

pub struct Push {
    pub updates: Vec<Update>,
    pub pusher: Option<String>,
    pub proposals_only: bool,
}

/// The last push that was let through.
#[derive(Serialize, Deserialize)]
struct Admitted {
    old: Option<String>,
    new: String,
    pusher: Option<String>,
    at: i64,
}

impl Update {
    pub fn parse(line: &str) -> Option<Self> {
        let mut words = line.splitn(3, ' ');
        let mut id = || words.next().and_then(git::oid).map(|id| Some(id).filter(|id| !id.is_null()));
        let (old, new) = (id()?, id()?);
        Some(Self { old, new, name: words.next()?.to_owned() })
    }
}

/// Who pushed the commit, if it came by a push. Whichever process sees it first writes that down.
pub(super) fn pusher_of(repo: &Repo, tip: Oid) -> Option<String> {
    settings::load::<Admitted>(repo, PUSH_FILE).filter(|push| tip == push.new)?.pusher
}

/// Whether git is about to move the branch from `tip` for a push. It updates a checked-out work tree before it
/// compares the ref, so another commit in that moment would leave the tree dirty.
pub fn is_landing(repo: &Repo, tip: Oid) -> bool {
    let admitted = settings::load::<Admitted>(repo, PUSH_FILE);
    admitted.is_some_and(|push| push.old == Some(tip.to_string()) && system::now() - push.at < LANDING_MS)
}

impl Deployer {
    pub fn refuse_if_mirror(&self) -> Result<()> {
        match &self.shared.remote {
            Some(remote) => {
                Err(Error::refused("this repository is a mirror, and takes no pushes")
                    .hint(format!("push to {remote}")))
            }
            None => Ok(()),
        }
    }

    /// The commit that the push puts on the deploy branch, if it puts one there.
    pub fn pushed_tip(&self, push: &Push) -> Option<Oid> {
        self.deploy_update(push)?.new
    }

    fn deploy_update<'a>(&self, push: &'a Push) -> Option<&'a Update> {
        push.updates.iter().find(|update| update.name == git::branch_ref(&self.settings().branch))
    }

    /// Lets a push through, or says why not. Only the new tip must be good, so a fix can follow a broken commit.
    pub async fn admit(&self, push: &Push) -> Result<()> {
        self.refuse_if_mirror()?;
        for Update { name, .. } in &push.updates {
            if refs::is_protected(name) {
                return Err(Error::refused(format!("`{name}` belongs to flowpin, and a push may not touch it"))
                    .hint("push branches only: releases are tagged here, and `git fetch --tags` gets them"));
            }
            if push.proposals_only && !name.starts_with(&git::branch_ref(PROPOSALS)) {
                return Err(Error::refused(format!("edits are reviewed here, so this token may not push to `{name}`"))
                    .hint(
                        "push to a branch under `proposals/`: `git push origin HEAD:refs/heads/proposals/my-change`",
                    ));
            }
        }
        let Some(update) = self.deploy_update(push) else { return Ok(()) };
        let branch = &self.settings().branch;
        let tip = update
            .new
            .ok_or_else(|| Error::refused(format!("`{branch}` is the deploy branch, and can't be deleted")))?;
        let diagnostics = self.judge_commit(tip, Level::Error).await?.diagnostics;
        if verdict::has_errors(&diagnostics) {
            let refused =
                Verdict::Refused { landed: false, diagnostics: diagnostics.iter().take(KEPT.0).cloned().collect() };
            self.log(self.shared.record(&self.repo().reader().commit(tip)?, push.pusher.as_deref(), refused)).await?;
            let message =
                format!("commit {} can't be deployed, so the push is refused", words::short(&tip.to_string()));
            return Err(Error::refused(message)
                .hint("fix it and push again; `flowpin check` gives the same verdict")
                .with(diagnostics));
        }
        let _lock = self.repo().lock()?;
        if self.branch_tip(branch)? != update.old {
            return Err(Error::refused(format!("`{branch}` moved during the push"))
                .hint("run `git pull --rebase`, and push again"));
        }
        let old = update.old.map(|old| old.to_string());
        settings::save(
            self.repo(),
            PUSH_FILE,
            &Admitted { old, new: tip.to_string(), pusher: push.pusher.clone(), at: system::now() },
        )
    }

    async fn log(&self, record: Arc<Record>) -> Result<()> {
        if self.mode == Mode::Observe {
            return Ok(());
        }
        let mut progress = self.progress.lock().await;
        loop {
            self.catch_up(&mut progress).await?;
            if self.store.append_ledger(progress.stored.records().len(), &[&record]).await? {
                return Ok(());
            }
        }
    }

    /// Deploys a push that has landed, and gives its records, oldest first.
    pub async fn received(&self, push: &Push) -> Result<Vec<Arc<Record>>> {
        let Some(Update { old, new: Some(new), .. }) = self.deploy_update(push) else { return Ok(Vec::new()) };
        let ledger = self.current().await?.ledger.clone();
        // Commits that the branch had before are no news, even where this is the first walk over them.
        let base = old.and_then(|old| self.repo().reader().merge_base(old, *new));
        let range = base.map_or(new.to_string(), |base| format!("{base}..{new}"));
        let pushed = self.repo().git().args(["rev-list", "--first-parent", &range]).text()?;
        let commits = if pushed.is_empty() { new.to_string() } else { pushed };
        let commits: std::collections::HashSet<&str> = commits.lines().collect();
        let mut seen = std::collections::HashSet::new();
        let latest =
            ledger.records().iter().rev().filter(|it| commits.contains(it.commit.as_str()) && seen.insert(&it.commit));
        let mut records: Vec<_> = latest.cloned().collect();
        records.reverse();
        Ok(records)
    }
}
