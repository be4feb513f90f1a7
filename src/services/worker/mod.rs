//! A worker: takes runs to their ends with a headless agent. It makes every call itself, and gives the agent only texts.

mod agent;
mod budget;
mod children;
mod duties;
mod job;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;
use tokio::sync::Semaphore;

pub use self::agent::Agent;
use self::budget::Budget;
pub use self::budget::Limits;
use self::job::{Job, Journal};
use super::api::{BeginWork, Duty, Handed, Heartbeat, Remote, Task};
use crate::adapters::desk::Desk;
use crate::adapters::git::ChildTree;
use crate::adapters::{processes, system};
use crate::model::engine::Prompt;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::ids::RunId;
use crate::model::pin::WorkflowSpec;
use crate::model::run::{RunSummary, Usage};
use crate::model::workflow::value::Object;

/// Every process that a worker starts has this variable, with the worker's own id.
const MARK: &str = "FLOWPIN_WORKER";
const POLL: Duration = Duration::from_millis(500);
/// How long the daemon may be down: before it has ever answered, and afterwards.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_mins(10);
/// For a call that the worker can do without.
const BRIEFLY: Duration = Duration::from_secs(3);

/// What a worker has of the world: where the runs are kept, and whoever watches.
pub trait Host {
    async fn call<O: Remote>(&self, operation: O) -> Result<O::Output>;

    /// One line of progress, about a run or about the worker itself.
    fn tell(&self, run: Option<&RunSummary>, news: &str);

    /// Fails where no person is there. `faults` are those of their last answer.
    async fn ask_person(&self, run: &RunSummary, prompt: &Prompt, faults: &[String]) -> Result<Value>;

    /// Offers it a task that is up to someone other than the worker's agent. Gives whether it has seen to that.
    async fn stand_in(&self, _: &Task) -> Result<bool, Halt> {
        Ok(false)
    }

    /// Asked before each turn of the agent.
    fn ensure_may_spend(&self) -> Result<()> {
        Ok(())
    }

    /// Told after each turn of the agent.
    fn note_spent(&self, _: &Usage) {}
}

#[derive(Clone)]
pub struct Setup {
    pub agent: Agent,
    pub folder: PathBuf,
    /// For what has to outlive a kill.
    pub state_folder: PathBuf,
    /// The programs that command nodes may run.
    pub allowed: Vec<String>,
    /// How many children are worked on at a time. With a number, each has a worktree of its own.
    pub jobs: Option<usize>,
    pub limits: Limits,
}

/// How a run has ended. Its JSON is public.
#[derive(Serialize)]
pub struct Finish {
    #[serde(flatten)]
    pub run: RunSummary,
    pub output: Object,
    /// What this worker has used for it and for its children.
    pub usage: Usage,
    /// Whether it ran out of time, of which a rate limit had taken some.
    #[serde(skip)]
    pub was_held_up: bool,
}

/// Why a worker doesn't take a run to its end.
pub enum Halt {
    /// A budget is used up. That stops the run which it is the budget of, and so that run's children.
    Spent(String),
    /// This run is to be stopped.
    Stop(String),
    /// The run stays open, and needs something that the worker doesn't have.
    Leave(Error),
    /// The run stays open, and the worker would fare no better with another.
    Broken(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) {
            Self::Leave(error)
        } else {
            Self::Broken(error)
        }
    }
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Spent(reason) | Halt::Stop(reason) => Self::refused(reason),
            Halt::Leave(error) | Halt::Broken(error) => error,
        }
    }
}

pub struct Worker<H> {
    host: H,
    setup: Setup,
    id: String,
    /// However deep children nest, only `jobs` agents and commands are at work.
    seats: Semaphore,
    /// The runs that it has taken up, and has yet to let go of.
    open: RefCell<HashMap<RunId, Rc<Job>>>,
    has_been_answered: Cell<bool>,
}

impl<H: Host> Worker<H> {
    pub fn new(host: H, setup: Setup) -> Result<Self> {
        if let Some(why) = setup.jobs.and_then(|_| ChildTree::obstacle(&setup.folder)) {
            return Err(Error::invalid(format!("`--jobs` gives each child a git worktree, and this folder {why}"))
                .hint("run it among a repository's own files, or leave `--jobs` out"));
        }
        processes::keep_to_itself();
        let seats = Semaphore::new(setup.jobs.unwrap_or(1));
        Ok(Self {
            host,
            setup,
            id: system::secret()?,
            seats,
            open: RefCell::default(),
            has_been_answered: Cell::new(false),
        })
    }

    pub async fn start(&self, workflow: WorkflowSpec, variables: Object, request: Option<&str>) -> Result<RunId> {
        let (note, client) = (request.map(str::to_owned), self.setup.agent.client().map(str::to_owned));
        Ok(self
            .ask(BeginWork { workflow, variables, note, idempotency_key: system::secret()?, client })
            .await?
            .execution_id)
    }

    /// Takes a run of the caller's from where it stands to its end. After an error it is still open.
    pub async fn finish(&self, run: &RunId, request: Option<&str>) -> Result<Finish> {
        let job = self.take_up(run, None, request).await?;
        Ok(self.within_a_budget(&job).await?)
    }

    async fn within_a_budget(&self, job: &Rc<Job>) -> Result<Finish, Halt> {
        let budget = Budget::new(self.setup.limits);
        let ended = match budget.within_time(self.follow(job, &budget)).await {
            Err(Halt::Spent(reason)) => self.stop(job, reason).await,
            ended => ended,
        };
        self.let_go_of(|open| open.is_within(job)).await;
        ended.map(|(run, output)| Finish { run, output, usage: budget.spent(), was_held_up: budget.has_lost_time() })
    }

    async fn stop(&self, job: &Job, reason: String) -> Result<(RunSummary, Object), Halt> {
        self.hand_in(job, "", Handed::Stop(reason)).await?;
        let task = self.task(job).await?;
        // Its end may have come first.
        Ok((task.run, if let Duty::Ended(output) = task.duty { output } else { Object::new() }))
    }

    /// Ends what it has started, and offers the children that it holds to others. Call it also after an interruption.
    pub async fn quit(&self) {
        processes::end_those_marked(&format!("{MARK}={}", self.id)).await;
        self.let_go_of(|_| true).await;
    }

    async fn let_go_of(&self, is_meant: impl Fn(&Job) -> bool) {
        let mut jobs: Vec<Rc<Job>> =
            self.open.borrow_mut().extract_if(|_, job| is_meant(job)).map(|(_, job)| job).collect();
        // A child's worktree is made from its parent's.
        jobs.sort_by_key(|job| std::cmp::Reverse(job.journal.borrow().ancestors.len()));
        for job in jobs {
            let has_ended = job.has_ended.get() || {
                let leave = self.host.call(Heartbeat { id: job.id.clone(), claim: job.claim, is_leaving: true });
                matches!(tokio::time::timeout(BRIEFLY, leave).await, Ok(Ok(pulse)) if pulse.attempt.is_none())
            };
            if has_ended {
                // Its children have ended with it, also those that an earlier worker has left.
                let mut left = Desk::deserted(&self.setup.state_folder, |it: &Journal| it.ancestors.contains(&job.id));
                left.sort_by_key(|(_, desk)| std::cmp::Reverse(desk.journal::<Journal>().ancestors.len()));
                for desk in left.iter().map(|(_, desk)| desk).chain([&job.desk]) {
                    self.clear(desk).await;
                }
            }
        }
    }

    /// Sends a call again for as long as the daemon may be restarting.
    async fn ask<O: Remote + Clone>(&self, operation: O) -> Result<O::Output> {
        let (began, mut has_said_so) = (Instant::now(), false);
        let patience = if self.has_been_answered.get() { PATIENCE } else { PATIENCE_AT_FIRST };
        loop {
            match self.host.call(operation.clone()).await {
                Err(error) if error.kind == ErrorKind::Unavailable && began.elapsed() < patience => {
                    if !std::mem::replace(&mut has_said_so, true) {
                        let patience = humantime::format_duration(patience);
                        self.host.tell(None, &format!("{}; trying again for {patience}", error.message));
                    }
                    tokio::time::sleep(POLL).await;
                }
                answer => {
                    self.has_been_answered.set(true);
                    return answer;
                }
            }
        }
    }
}
