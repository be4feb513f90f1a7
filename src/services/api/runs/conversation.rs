//! What a client's hook reports of a conversation, and what it is to tell the agent.

use crate::model::access::Door;
use crate::model::agent::client_name;
use crate::model::limits;
use crate::model::run::conversation::{self, Happening};
use crate::model::run::{EventKind, Run};
use crate::services::api::prelude::*;
use crate::services::runs::FetchOpenTask;

const ID_BYTES: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct ReportConversation {
    /// Anything that tells it from the caller's other conversations.
    pub conversation: String,
    pub client: String,
    /// The one that the agent has worked on last comes first.
    pub runs: Vec<RunId>,
    pub happening: Happening,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Heard {
    /// For the agent. It is the reason to hold a stop or to deny a step, where that is what was reported.
    pub text: Option<String>,
    /// The runs that have ended, or have gone to another conversation or owner.
    pub gone: Vec<RunId>,
    /// Those that the caller never had.
    pub unknown: Vec<RunId>,
}

impl Remote for ReportConversation {
    const NAME: &'static str = "conversation";
}

impl Operation for ReportConversation {
    type Output = Heard;
    const ACTION: &'static str = "reporting a conversation";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Heard> {
        if self.conversation.len() > ID_BYTES || self.runs.len() > limits::RUNS_OF_A_CONVERSATION {
            let most = limits::RUNS_OF_A_CONVERSATION;
            return Err(Error::invalid(format!("a conversation has an id of up to {ID_BYTES} bytes, and {most} runs")));
        }
        let takes_the_run = matches!(self.happening, Happening::Shown | Happening::Answering { .. });
        let (mut heard, mut open) = (Heard::default(), Vec::new());
        for id in &self.runs {
            let is_here = |run: &Run| takes_the_run || run.may_be_in(&self.conversation);
            match app.store.run(id).await?.filter(|run| run.was_owned_by(&caller.principal.name)) {
                Some(run) if run.is_running() && run.owner == caller.principal.name && is_here(&run) => open.push(run),
                Some(_) => heard.gone.push(id.clone()),
                None => heard.unknown.push(id.clone()),
            }
        }
        heard.text = self.act(&Agent { app, caller: caller.clone().through(Door::Mcp) }, &open).await?;
        Ok(heard)
    }
}

impl ReportConversation {
    /// Only the newest run can hold a stop. If that one waits, so do those that it has interrupted.
    async fn act(&self, agent: &Agent<'_>, open: &[Run]) -> Result<Option<String>> {
        let Some((newest, others)) = open.split_first() else { return Ok(None) };
        let client = client_name(&self.client).ok_or_else(|| Error::invalid("`client` is no name of a client"))?;
        let take = |run: &mut Run| run.move_into(&self.conversation, &client);
        Ok(match &self.happening {
            Happening::Shown => agent.apply(newest, take).await?.and(None),
            Happening::Answering { attempt } => {
                let run = agent.apply(newest, take).await?;
                let refuse = |run: &mut Run| run.refuse_answer_for_the_user(attempt);
                agent.apply(run.as_ref().unwrap_or(newest), refuse).await?.map(|_| conversation::refusal_at_a_gate())
            }
            Happening::UserSpoke => {
                for run in open {
                    agent.apply(run, |run| run.may_be_in(&self.conversation).then(|| run.hear_user())?).await?;
                }
                None
            }
            Happening::Stopping => match agent.apply(newest, Run::hold_stop).await? {
                Some(run) => Some(conversation::reason_to_go_on(&run, &agent.step(&run).await?)),
                None => None,
            },
            Happening::Resumed => {
                let step = if newest.may_be_shown_on_resume() { Some(agent.step(newest).await?) } else { None };
                Some(conversation::reminder(newest, step.as_deref(), others))
            }
        })
    }
}

/// The runs' owner, for whom the hook acts.
struct Agent<'a> {
    app: &'a App,
    caller: Caller,
}

impl Agent<'_> {
    /// Gives the run if the rule has changed it. Most reports change nothing, and those load no variables.
    async fn apply(&self, run: &Run, rule: impl Fn(&mut Run) -> Option<EventKind> + Sync) -> Result<Option<Run>> {
        if rule(&mut run.clone()).is_none() {
            return Ok(None);
        }
        let changed = self.app.runs.amend(&self.caller, &run.id, |run| Ok(rule(run))).await?;
        Ok(changed.output.then_some(changed.run))
    }

    async fn step(&self, run: &Run) -> Result<String> {
        Ok(self.app.runs.change(&self.caller, &run.id, &FetchOpenTask { notice: None }).await?.output)
    }
}
