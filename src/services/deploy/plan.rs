//! Which releases a commit makes: what changed since the last accepted one, and the version that each change gets.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use semver::Version;

use super::ledger::{Action, Ledger, Line, Origin, Release, Unit, UnitKind};
use super::versions::Taken;
use super::{Shared, refs};
use crate::adapters::git::{self, Reader};
use crate::model::change::{self, Bump, Reason};
use crate::model::workflow::file::Body;
use crate::model::workflow::{Catalog, File};
use crate::services::error::Result;

const MOST_REASONS: usize = 40;

pub struct Planner<'a> {
    reader: &'a Reader<'a>,
    shared: &'a Shared,
    /// For each unit, the tags that the ledger doesn't know.
    tags: HashMap<Unit, BTreeMap<Version, Origin>>,
}

pub fn unit_of(file: &File) -> Option<Unit> {
    match &file.body {
        Body::Workflow(workflow) => Some(Unit::workflow(&workflow.name)),
        Body::Playbook(playbook) => Some(Unit::playbook(&playbook.name)),
        _ => None,
    }
}

/// The content and the declared version of a unit, if the catalog has one of that very name.
pub fn identify(catalog: &Catalog, unit: &Unit) -> Option<(String, Version)> {
    match unit.kind {
        UnitKind::Playbook => catalog.playbook(&unit.id).map(|it| (it.digest.clone(), it.declared.clone())),
        UnitKind::Workflow => {
            let workflow = catalog.workflow(&unit.id).filter(|workflow| *workflow.name == unit.id)?;
            Some((catalog.content(workflow), workflow.declared.clone()))
        }
    }
}

impl<'a> Planner<'a> {
    pub fn new(reader: &'a Reader<'a>, shared: &'a Shared) -> Self {
        Self { reader, shared, tags: HashMap::new() }
    }

    pub fn releases(
        &mut self,
        ledger: &Ledger,
        before: &Catalog,
        after: &Catalog,
        commit: &str,
    ) -> Result<Vec<Arc<Release>>> {
        let mut gone: Vec<Unit> = before.differing(after).filter_map(|file| unit_of(file)).collect();
        let changed: Vec<_> =
            after.affected(before).into_iter().filter_map(|file| Some((file, unit_of(file)?))).collect();
        gone.retain(|unit| changed.iter().all(|(_, present)| present != unit));
        let mut releases = Vec::new();
        for (file, unit) in changed {
            let answers =
                |old: &Unit| old.kind == unit.kind && file.workflow().is_some_and(|it| it.answers_to(&old.id));
            let former = gone
                .iter()
                .position(answers)
                .filter(|_| !before_has(before, &unit))
                .map(|position| gone.remove(position));
            // The old name may have been deleted some commits ago.
            let is_deleted =
                |old: &Unit| ledger.line(old).and_then(Line::last).is_some_and(|last| last.action == Action::Deleted);
            let aliases = file.workflow().filter(|_| ledger.line(&unit).is_none()).into_iter().flat_map(|it| &it.names);
            let former = former.or_else(|| aliases.map(|alias| Unit::workflow(alias)).find(is_deleted));
            releases.extend(self.release(ledger, before, after, unit, former, commit)?);
        }
        for last in gone.iter().filter_map(|unit| ledger.line(unit)?.last()) {
            let (from, reasons) = (Some(last.version.clone()), vec!["deleted".to_owned()]);
            let deletion = Release::clone(last);
            releases.push(Release {
                action: Action::Deleted,
                bump: Some(Bump::Major),
                from,
                reasons,
                renamed_from: None,
                ..deletion
            });
        }
        Ok(releases.into_iter().map(Arc::new).collect())
    }

    fn release(
        &mut self,
        ledger: &Ledger,
        before: &Catalog,
        after: &Catalog,
        unit: Unit,
        former: Option<Unit>,
        commit: &str,
    ) -> Result<Option<Release>> {
        let Some((content, declared)) = identify(after, &unit) else { return Ok(None) };
        let empty = Line::default();
        let line = ledger.line(former.as_ref().unwrap_or(&unit)).unwrap_or(&empty);
        let current = line.last().filter(|last| last.action != Action::Deleted && before_has(before, &last.unit));
        if current.is_some_and(|it| it.origin.content == content && it.origin.declared == declared && former.is_none())
        {
            return Ok(None);
        }
        let units: Vec<&Unit> = [Some(&unit), former.as_ref()].into_iter().flatten().collect();
        for unit in &units {
            self.read_tags(ledger, unit)?;
        }
        let recorded = units.iter().filter_map(|unit| ledger.line(unit)).flat_map(|line| &line.known);
        let tagged = units.iter().filter_map(|unit| self.tags.get(*unit)).flatten();
        let taken = Taken(tagged.chain(recorded.map(|(version, release)| (version, &release.origin))).collect());

        // A renamed workflow needs a version of its own, to have a tag under its new name.
        let by_content = || {
            let unchanged = current.filter(|it| it.origin.content == content && !taken.is_outgrown_by(&declared));
            let earlier = || taken.release_of(&content, &declared, |version| line.is_on_chain(version));
            unchanged.map(|it| &it.version).or_else(earlier).filter(|_| former.is_none())
        };
        let existing = taken.released_by(commit).or_else(by_content).cloned();
        if existing.is_some() && existing.as_ref() == current.map(|it| &it.version) {
            return Ok(None);
        }
        // On a rewritten history, a first release whose version is taken carries on from the highest.
        let baseline = match line.events.last() {
            Some((_, last)) if current.is_some() => Some((&last.version, None)),
            Some((position, last)) => {
                let shown_at = position.saturating_sub(usize::from(last.action == Action::Deleted));
                Some((&last.version, ledger.chain().get(shown_at).map(|record| &record.commit)))
            }
            None if existing.is_some() || taken.origin(&declared).is_none() => None,
            None => taken.highest().map(|(version, origin)| (version, Some(&origin.commit))),
        };
        let reasons = baseline.map(|(_, commit)| self.reasons(before, commit, after, &unit, former.as_ref()));
        let bump = reasons.as_ref().map(|reasons| reasons.iter().map(|reason| reason.bump).max().unwrap_or(Bump::None));
        let version = existing.unwrap_or_else(|| match baseline.zip(bump) {
            Some(((replaced, _), bump)) => taken.next(replaced, bump, &declared),
            None => declared.clone(),
        });
        let origin = taken.origin(&version).cloned().unwrap_or(Origin { content, declared, commit: commit.to_owned() });
        Ok(Some(Release {
            action: if line.is_on_chain(&version) { Action::Restored } else { Action::Released },
            from: baseline.map(|(version, _)| version.clone()),
            reasons: reasons.into_iter().flatten().take(MOST_REASONS).map(|reason| reason.text).collect(),
            renamed_from: former.map(|former| former.id),
            unit,
            version,
            origin,
            bump,
        }))
    }

    /// Compares with the unit as it was at `commit`, or else in `before`.
    fn reasons(
        &self,
        before: &Catalog,
        commit: Option<&String>,
        after: &Catalog,
        unit: &Unit,
        former: Option<&Unit>,
    ) -> Vec<Reason> {
        let only = |bump, text: &str| vec![Reason { bump, text: text.to_owned() }];
        let loaded = commit
            .map(|commit| git::oid(commit).and_then(|commit| self.shared.loader.commit(self.reader, commit).ok()));
        let before = loaded.as_ref().map_or(Some(before), Option::as_deref);
        let id = &former.unwrap_or(unit).id;
        let reasons = before.and_then(|before| match unit.kind {
            UnitKind::Workflow => {
                Some(change::reasons((before, before.workflow(id)?), (after, after.workflow(&unit.id)?)))
            }
            UnitKind::Playbook if before.playbook(id)?.digest == after.playbook(id)?.digest => Some(Vec::new()),
            UnitKind::Playbook => Some(only(Bump::Patch, "reworded")),
        });
        match (reasons, former) {
            (None, _) => only(Bump::Major, "the release that it follows can't be read, so nothing is proved"),
            (Some(reasons), _) if !reasons.is_empty() => reasons,
            (Some(_), Some(former)) => only(Bump::Patch, &format!("renamed from `{}`", former.id)),
            (Some(_), None) => only(Bump::None, "the author raised the version"),
        }
    }

    fn read_tags(&mut self, ledger: &Ledger, unit: &Unit) -> Result<()> {
        if self.tags.contains_key(unit) {
            return Ok(());
        }
        let mut origins = BTreeMap::new();
        for namespace in [refs::UPSTREAM_TAGS, refs::TAGS] {
            for (version, id) in refs::versions(self.reader, namespace, unit)? {
                if ledger.line(unit).is_some_and(|line| line.known.contains_key(&version)) {
                    continue;
                }
                let refs::ReleaseTag { commit, trailers } = refs::read_tag(self.reader, id)?;
                // Anyone who can push to the remote can tag there, and a tag says which commit a version runs.
                if let Some(signers) =
                    self.shared.settings.allowed_signers.as_deref().filter(|_| namespace == refs::UPSTREAM_TAGS)
                    && self
                        .reader
                        .commit(commit)
                        .map_or(true, |commit| self.shared.repo.signature_fault(&commit, signers).is_some())
                {
                    continue;
                }
                let computed = || identify(&*self.shared.loader.commit(self.reader, commit).ok()?, unit);
                let (content, declared) = trailers.or_else(computed).unwrap_or((String::new(), version.clone()));
                origins.insert(version, Origin { content, declared, commit: commit.to_string() });
            }
        }
        self.tags.insert(unit.clone(), origins);
        Ok(())
    }
}

fn before_has(before: &Catalog, unit: &Unit) -> bool {
    match unit.kind {
        UnitKind::Playbook => before.playbook(&unit.id).is_some(),
        UnitKind::Workflow => before.workflow(&unit.id).is_some_and(|workflow| *workflow.name == unit.id),
    }
}
