//! One run as a worker has it: where its agent works, and what has to outlive a kill.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Halt, Host, MARK, Worker};
use crate::adapters::command::Surroundings;
use crate::adapters::desk::Desk;
use crate::adapters::git::ChildTree;
use crate::adapters::system;
use crate::adapters::threads::aside;
use crate::model::access::SECRET_VARIABLES;
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::run::{RunStatus, Usage};
use crate::services::api::{Acceptance, GetTask, HandIn, Handed, Heartbeat, Task};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Journal {
    /// Where the work is done. For a child with a worktree, that is the folder which the worktree is made from.
    pub folder: Option<PathBuf>,
    /// The runs of this worker that it is a child of, at any depth.
    pub ancestors: Vec<RunId>,
    /// Whether children get worktrees: the run itself if it is one, and its own.
    pub uses_worktrees: bool,
    pub tree: Option<ChildTree>,
    pub request: Option<String>,
    /// The client's name, and its id for the conversation.
    pub conversation: Option<(String, String)>,
    /// What the client has counted for the conversation so far.
    pub counted: Usage,
    /// What no event of the run has yet.
    pub unsent: Usage,
    /// What the agent has yet to be told, such as a person's answer.
    pub news: Vec<String>,
    /// Work that is done, and may not have arrived.
    pub pending: Option<HandIn>,
}

pub(super) struct Job {
    pub id: RunId,
    pub folder: PathBuf,
    pub desk: Desk,
    pub journal: RefCell<Journal>,
    pub has_ended: Cell<bool>,
    /// Whether its conversation is one that an earlier process has left, and that may be gone.
    pub has_old_conversation: Cell<bool>,
    pub claim: Option<i64>,
}

impl Journal {
    /// Commands can follow each other for long with no task between them, so only the newest news are kept.
    pub fn keep_for_the_agent(&mut self, news: String) {
        const MOST: usize = 5;
        self.news.push(news);
        self.news.drain(..self.news.len().saturating_sub(MOST));
    }
}

impl Job {
    pub fn is_within(&self, other: &Self) -> bool {
        self.id == other.id || self.journal.borrow().ancestors.contains(&other.id)
    }

    pub fn note<T>(&self, change: impl FnOnce(&mut Journal) -> T) -> Result<T> {
        let mut journal = self.journal.borrow_mut();
        let changed = change(&mut journal);
        self.desk.write_journal(&*journal).map(|()| changed)
    }

    async fn keep_changes(&self) -> Result<()> {
        let Some(tree) = self.journal.borrow().tree.clone() else { return Ok(()) };
        aside(move || tree.keep()).await
    }
}

async fn remove_worktree(journal: Journal) -> Result<()> {
    let Some(tree) = journal.tree else { return Ok(()) };
    aside(move || tree.remove()).await
}

impl<H: Host> Worker<H> {
    /// For a run that has ended.
    pub(super) async fn clear(&self, desk: &Desk) {
        match remove_worktree(desk.journal()).await {
            Ok(()) => desk.clear(),
            Err(error) => self.host.tell(None, &error.message),
        }
    }

    /// Without a `folder`, the run goes on where a worker on this machine has begun it, or else in the worker's own.
    pub(super) async fn take_up(&self, id: &RunId, folder: Option<&Path>, request: Option<&str>) -> Result<Rc<Job>> {
        let Task { run, claim, .. } = self.ask(GetTask { id: id.clone(), claim: None }).await?;
        let id = run.execution_id;
        let desk = Desk::take(&self.setup.state_folder, &id)?.ok_or_else(|| {
            Error::refused(format!("another worker on this machine is at work on run {id}"))
                .hint("leave it to that one, or end it first")
        })?;
        let mut journal: Journal = desk.journal();
        let is_begun_here = |earlier: &PathBuf| earlier.is_dir() && folder.is_none_or(|folder| folder == earlier);
        if journal.folder.as_ref().is_some_and(is_begun_here) {
            // A child that was let go of is on offer until then.
            self.ask(Heartbeat { id: id.clone(), claim, is_leaving: false }).await?;
        } else {
            remove_worktree(journal).await?;
            journal = Journal { folder: Some(folder.unwrap_or(&self.setup.folder).to_owned()), ..Journal::default() };
        }
        if let Some(parent) = run.parent_execution_id.and_then(|parent| self.open.borrow().get(&parent).cloned()) {
            let theirs = parent.journal.borrow();
            journal.ancestors = theirs.ancestors.iter().chain([&parent.id]).cloned().collect();
            journal.uses_worktrees |= theirs.uses_worktrees;
        }
        journal.uses_worktrees |= self.setup.jobs.is_some();
        journal.request = request.map(str::to_owned).or(journal.request).or(run.note);

        let origin = journal.folder.clone().unwrap_or_default();
        if journal.uses_worktrees && claim.is_some() {
            let (origin, top, branch) = (origin.clone(), desk.path("tree"), format!("flowpin/{id}"));
            journal.tree = Some(aside(move || ChildTree::open(&origin, top, branch)).await?);
        }
        desk.write_journal(&journal)?;
        let job = Rc::new(Job {
            folder: journal.tree.as_ref().map_or(origin, |tree| tree.folder.clone()),
            has_ended: Cell::new(false),
            has_old_conversation: Cell::new(journal.conversation.is_some()),
            journal: RefCell::new(journal),
            id,
            desk,
            claim,
        });
        self.open.borrow_mut().insert(job.id.clone(), job.clone());
        Ok(job)
    }

    pub(super) async fn task(&self, job: &Job) -> Result<Task> {
        let task = self.ask(GetTask { id: job.id.clone(), claim: job.claim }).await?;
        job.has_ended.set(task.run.status != RunStatus::Running);
        Ok(task)
    }

    /// For any program that it starts in this folder. That gets none of flowpin's secrets, and ends when the worker quits.
    pub fn surroundings_in(&self, folder: &Path) -> Surroundings {
        let set = [(MARK, Some(self.id.as_str().into())), ("PWD", Some(folder.into()))];
        let secrets = SECRET_VARIABLES.map(|name| (name, None));
        Surroundings { variables: set.into_iter().chain(secrets).collect(), folder: folder.to_owned() }
    }

    pub(super) fn surroundings(&self, job: &Job, task: &Task) -> Surroundings {
        let mut surroundings = self.surroundings_in(&job.folder);
        let place = [("FLOWPIN_RUN", job.id.as_str()), ("FLOWPIN_NODE", &task.run.current_node_id)];
        surroundings.variables.extend(place.map(|(name, value)| (name, Some(value.into()))));
        surroundings
    }

    /// The work is in the journal before it is sent, so that a kill has no task done twice.
    pub(super) async fn hand_in(&self, job: &Job, attempt: &str, work: Handed) -> Result<Acceptance, Halt> {
        let (id, attempt, idempotency_key) = (job.id.clone(), attempt.to_owned(), system::secret()?);
        job.note(|journal| {
            let usage = Some(std::mem::take(&mut journal.unsent)).filter(|usage| !usage.is_empty());
            let branch = journal.tree.as_ref().map(|tree| tree.branch.clone());
            journal.pending = Some(HandIn { id, attempt, claim: job.claim, idempotency_key, work, usage, branch });
        })?;
        Ok(self.send_pending(job).await?.unwrap_or(Acceptance::Overtaken))
    }

    pub(super) async fn send_pending(&self, job: &Job) -> Result<Option<Acceptance>, Halt> {
        let Some(pending) = job.journal.borrow().pending.clone() else { return Ok(None) };
        // The branch has the changes before any result names it.
        job.keep_changes()
            .await
            .map_err(|error| Halt::Broken(error.hint(format!("repair the worktree at `{}`", job.folder.display()))))?;
        let sent = self.ask(pending.clone()).await.map_err(Halt::from);
        if !matches!(sent, Err(Halt::Broken(_))) {
            let is_stored = matches!(sent, Ok(Acceptance::Taken | Acceptance::Rejected(_)));
            job.note(|journal| {
                journal.pending = None;
                pending.usage.iter().filter(|_| !is_stored).for_each(|usage| journal.unsent.add(usage));
            })?;
        }
        sent.map(Some)
    }
}
