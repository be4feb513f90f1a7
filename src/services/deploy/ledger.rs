//! The ledger: an append-only record of every commit seen. Replaying it gives the deploy log, the deployed commit and
//! every release. A [`Record`] is a stored format.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use crate::model::change::Bump;
use crate::model::check::Diagnostic;

/// Something that has versions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit {
    pub kind: UnitKind,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitKind {
    Workflow,
    Playbook,
}

/// What a version stands for, for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub content: String,
    /// The version that the file stated.
    pub declared: Version,
    /// The commit that first released it.
    pub commit: String,
}

/// What one commit did to one unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub unit: Unit,
    pub action: Action,
    /// For a deletion, the version that was deleted.
    pub version: Version,
    pub origin: Origin,
    pub from: Option<Version>,
    /// None for a first release.
    pub bump: Option<Bump>,
    pub reasons: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Released,
    /// An earlier release became current again.
    Restored,
    Deleted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub commit: String,
    pub subject: String,
    pub author: String,
    pub committed_at: i64,
    pub seen_at: i64,
    pub pusher: String,
    /// The remote that it was fetched from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// Deployed on top of the first `base` commits of the chain. It is `forced` where that drops some.
    Accepted { base: usize, forced: bool, releases: Vec<Arc<Release>> },
    /// The branch was moved back to this commit, the last of the first `keep`.
    Rewound { keep: usize },
    /// A commit that hasn't `landed` was turned away before it reached the branch.
    Refused { landed: bool, diagnostics: Vec<Diagnostic> },
}

/// The history of one unit.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Every version ever given, also on chains that were dropped.
    pub known: BTreeMap<Version, Arc<Release>>,
    /// What happened on the current chain, each with the position of its commit there.
    pub events: Vec<(usize, Arc<Release>)>,
}

#[derive(Clone, Debug, Default)]
pub struct Ledger {
    records: Vec<Arc<Record>>,
    /// The accepted commits on the first-parent path to the deployed one.
    chain: Vec<Arc<Record>>,
    lines: HashMap<Arc<Unit>, Arc<Line>>,
}

impl Unit {
    pub fn workflow(id: &str) -> Self {
        Self { kind: UnitKind::Workflow, id: id.to_owned() }
    }

    pub fn playbook(id: &str) -> Self {
        Self { kind: UnitKind::Playbook, id: id.to_owned() }
    }
}

impl std::fmt::Display for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.kind == UnitKind::Playbook { "playbook " } else { "" }, self.id)
    }
}

impl std::fmt::Display for Release {
    /// `review 1.0.0 → 1.0.1 (patch: …)`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { unit, version, reasons, .. } = self;
        let more = reasons.len().checked_sub(3).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        let why = reasons.iter().take(3).cloned().chain(more).collect::<Vec<_>>().join("; ");
        match (self.action, &self.from, self.bump) {
            (Action::Deleted, ..) => write!(f, "{unit} {version} → deleted (major)"),
            (Action::Restored, Some(from), _) if from != version => write!(f, "{unit} {from} → {version} (restored)"),
            (Action::Restored, ..) => write!(f, "{unit} {version} (restored)"),
            (Action::Released, Some(from), Some(bump)) => write!(f, "{unit} {from} → {version} ({bump}: {why})"),
            (Action::Released, ..) => write!(f, "{unit} {version} (new)"),
        }
    }
}

impl Record {
    pub fn releases(&self) -> &[Arc<Release>] {
        match &self.verdict {
            Verdict::Accepted { releases, .. } => releases,
            Verdict::Rewound { .. } | Verdict::Refused { .. } => &[],
        }
    }

    pub fn refusal(&self) -> Option<&[Diagnostic]> {
        match &self.verdict {
            Verdict::Refused { diagnostics, .. } => Some(diagnostics),
            Verdict::Accepted { .. } | Verdict::Rewound { .. } => None,
        }
    }
}

impl Line {
    pub fn last(&self) -> Option<&Arc<Release>> {
        self.events.last().map(|(_, release)| release)
    }

    pub fn is_on_chain(&self, version: &Version) -> bool {
        self.events.iter().any(|(_, release)| release.version == *version)
    }

    /// Whether a rollback replaced the version, or a force-push dropped it.
    pub fn is_yanked(&self, version: &Version) -> bool {
        let mention = self.events.iter().rev().find_map(|(_, event)| {
            let replaced = event.action == Action::Restored && event.from.as_ref() == Some(version);
            if event.version == *version { Some(false) } else { replaced.then_some(true) }
        });
        mention.unwrap_or(true)
    }

    /// The matching release that was deployed most recently.
    pub fn matching(&self, range: &VersionReq) -> Option<&Arc<Release>> {
        let newest_first = self.events.iter().rev().map(|(_, release)| release).chain(self.known.values().rev());
        newest_first.into_iter().find(|release| range.matches(&release.version))
    }
}

impl Ledger {
    pub fn records(&self) -> &[Arc<Record>] {
        &self.records
    }

    pub fn chain(&self) -> &[Arc<Record>] {
        &self.chain
    }

    pub fn deployed(&self) -> Option<&Arc<Record>> {
        self.chain.last()
    }

    /// The last commit that was seen on the branch.
    pub fn tip(&self) -> Option<&Arc<Record>> {
        self.records.iter().rfind(|record| !matches!(record.verdict, Verdict::Refused { landed: false, .. }))
    }

    /// The latest word on a commit, which may be given by the start of its hash.
    pub fn record(&self, commit: &str) -> Option<&Arc<Record>> {
        self.records.iter().rfind(|record| record.commit.starts_with(commit))
    }

    pub fn was_deployed(&self, commit: &str) -> bool {
        self.records.iter().rev().any(|record| record.commit == commit && record.refusal().is_none())
    }

    pub fn line(&self, unit: &Unit) -> Option<&Line> {
        self.lines.get(unit).map(Arc::as_ref)
    }

    /// The version that a unit had at a commit of the chain.
    pub fn version_at(&self, unit: &Unit, commit: &str) -> Option<&Version> {
        let position = self.chain.iter().rposition(|record| record.commit == commit)?;
        self.line(unit)?.events.iter().rfind(|(at, _)| *at <= position).map(|(_, release)| &release.version)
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
        self.records.push(record);
    }

    /// Keeps the first commits of the chain. The versions of the others stay taken.
    pub fn rewind(&mut self, keep: usize) {
        if keep < self.chain.len() {
            self.lines.values_mut().for_each(|line| Arc::make_mut(line).events.clear());
            std::mem::take(&mut self.chain).into_iter().take(keep).for_each(|record| self.extend_chain(record));
        }
    }

    fn extend_chain(&mut self, record: Arc<Record>) {
        for release in record.releases() {
            let former = release.renamed_from.as_ref().and_then(|name| self.lines.get(&Unit::workflow(name)).cloned());
            let line = Arc::make_mut(self.lines.entry(Arc::new(release.unit.clone())).or_default());
            if let Some(former) = former {
                line.events.clone_from(&former.events);
                line.known = former.known.clone().into_iter().chain(std::mem::take(&mut line.known)).collect();
            }
            line.known.entry(release.version.clone()).or_insert_with(|| release.clone());
            line.events.push((self.chain.len(), release.clone()));
        }
        self.chain.push(record);
    }
}
