//! What a run asks of its worker now.

use std::time::Duration;

use crate::model::engine::Prompt;
use crate::model::evidence::command::Order;
use crate::model::output_file::OutputFile;
use crate::model::run::{Run, RunStatus, RunSummary};
use crate::model::workflow::value::Object;
use crate::services::api::prelude::*;
use crate::services::runs::FetchOpenTask;

#[derive(Clone, Serialize, Deserialize)]
pub struct GetTask {
    pub id: RunId,
    /// From the last task. With it, a child that has gone to another agent is refused.
    pub claim: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub run: RunSummary,
    pub attempt: String,
    /// Only a child has one.
    pub claim: Option<i64>,
    /// After how long a silence a child is offered again.
    pub patience: Duration,
    pub notices: Vec<String>,
    pub duty: Duty,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Duty {
    Answer(Prompt),
    /// At a `humanGate`.
    AskPerson(Prompt),
    Command(Order),
    WriteFiles(Vec<OutputFile>),
    Children {
        may_claim: bool,
        /// The other tokens that may, as far as they exist.
        others: Vec<String>,
    },
    /// For what these words say.
    Wait(String),
    /// With its `finalOutput`.
    Ended(Object),
}

impl Remote for GetTask {
    const NAME: &'static str = "task";
}

impl Operation for GetTask {
    type Output = Task;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Task> {
        let mut run = app.runs.load(caller, &self.id).await?;
        super::ensure_held(&run, caller, self.claim)?;
        if run.has_unseen_task() || run.state.is_released() {
            run = app.runs.change(caller, &run.id, &FetchOpenTask { notice: None }).await?.run;
            super::ensure_held(&run, caller, self.claim)?;
        }
        Ok(Task {
            duty: duty(app, caller, &run).await?,
            run: RunSummary::from(&run),
            claim: run.childhood.as_ref().map(|childhood| childhood.claim.seq),
            patience: run.patience(),
            notices: run.state.wait.map(|wait| wait.notices).unwrap_or_default(),
            attempt: run.attempt,
        })
    }
}

async fn duty(app: &App, caller: &Caller, run: &Run) -> Result<Duty> {
    let context = app.runs.context(run).await?;
    Ok(match run.status {
        RunStatus::Stopped => Duty::Ended(Object::new()),
        RunStatus::Completed => Duty::Ended(context.output(&run.state)),
        _ if let Some(lock) = run.state.lock() => {
            Duty::Wait(format!("the approval of \"{}\", at {}", lock.excerpt(), lock.url(&context.run.url)))
        }
        _ if run.delegation().is_some() => {
            let (claimants, names) = (run.claimants(), app.auth.possible_owners().await?.into_iter());
            Duty::Children {
                may_claim: claimants.contains(&caller.principal.name.as_str()),
                others: names
                    .filter(|name| *name != caller.principal.name && claimants.contains(&name.as_str()))
                    .collect(),
            }
        }
        _ if let Some(event) = run.awaited_event() => Duty::Wait(event),
        _ if run.command_secret().is_some() => Duty::Command(app.runs.order(run).await?),
        _ if context.hands_out_files(&run.state) => Duty::WriteFiles(app.runs.files(run).await?),
        _ if run.gate_answer().is_some() => Duty::AskPerson(app.runs.prompt(run).await?),
        RunStatus::Running => Duty::Answer(app.runs.prompt(run).await?),
    })
}
