//! Going back to a task that a run was given earlier.

use serde::{Deserialize, Serialize};

use super::{Event, EventKind, Run, RunStatus};
use crate::model::error::{Code, Error, Next, Result};
use crate::model::evidence::Concluded;
use crate::model::ids::NodeRef;
use crate::model::words;
use crate::model::workflow::Catalog;

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rewind {
    /// The number of its own event.
    pub seq: i64,
    /// The event that it went back to. What lies between the two is undone.
    pub to: i64,
    pub node: String,
    pub by: String,
    pub reason: Option<String>,
}

impl std::fmt::Display for Rewind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} has rewound this run to `{}`", self.by, self.node)?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

impl Run {
    fn is_within_a_rewind(&self, seq: i64) -> bool {
        self.rewinds.iter().any(|rewind| rewind.to < seq && seq < rewind.seq)
    }

    /// A rewind leaves the run's owner, annotations, signals and commit as they are.
    pub fn has_undone(&self, event: &Event) -> bool {
        use EventKind::{
            Assigned, Claimed, Migrated, NoteUpdated, ParentSet, ReminderSaved, Rewound, Signalled, Titled,
        };
        let is_lasting =
            matches!(
                event.kind,
                Assigned { .. } | Claimed { .. } | Migrated { .. } | Rewound { .. } | Signalled { .. }
            ) || matches!(event.kind, NoteUpdated { .. } | Titled { .. } | ParentSet { .. } | ReminderSaved { .. });
        !is_lasting && self.is_within_a_rewind(event.seq)
    }

    /// Whether the run can be rewound to this event: one at which it came to a task, and that isn't undone.
    pub fn can_return_to(&self, event: &Event) -> bool {
        let is_arrival = !event.trail.visited.is_empty() && !self.is_within_a_rewind(event.seq);
        let is_the_end = self.status == RunStatus::Completed && super::issuing_event(&self.attempt) == Some(event.seq);
        is_arrival && !is_the_end
    }

    /// The event that `to` means: the last at which that node was asked, or the task that was open at that entry.
    pub fn rewind_target<'e>(&self, events: &'e [Event], to: &str) -> Result<&'e Event> {
        let asks = || events.iter().rev().filter(|event| self.can_return_to(event));
        let in_subgraph = |event: &&Event| NodeRef::parse(&event.node).node == to;
        if let Some(event) = asks().find(|event| event.node == to).or_else(|| asks().find(in_subgraph)) {
            return Ok(event);
        }
        let shown = words::clip(to, 100);
        let Ok(seq) = to.strip_prefix('#').unwrap_or(to).parse::<i64>() else {
            let mut nodes: Vec<&str> = asks().map(|event| event.node.as_str()).collect();
            nodes.sort_unstable();
            nodes.dedup();
            let hint =
                words::suggest(to, nodes.iter().copied(), &format!("it was asked {}", words::listed(&nodes, 12)));
            return Err(Error::not_found(format!("on its way here, this run was not asked `{shown}`"))
                .code(Code::CannotRewind)
                .hint(hint));
        };
        if self.is_within_a_rewind(seq) {
            return Err(Error::refused(format!("entry {seq} has been undone by an earlier rewind"))
                .code(Code::CannotRewind)
                .hint("name an entry that wasn't"));
        }
        let found = asks().find(|event| event.seq <= seq).filter(|_| seq <= self.seq);
        found.ok_or_else(|| {
            Error::not_found(format!("no task was open at entry {seq} of this run"))
                .code(Code::CannotRewind)
                .hint(format!("the history's entries are numbered from 0 to {}", self.seq))
        })
    }

    /// An agent must not use a rewind to get out of what a person or the workflow has said. `touched` has the workflows that
    /// the rewind goes through.
    pub fn ensure_agent_may_rewind(&self, undone: &[&Event], touched: &Catalog) -> Result<()> {
        let refused = |why: &str| Err(Error::refused(why).code(Code::CannotRewind).next(Next::AskAdminToRewind));
        if self.status == RunStatus::Stopped {
            return self.ensure_running();
        }
        if self.status == RunStatus::Completed {
            return refused("the run has ended, and only an admin opens it again, not over MCP");
        }
        if self.state.closed_lock().is_some() {
            return refused("the run waits at a closed lock, which an agent can't rewind out of");
        }
        if undone.iter().any(|event| matches!(event.kind, EventKind::Declined { .. })) {
            return refused("this would undo a person's decline, which an agent can't do");
        }
        if self.state.is_released() {
            return refused("the run has yet to move on from what it waited for, which an agent can't rewind out of");
        }
        if undone.iter().flat_map(|event| &event.trail.conclusions).any(Concluded::overrules_the_agent) {
            return refused(
                "this would undo a timeout, a failed signal or a failed independent child, which an agent can't do",
            );
        }
        if self.state.wait.as_ref().is_some_and(|wait| wait.deadline.is_some()) {
            return refused("the run has a deadline here, which an agent can't put off");
        }
        match touched.files().iter().filter_map(|file| file.workflow()).find(|it| !it.policy.agent_rewinds) {
            Some(workflow) => {
                refused(&format!("`{}` forbids an agent's rewinds in its `runtimePolicy`", workflow.name))
            }
            None => Ok(()),
        }
    }

    pub fn note_rewind(&mut self, rewind: Rewind) {
        self.rewinds.retain(|earlier| earlier.to < rewind.to);
        self.rewinds.push(rewind);
    }

    /// An answer to a task from before a rewind must neither count nor get the reply that it once got.
    pub fn ensure_not_rewound_since(&self, attempt: &str) -> Result<()> {
        match self.rewinds.last().zip(super::issuing_event(attempt)) {
            Some((rewind, issued)) if issued < rewind.seq => {
                Err(Error::refused(format!("attempt `{}` is void, because {rewind}", words::clip(attempt, 60)))
                    .code(Code::RunRewound)
                    .next(Next::ReadCurrentStep))
            }
            _ => Ok(()),
        }
    }
}
