//! Keeps the figures in step with the runs.
//!
//! A step only marks its run as uncounted. The daemon counts such runs each second, and whoever needs exact figures counts
//! what is left first. So a step costs next to nothing more, and runs from before the figures are counted the same way.

mod canaries;

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;
use std::time::Duration;

pub use self::canaries::RolloutScore;
use super::deploy::Deploy;
use crate::adapters::store::{Recount, Store};
use crate::adapters::system;
use crate::adapters::threads::heavy;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::figures::{Bucket, ByClient, DAY_MILLIS, Tally};
use crate::model::ids::{RunId, WorkflowId};

const TICK: Duration = Duration::from_secs(1);
const RUNS_AT_ONCE: usize = 200;
/// An event may hold an answer of a megabyte.
const EVENTS_AT_ONCE: i64 = 32;

pub struct Figures {
    store: Store,
    deploy: Arc<Deploy>,
    /// Calls of this process count one at a time. Other processes are met by the guard of the commit.
    counting: tokio::sync::Mutex<()>,
}

impl Figures {
    pub fn new(deploy: Arc<Deploy>) -> Self {
        Self { store: deploy.site.store.clone(), deploy, counting: <_>::default() }
    }

    /// It never returns.
    pub async fn keep_counting(&self) {
        let mut last_trouble = None;
        loop {
            tokio::time::sleep(TICK).await;
            let counted = self.catch_up().await;
            let rollouts = self.deploy.reconciler.last().rollouts();
            let trouble = counted.and(self.judge(rollouts).await).err().map(|error| error.message);
            if let Some(cause) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                tracing::warn!(cause, "could not count the runs; will try again");
            }
            last_trouble = trouble;
        }
    }

    /// Counts all that has happened until now.
    pub async fn catch_up(&self) -> Result<()> {
        let mut last = None;
        loop {
            let mut runs = self.store.uncounted_runs(last.as_ref(), RUNS_AT_ONCE).await?;
            self.count(&runs).await?;
            if runs.len() < RUNS_AT_ONCE {
                return Ok(());
            }
            last = runs.pop();
        }
    }

    /// The same for a caller who must not wait for a backlog.
    pub async fn count_newest(&self) -> Result<()> {
        self.count(&self.store.uncounted_runs(None, RUNS_AT_ONCE).await?).await
    }

    async fn count(&self, runs: &[RunId]) -> Result<()> {
        if !runs.is_empty() {
            let _turn = self.counting.lock().await;
            while !heavy(self.try_to_count(runs)).await? {}
        }
        Ok(())
    }

    /// Gives `false` where another process counted first.
    async fn try_to_count(&self, runs: &[RunId]) -> Result<bool> {
        let revision = self.store.figures_revision().await?;
        let mut recounts = Vec::new();
        for run in runs {
            match self.recount(run).await {
                Ok(recount) => recounts.extend(recount),
                Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
                // One damaged run must not hold up the others.
                Err(error) => tracing::debug!(%run, cause = error.message, "left a run out of the figures"),
            }
        }
        let mut sums = BTreeMap::new();
        for Recount { before, after, .. } in recounts.iter().filter(|recount| recount.has_news()) {
            let (old, new) = (before.tally(), after.tally());
            for bucket in &before.buckets {
                self.sum_in(&mut sums, bucket).await?.take_away(&old);
            }
            for bucket in &after.buckets {
                self.sum_in(&mut sums, bucket).await?.add(&new);
            }
        }
        Ok(recounts.is_empty() || self.store.commit_counts(&revision, &recounts, &sums).await?)
    }

    async fn sum_in<'a>(&self, sums: &'a mut BTreeMap<Bucket, Tally>, bucket: &Bucket) -> Result<&'a mut Tally> {
        Ok(match sums.entry(bucket.clone()) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => unread.insert(self.store.sum(bucket).await?),
        })
    }

    /// Nothing where the run has been pruned meanwhile, or another process has counted further than it was read.
    async fn recount(&self, id: &RunId) -> Result<Option<Recount>> {
        let Some(run) = self.store.run(id).await? else { return Ok(None) };
        let before = self.store.run_count(id).await?;
        let mut after = before.clone();
        while after.events <= run.seq {
            let events =
                self.store.bare_events(id, after.events, run.seq.min(after.events + EVENTS_AT_ONCE - 1)).await?;
            if events.is_empty() {
                return Ok(None);
            }
            events.iter().for_each(|event| after.count(event));
        }
        if after.events != run.seq + 1 {
            return Ok(None);
        }
        after.conclude(&run);
        Ok(Some(Recount { run: run.id, workflow: run.workflow, started_at: run.created_at, before, after }))
    }

    /// For each version, the sum of the counted runs that started under any of the names, from a time on.
    pub async fn by_version(&self, names: &[WorkflowId], since: i64) -> Result<BTreeMap<String, Tally>> {
        let [versions] = self.sums(names, since, [str::to_owned]).await?;
        Ok(versions)
    }

    /// The same, for each version and client.
    pub async fn by_client(&self, names: &[WorkflowId], since: i64) -> Result<ByClient> {
        let [versions, clients] = self.sums(names, since, [str::to_owned, Bucket::subject_of_clients]).await?;
        Ok(ByClient::of(versions, clients, system::now()))
    }

    /// For each kind of subject, its sums by their `version`, all as of one moment.
    async fn sums<const N: usize>(
        &self,
        names: &[WorkflowId],
        since: i64,
        subjects: [fn(&str) -> String; N],
    ) -> Result<[BTreeMap<String, Tally>; N]> {
        const TRIES: usize = 20;
        let _turn = self.counting.lock().await;
        let first_day = since / DAY_MILLIS;
        for _ in 0..TRIES {
            let revision = self.store.figures_revision().await?;
            let mut all = subjects.map(|_| BTreeMap::<String, Tally>::new());
            let mut is_one_read = N == 1;
            for name in names {
                // The sums go by the day, so the runs of the first day that started too early are taken out.
                let too_early = self.store.run_counts(name, first_day * DAY_MILLIS..since).await?;
                is_one_read &= too_early.is_empty();
                for (sums, subject) in all.iter_mut().zip(subjects.map(|subject_of| subject_of(name))) {
                    for (version, sum) in self.store.sums_of(&subject, first_day).await? {
                        sums.entry(version).or_default().add(&sum);
                    }
                    for count in &too_early {
                        let bucket = count.buckets.iter().find(|bucket| bucket.subject == subject);
                        bucket
                            .and_then(|it| sums.get_mut(&it.version))
                            .into_iter()
                            .for_each(|it| it.take_away(&count.tally()));
                    }
                }
            }
            if is_one_read || self.store.figures_revision().await? == revision {
                all.iter_mut().for_each(|sums| sums.retain(|_, sum| sum.runs > 0));
                return Ok(all);
            }
        }
        Err(Error::unavailable("the figures kept changing while they were read").hint("give a date as the start"))
    }
}
