//! The remote that a mirror follows. The mirror is bare, and only a fetch moves its branches.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::mirror;
use super::reconciler::Reconciler;
use super::refs::{TAGS, UPSTREAM_TAGS, tag_folders};
use super::site::Site;
use super::snapshot::Snapshot;
use crate::adapters::git::{self, Git};
use crate::adapters::system;
use crate::adapters::threads::blocking;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::words;
use crate::services::state_file;

const FILE: &str = "follow.json";
const FORGE_FILE: &str = "forge.json";
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a fetch is repeated because another replica wrote to the ledger meanwhile.
const FETCH_TRIES: usize = 3;

/// How the fetches have been going.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetches {
    pub last_success: Option<i64>,
    pub error: Option<String>,
    /// How many have failed since the last success.
    #[serde(default)]
    pub failures: u32,
}

/// What became of a change to a branch.
pub enum Moved {
    Done,
    /// The branch was no longer where the change began.
    Overtaken,
    /// The remote doesn't allow it, for the reason that it gives.
    Rejected(String),
}

impl Fetches {
    pub fn seconds_since_success(&self) -> Option<i64> {
        self.last_success.map(|at| (system::now() - at) / 1000)
    }
}

pub struct Upstream {
    pub(super) site: Arc<Site>,
    reconciler: Arc<Reconciler>,
    /// Held for the whole of a fetch.
    fetching: tokio::sync::Mutex<()>,
    wake: Notify,
    fetched: Notify,
}

impl Upstream {
    pub(super) fn new(site: Arc<Site>, reconciler: Arc<Reconciler>) -> Self {
        Self { site, reconciler, fetching: <_>::default(), wake: Notify::new(), fetched: Notify::new() }
    }

    pub fn fetches(&self) -> Fetches {
        state_file::load(&self.site.repo, FILE).unwrap_or_default()
    }

    /// Why the forge was last not brought up to date, if it wasn't.
    pub fn forge_trouble(&self) -> Option<String> {
        self.site.settings.forge.as_ref().and_then(|_| state_file::load(&self.site.repo, FORGE_FILE)?)
    }

    pub fn note_forge_trouble(&self, trouble: Option<&str>) {
        if let Err(error) = state_file::save(&self.site.repo, FORGE_FILE, &trouble) {
            tracing::debug!(cause = error.message, "could not note how the forge is doing");
        }
    }

    /// Makes [`follow`](Self::follow) fetch now.
    pub fn fetch_soon(&self) {
        self.wake.notify_one();
    }

    fn git(&self) -> Git {
        mirror::talking_to_remote(&self.site.repo, self.site.remote.as_deref(), self.site.forge_token.as_deref())
    }

    /// Waits until [`follow`](Self::follow) has tried a fetch since this last returned. It is for one waiter.
    pub async fn next_fetch(&self) {
        self.fetched.notified().await;
    }

    /// Fetches one ref that no branch has, such as the head of a fork's pull request. It holds up no other fetch.
    pub async fn fetch_foreign(&self, theirs: &str, ours: &str) -> Result<()> {
        let git = self.git().config("fetch.fsckObjects", "true").args(["fetch", "--quiet", "--no-tags", "--refmap="]);
        let git = git.args(["--no-write-fetch-head", "--no-auto-gc", "origin", &format!("+{theirs}:{ours}")]);
        Ok(git.within(DEFAULT_TIMEOUT).await.map(drop)?)
    }

    /// Fetches and deploys. With the remote down, the last good commit stays in service.
    pub async fn fetch(&self, timeout: Duration) -> Result<Arc<Snapshot>> {
        let _turn = self.fetching.lock().await;
        let mut tries = 0;
        loop {
            let length_before = self.reconciler.reconcile().await.head().length;
            self.fetch_refs(timeout).await?;
            let snapshot = self.reconciler.reconcile_after_fetch(Some(length_before)).await;
            // Another replica wrote during the fetch, so this one can't tell whose tip is newer.
            let was_overtaken = snapshot.head().length > length_before
                && snapshot.head().tip.as_ref().map(|record| record.commit) != snapshot.tip;
            tries += 1;
            if !was_overtaken || tries == FETCH_TRIES {
                return Ok(snapshot);
            }
        }
    }

    async fn fetch_refs(&self, timeout: Duration) -> Result<()> {
        // Tags come first, so that they are there by the time the branch moves.
        let tags = tag_folders(self.site.repo.project()).map(|it| format!("+{TAGS}{it}*:{UPSTREAM_TAGS}{it}*"));
        let command = || {
            let git = self.git().args(["fetch", "--quiet", "--prune", "--no-tags", "--refmap=", "origin"]);
            git.args(&tags).args(["+refs/heads/*:refs/heads/*"])
        };
        let fetch = || mirror::fetch(&self.site.repo, command, timeout);
        let mut fetched = fetch().await;
        // An earlier fetch may have been killed.
        if fetched.is_err() && blocking(|| self.site.repo.remove_stale_locks(git::Reach::AllRefs)).unwrap_or(false) {
            fetched = fetch().await;
        }
        let before = self.fetches();
        let fetches = match &fetched {
            Ok(()) => Fetches { last_success: Some(system::now()), error: None, failures: 0 },
            Err(error) => {
                Fetches { error: Some(error.to_string()), failures: before.failures.saturating_add(1), ..before }
            }
        };
        state_file::save(&self.site.repo, FILE, &fetches)?;
        Ok(fetched?)
    }

    /// Moves a branch of the remote on from `tip`, or without a commit deletes it. Then it fetches.
    pub async fn push(&self, commit: Option<CommitId>, branch: &str, tip: Option<CommitId>) -> Result<Moved> {
        let name = git::branch_ref(branch);
        let arguments = match commit {
            Some(commit) => vec![format!("{commit}:{name}")],
            None => vec![
                format!("--force-with-lease={name}:{}", tip.map(|tip| tip.to_string()).unwrap_or_default()),
                format!(":{name}"),
            ],
        };
        let pushed = self.push_refs(arguments, DEFAULT_TIMEOUT).await;
        let fetched = self.fetch(DEFAULT_TIMEOUT).await;
        self.fetched.notify_one();
        // If only the fetch failed, the remote has the commit, and the next fetch will bring it.
        let Err(refusal) = pushed else { return Ok(Moved::Done) };
        match (self.site.repo.reader().branch(branch)?, commit) {
            // The push arrived, and its answer was lost.
            (Some(now), Some(commit)) if self.site.repo.is_ancestor(commit, now) => Ok(Moved::Done),
            (None, None) => Ok(Moved::Done),
            (now, _) if fetched.is_ok() && now != tip => Ok(Moved::Overtaken),
            _ => rejection(&refusal.message).map(Moved::Rejected).ok_or(refusal),
        }
    }

    pub(super) async fn push_refs(&self, refspecs: impl IntoIterator<Item = String>, timeout: Duration) -> Result<()> {
        let push = self.git().args(["push", "--quiet", "--no-verify", "origin"]).args(refspecs);
        Ok(push.within(timeout).await.map(drop)?)
    }

    /// Fetches at every interval, and at once when woken. It never returns.
    pub async fn follow(&self, interval: Duration, timeout: Duration) {
        let mut was_failing = false;
        // The length of the ledger when its tags were last pushed.
        let mut tags_pushed_at = 0;
        loop {
            let fetched = self.fetch(timeout).await;
            match &fetched {
                Ok(_) if was_failing => tracing::info!("the remote answers again"),
                Err(error) if !was_failing => {
                    tracing::warn!(cause = error.message, "could not fetch; serving the last good commit");
                }
                _ => {}
            }
            was_failing = fetched.is_err();
            self.fetched.notify_one();
            if let Ok(length) = fetched.map(|snapshot| snapshot.head().length)
                && self.site.settings.push_tags
                && length != tags_pushed_at
                && self.push_tags(timeout).await
            {
                tags_pushed_at = length;
            }
            let _ = tokio::time::timeout(interval, self.wake.notified()).await;
        }
    }
}

/// The remote's own words, if git's complaint, on one line, says that the remote turned the push down.
pub(super) fn rejection(complaint: &str) -> Option<String> {
    let (before, after) = complaint.split_once("! [remote rejected]")?;
    let said = before.rsplit_once(" To ").and_then(|(said, _)| said.split_once("remote:")).map_or("", |(_, said)| said);
    let said = words::one_line(&said.replace("remote:", " ").replace("error:", " "));
    let summary = || after.split_once('(')?.1.split_once(')').map(|(summary, _)| summary.to_owned());
    Some(if said.is_empty() { summary().unwrap_or_default() } else { words::clip(&said, 300) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejection_is_told_from_a_failure() {
        let end = "To host/a.git ! [remote rejected] 1a2b -> main (hook declined) error: failed to push some refs";
        let said = rejection(&format!("could not run `git push`: remote: remote: error: Not allowed {end}"));
        assert_eq!(said.as_deref(), Some("Not allowed"));
        assert_eq!(rejection(&format!("could not run `git push`: {end}")).as_deref(), Some("hook declined"));
        assert_eq!(rejection("could not run `git push`: fatal: unable to access"), None);
    }
}
