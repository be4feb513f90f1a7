//! The ledger: an append-only list of every commit seen. Replaying it gives the deploy log, the deployed commit and
//! every release.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use semver::{Version, VersionReq};

use super::history::ReleaseHistory;
use super::record::{Action, Record, Release, Verdict};
use super::unit::Unit;
use super::versions::UsedVersions;
use crate::model::ids::{CommitId, HashPrefix};
use crate::model::workflow::Catalog;

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    records: Vec<Arc<Record>>,
    /// The accepted commits that lead to the deployed one, oldest first.
    chain: Vec<Arc<Record>>,
    histories: HashMap<Arc<Unit>, Arc<ReleaseHistory>>,
    /// The rest are indexes of the above.
    positions: HashMap<CommitId, usize>,
    newest_records: HashMap<CommitId, Arc<Record>>,
    ever_deployed: HashSet<CommitId>,
}

impl FromIterator<Arc<Record>> for Ledger {
    fn from_iter<I: IntoIterator<Item = Arc<Record>>>(records: I) -> Self {
        let mut ledger = Self::default();
        records.into_iter().for_each(|record| ledger.push(record));
        ledger
    }
}

impl Ledger {
    pub fn records(&self) -> &[Arc<Record>] {
        &self.records
    }

    pub fn chain(&self) -> &[Arc<Record>] {
        &self.chain
    }

    pub fn deployed_commit(&self) -> Option<CommitId> {
        self.chain.last().map(|record| record.commit)
    }

    /// The commit that was in service when a record was appended.
    pub fn deployed_before(&self, record: &Arc<Record>) -> Option<CommitId> {
        let mut earlier = self.records().iter().rev().skip_while(|it| !Arc::ptr_eq(it, record)).skip(1);
        earlier.find(|it| it.was_deployed()).map(|it| it.commit)
    }

    /// The last commit that was seen on the branch, whether or not it deployed.
    pub fn tip(&self) -> Option<&Arc<Record>> {
        self.records.iter().rfind(|record| record.reached_the_branch())
    }

    /// The newest record of a commit, which may have several.
    pub fn record_of(&self, commit: CommitId) -> Option<&Arc<Record>> {
        self.newest_records.get(&commit)
    }

    pub fn record_matching(&self, prefix: &HashPrefix) -> Option<&Arc<Record>> {
        self.records().iter().rfind(|record| record.commit.starts_with(prefix))
    }

    pub fn was_deployed(&self, commit: CommitId) -> bool {
        self.ever_deployed.contains(&commit)
    }

    pub fn position_on_chain(&self, commit: CommitId) -> Option<usize> {
        self.positions.get(&commit).copied()
    }

    pub fn history(&self, unit: &Unit) -> Option<&ReleaseHistory> {
        self.histories.get(unit).map(Arc::as_ref)
    }

    pub(super) fn histories(&self) -> impl Iterator<Item = (&Unit, &ReleaseHistory)> {
        self.histories.iter().map(|(unit, history)| (&**unit, &**history))
    }

    /// The version that a unit has now, or had when it was deleted.
    pub fn latest_version(&self, unit: &Unit) -> Option<&Version> {
        Some(&self.history(unit)?.latest()?.version)
    }

    /// The version that a unit had at a commit of the chain.
    pub fn version_at(&self, unit: &Unit, commit: CommitId) -> Option<&Version> {
        let position = self.position_on_chain(commit)?;
        self.history(unit)?.events.iter().rfind(|(at, _)| *at <= position).map(|(_, release)| &release.version)
    }

    /// The newest state of the chain in which each unit has a version in its range that is not yanked. Gives the commit
    /// that brought that state about, and each unit's release.
    pub fn newest_within(&self, wanted: &[(Unit, VersionReq)]) -> Option<(CommitId, Vec<&Release>)> {
        let at = |position: usize| {
            let fitting = |(unit, range): &(Unit, VersionReq)| {
                let history = self.history(unit)?;
                let (since, release) = history.events.iter().rfind(|(at, _)| *at <= position)?;
                let fits = release.action != Action::Deleted
                    && range.matches(&release.version)
                    && !history.is_yanked(&release.version);
                fits.then_some((*since, &**release))
            };
            wanted.iter().map(fitting).collect::<Option<Vec<_>>>()
        };
        let (positions, releases): (Vec<usize>, Vec<&Release>) =
            (0..self.chain.len()).rev().find_map(at)?.into_iter().unzip();
        let own = if let [only] = releases[..] { only.origin.commit } else { None };
        Some((own.or(Some(self.chain.get(positions.into_iter().max()?)?.commit))?, releases))
    }

    /// The version of a unit at any commit, to show. Content that has no release is `<declared version>-unreleased`.
    pub fn label(&self, unit: &Unit, commit: CommitId, catalog: &Catalog) -> String {
        if let Some(version) = self.version_at(unit, commit) {
            return version.to_string();
        }
        let unreleased = || unit.identify(catalog).map(|(_, declared)| format!("{declared}-unreleased"));
        self.release_in(unit, catalog).map(|version| version.to_string()).or_else(unreleased).unwrap_or_default()
    }

    /// The release whose content a unit has in a catalog.
    pub fn release_in(&self, unit: &Unit, catalog: &Catalog) -> Option<Version> {
        let (content, declared) = unit.identify(catalog)?;
        let used = UsedVersions(self.history(unit).into_iter().flat_map(ReleaseHistory::origins).collect());
        used.release_of(&content, &declared, |_| true).cloned()
    }

    pub fn push(&mut self, record: Arc<Record>) {
        match record.verdict {
            Verdict::Accepted { base, .. } => {
                self.rewind(base);
                self.extend_chain(record.clone());
            }
            Verdict::Rewound { keep } => self.rewind(keep),
            Verdict::Refused { .. } => {}
        }
        self.newest_records.insert(record.commit, record.clone());
        if record.was_deployed() {
            self.ever_deployed.insert(record.commit);
        }
        self.records.push(record);
    }

    /// Keeps the first commits of the chain. The versions that the others gave stay in use.
    pub fn rewind(&mut self, keep: usize) {
        if keep >= self.chain.len() {
            return;
        }
        self.positions.clear();
        for history in self.histories.values_mut() {
            Arc::make_mut(history).events.clear();
        }
        for record in std::mem::take(&mut self.chain).into_iter().take(keep) {
            self.extend_chain(record);
        }
    }

    fn extend_chain(&mut self, record: Arc<Record>) {
        self.positions.insert(record.commit, self.chain.len());
        for release in record.releases() {
            let former = release.renamed_from.as_ref().and_then(|name| self.histories.get(&Unit::workflow(name)));
            let former = former.cloned();
            let history = Arc::make_mut(self.histories.entry(Arc::new(release.unit.clone())).or_default());
            if let Some(former) = former {
                history.events.clone_from(&former.events);
                history.known = former.known.clone().into_iter().chain(std::mem::take(&mut history.known)).collect();
            }
            history.known.entry(release.version.clone()).or_insert_with(|| release.clone());
            history.events.push((self.chain.len(), release.clone()));
        }
        self.chain.push(record);
    }
}
