//! The first-parent walk: judges each new commit in turn. It reads the repository and writes nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ledger::{Ledger, Record, Release, Verdict};
use super::plan::Planner;
use super::{Shared, refs, verdict};
use crate::adapters::git::{Commit, Oid, Reader};
use crate::model::check::Diagnostic;
use crate::model::words;
use crate::model::workflow::Catalog;
use crate::model::workflow::config::{Breaking, Level};
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::system;

/// Diagnostics kept in the ledger for a refused tip, and for a refused commit before it.
pub const KEPT: (usize, usize) = (50, 3);

/// What a process has learnt in earlier walks. None of it changes a verdict.
#[derive(Clone, Default)]
pub struct Memory {
    passed: Option<Arc<Catalog>>,
    refused: HashSet<Oid>,
}

pub struct Walk<'a> {
    shared: &'a Shared,
    reader: &'a Reader<'a>,
    planner: Planner<'a>,
    /// The ledger as of the last accepted commit of this walk.
    pub ledger: Ledger,
    /// The catalog of that commit.
    pub catalog: Arc<Catalog>,
    pub memory: Memory,
    released: Option<HashSet<Oid>>,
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

impl<'a> Walk<'a> {
    pub fn new(shared: &'a Shared, reader: &'a Reader<'a>, ledger: Ledger, memory: Memory) -> Self {
        let planner = Planner::new(reader, shared);
        Self { shared, reader, planner, ledger, catalog: Arc::default(), memory, released: None }
    }

    /// The commits after the last accepted one that is on the tip's chain, oldest first. Goes back to that one.
    fn meet(&mut self, tip: Oid) -> Result<Vec<Oid>> {
        require_history(self.reader)?;
        let chain = self.ledger.chain();
        let mut positions: Option<HashMap<&str, usize>> = None;
        let (mut new, mut next, mut base) = (Vec::new(), Some(tip), 0);
        while let Some(id) = next {
            let hex = id.to_string();
            // Nearly every walk is a few commits long, and an index would cost more than it saves.
            let position = if new.len() < 16 {
                chain.iter().rposition(|record| record.commit == hex)
            } else {
                let index = || chain.iter().enumerate().map(|(at, record)| (record.commit.as_str(), at)).collect();
                positions.get_or_insert_with(index).get(hex.as_str()).copied()
            };
            if let Some(position) = position {
                base = position + 1;
                break;
            }
            new.push(id);
            next = self.reader.commit(id)?.parents.first().copied();
        }
        self.ledger.rewind(base);
        self.catalog = next.map(|base| self.shared.loader.commit(self.reader, base)).transpose()?.unwrap_or_default();
        new.reverse();
        Ok(new)
    }

    /// Walks to the tip, and gives the records that the ledger lacks.
    pub fn to(&mut self, tip: Oid, pusher: Option<&str>) -> Result<Vec<Arc<Record>>> {
        let (height, seen_tip) = (self.ledger.chain().len(), self.ledger.tip().map(|record| record.commit.clone()));
        let tip_is_news = seen_tip != Some(tip.to_string());
        let new = self.meet(tip)?;
        let mut forced = self.ledger.chain().len() < height;
        if new.is_empty() {
            let rewound = Verdict::Rewound { keep: self.ledger.chain().len() };
            let record = (tip_is_news || forced).then(|| self.reader.commit(tip)).transpose()?;
            return Ok(record.map(|commit| self.shared.record(&commit, pusher, rewound)).into_iter().collect());
        }
        let (mut records, mut reported) = (Vec::new(), Instant::now());
        // Holds the last commit's files, so that the next one compiles only what it changes.
        let mut _last = None;
        for (done, id) in new.iter().copied().enumerate() {
            if reported.elapsed() > Duration::from_secs(1) {
                tracing::info!("computing versions: {done} of {} commits", new.len());
                reported = Instant::now();
            }
            if id != tip && self.memory.refused.contains(&id) {
                continue;
            }
            let commit = self.reader.commit(id)?;
            let (catalog, Judgement { mut diagnostics, releases }) = match self.shared.loader.commit(self.reader, id) {
                // It will never be readable, so it must not hold up the commits after it.
                Err(Error { kind: ErrorKind::Refused, message, hint, .. }) => {
                    let fault =
                        Diagnostic::about("over-limit", Level::Error, "workflows", message, hint.unwrap_or_default());
                    (Arc::default(), Judgement { diagnostics: vec![fault], releases: Vec::new() })
                }
                Err(error) => return Err(error),
                Ok(catalog) => (catalog.clone(), self.judge(&catalog, Subject::Commit(&commit), Level::Error)?),
            };
            if verdict::has_errors(&diagnostics) {
                self.memory.refused.insert(id);
                diagnostics.truncate(if id == tip { KEPT.0 } else { KEPT.1 });
                let logged = self.ledger.record(&id.to_string()).is_some_and(|record| record.refusal().is_some());
                if !logged || id == tip && tip_is_news {
                    records.push(self.shared.record(&commit, pusher, Verdict::Refused { landed: true, diagnostics }));
                }
                _last = Some(catalog);
                continue;
            }
            let base = self.ledger.chain().len();
            let record = self.shared.record(
                &commit,
                pusher,
                Verdict::Accepted { base, forced: std::mem::take(&mut forced), releases },
            );
            self.ledger.push(record.clone());
            records.push(record);
            self.catalog = catalog;
        }
        Ok(records)
    }

    /// Judges a catalog as the successor of the last accepted commit.
    pub fn judge(&mut self, catalog: &Arc<Catalog>, subject: Subject<'_>, floor: Level) -> Result<Judgement> {
        let commit = match subject {
            Subject::Commit(commit) => Some(commit),
            Subject::Draft(_) => None,
        };
        let hex = commit.map(|commit| commit.id.to_string()).unwrap_or_default();
        if let Some((commit, signers)) = commit.zip(self.shared.settings.allowed_signers.as_deref())
            && !self.ledger.was_deployed(&hex)
            && let Some(fault) = self.shared.repo.signature_fault(commit, signers)
        {
            let hint = "sign it with a key in the allowed signers file: `git commit --amend -S`, with `gpg.format=ssh`";
            let diagnostic = Diagnostic::about("unsigned-commit", Level::Error, words::short(&hex), fault, hint);
            return Ok(Judgement { diagnostics: vec![diagnostic], releases: Vec::new() });
        }
        let passed = self.memory.passed.as_deref().filter(|_| floor == Level::Error);
        let mut diagnostics = verdict::examine(catalog, floor, passed);
        if !verdict::has_errors(&diagnostics) {
            self.memory.passed = Some(catalog.clone());
        } else if !self.is_past_judging(commit)? {
            return Ok(Judgement { diagnostics, releases: Vec::new() });
        }
        let releases = self.plan(catalog, &hex)?;
        if catalog.config().breaking == Breaking::Declare {
            let messages = || match subject {
                Subject::Draft(message) => message.map(str::to_owned),
                Subject::Commit(commit) => {
                    let since = self.ledger.deployed().and_then(|record| crate::adapters::git::oid(&record.commit))?;
                    Some(self.shared.repo.messages(since, commit.id).unwrap_or_else(|_| commit.message.clone()))
                }
            };
            diagnostics.extend(verdict::undeclared(catalog, &self.catalog, &releases, &hex, messages));
        }
        if verdict::has_errors(&diagnostics) && self.is_past_judging(commit)? {
            diagnostics.retain(|diagnostic| diagnostic.level != Level::Error);
        }
        Ok(Judgement { diagnostics, releases })
    }

    /// The releases that a catalog would make, whatever its faults.
    pub fn plan(&mut self, catalog: &Catalog, commit: &str) -> Result<Vec<Arc<Release>>> {
        self.planner.releases(&self.ledger, &self.catalog, catalog, commit)
    }

    /// A commit that was once deployed stays good, even under the stricter rules of a newer flowpin.
    fn is_past_judging(&mut self, commit: Option<&Commit>) -> Result<bool> {
        let Some(commit) = commit else { return Ok(false) };
        if self.released.is_none() {
            self.released = Some(refs::released_commits(self.reader)?);
        }
        Ok(self.released.as_ref().is_some_and(|it| it.contains(&commit.id))
            || self.ledger.was_deployed(&commit.id.to_string()))
    }
}

impl Shared {
    pub(super) fn record(&self, commit: &Commit, pusher: Option<&str>, verdict: Verdict) -> Arc<Record> {
        let line = |text: &str| words::clip(&words::one_line(text), 200);
        Arc::new(Record {
            commit: commit.id.to_string(),
            subject: line(commit.message.lines().next().unwrap_or_default()),
            author: line(&commit.author),
            committed_at: commit.time.saturating_mul(1000),
            seen_at: system::now(),
            pusher: line(pusher.unwrap_or(&commit.committer)),
            source: self.remote.clone(),
            verdict,
        })
    }
}

pub fn require_history(reader: &Reader<'_>) -> Result<()> {
    if reader.is_shallow() {
        return Err(Error::invalid("this clone is shallow, and versions come from the whole history")
            .hint("run `git fetch --unshallow --tags`; in GitHub Actions, check out with `fetch-depth: 0`"));
    }
    Ok(())
}
