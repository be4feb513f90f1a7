//! Runs: the engine, with its steps made durable and happening once.

mod control;
mod migrate;
mod notes;
mod replay;
mod step;
mod turn;
mod view;
mod world;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub use self::migrate::{Migration, Move};
pub use self::replay::Replayed;
pub use self::step::{Reply, Start};
pub use self::view::{HistoryEntry, RunDetails, RunList, RunSummary};
use crate::adapters::delivery::Channels;
use crate::adapters::git;
use crate::adapters::store::{Run, RunStatus, Store};
use crate::model::engine::{Context, Header, Identity};
use crate::model::words;
use crate::services::access::Caller;
use crate::services::deploy::{Deployer, Live};
use crate::services::error::{Error, Result};
use crate::services::system;

const CACHE_BYTES: u64 = 20 << 20;

pub struct Runs {
    store: Store,
    deployer: Arc<Deployer>,
    channels: Channels,
    /// Whether this process serves HTTP, and so can hand out URLs.
    serves_http: bool,
    /// One turn at a time for each run, within this process.
    turns: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
    /// Runs as this process last committed them. Any may be stale, which the guard of the next commit finds out.
    recent: quick_cache::sync::Cache<String, Run, BySize>,
}

#[derive(Clone)]
struct BySize;

impl quick_cache::Weighter<String, Run> for BySize {
    fn weight(&self, _: &String, run: &Run) -> u64 {
        8_192 + run.state.bytes() as u64
    }
}

/// What the engine needs for one run, and where its playbooks come from.
struct Setting {
    context: Context,
    live: Arc<Live>,
    playbooks_commit: String,
}

impl Runs {
    pub fn new(store: Store, deployer: Arc<Deployer>, channels: Channels, serves_http: bool) -> Self {
        // So low an estimate of the count keeps the cache in one shard, where a large run has room.
        let recent = quick_cache::sync::Cache::with_weighter(16, CACHE_BYTES, BySize);
        Self { store, deployer, channels, serves_http, turns: Mutex::default(), recent }
    }

    fn url(&self, id: &str) -> String {
        format!("{}/runs/{id}", self.deployer.settings().public_url)
    }

    /// A run with all its variables. Another owner's run looks like no run at all.
    pub async fn load(&self, caller: &Caller, id: &str) -> Result<Run> {
        for _ in 0..100 {
            let mut run = self.store.run(id.trim()).await?.filter(|run| caller.may_see(run)).ok_or_else(|| {
                Error::not_found(format!("there is no run `{}`", words::clip(id, 100)))
                    .hint("`session` with action `executions`, or `flowpin runs list`, shows the runs")
            })?;
            let Some(seq) = run.settled_at else { return Ok(run) };
            if let Some(cached) = self.recent.get(&run.id).filter(|cached| cached.settled_at == Some(seq)) {
                run.state.restore(&cached.state.settled());
                return Ok(run);
            }
            // Where this finds nothing, a step has settled the variables again since the run was read.
            if let Some(settled) = self.store.settled(&run.id, seq).await? {
                run.state.restore(&settled);
                return Ok(run);
            }
        }
        Err(Error::unavailable(format!("the variables of run `{id}` are missing from the store"))
            .hint("restore a backup"))
    }

    async fn setting(&self, run: &Run) -> Result<Setting> {
        let commit =
            git::oid(&run.commit).ok_or_else(|| Error::unavailable(format!("`{}` is not a commit", run.commit)))?;
        let catalog = self.deployer.catalog(commit).await?;
        let has_playbooks =
            catalog.workflow(&run.workflow).is_some_and(|it| !it.playbooks.is_empty() || !it.calls.is_empty());
        // Only a run that may read a playbook pays for a look at the branch.
        let live = if has_playbooks { self.deployer.live().await } else { self.deployer.last() };
        let (playbooks, playbooks_commit) = match live.deployed.as_ref().filter(|_| run.live_playbooks && has_playbooks)
        {
            Some(deployed) => (deployed.catalog.clone(), deployed.commit.to_string()),
            None => (catalog.clone(), run.commit.clone()),
        };
        let identity =
            Arc::new(Identity { id: run.id.clone(), workflow: run.workflow.clone(), url: self.url(&run.id) });
        Ok(Setting {
            context: Context { catalog, playbooks, run: identity, now: system::now() },
            live,
            playbooks_commit,
        })
    }
}

fn header(run: &Run) -> Header<'_> {
    Header {
        id: &run.id,
        attempt: (run.status == RunStatus::Running).then_some(&run.attempt),
        workflow: &run.workflow,
        version: &run.version,
        commit: Some(&run.commit),
        parent: run.parent.as_deref(),
    }
}

fn ensure_running(run: &Run) -> Result<()> {
    match run.status {
        RunStatus::Running => Ok(()),
        status => Err(Error::refused(format!("run {} is {}", run.id, status.name()))
            .hint("`session` with action `history` shows what happened, and `start` begins a new run")),
    }
}
