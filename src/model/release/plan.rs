//! Which releases a commit makes: what changed since the last accepted one, and the version that each change gets.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use semver::Version;

use super::history::ReleaseHistory;
use super::ledger::Ledger;
use super::record::{Action, Origin, Release};
use super::unit::{Unit, UnitKind};
use super::versions::{self, Baseline, Candidate, UsedVersions};
use crate::model::change::{self, Bump, Reason};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::workflow::file::Role;
use crate::model::workflow::{Blobs, Catalog, Inventory, Item};

pub type TaggedVersions = BTreeMap<Version, Origin>;

/// What a plan asks of the repository.
pub trait Archive {
    /// The versions that a unit has tags for. Those that the ledger knows may be left out.
    fn tagged_versions(&mut self, ledger: &Ledger, unit: &Unit) -> Result<Arc<TaggedVersions>>;

    /// The files of an earlier commit, if they can still be read.
    fn inventory(&self, commit: CommitId) -> Option<Arc<Inventory>>;
}

/// A step from the deployed files to others.
#[derive(Clone, Copy)]
pub struct Succession<'a> {
    pub ledger: &'a Ledger,
    /// The files of the ledger's deployed commit.
    pub before: &'a Arc<Inventory>,
    pub after: &'a Arc<Inventory>,
    /// The commit of `after`, if it has one.
    pub commit: Option<CommitId>,
    pub blobs: &'a dyn Blobs,
}

impl Succession<'_> {
    pub fn releases(&self, archive: &mut impl Archive) -> Result<Vec<Arc<Release>>> {
        self.before.ensure_none_lost()?;
        self.after.ensure_none_lost()?;
        let affected = self.after.affected(self.before).into_iter();
        let changed: Vec<_> = affected.filter_map(|item| Some((item, Unit::of(item)?))).collect();
        let mut gone: Vec<Unit> = self.before.differing(self.after).filter_map(Unit::of).collect();
        let present: HashSet<&Unit> = changed.iter().map(|(_, unit)| unit).collect();
        gone.retain(|unit| !present.contains(unit));

        let mut releases = Vec::new();
        for (item, unit) in changed {
            let former = self.former_name(item, &unit, &mut gone);
            releases.extend(self.release(archive, unit, former)?);
        }
        releases.extend(gone.iter().filter_map(|unit| self.deletion(unit)));
        // The ledger keeps this list for good. Collected in place, it would keep the room of the larger values too.
        Ok(releases.drain(..).map(Arc::new).collect())
    }

    /// The name that a workflow had before a rename. That name is then taken off `gone`, since it is no deletion.
    fn former_name(&self, item: &Item, unit: &Unit, gone: &mut Vec<Unit>) -> Option<Unit> {
        let workflow = item.outline_as(Role::Workflow)?;
        if !unit.is_in(self.before)
            && let Some(position) = gone.iter().position(|old| old.is_workflow() && workflow.names.contains(&old.id))
        {
            return Some(gone.remove(position));
        }
        if self.ledger.history(unit).is_some() {
            return None;
        }
        // The old name may have been deleted some commits ago.
        let is_deleted = |old: &Unit| self.latest(old).is_some_and(|latest| latest.action == Action::Deleted);
        workflow.names.iter().map(|name| Unit::workflow(name)).find(is_deleted)
    }

    fn latest(&self, unit: &Unit) -> Option<&Release> {
        self.ledger.history(unit)?.latest().map(Arc::as_ref)
    }

    fn deletion(&self, unit: &Unit) -> Option<Release> {
        let latest = self.latest(unit)?;
        Some(Release {
            action: Action::Deleted,
            bump: Some(Bump::Major),
            from: Some(latest.version.clone()),
            reasons: vec!["deleted".to_owned()],
            renamed_from: None,
            ..latest.clone()
        })
    }

    fn release(&self, archive: &mut impl Archive, unit: Unit, former: Option<Unit>) -> Result<Option<Release>> {
        let after = self.after.load(unit.item(self.after), self.blobs)?;
        let Some((content, declared)) = unit.identify(&after) else { return Ok(None) };
        let known_as = former.as_ref().unwrap_or(&unit);
        let current = self.latest(known_as).filter(|it| it.action != Action::Deleted && it.unit.is_in(self.before));
        let is_untouched = current.is_some_and(|it| it.origin.content == content && it.origin.declared == declared);
        if is_untouched && former.is_none() {
            return Ok(None);
        }

        let names = || std::iter::once(&unit).chain(&former);
        let tagged = names().map(|unit| archive.tagged_versions(self.ledger, unit)).collect::<Result<Vec<_>>>()?;
        let recorded = names().filter_map(|unit| self.ledger.history(unit)).flat_map(ReleaseHistory::origins);
        let no_history = ReleaseHistory::default();
        let candidate = Candidate {
            unit: &unit,
            former: former.as_ref(),
            origin: Origin { content, declared, commit: self.commit },
            history: self.ledger.history(known_as).unwrap_or(&no_history),
            used: UsedVersions(tagged.iter().flat_map(|versions| versions.iter()).chain(recorded).collect()),
            current,
        };
        versions::decide(&candidate, |baseline| self.reasons(archive, baseline, &unit, former.as_ref()))
    }

    /// Why the unit gets a new version. There is always at least one reason.
    fn reasons(
        &self,
        archive: &impl Archive,
        baseline: Baseline,
        unit: &Unit,
        former: Option<&Unit>,
    ) -> Result<Vec<Reason>> {
        let differences = |before: &Arc<Inventory>| {
            let earlier = former.unwrap_or(unit);
            let sides = [(before, earlier), (self.after, unit)].map(|(it, unit)| (it, Vec::from_iter(unit.item(it))));
            Catalog::load_together(sides, self.blobs)
                .map(|[before, after]| differences(&before, &earlier.id, &after, unit))
        };
        let at = |commit| differences(&archive.inventory(commit)?).ok()?;
        let found = match baseline {
            Baseline::Deployed => differences(self.before)?,
            Baseline::OnChain(position) => self.ledger.chain().get(position).and_then(|record| at(record.commit)),
            Baseline::Commit(commit) => at(commit),
        };
        Ok(match (found, former) {
            (None, _) => vec![Bump::Major.because("the release that it follows can't be read, so nothing is proved")],
            (Some(reasons), _) if !reasons.is_empty() => reasons,
            (Some(_), Some(former)) => vec![Bump::Patch.because(format!("renamed from `{}`", former.id))],
            (Some(_), None) => vec![Bump::None.because("the author raised the version")],
        })
    }
}

fn differences(before: &Catalog, name_before: &str, after: &Catalog, unit: &Unit) -> Option<Vec<Reason>> {
    Some(match unit.kind {
        UnitKind::Workflow => {
            change::reasons((before, before.workflow(name_before)?), (after, after.workflow(&unit.id)?))
        }
        UnitKind::Skill => change::skills::reasons(before.skill(name_before)?, after.skill(&unit.id)?),
        UnitKind::Playbook if before.playbook(name_before)?.digest == after.playbook(&unit.id)?.digest => Vec::new(),
        UnitKind::Playbook => vec![Bump::Patch.because("reworded")],
    })
}
