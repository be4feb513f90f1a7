//! Moving a branch together with its audit record, which lies in another store than git's.
//!
//! The intent is stored, the branch is moved, and the intent becomes the record. Whoever finds an intent that a crash has
//! left asks git whether it came true.

use std::time::Duration;

use super::{Authoring, land};
use crate::adapters::git::Turn;
use crate::adapters::system;
use crate::model::audit::{Act, Intent};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::services::deploy::Moved;

/// No push to a remote takes longer, and no other replica's move.
const LONGEST_MOVE: Duration = Duration::from_mins(10);

impl Authoring {
    /// [`land::move_branch`], with a record if `deed` names who does what.
    pub(super) async fn move_audited(
        &self,
        turn: &Turn<'_>,
        branch: &str,
        (tip, commit): (Option<CommitId>, Option<CommitId>),
        deed: Option<(&str, Act)>,
    ) -> Result<Moved> {
        // This move may delete the branch that shows what became of an earlier one.
        self.settle(turn).await?;
        let moving = land::move_branch(&self.deploy, turn, branch, tip, commit);
        let Some((by, act)) = deed else { return moving.await };
        let intent = Intent { at: system::now(), by: by.to_owned(), act, branch: branch.to_owned(), commit };
        let store = &self.deploy.site.store;
        let id = store.add_intent(&intent).await?;
        // After an error the branch may have moved all the same, so the intent stays.
        let moved = moving.await?;
        if let Err(error) = store.end_intent(&id, matches!(moved, Moved::Done).then(|| intent.record()).as_ref()).await
        {
            tracing::error!(%error, "could not write an audit record yet");
        }
        Ok(moved)
    }

    /// Records the acts that a crash has parted from their records. This may block.
    pub async fn settle_audit(&self) -> Result<()> {
        if self.deploy.site.store.intents().await?.is_empty() {
            return Ok(());
        }
        let _first_in_line = self.queue.lock().await;
        self.settle(&self.deploy.site.repo.take_turn()?).await
    }

    async fn settle(&self, _: &Turn<'_>) -> Result<()> {
        let site = &self.deploy.site;
        for (id, intent) in site.store.intents().await? {
            if self.has_come_true(&intent)? {
                site.store.end_intent(&id, Some(&intent.record())).await?;
            } else if self.is_over(&intent) {
                site.store.end_intent(&id, None).await?;
            }
        }
        Ok(())
    }

    fn has_come_true(&self, Intent { branch, commit, .. }: &Intent) -> Result<bool> {
        let site = &self.deploy.site;
        let tip = site.repo.reader().branch(branch)?;
        let Some(commit) = *commit else { return Ok(tip.is_none()) };
        let is_on_a_branch = [tip, site.tip()?].into_iter().flatten().any(|tip| site.repo.is_ancestor(commit, tip));
        Ok(is_on_a_branch || self.deploy.reconciler.last().ledger()?.record_of(commit).is_some())
    }

    /// Whether a move that this repository doesn't show can no longer turn up. The turn keeps only its own writers out.
    fn is_over(&self, intent: &Intent) -> bool {
        let has_ended_by = |time: i64| time.saturating_sub(intent.at) > LONGEST_MOVE.as_millis() as i64;
        match &self.deploy.upstream {
            Some(upstream) => upstream.fetches().last_success.is_some_and(has_ended_by),
            None => !self.deploy.site.store.is_shared() || has_ended_by(system::now()),
        }
    }
}
