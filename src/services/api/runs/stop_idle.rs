//! Stops every run that has waited for its agent for a while.

use std::time::Duration;

use super::{ListRuns, RunSelection, StopRun};
use crate::adapters::system;
use crate::model::error::ErrorKind;
use crate::model::run::{Run, RunSummary};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StopIdleRuns {
    pub idle_seconds: u64,
    pub workflow: Option<WorkflowId>,
    pub owner: Option<String>,
    pub reason: Option<String>,
    /// The runs that a person's page has listed. No other is stopped.
    #[serde(skip)]
    pub only: Option<Vec<RunId>>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoppedRuns {
    pub executions: Vec<RunSummary>,
    pub total: usize,
    pub dry_run: bool,
}

impl Remote for StopIdleRuns {
    const NAME: &'static str = "cancel-idle";
}

impl Operation for StopIdleRuns {
    type Output = StoppedRuns;
    const ACTION: &'static str = "stopping runs";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    fn scope(&self, caller: &Caller) -> Scope {
        caller.scope_to_steer()
    }

    fn work(&self) -> Work {
        if self.dry_run { Work::HeavyRead } else { Self::WORK }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<StoppedRuns> {
        let Self { idle_seconds, workflow, owner, reason, only, dry_run } = self;
        let idle = Duration::from_secs(idle_seconds);
        let reason =
            super::remark(reason.as_deref())?.or(Some(format!("idle for {}", humantime::format_duration(idle))));
        let selection = RunSelection { workflow, owner, idle_seconds: Some(idle_seconds), ..RunSelection::open() };
        let mut executions =
            ListRuns { selection, limit: Some(usize::MAX), offset: None }.perform(app, caller).await?.executions;
        executions.retain(|run| run.waiting_for.is_none() && run.awaited_event.is_none());
        executions.retain(|run| only.as_ref().is_none_or(|listed| listed.contains(&run.execution_id)));
        if !dry_run {
            let idle_since = system::ago(idle);
            let stop = |run: &mut Run| {
                if run.updated_at > idle_since {
                    return Err(Error::refused("the run is no longer idle"));
                }
                StopRun::stop(run, caller, reason.clone())
            };
            for listed in std::mem::take(&mut executions) {
                match app.runs.amend(caller, &listed.execution_id, stop).await {
                    Ok(stopped) => executions.push(RunSummary::from(&stopped.run)),
                    // It has moved, ended or gone since it was listed.
                    Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(StoppedRuns { total: executions.len(), executions, dry_run })
    }
}
