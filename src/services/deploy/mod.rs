//! Deploys: keeps the ledger, the tags and the served commit in step with the deploy branch.

mod candidate;
pub mod follow;
pub mod ledger;
pub mod loader;
mod pins;
mod plan;
pub mod receive;
pub mod refs;
mod settings;
mod share;
pub mod status;
pub mod verdict;
mod versions;
mod walk;
pub mod watch;

use std::sync::Arc;

use parking_lot::RwLock;

use self::ledger::{Ledger, Record, Verdict};
use self::loader::Loader;
pub use self::pins::Resolved;
pub use self::settings::Settings;
pub use self::walk::require_history;
use self::walk::{Memory, Walk};
use crate::adapters::git::{self, Oid, Repo};
use crate::adapters::store::Store;
use crate::model::words;
use crate::model::workflow::Catalog;
use crate::services::error::{Error, Result};
use crate::services::system::blocking;

const PUBLISHED_FILE: &str = "published.json";

/// How much of what it computes a process leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Nothing.
    Observe,
    /// The ledger, since it gives out versions to runs.
    Record,
    /// The ledger and the tags.
    Publish,
}

/// What every part of a deploy reads.
pub struct Shared {
    pub repo: Repo,
    pub settings: Settings,
    pub loader: Loader,
    /// The followed remote, without credentials.
    pub remote: Option<String>,
}

#[derive(Clone)]
pub struct Deployed {
    pub commit: Oid,
    pub catalog: Arc<Catalog>,
}

/// One consistent view of the deployment.
#[derive(Clone, Default)]
pub struct Live {
    pub ledger: Arc<Ledger>,
    pub deployed: Option<Deployed>,
    /// The branch as this process last read it.
    pub tip: Option<Oid>,
    /// Why the last look at the branch failed.
    pub trouble: Option<Error>,
}

pub struct Deployer {
    pub shared: Arc<Shared>,
    store: Store,
    mode: Mode,
    live: RwLock<Arc<Live>>,
    progress: tokio::sync::Mutex<Progress>,
    fetching: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Progress {
    /// The ledger as the store has it.
    stored: Arc<Ledger>,
    memory: Memory,
    /// The tip that was last walked to, and the length of the stored ledger then.
    walked: Option<(Oid, usize)>,
    /// The length of the ledger when its refs were last all in place.
    published: usize,
}

impl Deployer {
    pub fn new(repo: Repo, settings: Settings, store: Store, mode: Mode) -> Self {
        let remote = settings.mirror.then(|| repo.setting("remote.origin.url")).flatten().map(|url| git::redact(&url));
        let shared = Arc::new(Shared { repo, settings, loader: Loader::default(), remote });
        Self { shared, store, mode, live: RwLock::default(), progress: <_>::default(), fetching: <_>::default() }
    }

    pub fn repo(&self) -> &Repo {
        &self.shared.repo
    }

    pub fn settings(&self) -> &Settings {
        &self.shared.settings
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        Ok(self.repo().reader().reference(&git::branch_ref(branch))?)
    }

    /// The commit of a revision that a person typed.
    pub fn revision(&self, text: &str) -> Result<Oid> {
        revision(self.repo(), text)
    }

    /// The view as it was last computed.
    pub fn last(&self) -> Arc<Live> {
        self.live.read().clone()
    }

    /// The view as of now. Reading the branch here is what makes a commit live by the time git returns.
    pub async fn live(&self) -> Arc<Live> {
        let live = self.last();
        let same_tip =
            live.trouble.is_none() && self.branch_tip(&self.settings().branch).is_ok_and(|tip| tip == live.tip);
        // Other replicas write to a shared ledger without this repository seeing anything.
        let same_ledger = !self.store.is_shared()
            || self.store.ledger::<Record>(live.ledger.records().len()).await.is_ok_and(|new| new.is_empty());
        if same_tip && same_ledger && live.deployed.is_some() { live } else { self.refresh().await }
    }

    /// Looks at the branch and the store again. When that fails, the last good commit stays in service.
    pub async fn refresh(&self) -> Arc<Live> {
        self.refresh_after(None).await
    }

    /// `fetched_at` is the length of the ledger before a fetch that has just succeeded.
    async fn refresh_after(&self, fetched_at: Option<usize>) -> Arc<Live> {
        let mut progress = self.progress.lock().await;
        let last = self.last();
        let live = Arc::new(self.advance(&mut progress, &last, fetched_at).await.unwrap_or_else(|error| {
            if last.trouble.as_ref().is_none_or(|known| known.message != error.message) && self.mode > Mode::Observe {
                tracing::error!(cause = error.message, "could not look at the deploy branch");
            }
            Live { trouble: Some(error), ..Live::clone(self.last().as_ref()) }
        }));
        *self.live.write() = live.clone();
        live
    }

    /// [`refresh`](Self::refresh), for callers that must not go on with an old view.
    pub async fn current(&self) -> Result<Arc<Live>> {
        let live = self.refresh().await;
        live.trouble.clone().map_or(Ok(live), Err)
    }

    /// The commit that new runs get.
    pub fn serving(&self, live: &Live) -> Result<Deployed> {
        live.deployed.clone().ok_or_else(|| self.why_idle(live))
    }

    async fn catch_up(&self, progress: &mut Progress) -> Result<()> {
        for record in self.store.ledger(progress.stored.records().len()).await? {
            Arc::make_mut(&mut progress.stored).push(record);
        }
        Ok(())
    }

    async fn view(&self, ledger: Arc<Ledger>, tip: Option<Oid>) -> Result<Live> {
        let deployed = match ledger.deployed().and_then(|record| git::oid(&record.commit)) {
            Some(commit) => Some(Deployed { commit, catalog: self.catalog(commit).await? }),
            None => None,
        };
        Ok(Live { ledger, deployed, tip, trouble: None })
    }

    async fn advance(&self, progress: &mut Progress, last: &Live, fetched_at: Option<usize>) -> Result<Live> {
        loop {
            self.catch_up(progress).await?;
            if self.last().deployed.is_none() && progress.stored.deployed().is_some() {
                // After a restart, the last good commit is served even if the tip then proves unreadable.
                if let Ok(view) = self.view(progress.stored.clone(), None).await {
                    *self.live.write() = Arc::new(view);
                }
            }
            let (tip, known) = (self.branch_tip(&self.settings().branch)?, progress.stored.records().len());
            let due = tip.filter(|tip| self.mode == Mode::Observe || progress.walked != Some((*tip, known)));
            let mut ledger = progress.stored.clone();
            if let Some(tip) = due.filter(|tip| self.has_the_last_word(&ledger, *tip, last.tip, fetched_at)) {
                let records = self.walk_to(progress, tip).await?;
                if !records.is_empty() {
                    records.iter().for_each(|record| Arc::make_mut(&mut ledger).push(record.clone()));
                    if self.mode > Mode::Observe {
                        self.share(ledger.deployed().and_then(|record| git::oid(&record.commit))).await?;
                        if !self.store.append_ledger(known, &records).await? {
                            continue;
                        }
                        progress.stored = ledger.clone();
                    }
                }
                progress.walked = Some((tip, progress.stored.records().len()));
            }
            let live = self.view(ledger, tip).await?;
            if self.mode > Mode::Observe {
                announce(&live.ledger, last.ledger.records().len().max(progress.published));
                self.publish(progress, &live).await;
            }
            return Ok(live);
        }
    }

    async fn walk_to(&self, progress: &mut Progress, tip: Oid) -> Result<Vec<Arc<Record>>> {
        let (shared, ledger, memory) =
            (self.shared.clone(), progress.stored.clone(), std::mem::take(&mut progress.memory));
        let (records, memory) = blocking(move || {
            let reader = shared.repo.reader();
            let mut walk = Walk::new(&shared, &reader, Ledger::clone(&ledger), memory);
            let records = walk.to(tip, receive::pusher_of(&shared.repo, tip).as_deref())?;
            if let Some(commit) = walk.ledger.deployed().and_then(|record| git::oid(&record.commit)) {
                shared.loader.remember(commit, walk.catalog.clone());
            }
            Ok((records, walk.memory))
        })
        .await?;
        progress.memory = memory;
        Ok(records)
    }

    /// Whether this repository's tip is newer than what the ledger says. A replica that lags must not rewind it.
    fn has_the_last_word(&self, ledger: &Ledger, tip: Oid, previous: Option<Oid>, fetched_at: Option<usize>) -> bool {
        let Some(seen) = ledger.tip().filter(|_| self.store.is_shared()) else { return true };
        // Nobody has written to the ledger since before this tip was fetched.
        let fresh = fetched_at == Some(ledger.records().len());
        let unseen = ledger
            .record(&tip.to_string())
            .is_none_or(|it| matches!(it.verdict, Verdict::Refused { landed: false, .. }));
        let saw_it_move = previous.is_some_and(|previous| previous == seen.commit);
        if self.settings().mirror {
            fresh && (unseen || saw_it_move || seen.source == self.shared.remote)
        } else {
            unseen || saw_it_move
        }
    }

    /// Brings the refs up to the ledger. The ledger is written first, so after a crash this is simply done again.
    async fn publish(&self, progress: &mut Progress, live: &Live) {
        let records = live.ledger.records().len();
        if progress.published == records {
            return;
        }
        let (shared, live, tags) = (self.shared.clone(), live.clone(), self.mode == Mode::Publish);
        let published = blocking(move || {
            let (_lock, reader) = (shared.repo.lock()?, shared.repo.reader());
            let deployed = live.deployed.as_ref().map(|deployed| deployed.commit);
            let present = deployed.filter(|commit| reader.has_commit(*commit));
            if let Some(commit) = present.filter(|commit| reader.reference(refs::DEPLOYED).ok() != Some(Some(*commit)))
            {
                reader.set_reference(refs::DEPLOYED, commit)?;
            }
            let all = live.ledger.records();
            let mark = |count: usize| Some((count, all.get(count.checked_sub(1)?)?.seen_at));
            let stored = settings::load(&shared.repo, PUBLISHED_FILE)
                .filter(|stored: &(usize, i64)| mark(stored.0) == Some(*stored));
            let (done, mut complete) = (stored.map_or(0, |(count, _)| count), present == deployed);
            if tags && done < all.len() {
                for record in &all[done..] {
                    // A commit that is missing and off the chain will never be fetched, and so isn't waited for.
                    complete &= refs::write_tags(&reader, record)?
                        || !live.ledger.chain().iter().any(|it| Arc::ptr_eq(it, record));
                }
                if complete {
                    settings::save(&shared.repo, PUBLISHED_FILE, &mark(all.len()))?;
                }
            }
            Ok(complete)
        });
        match published.await {
            Ok(true) => progress.published = records,
            Ok(false) => {}
            Err(error) => tracing::error!(cause = error.message, "could not write the release tags; will try again"),
        }
    }
}

pub fn revision(repo: &Repo, text: &str) -> Result<Oid> {
    repo.reader().revision(text).ok_or_else(|| {
        Error::not_found(format!("`{}` is not a commit of this repository", words::clip(text, 100)))
            .hint("name a branch, a tag or a hash; a commit that is only on a remote has to be fetched first")
    })
}

/// Logs the newest of the records from `first` on.
fn announce(ledger: &Ledger, first: usize) {
    let new = ledger.records().get(first..).unwrap_or_default();
    let shown = if first == 0 { 1 } else { 20 };
    for record in &new[new.len().saturating_sub(shown)..] {
        let (commit, pusher) = (words::short(&record.commit), record.pusher.as_str());
        match &record.verdict {
            Verdict::Accepted { forced: false, releases, .. } => {
                let releases: Vec<_> = releases.iter().take(10).map(|release| release.to_string()).collect();
                tracing::info!(commit, pusher, releases = releases.join(", "), "deployed");
            }
            Verdict::Accepted { .. } | Verdict::Rewound { .. } => {
                tracing::info!(commit, pusher, "deployed after a force-push");
            }
            Verdict::Refused { diagnostics, .. } => {
                let cause =
                    diagnostics.first().map(|first| format!("{}:{}: {}", first.path, first.line, first.message));
                tracing::info!(commit, pusher, cause, "refused");
            }
        }
    }
}
