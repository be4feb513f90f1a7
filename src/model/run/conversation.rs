//! What a client's hooks report of the conversation that a run is in, and what that does to the run.
//!
//! Each rule gives the event of its change, or nothing where it makes none. So a hook may run twice.

use serde::{Deserialize, Serialize};

use super::{EventKind, Run};
use crate::model::engine::{Awaited, Wait};
use crate::model::limits;

/// Starts all that a hook tells an agent. A prompt that has it is not the user's.
pub const SIGNATURE: &str = "[flowpin hook]";

/// Its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Happening {
    /// The agent has been given a task.
    Shown,
    /// It is about to send a step.
    Answering {
        attempt: String,
    },
    UserSpoke,
    /// It is about to end its turn.
    Stopping,
    /// It may have lost its context.
    Resumed,
}

/// What an answer at a `humanGate` rests on. This is a stored format, and its JSON is public.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GateAnswer {
    UserSpoke,
    AgentsWord,
}

impl GateAnswer {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::UserSpoke => "after the user spoke",
            Self::AgentsWord => "on the agent's word alone",
        }
    }
}

impl Run {
    /// A run that no hook has reported yet may be in any conversation.
    pub fn may_be_in(&self, conversation: &str) -> bool {
        self.conversation.as_ref().is_none_or(|own| own == conversation)
    }

    /// A run is in one conversation at a time. What was said in another doesn't count in this one.
    pub fn move_into(&mut self, conversation: &str, client: &str) -> Option<EventKind> {
        let wait = self.state.wait.as_mut().filter(|_| self.conversation.as_deref() != Some(conversation))?;
        wait.has_user_spoken &= self.conversation.replace(conversation.to_owned()).is_none();
        self.client.get_or_insert_with(|| client.to_owned());
        Some(EventKind::Hooked { client: client.to_owned() })
    }

    /// The wait at a `humanGate`, once the agent has been given its task.
    fn shown_gate(&self) -> Option<&Wait> {
        let is_gate = |wait: &&Wait| matches!(wait.awaited, Awaited::Answer { gate: Some(_) });
        self.state.wait.as_ref().filter(is_gate).filter(|wait| !wait.is_unseen && !wait.is_over())
    }

    /// What a step would rest on now. Nothing unless the run is at a gate.
    pub fn gate_answer(&self) -> Option<GateAnswer> {
        self.shown_gate().map(|wait| if wait.has_user_spoken { GateAnswer::UserSpoke } else { GateAnswer::AgentsWord })
    }

    fn waits_for_the_user_to_speak(&self) -> bool {
        self.gate_answer() == Some(GateAnswer::AgentsWord)
    }

    pub fn hear_user(&mut self) -> Option<EventKind> {
        let is_news = self.waits_for_the_user_to_speak();
        self.state.wait.as_mut().filter(|_| is_news)?.has_user_spoken = true;
        Some(EventKind::UserSpoke)
    }

    /// A step with another attempt id is a repeat or a slip, and the step itself sees to that.
    pub fn refuse_answer_for_the_user(&self, attempt: &str) -> Option<EventKind> {
        let reason = Some("the user had said nothing since the task was shown".to_owned());
        (attempt == self.attempt && self.waits_for_the_user_to_speak()).then(|| EventKind::Rejected {
            input: None,
            mismatches: Vec::new(),
            reason,
        })
    }

    /// Once for each task, and only for one that the agent can get on with.
    pub fn hold_stop(&mut self) -> Option<EventKind> {
        let is_its_turn = self.waits_for_agent() && !self.state.is_released();
        self.state.wait.as_mut().filter(|wait| is_its_turn && !wait.has_held_a_stop)?.has_held_a_stop = true;
        Some(EventKind::StopHeld)
    }

    /// A resume comes with a prompt, which is no reply to a question that the agent has yet to see.
    pub fn may_be_shown_on_resume(&self) -> bool {
        !self.has_unseen_task() && !self.state.is_released()
    }
}

pub fn refusal_at_a_gate() -> String {
    format!(
        "{SIGNATURE} The step was not sent. This task is for the user to decide, and they have said nothing since it was \
         last taken up in this conversation. Ask them now, in the chat or with your question tool, and wait for their reply. Then send the step with \
         what they said. Don't answer in their place."
    )
}

pub fn reason_to_go_on(run: &Run, step: &str) -> String {
    let lead = format!(
        "{SIGNATURE} The run of `{}` is not finished, so don't report it as done. If you can do the task below, go on with \
         it. Asking the user is a good reason to stop: if you need their answer or approval, ask them and stop again, and \
         never make one up. Also stop again if they told you to stop, or if you wait for work in the background. You are \
         held only once for this task.",
        run.workflow
    );
    with_step(lead, run, Some(step))
}

/// `others` are the conversation's further open runs.
pub fn reminder(run: &Run, step: Option<&str>, others: &[Run]) -> String {
    let others = others.iter().map(|other| format!(" So is {} of `{}`.", other.id, other.workflow));
    let lead = format!("{SIGNATURE} The run {} of `{}` is open in this conversation.", run.id, run.workflow);
    with_step(lead + &others.collect::<String>(), run, step)
}

/// A part of a task could pass for all of it, so a long one is left to a tool, whose reply has more room.
fn with_step(lead: String, run: &Run, step: Option<&str>) -> String {
    match step.filter(|step| lead.len() + step.len() < limits::HOOK_TEXT_BYTES) {
        Some(step) => format!("{lead}\n\n{step}"),
        None => format!(
            "{lead}\n\nIt stands at `{}`. For its task, call `session` with action `current_step` and executionId `{}`.",
            run.state.node(),
            run.id
        ),
    }
}
