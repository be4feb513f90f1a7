//! The open runs that a deploy reaches through their live playbooks.

use std::collections::{BTreeSet, HashSet};

use super::Runs;
use crate::adapters::store::RunFilter;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::run::Standing;
use crate::model::workflow::Catalog;
use crate::model::workflow::file::Role;

#[derive(Default)]
pub struct Reached {
    pub runs: usize,
    /// The changed playbooks that those runs read.
    pub playbooks: BTreeSet<String>,
}

impl Runs {
    pub async fn reached_between(&self, before: CommitId, after: CommitId) -> Result<Reached> {
        let catalogs = &self.deploy.site.catalogs;
        let (before, after) = (catalogs.inventory(before).await?, catalogs.inventory(after).await?);
        let sides = || {
            [(&before, &after), (&after, &before)]
                .map(|(own, other)| (own, own.differing(other).filter(|item| item.role == Role::Playbook).collect()))
        };
        let [before, after] = catalogs.load(|blobs| Catalog::load_together(sides(), blobs)).await?;
        let changed = changed_playbooks(&before, &after);
        let mut reached = Reached::default();
        if changed.is_empty() {
            return Ok(reached);
        }
        for (commit, name) in self.store.workflows_of_open_runs().await? {
            let own = catalogs.inventory(commit).await?;
            let Some(workflow) = own.workflow_outline(&name) else { continue };
            let mut read = after.playbooks_from(own.names_reached(workflow).1.into_iter().collect());
            read.retain(|name| changed.contains(name));
            if read.is_empty() {
                continue;
            }
            let standings = vec![Standing::Running];
            let filter = RunFilter { workflows: vec![name], commit: Some(commit), standings, ..<_>::default() };
            let mut runs = 0;
            self.store.visit_runs(filter, |run| runs += usize::from(run.live_playbooks)).await?;
            if runs > 0 {
                reached.runs += runs;
                reached.playbooks.extend(read.into_iter().map(str::to_owned));
            }
        }
        Ok(reached)
    }
}

/// Those whose text was edited, removed or added. One that comes back reaches the runs that had lost it.
fn changed_playbooks<'a>(before: &'a Catalog, after: &'a Catalog) -> HashSet<&'a str> {
    let text = |catalog: &'a Catalog, name| catalog.playbook(name).map(|playbook| playbook.wording());
    let files = before.files().iter().chain(after.files());
    let names = files.filter_map(|file| Some(file.playbook()?.name.as_str()));
    names.filter(|name| text(before, name) != text(after, name)).collect()
}
