//! The one writer of the ledger.
//!
//! A process that finds the branch moved walks the new commits, and appends their records under the next sequence
//! number. If another process was first, it reads that one's records instead. This one compare-and-swap keeps hooks,
//! daemons and replicas in agreement.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::RwLock;

use super::recorded::Recorded;
use super::site::Site;
use super::snapshot::Snapshot;
use super::walk::{Walk, WalkCache};
use super::{branch, checkpoint, publish, push_note, switches};
use crate::adapters::threads::{blocking, catching_panics, heavy};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::{Head, Ledger, Record, Verdict};
use crate::model::workflow::{Catalog, Workflow};

/// The most records that one reconciliation writes to the log.
const LOGGED_RECORDS: usize = 20;

/// How much of what it computes a process leaves behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Nothing.
    Observe,
    /// The ledger, since it gives out versions to runs.
    Record,
    /// The ledger and the tags.
    Publish,
}

pub struct Reconciler {
    site: Arc<Site>,
    mode: Mode,
    snapshot: RwLock<Arc<Snapshot>>,
    /// Held for the whole of a reconciliation.
    state: tokio::sync::Mutex<SyncState>,
}

struct SyncState {
    /// The ledger as the store has it. In [`Mode::Observe`], a snapshot's ledger may be ahead of this.
    stored: Arc<Recorded>,
    cache: WalkCache,
    /// The tip that was last walked to, and the length of the stored ledger then.
    walked: Option<(CommitId, usize)>,
    /// The length of the ledger when its refs were last all in place.
    published: usize,
    /// Whether this process has looked for a checkpoint, and whether it has appended records since it last wrote one.
    has_looked: bool,
    has_appended: bool,
}

impl Reconciler {
    pub fn new(site: Arc<Site>, mode: Mode) -> Self {
        let stored = Recorded::behind(Head::default(), site.store.clone());
        let empty = Snapshot { site: site.clone(), recorded: stored.clone(), deployed: None, tip: None, trouble: None };
        let cache = WalkCache::default();
        let state = SyncState { stored, cache, walked: None, published: 0, has_looked: false, has_appended: false };
        Self { site, mode, snapshot: RwLock::new(Arc::new(empty)), state: state.into() }
    }

    /// The snapshot of the last reconciliation. This never waits, and may be behind the branch.
    pub fn last(&self) -> Arc<Snapshot> {
        self.snapshot.read().clone()
    }

    /// The ledger, for naming versions that were given long ago. This waits for no deploy.
    pub async fn recorded(&self) -> Result<Arc<Ledger>> {
        let last = self.last();
        if last.deployed.is_some() {
            return last.ledger().cloned();
        }
        // A process that has just started has no snapshot yet.
        let records = self.site.store.ledger(0).await?;
        Ok(Arc::new(blocking(|| Ledger::from_iter(records))))
    }

    /// A snapshot of the branch as it is now, which is what makes a commit live by the time git returns.
    ///
    /// This waits for a deploy only if the branch has moved. Where that deploy fails, the snapshot says why, and the
    /// last good commit stays in service.
    pub async fn up_to_date(&self) -> Arc<Snapshot> {
        self.up_to_date_unless(|_, _| false).await
    }

    /// A snapshot in which the playbooks that a workflow reaches are up to date. It waits for no other change.
    pub async fn with_playbooks_of(&self, catalog: &Catalog, workflow: &Workflow) -> Arc<Snapshot> {
        let leaves_them_alone = |last: &Snapshot, tip| {
            let Some(deployed) = &last.deployed else { return false };
            let named = catalog.reach(workflow).playbooks.into_iter().collect();
            let paths: HashSet<_> = deployed
                .inventory
                .playbooks_from(named)
                .into_iter()
                .map(|name| deployed.inventory.playbook_path(name))
                .collect();
            self.site.catalogs.agree_on(deployed.commit, tip, &paths).unwrap_or(false)
        };
        self.up_to_date_unless(leaves_them_alone).await
    }

    /// `can_ignore` is asked whether the last snapshot will do although the branch has moved to a new tip.
    async fn up_to_date_unless(&self, can_ignore: impl FnOnce(&Snapshot, CommitId) -> bool) -> Arc<Snapshot> {
        let last = self.last();
        let tip_will_do = match self.site.tip() {
            _ if last.trouble.is_some() || last.deployed.is_none() => false,
            Ok(tip) if tip == last.tip => true,
            Ok(Some(tip)) => can_ignore(&last, tip),
            Ok(None) | Err(_) => false,
        };
        if tip_will_do && !self.is_behind_other_replicas(&last).await { last } else { self.reconcile().await }
    }

    /// Other replicas write to a shared ledger without this repository seeing anything.
    async fn is_behind_other_replicas(&self, last: &Snapshot) -> bool {
        let store = &self.site.store;
        store.is_shared() && store.has_records_after(last.head().length).await.unwrap_or(true)
    }

    /// Reads the branch and the store again, whether or not they seem to have changed.
    pub async fn reconcile(&self) -> Arc<Snapshot> {
        self.reconcile_after_fetch(None).await
    }

    /// `length_before_fetch` is that of the ledger before a fetch that has just succeeded.
    pub(super) async fn reconcile_after_fetch(&self, length_before_fetch: Option<usize>) -> Arc<Snapshot> {
        let mut state = self.state.lock().await;
        let before = self.last();
        let advancing = self.advance(&mut state, before.tip, length_before_fetch);
        // Boxed, so that a step that may have to come here doesn't carry this future's state around.
        let snapshot = match Box::pin(catching_panics(heavy(advancing))).await {
            Ok(snapshot) => snapshot,
            Err(error) => {
                let is_news = before.trouble.as_ref().is_none_or(|known| known.message != error.message);
                if is_news && self.mode != Mode::Observe {
                    tracing::error!(cause = error.message, "could not look at the deploy branch");
                }
                Snapshot { trouble: Some(error), ..Snapshot::clone(&self.last()) }
            }
        };
        if self.mode != Mode::Observe && snapshot.trouble.is_none() {
            log_records(&snapshot, before.head().length.max(state.published));
            let was_empty = before.deployed.as_ref().is_some_and(|it| it.inventory.workflow_names().next().is_none());
            if !was_empty && let Some(emptiness) = blocking(|| snapshot.emptiness()) {
                tracing::warn!("serving nothing: {emptiness}");
            }
            self.publish(&mut state, &snapshot);
            self.save_known_files(&mut state, &snapshot);
        }
        self.install(snapshot)
    }

    fn install(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        if let Some(deployed) = &snapshot.deployed {
            self.site.catalogs.hold_deployed(deployed.commit, deployed.inventory.clone());
        }
        let snapshot = Arc::new(snapshot);
        *self.snapshot.write() = snapshot.clone();
        snapshot
    }

    async fn advance(
        &self,
        state: &mut SyncState,
        previous_tip: Option<CommitId>,
        length_before_fetch: Option<usize>,
    ) -> Result<Snapshot> {
        loop {
            self.read_new_records(state).await?;
            // What the ledger says is served even if the next steps fail, as after a restart with an unreadable tip.
            if state.stored.head.length > self.last().head().length
                && let Ok(snapshot) = Snapshot::new(self.site.clone(), state.stored.clone(), previous_tip).await
            {
                self.install(snapshot);
            }
            self.ensure_own_branch().await?;

            let tip = self.site.tip()?;
            let mut recorded = state.stored.clone();
            if let Some(tip) = tip
                && (self.mode == Mode::Observe || state.walked != Some((tip, recorded.head.length)))
                && self.is_newer_than_ledger(&recorded, tip, previous_tip, length_before_fetch)?
            {
                let records = self.walk(state, tip)?;
                recorded = recorded.followed_by(&records)?;
                if self.mode != Mode::Observe && !records.is_empty() {
                    if let Some(deployed) = recorded.head.deployed_commit() {
                        self.site.catalogs.share(deployed).await?;
                    }
                    if !self.append(state, &records).await? {
                        continue;
                    }
                    state.stored = recorded.clone();
                    state.has_appended = true;
                }
                state.walked = Some((tip, state.stored.head.length));
            }
            return Snapshot::new(self.site.clone(), recorded, tip).await;
        }
    }

    /// Whoever has judged the deployed commit writes it down. Others do so only where this build has left nothing yet.
    fn save_known_files(&self, state: &mut SyncState, snapshot: &Snapshot) {
        let Some(deployed) = &snapshot.deployed else { return };
        let is_first_look = !std::mem::replace(&mut state.has_looked, true);
        if std::mem::take(&mut state.has_appended) || is_first_look && self.site.catalogs.known().commit.is_none() {
            let passed_with = state.cache.passed_with(&deployed.inventory);
            if let Err(error) = blocking(|| checkpoint::save_files(&self.site, deployed, passed_with)) {
                tracing::debug!(cause = error.message, "could not write the checkpoint");
            }
        }
    }

    async fn read_new_records(&self, state: &mut SyncState) -> Result<()> {
        if state.stored.head.length == 0
            && let Some(head) = checkpoint::head(&self.site).await
        {
            state.walked = head.deployed_commit().map(|commit| (commit, head.length));
            state.published = head.length;
            state.stored = Recorded::behind(head, self.site.store.clone());
        }
        let records = self.site.store.ledger(state.stored.head.length).await?;
        state.stored = state.stored.followed_by(&records)?;
        Ok(())
    }

    /// Gives `false` where someone else has appended first.
    async fn append(&self, state: &SyncState, records: &[Arc<Record>]) -> Result<bool> {
        let acts = switches::in_records(&self.site, records);
        Ok(self.site.store.append_ledger(&self.site.settings.branch, state.stored.head.length, records, &acts).await?)
    }

    /// The deploy branch may have been moved since this process started.
    async fn ensure_own_branch(&self) -> Result<()> {
        let own = &self.site.settings.branch;
        match self.site.store.deploy_branch().await? {
            Some(recorded) if recorded != *own && self.mode != Mode::Observe => Err(branch::mismatch(&recorded, own)),
            _ => Ok(()),
        }
    }

    fn walk(&self, state: &mut SyncState, tip: CommitId) -> Result<Vec<Arc<Record>>> {
        let reader = self.site.repo.reader();
        let mut walk =
            Walk::new(&self.site, &reader, Ledger::clone(state.stored.replay()?), std::mem::take(&mut state.cache));
        let records = walk.to(tip, push_note::pusher_of(&self.site.repo, tip).as_deref())?;
        // A shared store may have the files that a walk could not read.
        if let Some(commit) = walk.ledger.deployed_commit().filter(|_| walk.inventory.ensure_none_lost().is_ok()) {
            self.site.catalogs.remember(commit, walk.inventory);
        }
        state.cache = walk.cache;
        Ok(records)
    }

    /// Whether this repository's tip is newer than the ledger's. A replica that lags must not move the ledger back.
    fn is_newer_than_ledger(
        &self,
        stored: &Recorded,
        tip: CommitId,
        previous_tip: Option<CommitId>,
        length_before_fetch: Option<usize>,
    ) -> Result<bool> {
        let Some(recorded) = stored.head.tip.as_ref().filter(|_| self.site.store.is_shared()) else { return Ok(true) };
        let is_unseen = stored.replay()?.record_of(tip).is_none_or(|record| !record.reached_the_branch());
        let saw_it_move = previous_tip == Some(recorded.commit);
        if !self.site.settings.mirror {
            return Ok(is_unseen || saw_it_move);
        }
        let nobody_wrote_since_the_fetch_began = length_before_fetch == Some(stored.head.length);
        Ok(nobody_wrote_since_the_fetch_began && (is_unseen || saw_it_move || recorded.source == self.site.remote))
    }

    /// Makes the next reconciliation look for tags that someone has deleted, even if nothing new is deployed.
    pub(super) async fn distrust_refs(&self) {
        self.state.lock().await.published = 0;
    }

    fn publish(&self, state: &mut SyncState, snapshot: &Snapshot) {
        if state.published == snapshot.head().length {
            return;
        }
        match blocking(|| publish::publish(&self.site, snapshot.ledger()?, self.mode == Mode::Publish)) {
            Ok(true) => {
                state.published = snapshot.head().length;
                if self.mode == Mode::Publish
                    && let Err(error) = blocking(|| checkpoint::save_head(&self.site, snapshot.head()))
                {
                    tracing::debug!(cause = error.message, "could not write the checkpoint");
                }
            }
            Ok(false) => {}
            Err(error) => tracing::error!(cause = error.message, "could not write the release tags; will try again"),
        }
    }

    /// Adds a push that was turned away to the deploy log.
    pub(super) async fn record_refusal(&self, record: Arc<Record>) -> Result<()> {
        if self.mode == Mode::Observe {
            return Ok(());
        }
        let mut state = self.state.lock().await;
        loop {
            self.read_new_records(&mut state).await?;
            self.ensure_own_branch().await?;
            if self.append(&state, std::slice::from_ref(&record)).await? {
                return Ok(());
            }
        }
    }

    /// The newest ledger that this process knows, and its cache, for a walk that leaves nothing behind.
    pub(super) async fn starting_point(&self) -> Result<(Ledger, WalkCache)> {
        let mut state = self.state.lock().await;
        self.read_new_records(&mut state).await?;
        let observed = self.last().recorded.clone();
        let newest = if observed.head.length > state.stored.head.length { &observed } else { &state.stored };
        Ok((Ledger::clone(newest.replay()?), state.cache.clone()))
    }
}

/// Logs the records from `first` on. After a start, only the newest is news.
fn log_records(snapshot: &Snapshot, first: usize) {
    let length = snapshot.head().length;
    let shown = length.saturating_sub(first).min(if first == 0 { 1 } else { LOGGED_RECORDS });
    let Some(Ok(ledger)) = (shown > 0).then(|| snapshot.ledger()) else { return };
    for record in &ledger.records()[length - shown..] {
        let commit = record.commit.short();
        let pusher = record.pusher.as_str();
        match &record.verdict {
            Verdict::Accepted { forced: false, releases, .. } => {
                let releases: Vec<_> = releases.iter().take(10).map(|release| release.to_string()).collect();
                tracing::info!(commit, pusher, releases = releases.join(", "), "deployed");
            }
            Verdict::Accepted { .. } | Verdict::Rewound { .. } => {
                tracing::info!(commit, pusher, "deployed after a force-push");
            }
            Verdict::Refused { diagnostics, .. } => {
                let cause = diagnostics.first().map(|it| format!("{}:{}: {}", it.path, it.line, it.message));
                tracing::info!(commit, pusher, cause, "refused");
            }
        }
    }
}
