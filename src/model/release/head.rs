//! What a ledger says of the present. That is all that serving the deployed commit needs, and it takes no replay.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::record::Record;
use super::unit::{Unit, UnitKind};
use crate::model::ids::CommitId;

#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    pub length: usize,
    pub deployed: Option<Arc<Record>>,
    /// Whether the deployed commit came by a force-push.
    pub was_force_pushed: bool,
    /// The last commit that was seen on the branch, whether or not it deployed.
    pub tip: Option<Arc<Record>>,
    /// By a rollout's terms, the commit that last began it.
    pub rollouts: BTreeMap<String, CommitId>,
    /// By each unit's key.
    units: BTreeMap<String, Latest>,
}

#[derive(Serialize, Deserialize)]
struct Latest {
    version: Option<Version>,
    revision: usize,
    former_names: BTreeSet<String>,
}

impl Head {
    pub fn of(ledger: &Ledger) -> Self {
        let newest_first = || ledger.records().iter().rev();
        let begun = ledger.chain().iter().flat_map(|it| it.rollouts.iter().map(|terms| (terms.clone(), it.commit)));
        let units = ledger.histories().map(|(unit, history)| {
            let names = history.events.iter().map(|(_, release)| &release.unit.id);
            let former_names = names.filter(|id| **id != unit.id).cloned().collect();
            let version = ledger.latest_version(unit).cloned();
            (unit.key(), Latest { version, revision: history.events.len(), former_names })
        });
        Self {
            length: ledger.records().len(),
            deployed: ledger.chain().last().cloned(),
            was_force_pushed: newest_first().find(|it| it.was_deployed()).is_some_and(|it| it.was_force_pushed()),
            tip: ledger.tip().cloned(),
            rollouts: begun.collect(),
            units: units.collect(),
        }
    }

    pub fn deployed_commit(&self) -> Option<CommitId> {
        self.deployed.as_ref().map(|record| record.commit)
    }

    pub fn has_released(&self, unit: &Unit) -> bool {
        self.units.contains_key(&unit.key())
    }

    pub fn has_released_a(&self, kind: UnitKind) -> bool {
        self.units.keys().any(|key| Unit::from_key(key).kind == kind)
    }

    /// The version that a unit has now, or had when it was deleted.
    pub fn latest_version(&self, unit: &Unit) -> Option<&Version> {
        self.units.get(&unit.key())?.version.as_ref()
    }

    /// How often a unit has been released, restored or deleted. Moira's tools number its states so.
    pub fn revision(&self, unit: &Unit) -> usize {
        self.units.get(&unit.key()).map_or(0, |latest| latest.revision)
    }

    pub fn former_names(&self, unit: &Unit) -> impl Iterator<Item = &String> + use<'_> {
        self.units.get(&unit.key()).into_iter().flat_map(|latest| &latest.former_names)
    }
}
