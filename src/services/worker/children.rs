//! Claiming children and working on them: those of one run, or those of any.

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::budget::Budget;
use super::job::{Job, Journal};
use super::{Halt, Host, POLL, Worker};
use crate::adapters::desk::Desk;
use crate::adapters::system;
use crate::model::error::{Code, Error, Result};
use crate::model::ids::RunId;
use crate::model::run::RunSummary;
use crate::model::words;
use crate::services::api::{ClaimChild, Heartbeat, Task};

/// After so long without a sign of life, a worker's child is offered again.
const PATIENCE: Duration = Duration::from_mins(1);
/// How many children a worker remembers that it can't do.
const MOST_LEFT: usize = 1_000;

/// A run of the worker's that waits for its children.
struct Parent<'a> {
    job: &'a Job,
    attempt: &'a str,
    budget: &'a Budget,
}

impl<H: Host> Worker<H> {
    /// Works on any child that its token may claim. It goes on for ever, or else until there is none.
    pub async fn serve(&self, until_idle: bool) -> Result<()> {
        self.host.tell(None, "waiting for children to claim");
        let left = self.work_on_children(None, Vec::new(), until_idle).await?;
        left.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Returns once the run has moved on.
    pub(super) async fn see_to_children(
        &self,
        job: &Job,
        task: &Task,
        may_claim: bool,
        others: &[String],
        budget: &Budget,
    ) -> Result<(), Halt> {
        let awaited = task.run.awaited_event.as_deref().unwrap_or_default();
        let parent = Parent { job, attempt: &task.attempt, budget };
        if !may_claim {
            let waiting = format!("waiting for {awaited}, which this worker may not claim");
            if others.is_empty() {
                let error = Error::refused(format!("run {} is {waiting}, and no token exists that may", job.id));
                return Err(error
                    .hint("make one under a name in the node's `workers`, and start a worker with it")
                    .into());
            }
            self.host.tell(Some(&task.run), &format!("{waiting}; {} may", words::listed(others, 5)));
            while self.still_waits(&parent).await? {
                tokio::time::sleep(POLL).await;
            }
            return Ok(());
        }
        self.host.tell(Some(&task.run), &format!("working on {awaited}"));
        // Those that a worker has left on this machine need not go silent first.
        let is_ours = |journal: &Journal| journal.ancestors.last() == Some(&job.id);
        let begun = Desk::deserted(&self.setup.state_folder, is_ours).into_iter().map(|(id, _)| id);
        let left = self.work_on_children(Some(&parent), begun.collect(), false).await?;
        left.into_iter().next().map_or(Ok(()), |(_, error)| Err(Halt::Leave(error)))
    }

    async fn still_waits(&self, Parent { job, attempt, .. }: &Parent<'_>) -> Result<bool> {
        let pulse = self.ask(Heartbeat { id: job.id.clone(), claim: job.claim, is_leaving: false }).await?;
        Ok(pulse.attempt.as_deref() == Some(attempt) && pulse.is_waiting)
    }

    /// Gives the children that it had to leave open, each with the reason.
    async fn work_on_children(
        &self,
        parent: Option<&Parent<'_>>,
        mut begun: Vec<RunId>,
        until_idle: bool,
    ) -> Result<Vec<(RunId, Error)>, Halt> {
        let folder = parent.map_or(&self.setup.folder, |parent| &parent.job.folder);
        let (mut at_work, mut taken, mut left) = (FuturesUnordered::new(), Vec::new(), Vec::<(RunId, Error)>::new());
        loop {
            let (next, mut ended) = match at_work.len() < self.setup.jobs.unwrap_or(1) {
                false => (Ok(None), Vec::new()),
                true if !begun.is_empty() => (Ok(begun.pop()), Vec::new()),
                // Those at work need their heartbeats while the daemon is asked.
                true => {
                    beside(
                        self.claim(parent, left.iter().map(|(id, _)| id).chain(&taken).cloned().collect()),
                        &mut at_work,
                    )
                    .await
                }
            };
            match next? {
                Some(id) => {
                    taken.push(id.clone());
                    at_work.push(self.work_on_child(id, folder, parent.map(|parent| parent.budget)));
                }
                None if !ended.is_empty() => {}
                None if !at_work.is_empty() => {
                    ended.extend(tokio::time::timeout(POLL, at_work.next()).await.ok().flatten())
                }
                None => match parent {
                    Some(parent) if !self.still_waits(parent).await? => return Ok(Vec::new()),
                    Some(_) if !left.is_empty() => return Ok(left),
                    None if until_idle => return Ok(left),
                    _ => tokio::time::sleep(POLL).await,
                },
            }
            for (id, outcome) in ended {
                taken.retain(|other| *other != id);
                match outcome {
                    Ok(run) => self.host.tell(Some(&run), &run.verdict()),
                    Err(Halt::Leave(error)) => {
                        self.host.tell(None, &format!("leaving {id}: {}", error.one_line()));
                        let is_gone = [Code::RunReassigned, Code::RunNotFound].contains(&error.code);
                        left.extend((!is_gone).then_some((id, error)));
                        left.drain(..left.len().saturating_sub(MOST_LEFT));
                    }
                    Err(halt) => return Err(halt),
                }
            }
        }
    }

    async fn claim(&self, parent: Option<&Parent<'_>>, except: Vec<RunId>) -> Result<Option<RunId>> {
        let claim = ClaimChild {
            id: None,
            parent: parent.map(|parent| parent.job.id.clone()),
            idempotency_key: Some(system::secret()?),
            patience_seconds: Some(PATIENCE.as_secs()),
            except,
            client: self.setup.agent.client().map(str::to_owned),
        };
        match self.ask(claim).await {
            Ok(claimed) => Ok(Some(claimed.execution_id)),
            Err(error) if [Code::NothingToClaim, Code::NotAWorker].contains(&error.code) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Without a parent's budget, the child has one of its own.
    async fn work_on_child(
        &self,
        id: RunId,
        folder: &Path,
        budget: Option<&Budget>,
    ) -> (RunId, Result<RunSummary, Halt>) {
        let outcome = async {
            let job = self.take_up(&id, Some(folder), None).await?;
            let Some(budget) = budget else { return Ok(self.within_a_budget(&job).await?.run) };
            let ended = self.follow(&job, budget).await;
            // The parent is about to be stopped for its budget, and until then no other worker is to take the child.
            if !matches!(ended, Err(Halt::Spent(_))) {
                self.let_go_of(|open| open.is_within(&job)).await;
            }
            Ok(ended?.0)
        };
        (id.clone(), outcome.await)
    }
}

/// Awaits one thing while the others go on, and also gives what those have come to meanwhile.
async fn beside<T, F: Future>(main: impl Future<Output = T>, others: &mut FuturesUnordered<F>) -> (T, Vec<F::Output>) {
    let (mut main, mut ended) = (std::pin::pin!(main), Vec::new());
    loop {
        tokio::select! {
            done = &mut main => return (done, ended),
            Some(one) = others.next() => ended.push(one),
        }
    }
}
