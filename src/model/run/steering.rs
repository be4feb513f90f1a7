//! Who may see a run and decide its lock, and what people have done to it.

use serde::{Deserialize, Serialize};

use super::{Event, EventKind, LockMention, Run, RunStatus};
use crate::model::access::{Caller, Door, Scope};
use crate::model::decision::{Choice, Decision};
use crate::model::engine::Lock;
use crate::model::error::{Code, Error, ErrorKind, Next, Result};
use crate::model::ids::RunId;
use crate::model::{limits, words};

/// This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub by: String,
    pub reason: Option<String>,
    /// Whether it was by declining a lock that has no `declined` connection.
    pub declined: bool,
}

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DecidedLock {
    /// The lock's id.
    pub lock: String,
    #[serde(flatten)]
    pub decision: Decision,
    pub door: Door,
}

/// A decline, as a later request to the same lock mentions it. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Decline {
    pub at: i64,
    run: RunId,
    by: String,
    reason: String,
}

impl Decline {
    pub fn of(run: &Run, event: &Event) -> Option<Self> {
        let EventKind::Declined { reason, .. } = &event.kind else { return None };
        let reason = words::clip(reason, limits::RUN_NOTE_CHARS);
        (!run.preview).then(|| Self { at: event.at, run: run.id.clone(), by: event.by.clone(), reason })
    }
}

impl std::fmt::Display for Decline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { at, run, by, reason } = self;
        write!(f, "At {}, {by} declined this lock to the same owner, in run {run}: {reason}", words::timestamp(*at))
    }
}

/// The owner of the notes that a preview has saved. No token's name has a space.
pub fn preview_notes(run: &str) -> String {
    format!("preview {run}")
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.by, if self.declined { "declined its lock" } else { "stopped it" })?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

impl Run {
    pub fn is_visible_to(&self, caller: &Caller) -> bool {
        caller.has(Scope::Admin)
            || self.is_own(caller)
            || caller.is_approver() && self.lock_to_decide(caller, None).is_ok()
    }

    fn is_own(&self, caller: &Caller) -> bool {
        self.owner == caller.principal.name && caller.has(Scope::Run)
    }

    /// Under whose name its steps save a workflow's notes, or else its own. A preview has a name of its own for both.
    pub fn saves_notes_as(&self, workflow: Option<&str>) -> String {
        if self.preview { preview_notes(&self.id) } else { self.real_note_owner(workflow) }
    }

    /// Whose notes its steps read, in this order.
    pub fn reads_notes_of(&self, workflow: Option<&str>) -> Vec<String> {
        self.preview.then(|| preview_notes(&self.id)).into_iter().chain([self.real_note_owner(workflow)]).collect()
    }

    /// A run keeps its first owner's notes when it changes hands.
    fn real_note_owner(&self, workflow: Option<&str>) -> String {
        workflow.map_or_else(|| self.first_owner().to_owned(), |name| format!("workflow {name}"))
    }

    pub fn first_owner(&self) -> &str {
        self.former_owners.first().unwrap_or(&self.owner)
    }

    pub fn was_owned_by(&self, name: &str) -> bool {
        self.owner == name || self.former_owners.iter().any(|former| former == name)
    }

    /// Tells a former owner what has become of the run. To anyone else who can't see it, it doesn't exist.
    pub fn ensure_not_handed_on_from(&self, caller: &Caller) -> Result<()> {
        if self.owner == caller.principal.name || !self.was_owned_by(&caller.principal.name) || !caller.has(Scope::Run)
        {
            return Ok(());
        }
        let message = format!("run {} is no longer yours: it has been handed to {}", self.id, self.owner);
        Err(Error::refused(message).code(Code::RunReassigned).next(Next::LeaveToNewOwner))
    }

    /// The closed lock, if the caller may decide it. `meant` is the id of the lock that the caller was asked about.
    pub fn lock_to_decide(&self, caller: &Caller, meant: Option<&str>) -> Result<&Lock> {
        if let Some(DecidedLock { decision, .. }) = meant.and_then(|meant| self.decision_on(meant)) {
            let is_at_another = self.state.closed_lock().is_some();
            let since = if is_at_another { "; the run now waits at another lock" } else { "" };
            return Err(Error::refused(format!("this lock has already been {decision}{since}")).code(Code::LockDecided));
        }
        // Why a run has ended is not for an approver to see.
        if !caller.is_approver() || self.is_own(caller) {
            self.ensure_running()?;
        }
        let lock = self.state.closed_lock().ok_or_else(|| self.no_closed_lock())?;
        let forbidden = |message: String| Error::new(ErrorKind::Forbidden, message).code(Code::NotAnApprover);
        self.ensure_owners_may_decide(lock, caller)?;
        match &lock.approvers[..] {
            names @ [_, ..] if !caller.is_among(names) => {
                Err(forbidden(format!("this lock is decided only by {}", words::listed(names, 10)))
                    .next(Next::AskApprover))
            }
            _ if meant.is_some_and(|meant| meant != lock.id) => Err(self.at_another(lock)),
            _ => Ok(lock),
        }
    }

    /// The lock is this run's, or that of a child that works for it.
    pub fn ensure_owners_may_decide(&self, lock: &Lock, caller: &Caller) -> Result<()> {
        // A person is someone else than their agent. A token's holder may be the agent itself.
        let shuts_owners_out = if caller.is_person() { !lock.approvers.is_empty() } else { lock.needs_names() };
        if !shuts_owners_out || !self.was_owned_by(&caller.principal.name) {
            return Ok(());
        }
        let message = "this lock names or counts its approvers, so whoever has owned the run, or a run that it works for, can't decide it";
        Err(Error::new(ErrorKind::Forbidden, message).code(Code::NotAnApprover))
    }

    /// Whoever names no lock may have read an earlier request. So that approves only a run's first one, and doesn't
    /// decline one that a decision has only just led to, which is what a repeated command would meet.
    pub fn ensure_lock_needs_no_name(&self, choice: Choice) -> Result<()> {
        let may_mean_another = match choice {
            Choice::Approved => self.requests > 1 || self.last_decision.is_some(),
            Choice::Declined => self.last_decision.is_some() && self.has_unseen_task(),
        };
        let Some(lock) = self.state.closed_lock().filter(|_| may_mean_another) else { return Ok(()) };
        let message = format!("the run waits at another lock than its first, so name it; its id is {}", lock.id);
        Err(Error::refused(message).code(Code::OtherLock).next(Next::ShowRun(self.id.clone())))
    }

    fn at_another(&self, lock: &Lock) -> Error {
        Error::refused(format!("the run waits at another lock, whose id is {}", lock.id))
            .code(Code::OtherLock)
            .next(Next::ShowRun(self.id.clone()))
    }

    /// The run remembers only its last decision.
    pub fn decision_on(&self, lock: &str) -> Option<&DecidedLock> {
        self.last_decision.as_ref().filter(|decided| decided.lock == lock)
    }

    pub fn no_closed_lock(&self) -> Error {
        let last = self.last_decision.as_ref().map(|last| Decision { remark: None, ..last.decision.clone() });
        let last = last.map(|decision| format!("; its last was {decision}")).unwrap_or_default();
        Error::refused(format!("run {} has no closed lock{last}", self.id))
            .code(Code::NoClosedLock)
            .next(Next::ListWaitingRuns)
    }

    /// Enters a decision on the run's lock. One that settles it makes the wait due. `is_dead_end` says that a decline leaves the run nowhere to go.
    pub fn decide(&mut self, decision: Decision, door: Door, is_dead_end: bool, now: i64) -> Result<EventKind> {
        let Some(closed) = self.state.closed_lock_mut() else { return Err(self.no_closed_lock()) };
        closed.hear(decision.clone());
        let (lock, partial) = (LockMention::of(closed), closed.is_closed());
        if !partial {
            self.last_decision = Some(DecidedLock { lock: closed.id.clone(), decision: decision.clone(), door });
            self.state.wait.iter_mut().for_each(|wait| wait.end(None, now));
        }
        let Decision { by, choice, remark } = decision;
        Ok(match choice {
            Choice::Approved => EventKind::Approved { lock, comment: remark, partial },
            Choice::Declined => {
                if is_dead_end {
                    self.stop(Stop { by, reason: remark.clone(), declined: true });
                }
                EventKind::Declined { lock, reason: remark.unwrap_or_default(), stopped: is_dead_end }
            }
        })
    }

    pub fn stop(&mut self, stop: Stop) {
        self.status = RunStatus::Stopped;
        self.state.wait = None;
        self.stopped = Some(stop);
    }

    /// What the new owner has said of the run so far no longer counts. `secret` is for the URL of an open command.
    pub fn hand_over(&mut self, to: &str, secret: String) -> EventKind {
        self.replace_secret(secret);
        self.state.signals.drop_those_of(to);
        self.state.closed_lock_mut().into_iter().for_each(|lock| lock.approvals.retain(|approval| approval.by != to));
        let from = std::mem::replace(&mut self.owner, to.to_owned());
        if !self.former_owners.contains(&from) {
            self.former_owners.push(from.clone());
        }
        self.conversation = None;
        self.childhood.iter_mut().for_each(|it| (it.claim.key, it.claim.patience) = (None, None));
        for wait in self.state.wait.iter_mut() {
            (wait.is_unseen, wait.has_user_spoken, wait.has_held_a_stop) = (true, false, false);
        }
        EventKind::Assigned { from, to: to.to_owned() }
    }
}
