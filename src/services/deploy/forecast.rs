//! What would happen: verdicts and versions for commits and files that aren't deployed.

use std::sync::Arc;

use super::Deploy;
use super::walk::{Judgement, Walk};
use crate::adapters::threads::blocking;
use crate::model::change::{self, Comparison};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::{Unit, UnitKind, verdict};
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, Inventory};

/// The later end of a comparison.
#[derive(Clone, Copy)]
pub struct End<'a> {
    pub inventory: &'a Arc<Inventory>,
    /// None for files that aren't committed.
    pub commit: Option<CommitId>,
}

#[derive(PartialEq)]
pub enum Blame {
    Nobody,
    Draft,
    /// The commit under the draft has them all.
    Base,
}

impl Deploy {
    /// Does the job on a walk that leaves nothing behind.
    async fn walking<T>(&self, job: impl FnOnce(&mut Walk<'_>) -> Result<T>) -> Result<T> {
        let (ledger, cache) = self.reconciler.starting_point().await?;
        blocking(|| job(&mut Walk::new(&self.site, &self.site.repo.reader(), ledger, cache)))
    }

    /// The same once the walk has come as far as `base`.
    async fn after<T>(&self, base: Option<CommitId>, job: impl FnOnce(&mut Walk<'_>) -> Result<T>) -> Result<T> {
        self.walking(|walk| {
            match base {
                Some(base) => drop(walk.to(base, None)?),
                None => walk.ledger.rewind(0),
            }
            job(walk)
        })
        .await
    }

    /// The verdict on a commit, as the daemon would reach it.
    pub async fn judge_commit(&self, commit: CommitId, floor: Level) -> Result<Judgement> {
        let inventory = match Judgement::or_over_limit(self.site.catalogs.inventory(commit).await)? {
            Ok(inventory) => inventory,
            Err(refusal) => return Ok(refusal),
        };
        let commit = self.site.repo.reader().commit(commit)?;
        self.walking(|walk| {
            walk.up_to(commit.id)?;
            walk.judge(&inventory, Some(&commit), floor)
        })
        .await
    }

    /// The verdict on files as a commit on top of `base`.
    pub async fn judge_draft(
        &self,
        base: Option<CommitId>,
        inventory: &Arc<Inventory>,
        floor: Level,
    ) -> Result<Judgement> {
        self.after(base, |walk| walk.judge(inventory, None, floor)).await
    }

    /// Whose errors those of a draft on top of `base` are. Where some are its own, the judgement keeps only those.
    pub async fn put_blame(&self, base: CommitId, draft: &Inventory, judgement: &mut Judgement) -> Result<Blame> {
        if !judgement.is_refusal() {
            return Ok(Blame::Nobody);
        }
        if self.reconciler.last().ledger()?.position_on_chain(base).is_some() {
            return Ok(Blame::Draft);
        }
        let known = self.judge_draft(Some(base), &self.site.catalogs.inventory(base).await?, Level::Error).await?;
        let own = verdict::brought(&known.diagnostics, judgement.diagnostics.clone(), draft);
        if !verdict::has_errors(&own) {
            return Ok(Blame::Base);
        }
        judgement.diagnostics = own;
        Ok(Blame::Draft)
    }

    /// Compares a commit with other files.
    pub async fn compare(&self, base: CommitId, end: End<'_>) -> Result<Comparison> {
        let before = self.site.catalogs.inventory(base).await?;
        let [old, new] = self.site.catalogs.load(|blobs| Catalog::load_change(&before, end.inventory, blobs)).await?;
        let mut comparison = blocking(|| change::compare(&old, &new));
        let snapshot = self.reconciler.up_to_date().await;
        comparison.channels = snapshot.channel_moves(&before, end.inventory).await?;
        let mut comparison = self.with_versions(comparison, base, end, None).await?;
        snapshot.note_closings(&mut comparison, [&before, end.inventory]).await?;
        Ok(comparison)
    }

    /// The one rule for the versions that a comparison shows, in place of those that the files state.
    ///
    /// A deployed commit has the versions that it was given. Any other base has those that it would get after its own
    /// history, and any other end those that it would get on top of the base.
    ///
    /// `workflow_at_base` names the earlier workflow where two are compared that may be unrelated.
    pub async fn with_versions(
        &self,
        mut comparison: Comparison,
        base: CommitId,
        end: End<'_>,
        workflow_at_base: Option<&str>,
    ) -> Result<Comparison> {
        let ledger = self.reconciler.up_to_date().await.untroubled()?.ledger()?.clone();
        let deployed_end = end.commit.filter(|commit| ledger.position_on_chain(*commit).is_some());
        self.after(Some(base), |walk| {
            let planned = if deployed_end.is_some() { Vec::new() } else { walk.plan(end.inventory, end.commit)? };
            let at_base = |unit: &Unit| walk.ledger.latest_version(unit).cloned();
            let at_end = |unit: &Unit| match deployed_end {
                Some(commit) => ledger.version_at(unit, commit).cloned(),
                None => {
                    planned.iter().find(|it| it.unit == *unit).map(|it| it.version.clone()).or_else(|| at_base(unit))
                }
            };
            let workflows = comparison.workflows.iter_mut().map(|it| (UnitKind::Workflow, workflow_at_base, it));
            let playbooks = comparison.playbooks.iter_mut().map(|it| (UnitKind::Playbook, None, it));
            let skills = comparison.skills.iter_mut().map(|it| (UnitKind::Skill, None, it));
            for (kind, name_at_base, change) in workflows.chain(playbooks).chain(skills) {
                let earlier_id = name_at_base.or(change.renamed_from.as_deref()).unwrap_or(&change.id);
                let earlier = Unit { kind, id: earlier_id.to_owned() };
                let later = Unit { kind, id: change.id.clone() };
                change.from = change.from.take().map(|stated| at_base(&earlier).unwrap_or(stated));
                change.to = change.to.take().map(|stated| at_end(&later).unwrap_or(stated));
            }
            Ok(comparison)
        })
        .await
    }
}
