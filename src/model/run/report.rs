//! Runs as callers see them. This JSON is public, and never holds a PIN or its hash.

use serde::{Deserialize, Serialize};

use super::{Event, Run, RunStatus, Standing, Stop};
use crate::model::decision::Decision;
use crate::model::evidence::Evidence;
use crate::model::ids::{CommitId, RunId, WorkflowId};
use crate::model::words::timestamp;
use crate::model::workflow::model::Ending;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub execution_id: RunId,
    pub workflow_id: WorkflowId,
    pub version: String,
    pub commit: CommitId,
    pub status: RunStatus,
    pub standing: Standing,
    /// Only a completed run has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Ending>,
    /// Only a run that has succeeded has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    pub current_node_id: String,
    pub owner: String,
    pub note: Option<String>,
    /// What an agent has called its task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What its workflow's `progress` calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress_title: Option<String>,
    /// The start of its starting variables, or else of its first answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    pub parent_execution_id: Option<RunId>,
    /// `live` or `pinned`.
    pub playbooks: String,
    pub preview: bool,
    /// The reason of a closed lock, the agent's question, or the label of a human gate.
    pub waiting_for: Option<String>,
    /// The status, signal or timer of the `wait` node that it stands at, or the children of a `delegate` node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaited_event: Option<String>,
    /// When the `timeout` of the node that it stands at is over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<String>,
    pub lock: Option<LockSummary>,
    /// On whichever lock of the run was decided last.
    pub last_decision: Option<Decision>,
    /// Whether its agent has yet to be given the open task.
    pub has_unseen_task: bool,
    pub stopped: Option<Stop>,
    pub created_at: String,
    pub updated_at: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LockSummary {
    pub id: String,
    pub reason: String,
    pub pin_tries_left: u8,
    /// Empty where anyone who may approve can decide.
    pub approvers: Vec<String>,
    /// How many different people have to approve, who has so far, and who may, in words.
    #[serde(default)]
    pub quorum: usize,
    #[serde(default)]
    pub approved_by: Vec<String>,
    #[serde(default)]
    pub deciders: String,
    /// A sentence on the last decline of this lock to the same owner, if that was not long before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recent_decline: Option<String>,
    /// Only a lock that the run has yet to move on from has one.
    pub decision: Option<Decision>,
}

#[derive(Serialize, Deserialize)]
pub struct HistoryEntry {
    #[serde(flatten)]
    pub event: Event,
    pub time: String,
    /// The text that the agent was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A rewind has taken it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The run can be rewound to it.
    #[serde(skip)]
    pub is_rewind_target: bool,
}

impl From<&Run> for RunSummary {
    fn from(run: &Run) -> Self {
        let lock = run.state.lock().map(|lock| LockSummary {
            id: lock.id.clone(),
            reason: lock.reason.clone(),
            pin_tries_left: lock.tries_left(),
            approvers: lock.approvers.clone(),
            quorum: lock.quorum,
            approved_by: lock.approvals.iter().map(|approval| approval.by.clone()).collect(),
            deciders: lock.deciders(),
            recent_decline: lock.recent_decline.clone(),
            decision: lock.decision.clone(),
        });
        Self {
            execution_id: run.id.clone(),
            workflow_id: run.workflow.clone(),
            version: run.version.clone(),
            commit: run.commit,
            status: run.status,
            standing: run.standing(),
            outcome: run.outcome(),
            evidence: run.evidence(),
            channel: run.channel.clone(),
            current_node_id: run.state.node(),
            owner: run.owner.clone(),
            note: run.label.clone(),
            title: run.task_title.clone(),
            progress_title: run.progress_title.clone(),
            about: run.about.clone(),
            client: run.client.clone(),
            parent_execution_id: run.parent.clone(),
            playbooks: if run.live_playbooks { "live" } else { "pinned" }.to_owned(),
            preview: run.preview,
            waiting_for: run.waiting_for(),
            awaited_event: run.awaited_event(),
            deadline: run.state.wait.as_ref().and_then(|wait| wait.deadline).map(timestamp),
            lock,
            last_decision: run.last_decision.as_ref().map(|last| last.decision.clone()),
            has_unseen_task: run.has_unseen_task(),
            stopped: run.stopped.clone(),
            created_at: timestamp(run.created_at),
            updated_at: timestamp(run.updated_at),
        }
    }
}

impl RunSummary {
    /// How it stands, in a few words.
    pub fn verdict(&self) -> String {
        match (&self.stopped, self.evidence) {
            (Some(stop), _) => format!("stopped, because {stop}"),
            (None, Some(evidence)) => format!("succeeded ({evidence})"),
            (None, None) => self.standing.name().to_owned(),
        }
    }

    /// The end of its id, which tells it from others that began at about the same time.
    pub fn short_id(&self) -> &str {
        const CHARS: usize = 8;
        let id = &self.execution_id;
        id.get(id.len().saturating_sub(CHARS)..).unwrap_or(id)
    }

    pub fn closed_lock(&self) -> Option<&LockSummary> {
        self.lock.as_ref().filter(|lock| lock.decision.is_none())
    }
}

impl HistoryEntry {
    pub fn new(run: &Run, mut event: Event) -> Self {
        let (undone, is_rewind_target) = (run.has_undone(&event), run.can_return_to(&event));
        Self { time: timestamp(event.at), text: event.reply.take(), undone, is_rewind_target, event }
    }
}
