//! The walk from the deployed commit to a tip, which judges each commit in turn. It writes nothing, and it blocks.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::route::Route;
use super::site::Site;
use super::tags::{self, TagArchive};
use crate::adapters::git::{Commit, Reader};
use crate::adapters::system;
use crate::model::canary::Rollout;
use crate::model::check::{Diagnostic, rules};
use crate::model::error::{Code, Result};
use crate::model::ids::CommitId;
use crate::model::release::plan::Succession;
use crate::model::release::verdict::{Examined, Passed};
use crate::model::release::{Ledger, Record, Release, Unit, Verdict, verdict};
use crate::model::words;
use crate::model::workflow::Inventory;
use crate::model::workflow::config::{Breaking, Level};

/// The diagnostics that the ledger keeps of a refused tip.
pub const DIAGNOSTICS_OF_TIP: usize = 50;
/// Those that it keeps of a refused commit that already has a successor.
const DIAGNOSTICS_OF_SKIPPED: usize = 3;

/// What a process has learnt in earlier walks. It saves work, and changes no verdict.
#[derive(Clone, Default)]
pub struct WalkCache {
    /// The last inventory that had no errors.
    passed: Option<Passed>,
    refused: HashSet<CommitId>,
}

impl WalkCache {
    /// The work of the inventory's scenarios, if it is known to have no errors.
    pub fn passed_with(&self, inventory: &Inventory) -> Option<usize> {
        self.passed.as_ref().filter(|it| it.inventory.differences(inventory).next().is_none()).map(|it| it.work)
    }
}

pub struct Walk<'a> {
    site: &'a Site,
    reader: &'a Reader<'a>,
    archive: TagArchive<'a>,
    /// The ledger as of the last accepted commit of this walk.
    pub ledger: Ledger,
    /// The inventory of that commit.
    pub inventory: Arc<Inventory>,
    /// The deployed files, from when the walk goes back before them until it accepts a commit in their place.
    displaced: Option<Arc<Inventory>>,
    pub cache: WalkCache,
    /// The commits that have release tags, once they have been needed.
    tagged: Option<HashSet<CommitId>>,
}

/// What would become of an inventory if it were the next commit.
pub struct Judgement {
    pub diagnostics: Vec<Diagnostic>,
    pub releases: Vec<Arc<Release>>,
}

impl Judgement {
    fn without_releases(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { diagnostics: diagnostics.into_iter().collect(), releases: Vec::new() }
    }

    /// Files past a limit will never be readable. That is a verdict on them, and must hold up no later commit.
    pub(super) fn or_over_limit<T>(reading: Result<T>) -> Result<Result<T, Self>> {
        match reading {
            Err(error) if error.code == Code::OverLimit => Ok(Err(Self::without_releases(error.diagnostics))),
            read => read.map(Ok),
        }
    }

    pub fn is_refusal(&self) -> bool {
        verdict::has_errors(&self.diagnostics)
    }
}

impl<'a> Walk<'a> {
    pub fn new(site: &'a Site, reader: &'a Reader<'a>, ledger: Ledger, cache: WalkCache) -> Self {
        let archive = TagArchive::new(site, reader);
        Self { site, reader, archive, ledger, inventory: Arc::default(), displaced: None, cache, tagged: None }
    }

    /// Walks to the tip, and gives the records that the ledger lacks.
    pub fn to(&mut self, tip: CommitId, pusher: Option<&str>) -> Result<Vec<Arc<Record>>> {
        let route = Route::find(self.site, self.reader, &self.ledger, tip)?;
        if !route.commits.is_empty() {
            return self.follow(route, tip, pusher);
        }
        // The tip was deployed before, so only emptying the catalog can stand against it.
        let tip_has_moved = self.tip_has_moved_to(tip);
        let commit = self.reader.commit(tip)?;
        self.rewind(route.keep)?;
        let verdict = match self.emptied(&self.inventory, Some(&commit)) {
            Some(_) if !tip_has_moved => return Ok(Vec::new()),
            Some(diagnostic) => Verdict::Refused { landed: true, diagnostics: vec![diagnostic] },
            None if !tip_has_moved && !route.is_forced => return Ok(Vec::new()),
            None => Verdict::Rewound { keep: route.keep },
        };
        Ok(vec![Arc::new(record(self.site, &commit, pusher, verdict))])
    }

    /// Walks to where a commit is the next to be judged.
    pub fn up_to(&mut self, commit: CommitId) -> Result<()> {
        let mut route = Route::find(self.site, self.reader, &self.ledger, commit)?;
        if route.commits.pop().is_none() {
            route.keep -= 1;
        }
        self.follow(route, commit, None).map(drop)
    }

    fn tip_has_moved_to(&self, tip: CommitId) -> bool {
        self.ledger.tip().is_none_or(|record| record.commit != tip)
    }

    /// Goes back to the first commits of the chain.
    fn rewind(&mut self, keep: usize) -> Result<()> {
        let read_deployed =
            |ledger: &Ledger| ledger.deployed_commit().map(|it| self.site.catalogs.read(self.reader, it));
        if keep < self.ledger.chain().len() {
            // A replica may lack a commit that the remote has dropped.
            self.displaced = read_deployed(&self.ledger).and_then(Result::ok);
        }
        self.ledger.rewind(keep);
        self.inventory = read_deployed(&self.ledger).transpose()?.unwrap_or_default();
        Ok(())
    }

    fn follow(&mut self, route: Route, tip: CommitId, pusher: Option<&str>) -> Result<Vec<Arc<Record>>> {
        let tip_has_moved = self.tip_has_moved_to(tip);
        let Route { keep, commits: new, is_forced: mut forced } = route;
        self.rewind(keep)?;
        let mut records = Vec::new();
        let mut accepted_tree =
            self.ledger.deployed_commit().map(|commit| self.reader.project_tree(commit)).transpose()?;
        let mut last_report = Instant::now();
        // Holds a refused commit's files, so that the next commit compiles only what it changes.
        let mut _refused_files = None;
        for (done, id) in new.iter().copied().enumerate() {
            if last_report.elapsed() > Duration::from_secs(1) {
                tracing::info!("computing versions: {done} of {} commits", new.len());
                last_report = Instant::now();
            }
            if id != tip && self.cache.refused.contains(&id) {
                continue;
            }
            let commit = self.reader.commit(id)?;
            let tree = self.reader.project_tree_in(commit.tree)?;
            // Most commits of a large repository are about something else. Of those, only a tip gets a record.
            let is_untouched = !self.reader.project().is_top()
                && self.displaced.is_none()
                && accepted_tree.map_or(tree.is_empty_tree(), |accepted| accepted == tree);
            if is_untouched && id != tip {
                continue;
            }
            let (inventory, judgement) = match is_untouched {
                true => (self.inventory.clone(), Judgement::without_releases(self.signature_fault(&commit))),
                false => self.read_and_judge(&commit)?,
            };
            if judgement.is_refusal() {
                self.cache.refused.insert(id);
                let is_logged = self.ledger.record_of(id).is_some_and(|record| !record.was_deployed());
                if !is_logged || id == tip && tip_has_moved {
                    let mut diagnostics = judgement.diagnostics;
                    diagnostics.truncate(if id == tip { DIAGNOSTICS_OF_TIP } else { DIAGNOSTICS_OF_SKIPPED });
                    let verdict = Verdict::Refused { landed: true, diagnostics };
                    records.push(Arc::new(record(self.site, &commit, pusher, verdict)));
                }
                _refused_files = Some(inventory);
                continue;
            }
            let base = self.ledger.chain().len();
            let verdict = Verdict::Accepted { base, forced: std::mem::take(&mut forced), releases: judgement.releases };
            let rollouts = Rollout::begun(&self.inventory, &inventory);
            let accepted = Arc::new(Record { rollouts, ..record(self.site, &commit, pusher, verdict) });
            self.ledger.push(accepted.clone());
            records.push(accepted);
            self.inventory = inventory;
            self.displaced = None;
            accepted_tree = Some(tree);
        }
        Ok(records)
    }

    fn read_and_judge(&mut self, commit: &Commit) -> Result<(Arc<Inventory>, Judgement)> {
        Ok(match Judgement::or_over_limit(self.site.catalogs.read(self.reader, commit.id))? {
            Ok(inventory) => (inventory.clone(), self.judge(&inventory, Some(commit), Level::Error)?),
            Err(refusal) => (Arc::default(), refusal),
        })
    }

    /// The one verdict on an inventory, as the successor of the last accepted commit: signature, rules, scenarios,
    /// channels, gate. `subject` is their commit, if they have one.
    pub fn judge(&mut self, inventory: &Arc<Inventory>, subject: Option<&Commit>, floor: Level) -> Result<Judgement> {
        if let Some(unsigned) = subject.and_then(|commit| self.signature_fault(commit)) {
            return Ok(Judgement::without_releases([unsigned]));
        }
        let commit = subject.map(|commit| commit.id);
        inventory.ensure_none_lost()?;

        if let Err(refusal) = Judgement::or_over_limit(inventory.ensure_within_limits().map_err(Into::into))? {
            return Ok(refusal);
        }
        if self.cache.passed.is_none() && floor == Level::Error {
            let (catalogs, known) = (&self.site.catalogs, self.site.catalogs.known());
            let passed = |(commit, work)| Some(Passed { inventory: catalogs.read(self.reader, commit).ok()?, work });
            self.cache.passed = known.commit.zip(known.passed_with).and_then(passed);
        }
        let Examined { mut diagnostics, work } =
            verdict::examine_all(inventory, self.cache.passed.as_ref(), floor, self.reader)?;
        if !verdict::has_errors(&diagnostics) {
            self.cache.passed = Some(Passed { inventory: inventory.clone(), work });
        } else if !self.was_released(commit)? {
            return Ok(Judgement::without_releases(diagnostics));
        }

        let releases = self.plan(inventory, commit)?;
        diagnostics.extend(verdict::unknown_versions(inventory, |name| self.versions_of(name, inventory, &releases))?);
        // A commit can't switch the gate off for itself.
        if self.replaced_by(subject).chain([&**inventory]).any(|files| files.config().breaking == Breaking::Declare) {
            let released = inventory.load(releases.iter().filter_map(|it| it.unit.item(inventory)), self.reader)?;
            diagnostics.extend(verdict::undeclared(&self.inventory, &released, &releases, commit));
        }
        if verdict::has_errors(&diagnostics) && self.was_released(commit)? {
            diagnostics.retain(|diagnostic| diagnostic.level != Level::Error);
        }
        diagnostics.extend(self.emptied(inventory, subject));
        Ok(Judgement { diagnostics, releases })
    }

    /// The versions that a channel of the inventory may name for a workflow, once the `planned` releases are made.
    fn versions_of(
        &self,
        name: &str,
        inventory: &Inventory,
        planned: &[Arc<Release>],
    ) -> Result<BTreeSet<semver::Version>> {
        let other_names =
            inventory.workflow_outline(name).into_iter().flat_map(|workflow| &workflow.names).map(|it| it.as_str());
        let mut versions = BTreeSet::new();
        for unit in other_names.chain([name]).map(Unit::workflow) {
            versions.extend(self.ledger.history(&unit).into_iter().flat_map(|history| history.known.keys().cloned()));
            versions.extend(planned.iter().filter(|release| release.unit == unit).map(|it| it.version.clone()));
            // A release from before this ledger has only its tag.
            let entries = inventory.channels().entries().filter(|(_, entry)| entry.workflow == name);
            for stated in entries.flat_map(|(_, entry)| entry.versions()) {
                if !versions.contains(&stated.number)
                    && tags::tagged_commit(self.reader, &unit, &stated.number)?.is_some()
                {
                    versions.insert(stated.number.clone());
                }
            }
        }
        Ok(versions)
    }

    /// The files that the subject follows, and those that are deployed if a force-push has left them behind.
    fn replaced_by(&self, subject: Option<&Commit>) -> impl Iterator<Item = &Inventory> {
        let displaced = subject.and(self.displaced.as_deref());
        displaced.into_iter().chain([&*self.inventory])
    }

    fn emptied(&self, inventory: &Inventory, subject: Option<&Commit>) -> Option<Diagnostic> {
        verdict::emptied(self.replaced_by(subject).next()?, inventory)
    }

    /// The releases that an inventory would make, whatever its faults.
    pub fn plan(&mut self, inventory: &Arc<Inventory>, commit: Option<CommitId>) -> Result<Vec<Arc<Release>>> {
        Succession { ledger: &self.ledger, before: &self.inventory, after: inventory, commit, blobs: self.reader }
            .releases(&mut self.archive)
    }

    fn signature_fault(&self, commit: &Commit) -> Option<Diagnostic> {
        let signers = self.site.settings.allowed_signers.as_deref()?;
        if self.ledger.was_deployed(commit.id) {
            return None;
        }
        let fault = self.site.repo.signature_fault(commit, signers)?;
        let hint = "sign it with a key in the allowed signers file: `git commit --amend -S`, with `gpg.format=ssh`";
        Some(Diagnostic::about(&rules::UNSIGNED_COMMIT, Level::Error, &commit.id.short(), fault, hint))
    }

    /// A commit that was once released stays good, even under the stricter rules of a newer flowpin.
    fn was_released(&mut self, commit: Option<CommitId>) -> Result<bool> {
        let Some(commit) = commit else { return Ok(false) };
        let tagged = match &mut self.tagged {
            Some(tagged) => tagged,
            unread => unread.insert(tags::tagged_commits(self.reader, super::refs::TAGS)?),
        };
        Ok(tagged.contains(&commit) || self.ledger.was_deployed(commit))
    }
}

pub fn record(site: &Site, commit: &Commit, pusher: Option<&str>, verdict: Verdict) -> Record {
    let line = |text: &str| words::clip(&words::one_line(text), 200);
    // flowpin commits only for someone: the author of an edit or a rollback.
    let committer = if commit.is_flowpins() { &commit.author } else { &commit.committer };
    Record {
        commit: commit.id,
        subject: line(commit.subject()),
        author: line(&commit.author),
        committed_at: commit.time,
        seen_at: system::now(),
        pusher: line(pusher.unwrap_or(committer)),
        source: site.remote.clone(),
        verdict,
        rollouts: Vec::new(),
    }
}
