//! The posted trials that are about a branch. Content alone ties the two together, so a rebase changes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Assessment, Proposals};
use crate::model::change::Comparison;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::trial::PostedTrial;
use crate::model::workflow::Inventory;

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
            let before = self.content(&assessment.before, change.renamed_from.as_ref().unwrap_or(&change.id)).await;
            let contents = [before, self.content(&assessment.after, &change.id).await].map(Option::unwrap_or_default);
            let (fresh, others): (Vec<_>, Vec<_>) =
                posted.into_iter().partition(|it| it.comparison.contents == contents);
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

    async fn content(&self, files: &Arc<Inventory>, workflow: &str) -> Option<String> {
        let catalog = self.site().catalogs.load(|blobs| files.load(files.workflow_item(workflow), blobs)).await.ok()?;
        Some(catalog.content(catalog.workflow(workflow)?))
    }
}
