//! The posted trials that are about a branch. Content alone ties the two together, so a rebase changes nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Assessment, Proposals};
use crate::adapters::git::Oid;
use crate::model::change::Comparison;
use crate::model::error::Result;
use crate::model::figures::Finding;
use crate::model::ids::CommitId;
use crate::model::trial::PostedTrial;
use crate::model::workflow::Inventory;
use crate::model::workflow::file::Role;
use crate::model::workflow::trial::Trial;
use crate::services::deploy::Site;

/// Of a branch, in which the content of a stale trial is looked for.
const NEWEST_COMMITS: usize = 50;
/// For each workflow.
const MOST_SHOWN: usize = 3;

impl Proposals {
    /// For each changed workflow, the trials of just this change, or else the last of an earlier state of it.
    ///
    /// `shown` has the head contents that were shown with the branch before, and that a force-push may have taken off it.
    pub async fn trials(
        &self,
        assessment: &Assessment,
        comparison: &Comparison,
        head: CommitId,
        shown: &BTreeSet<String>,
    ) -> Result<Vec<PostedTrial>> {
        let mut found = Vec::new();
        for change in &comparison.workflows {
            let posted = self.site().store.trials(&change.id).await?;
            if posted.is_empty() {
                continue;
            }
            let former_name = change.renamed_from.as_ref().unwrap_or(&change.id);
            // Of a trial that both sides have, the base's counts.
            let mut trials = self.digests(&assessment.after, assessment.tree, &change.id).await?;
            let base_tree = self.site().repo.reader().commit(assessment.base)?.tree;
            trials.extend(self.digests(&assessment.before, base_tree, former_name).await?);
            let before = self.content(&assessment.before, former_name).await;
            let contents = [before, self.content(&assessment.after, &change.id).await].map(Option::unwrap_or_default);
            let is_fresh =
                |it: &PostedTrial| it.comparison.contents == contents && it.comparison.trial_digests() == trials;
            let (mut fresh, others): (Vec<_>, Vec<_>) = posted.into_iter().partition(is_fresh);
            // A later and smaller try must not push a finding out of sight.
            fresh.sort_by_key(|it| (it.comparison.verdict != Finding::Worse, Reverse(it.comparison.head.runs)));
            fresh.dedup_by(|later, _| later.comparison.verdict == Finding::TooFewRuns);
            if fresh.is_empty() {
                let mut earlier = self.own_contents(assessment.base, head, &change.id).await?;
                earlier.extend(shown.iter().cloned());
                earlier.remove(&contents[0]);
                earlier.insert(contents[1].clone());
                let last = others.into_iter().find(|it| earlier.contains(&it.comparison.contents[1]));
                found.extend(last.map(|trial| PostedTrial { is_stale: true, ..trial }));
            }
            found.extend(fresh.into_iter().take(MOST_SHOWN));
        }
        Ok(found)
    }

    /// Those that the commits of a branch have given a workflow.
    async fn own_contents(&self, tip: CommitId, head: CommitId, workflow: &str) -> Result<BTreeSet<String>> {
        let at = async |commit| self.content(&self.site().catalogs.inventory(commit).await.ok()?, workflow).await;
        let (repo, mut contents) = (&self.site().repo, BTreeSet::new());
        for commit in repo.commits_between(Some(tip), head)?.into_iter().take(NEWEST_COMMITS) {
            contents.extend(at(commit).await);
        }
        if let Some(inherited) = at(repo.merge_base(tip, head).unwrap_or(tip)).await {
            contents.remove(&inherited);
        }
        Ok(contents)
    }

    /// Those of a workflow's trials, by their names. `tree` is the repository's that has these files.
    async fn digests(&self, files: &Arc<Inventory>, tree: Oid, workflow: &str) -> Result<BTreeMap<String, String>> {
        let Site { catalogs, repo, .. } = self.site();
        let catalog = catalogs.load(|blobs| files.load(files.those_that_run(Role::Trial, workflow), blobs)).await?;
        let digest = |trial: &Trial| trial.digest(|folder| repo.reader().folder_in(tree, folder).ok().flatten());
        Ok(catalog.files().iter().filter_map(|file| file.trial()).map(|it| (it.name.clone(), digest(it))).collect())
    }

    async fn content(&self, files: &Arc<Inventory>, workflow: &str) -> Option<String> {
        let catalog = self.site().catalogs.load(|blobs| files.load(files.workflow_item(workflow), blobs)).await.ok()?;
        Some(catalog.content(catalog.workflow(workflow)?))
    }
}
