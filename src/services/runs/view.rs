//! Reports on runs. Their JSON is public, and never holds a PIN or its hash.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Runs;
use crate::adapters::store::{Event, Run, RunFilter, RunStatus};
use crate::model::workflow::value::Object;
use crate::services::access::Caller;
use crate::services::error::Result;
use crate::services::system::timestamp;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    pub execution_id: String,
    pub workflow_id: String,
    pub version: String,
    pub commit: String,
    pub status: RunStatus,
    pub current_node_id: String,
    pub owner: String,
    pub note: Option<String>,
    pub parent_execution_id: Option<String>,
    /// `live` or `pinned`.
    pub playbooks: String,
    pub preview: bool,
    /// The reason of a closed lock, or the label of a human gate.
    pub waiting_for: Option<String>,
    pub lock: Option<LockSummary>,
    pub created_at: String,
    pub updated_at: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LockSummary {
    pub id: String,
    pub reason: String,
    pub opened_by: Option<String>,
    pub pin_tries_left: u8,
}

#[derive(Serialize, Deserialize)]
pub struct RunList {
    pub executions: Vec<RunSummary>,
    pub total: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunDetails {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub attempt_id: Option<String>,
    /// Of the workflow that the run stands in, which may be a subgraph.
    pub variables: Object,
    /// How many entries its history has.
    pub events: usize,
}

#[derive(Serialize, Deserialize)]
pub struct HistoryEntry {
    #[serde(flatten)]
    pub event: Event,
    pub time: String,
    /// The text that the agent was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl From<&Run> for RunSummary {
    fn from(run: &Run) -> Self {
        let lock = run.state.lock.as_ref().filter(|_| run.status == RunStatus::Running).map(|lock| LockSummary {
            id: lock.id.clone(),
            reason: lock.reason.clone(),
            opened_by: lock.opened_by.clone(),
            pin_tries_left: lock.tries_left(),
        });
        Self {
            execution_id: run.id.clone(),
            workflow_id: run.workflow.clone(),
            version: run.version.clone(),
            commit: run.commit.clone(),
            status: run.status,
            current_node_id: run.state.node(),
            owner: run.owner.clone(),
            note: run.note.clone(),
            parent_execution_id: run.parent.clone(),
            playbooks: if run.live_playbooks { "live" } else { "pinned" }.to_owned(),
            preview: run.preview,
            waiting_for: run.waiting_for().map(str::to_owned),
            lock,
            created_at: timestamp(run.created_at),
            updated_at: timestamp(run.updated_at),
        }
    }
}

impl Runs {
    /// The filter, narrowed to what the caller may see, with the workflow under the name that runs record.
    pub(super) fn visible(&self, caller: &Caller, filter: RunFilter) -> RunFilter {
        let live = self.deployer.last();
        let name = |id: String| {
            live.deployed.as_ref().and_then(|it| it.catalog.workflow(&id)).map_or(id, |it| it.name.to_string())
        };
        RunFilter { owner: caller.owner_filter().or(filter.owner), workflow: filter.workflow.map(name), ..filter }
    }

    pub async fn list(&self, caller: &Caller, filter: RunFilter, limit: usize, offset: usize) -> Result<RunList> {
        let filter = self.visible(caller, filter);
        let executions = self.store.runs(&filter, limit, offset).await?.iter().map(RunSummary::from).collect();
        Ok(RunList { executions, total: self.store.count_runs(&filter).await?.values().sum() })
    }

    /// How many runs match, for each workflow.
    pub async fn count(&self, caller: &Caller, filter: RunFilter) -> Result<std::collections::BTreeMap<String, usize>> {
        Ok(self.store.count_runs(&self.visible(caller, filter)).await?)
    }

    pub async fn details(&self, caller: &Caller, id: &str) -> Result<RunDetails> {
        let run = self.load(caller, id).await?;
        let context = self.setting(&run).await?.context;
        Ok(RunDetails {
            summary: RunSummary::from(&run),
            attempt_id: (run.status == RunStatus::Running).then(|| run.attempt.clone()),
            variables: run.state.frames.last().map(|frame| context.variables(frame)).unwrap_or_default(),
            events: usize::try_from(run.seq).unwrap_or(0) + 1,
        })
    }

    /// One page of the history, oldest first, and its length.
    pub async fn history(
        &self,
        caller: &Caller,
        id: &str,
        limit: usize,
        offset: usize,
    ) -> Result<(Vec<HistoryEntry>, usize)> {
        let run = self.load(caller, id).await?;
        let events = self.store.events(&run.id, offset.try_into().unwrap_or(i64::MAX), limit).await?;
        let entry = |mut event: Event| HistoryEntry { time: timestamp(event.at), text: event.reply.take(), event };
        Ok((events.into_iter().map(entry).collect(), usize::try_from(run.seq).unwrap_or(0) + 1))
    }
}

impl HistoryEntry {
    /// What happened, in one line.
    pub fn summary(&self) -> String {
        use crate::adapters::store::What;
        use crate::model::engine::Input;
        let brief = |value: &Value| crate::model::words::clip(&value.to_string(), 200);
        match &self.event.what {
            What::Started { version, commit, .. } => {
                format!("started on {version} (commit {})", crate::model::words::short(commit))
            }
            What::Stepped { input: Input::Answer(answer) } => format!("answered {}", brief(answer)),
            What::Stepped { input: Input::Teleport(id) } => format!("teleported to {id}"),
            What::Unlocked => "passed the lock".to_owned(),
            What::Rejected { errors, .. } => format!("rejected: {}", errors.join("; ")),
            What::Locked { reason } => format!("locked: {reason}"),
            What::Approved { by } => format!("approved by {by}"),
            What::VariablesSet { variables } => format!("set {}", brief(&variables.clone().into())),
            What::NoteUpdated { note } => format!("noted: {note}"),
            What::Reminded => "reminded".to_owned(),
            What::Migrated { by, from_version, version, .. } => {
                format!("moved from {from_version} to {version} by {by}")
            }
            What::Stopped { by, reason: Some(reason) } => format!("stopped by {by}: {reason}"),
            What::Stopped { by, reason: None } => format!("stopped by {by}"),
        }
    }
}
