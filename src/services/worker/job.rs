//! One run as a worker has it: where its agent works, and what has to outlive a kill.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Halt, Host, MARK, Worker};
use crate::adapters::command::Surroundings;
use crate::adapters::desk::Desk;
use crate::adapters::git::{self, ChildTree};
use crate::adapters::system;
use crate::model::access::SECRET_VARIABLES;
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::run::{RunStatus, Usage};
use crate::services::api::{Acceptance, GetTask, HandIn, Handed, Task};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Journal {
    /// Where the work is done. For a child with a worktree, that is the folder which the worktree is made from.
    pub folder: Option<PathBuf>,
    pub has_worktree: bool,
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
    /// The runs of this worker that it is a child of, at any depth.
    pub ancestors: Vec<RunId>,
    pub folder: PathBuf,
    pub desk: Desk,
    pub journal: RefCell<Journal>,
    pub has_ended: Cell<bool>,
    /// Whether its conversation is one that an earlier process has left, and that may be gone.
    pub has_old_conversation: Cell<bool>,
    pub claim: Option<i64>,
    tree: Option<ChildTree>,
}

/// Git may take long in a large repository, and other runs need their heartbeats meanwhile.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> git::Result<T> + Send + 'static) -> Result<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(Error::bug_in("run git"))??)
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
        self.id == other.id || self.ancestors.contains(&other.id)
    }

    pub fn note<T>(&self, change: impl FnOnce(&mut Journal) -> T) -> Result<T> {
        let mut journal = self.journal.borrow_mut();
        let changed = change(&mut journal);
        self.desk.write_journal(&*journal).map(|()| changed)
    }

    /// Gives the branch that now has its changes, if it has a worktree.
    async fn keep_changes(&self) -> Result<Option<String>> {
        let Some(tree) = self.tree.clone() else { return Ok(None) };
        aside(move || tree.keep().map(|()| Some(tree.branch))).await
    }

    /// For a run that has ended.
    pub async fn clear(&self) -> Result<()> {
        if let Some(tree) = self.tree.clone() {
            aside(move || tree.keep().and_then(|()| tree.remove())).await?;
        }
        self.desk.clear();
        Ok(())
    }
}

impl<H: Host> Worker<H> {
    /// A run that a worker has begun on this machine goes on where it did, whichever `folder` is given now.
    pub(super) async fn take_up(&self, id: &RunId, folder: &Path, request: Option<&str>) -> Result<Rc<Job>> {
        let Task { run, claim, .. } = self.ask(GetTask { id: id.clone(), claim: None }).await?;
        let id = run.execution_id;
        let desk = Desk::take(&self.setup.state_folder, &id)?
            .ok_or_else(|| Error::refused(format!("another worker on this machine is at work on run {id}")))?;
        let mut journal: Journal = desk.journal();
        if journal.folder.as_ref().is_none_or(|earlier| !earlier.is_dir()) {
            (journal.folder, journal.has_worktree) =
                (Some(folder.to_owned()), claim.is_some() && self.setup.jobs.is_some());
        }
        journal.request = request.map(str::to_owned).or(journal.request).or(run.note);
        desk.write_journal(&journal)?;

        let mut folder = journal.folder.clone().unwrap_or_default();
        let mut tree = None;
        if journal.has_worktree {
            let (top, branch) = (desk.path("tree"), format!("flowpin/{id}"));
            let opened = aside(move || ChildTree::open(&folder, top, branch)).await?;
            (folder, tree) = (opened.folder.clone(), Some(opened));
        }
        let parent = run.parent_execution_id.and_then(|parent| self.open.borrow().get(&parent).cloned());
        let job = Rc::new(Job {
            ancestors: parent.iter().flat_map(|it| it.ancestors.iter().chain([&it.id])).cloned().collect(),
            has_ended: Cell::new(false),
            has_old_conversation: Cell::new(journal.conversation.is_some()),
            journal: RefCell::new(journal),
            id,
            folder,
            desk,
            claim,
            tree,
        });
        self.open.borrow_mut().insert(job.id.clone(), job.clone());
        Ok(job)
    }

    pub(super) async fn task(&self, job: &Job) -> Result<Task> {
        let task = self.ask(GetTask { id: job.id.clone(), claim: job.claim }).await?;
        job.has_ended.set(task.run.status != RunStatus::Running);
        Ok(task)
    }

    pub(super) fn surroundings(&self, job: &Job, task: &Task) -> Surroundings {
        let (node, folder) = (task.run.current_node_id.as_str(), job.folder.clone());
        let set = [(MARK, self.id.as_str()), ("FLOWPIN_RUN", &job.id), ("FLOWPIN_NODE", node)];
        let set =
            set.map(|(name, value)| (name, OsString::from(value))).into_iter().chain([("PWD", folder.clone().into())]);
        let secrets = SECRET_VARIABLES.map(|name| (name, None));
        Surroundings { variables: set.map(|(name, value)| (name, Some(value))).chain(secrets).collect(), folder }
    }

    /// The work is in the journal before it is sent, so that a kill has no task done twice.
    pub(super) async fn hand_in(&self, job: &Job, attempt: &str, work: Handed) -> Result<Acceptance, Halt> {
        let (branch, idempotency_key) = (job.keep_changes().await?, system::secret()?);
        let (id, attempt) = (job.id.clone(), attempt.to_owned());
        job.note(|journal| {
            let usage = Some(std::mem::take(&mut journal.unsent)).filter(|usage| !usage.is_empty());
            journal.pending = Some(HandIn { id, attempt, claim: job.claim, idempotency_key, work, usage, branch });
        })?;
        Ok(self.send_pending(job).await?.unwrap_or(Acceptance::Overtaken))
    }

    pub(super) async fn send_pending(&self, job: &Job) -> Result<Option<Acceptance>, Halt> {
        let Some(pending) = job.journal.borrow().pending.clone() else { return Ok(None) };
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
