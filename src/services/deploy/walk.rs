//! The walk from the deployed commit to a tip, which judges each commit in turn. It writes nothing, and it blocks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::site::Site;
use super::tags::{self, TagArchive};
use crate::adapters::git::{self, Commit, Reader};
use crate::adapters::system;
use crate::model::check::{Diagnostic, rules};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::release::plan::Succession;
use crate::model::release::{Ledger, Record, Release, Verdict, verdict};
use crate::model::words;
use crate::model::workflow::Catalog;
use crate::model::workflow::config::{Breaking, Level};

/// The diagnostics that the ledger keeps of a refused tip.
pub const DIAGNOSTICS_OF_TIP: usize = 50;
/// Those that it keeps of a refused commit that already has a successor.
const DIAGNOSTICS_OF_SKIPPED: usize = 3;
/// Nearly every walk is shorter, and for those an index of the chain would cost more than it saves.
const SHORT_WALK: usize = 16;

/// What a process has learnt in earlier walks. It saves work, and changes no verdict.
#[derive(Clone, Default)]
pub struct WalkCache {
    /// The last catalog that had no errors.
    passed: Option<Arc<Catalog>>,
    refused: HashSet<CommitId>,
}

pub struct Walk<'a> {
    site: &'a Site,
    reader: &'a Reader<'a>,
    archive: TagArchive<'a>,
    /// The ledger as of the last accepted commit of this walk.
    pub ledger: Ledger,
    /// The catalog of that commit.
    pub catalog: Arc<Catalog>,
    pub cache: WalkCache,
    /// The commits that have release tags, once they have been needed.
    tagged: Option<HashSet<CommitId>>,
}

/// What would become of a catalog if it were the next commit.
pub struct Judgement {
    pub diagnostics: Vec<Diagnostic>,
    pub releases: Vec<Arc<Release>>,
}

/// What is being judged.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Commit(&'a Commit),
    /// Files that aren't committed, and the message that they would get, if that is known.
    Draft(Option<&'a str>),
}

impl Judgement {
    fn refusal(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, releases: Vec::new() }
    }

    pub fn is_refusal(&self) -> bool {
        verdict::has_errors(&self.diagnostics)
    }
}

impl<'a> Walk<'a> {
    pub fn new(site: &'a Site, reader: &'a Reader<'a>, ledger: Ledger, cache: WalkCache) -> Self {
        let archive = TagArchive::new(site, reader);
        Self { site, reader, archive, ledger, catalog: Arc::default(), cache, tagged: None }
    }

    /// Goes back to the last accepted commit that leads to the tip, and gives the commits after it, oldest first.
    fn rewind_to_fork(&mut self, tip: CommitId) -> Result<Vec<CommitId>> {
        self.reader.require_history()?;
        let mut index: Option<HashMap<CommitId, usize>> = None;
        let mut new = Vec::new();
        let mut next = Some(tip);
        let mut keep = 0;
        while let Some(commit) = next {
            let position = if new.len() < SHORT_WALK {
                self.ledger.position_on_chain(commit)
            } else {
                let build = || self.ledger.chain().iter().enumerate().map(|(at, it)| (it.commit, at)).collect();
                index.get_or_insert_with(build).get(&commit).copied()
            };
            if let Some(position) = position {
                keep = position + 1;
                break;
            }
            new.push(commit);
            next = self.reader.commit(commit)?.parents.first().copied();
        }
        self.ledger.rewind(keep);
        self.catalog = next.map(|fork| self.site.catalogs.read(self.reader, fork)).transpose()?.unwrap_or_default();
        new.reverse();
        Ok(new)
    }

    /// Walks to the tip, and gives the records that the ledger lacks.
    pub fn to(&mut self, tip: CommitId, pusher: Option<&str>) -> Result<Vec<Arc<Record>>> {
        let chain_length = self.ledger.chain().len();
        let tip_has_moved = self.ledger.tip().is_none_or(|record| record.commit != tip);
        let new = self.rewind_to_fork(tip)?;
        let mut forced = self.ledger.chain().len() < chain_length;
        let mut records = Vec::new();
        if new.is_empty() && (tip_has_moved || forced) {
            let rewound = Verdict::Rewound { keep: self.ledger.chain().len() };
            records.push(record(self.site, &self.reader.commit(tip)?, pusher, rewound));
        }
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
            let (catalog, judgement) = self.read_and_judge(&commit)?;
            if judgement.is_refusal() {
                self.cache.refused.insert(id);
                let is_logged = self.ledger.record_of(id).is_some_and(|record| !record.was_deployed());
                if !is_logged || id == tip && tip_has_moved {
                    let mut diagnostics = judgement.diagnostics;
                    diagnostics.truncate(if id == tip { DIAGNOSTICS_OF_TIP } else { DIAGNOSTICS_OF_SKIPPED });
                    records.push(record(self.site, &commit, pusher, Verdict::Refused { landed: true, diagnostics }));
                }
                _refused_files = Some(catalog);
                continue;
            }
            let base = self.ledger.chain().len();
            let verdict = Verdict::Accepted { base, forced: std::mem::take(&mut forced), releases: judgement.releases };
            let accepted = record(self.site, &commit, pusher, verdict);
            self.ledger.push(accepted.clone());
            records.push(accepted);
            self.catalog = catalog;
        }
        Ok(records)
    }

    fn read_and_judge(&mut self, commit: &Commit) -> Result<(Arc<Catalog>, Judgement)> {
        match self.site.catalogs.read(self.reader, commit.id) {
            Ok(catalog) => Ok((catalog.clone(), self.judge(&catalog, Subject::Commit(commit), Level::Error)?)),
            // It will never be readable, so it must not hold up the commits after it.
            Err(error @ git::Error::TooManyFiles) => {
                let Error { message, hint, .. } = error.into();
                let hint = hint.unwrap_or_default();
                let diagnostic = Diagnostic::about(&rules::OVER_LIMIT, Level::Error, "workflows", message, hint);
                Ok((Arc::default(), Judgement::refusal(vec![diagnostic])))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The one verdict on a catalog, as the successor of the last accepted commit: signature, rules, scenarios, gate.
    pub fn judge(&mut self, catalog: &Arc<Catalog>, subject: Subject<'_>, floor: Level) -> Result<Judgement> {
        let commit = match subject {
            Subject::Commit(commit) => Some(commit),
            Subject::Draft(_) => None,
        };
        if let Some(unsigned) = commit.and_then(|commit| self.signature_fault(commit)) {
            return Ok(Judgement::refusal(vec![unsigned]));
        }
        let commit = commit.map(|commit| commit.id);

        // Skipping the unchanged files is sound for errors only, since the cached catalog may have had warnings.
        let passed = if floor == Level::Error { self.cache.passed.as_deref() } else { None };
        let mut diagnostics = verdict::examine(catalog, floor, passed);
        if !verdict::has_errors(&diagnostics) {
            self.cache.passed = Some(catalog.clone());
        } else if !self.was_released(commit)? {
            return Ok(Judgement::refusal(diagnostics));
        }

        let releases = self.plan(catalog, commit)?;
        if catalog.config().breaking == Breaking::Declare {
            diagnostics
                .extend(verdict::undeclared(&self.catalog, catalog, &releases, commit, || self.messages(subject)));
        }
        if verdict::has_errors(&diagnostics) && self.was_released(commit)? {
            diagnostics.retain(|diagnostic| diagnostic.level != Level::Error);
        }
        Ok(Judgement { diagnostics, releases })
    }

    /// The releases that a catalog would make, whatever its faults.
    pub fn plan(&mut self, catalog: &Catalog, commit: Option<CommitId>) -> Result<Vec<Arc<Release>>> {
        Succession { ledger: &self.ledger, before: &self.catalog, after: catalog, commit }.releases(&mut self.archive)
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

    /// The commit messages since the last accepted commit.
    fn messages(&self, subject: Subject<'_>) -> Option<String> {
        match subject {
            Subject::Draft(message) => message.map(str::to_owned),
            Subject::Commit(commit) => {
                let messages = self.site.repo.messages(self.ledger.deployed_commit()?, commit.id);
                Some(messages.unwrap_or_else(|_| commit.message.clone()))
            }
        }
    }

    /// A commit that was once released stays good, even under the stricter rules of a newer flowpin.
    fn was_released(&mut self, commit: Option<CommitId>) -> Result<bool> {
        let Some(commit) = commit else { return Ok(false) };
        let tagged = match &mut self.tagged {
            Some(tagged) => tagged,
            unread => unread.insert(tags::released_commits(self.reader)?),
        };
        Ok(tagged.contains(&commit) || self.ledger.was_deployed(commit))
    }
}

pub fn record(site: &Site, commit: &Commit, pusher: Option<&str>, verdict: Verdict) -> Arc<Record> {
    let line = |text: &str| words::clip(&words::one_line(text), 200);
    Arc::new(Record {
        commit: commit.id,
        subject: line(commit.message.lines().next().unwrap_or_default()),
        author: line(&commit.author),
        committed_at: commit.time.saturating_mul(1000),
        seen_at: system::now(),
        pusher: line(pusher.unwrap_or(&commit.committer)),
        source: site.remote.clone(),
        verdict,
    })
}
