//! What would happen: verdicts and versions for commits and files that aren't deployed.

use std::sync::Arc;

use super::Deployer;
use super::ledger::{Ledger, Unit};
use super::walk::{Judgement, Subject, Walk};
use crate::adapters::git::Oid;
use crate::model::change::{self, Comparison};
use crate::model::workflow::Catalog;
use crate::model::workflow::config::Level;
use crate::services::error::Result;
use crate::services::system::blocking;

impl Deployer {
    /// Does the job on a walk that has come as far as `base`, and that leaves nothing behind.
    async fn after<T: Send + 'static>(
        &self,
        base: Option<Oid>,
        job: impl FnOnce(&mut Walk<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut progress = self.progress.lock().await;
        self.catch_up(&mut progress).await?;
        let live = self.last().ledger.clone();
        let ledger =
            if live.records().len() > progress.stored.records().len() { live } else { progress.stored.clone() };
        let (shared, memory) = (self.shared.clone(), progress.memory.clone());
        drop(progress);
        blocking(move || {
            let reader = shared.repo.reader();
            let mut walk = Walk::new(&shared, &reader, Ledger::clone(&ledger), memory);
            match base {
                Some(base) => drop(walk.to(base, None)?),
                None => walk.ledger.rewind(0),
            }
            job(&mut walk)
        })
        .await
    }

    /// The verdict on a commit, as the daemon would reach it.
    pub async fn judge_commit(&self, commit: Oid, floor: Level) -> Result<Judgement> {
        let (catalog, commit) = (self.catalog(commit).await?, self.repo().reader().commit(commit)?);
        self.after(commit.parents.first().copied(), move |walk| walk.judge(&catalog, Subject::Commit(&commit), floor))
            .await
    }

    /// The verdict on files as a commit on top of `base`.
    pub async fn judge_draft(
        &self,
        base: Option<Oid>,
        catalog: Arc<Catalog>,
        message: Option<String>,
        floor: Level,
    ) -> Result<Judgement> {
        self.after(base, move |walk| walk.judge(&catalog, Subject::Draft(message.as_deref()), floor)).await
    }

    /// Compares a commit with other files. The versions are those that the files would get on top of that commit.
    pub async fn compare(&self, base: Oid, after: Arc<Catalog>, after_commit: Option<Oid>) -> Result<Comparison> {
        self.current().await?;
        let before = self.catalog(base).await?;
        self.after(Some(base), move |walk| {
            let mut comparison = change::compare(&before, &after);
            let releases = walk.plan(&after, &after_commit.map(|commit| commit.to_string()).unwrap_or_default())?;
            let current = |unit: &Unit| Some(walk.ledger.line(unit)?.last()?.version.clone());
            let workflows = comparison
                .workflows
                .iter_mut()
                .map(|it| (Unit::workflow as fn(&str) -> _, &it.id, &it.renamed_from, &mut it.from, &mut it.to));
            let playbooks = comparison
                .playbooks
                .iter_mut()
                .map(|it| (Unit::playbook as fn(&str) -> _, &it.id, &it.renamed_from, &mut it.from, &mut it.to));
            for (unit, id, renamed_from, from, to) in workflows.chain(playbooks) {
                if from.is_some() {
                    *from = current(&unit(renamed_from.as_ref().unwrap_or(id))).or(from.take());
                }
                if to.is_some() {
                    let release = releases.iter().find(|release| release.unit == unit(id));
                    *to = release.map(|release| release.version.clone()).or_else(|| current(&unit(id))).or(to.take());
                }
            }
            Ok(comparison)
        })
        .await
    }
}
