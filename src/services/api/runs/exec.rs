//! The two calls of `flowpin exec`: what a run's open command is, and what came of it. The URL's secret is their only key.

use serde_json::json;

use crate::adapters::system;
use crate::model::access::{Door, Principal, PrincipalKind, SessionKind};
use crate::model::engine;
use crate::model::evidence::command::{self, Order, Report};
use crate::model::evidence::{Concluded, Observation};
use crate::model::run::{EventKind, LastReport, Run, url_is_void};
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, FetchOpenTask, PendingEvent, Transition};

/// The two last parts of the URL.
#[derive(Clone, Deserialize)]
pub struct ExecKey {
    pub run: RunId,
    pub secret: String,
}

pub struct GetOrder(pub ExecKey);

pub struct ReportCommand(pub ExecKey, pub Execution);

#[derive(Clone, Serialize, Deserialize)]
pub struct Execution {
    /// It stays the same when the report is sent again.
    pub id: String,
    /// What was run.
    pub words: Vec<String>,
    pub report: Report,
}

#[derive(Serialize, Deserialize)]
pub struct Reported {
    pub concluded: Concluded,
    /// The text for the agent. There is none while only another process can move the run on.
    pub step: Option<String>,
}

impl ExecKey {
    /// The run's agent, for whom the bearer acts. The URL ends with its owner's access.
    async fn agent(&self, app: &App, is_valid: impl Fn(&Run) -> bool) -> Result<Caller> {
        let run = app.store.run(&self.run).await?.filter(is_valid).ok_or_else(url_is_void)?;
        let owner = app.auth.principal(&run.owner).await?.filter(Principal::can_own_runs).ok_or_else(url_is_void)?;
        if owner.kind == PrincipalKind::Person && has_lost_its_client(app, &run).await? {
            return Err(url_is_void());
        }
        Ok(Caller::from(Principal { scopes: Scope::Run.into(), ..owner }).through(Door::Mcp))
    }
}

/// Whether a client began the run, and its owner now has none. As with a token, a new one takes the URL over.
async fn has_lost_its_client(app: &App, run: &Run) -> Result<bool> {
    let began_in_a_client = app.store.bare_events(&run.id, 0, 0).await?.iter().any(|start| start.through.is_some());
    let sessions = app.store.sessions(Some(&run.owner), system::now()).await?;
    Ok(began_in_a_client && sessions.iter().all(|session| session.kind != SessionKind::Agent))
}

/// Refuses other words than the run's, which is what keeps a push from running anything that the agent's user hasn't seen.
pub fn ensure_ordered(order: &Order, words: &[String]) -> Result<()> {
    let ordered = command::texts(&order.words);
    if ordered == words {
        return Ok(());
    }
    let line = command::shell_line(ordered.iter().map(String::as_str));
    Err(Error::invalid(format!("these are not the words of the run's command, which is: {line}"))
        .code(Code::OtherCommand)
        .hint("run the line of the task exactly as it is"))
}

impl Operation for GetOrder {
    type Output = Order;
    const ACTION: &'static str = "reading a command";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Order> {
        let key = self.0;
        let agent = key.agent(app, |run| run.ensure_awaits_command(&key.secret).is_ok()).await?;
        let run = app.runs.load(&agent, &key.run).await?;
        run.ensure_awaits_command(&key.secret)?;
        app.runs.order(&run).await
    }
}

impl Operation for ReportCommand {
    type Output = Reported;
    const ACTION: &'static str = "reporting a command";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, _: &Caller) -> Result<Reported> {
        let Self(key, Execution { id, .. }) = &self;
        let is_valid =
            |run: &Run| run.ensure_awaits_command(&key.secret).is_ok() || run.conclusion_of(&key.secret, id).is_some();
        let agent = key.agent(app, is_valid).await?;
        let stored = app.runs.change(&agent, &key.run, &self).await?;
        if !app.runs.may_wake().await && app.runs.move_on(&stored.run).await.state.is_released() {
            return Ok(Reported { concluded: stored.output, step: None });
        }
        let step = app.runs.change(&agent, &key.run, &FetchOpenTask { notice: None }).await?.output;
        Ok(Reported { concluded: stored.output, step: Some(step) })
    }
}

impl Change for ReportCommand {
    type Output = Concluded;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Concluded>> {
        let Self(ExecKey { secret, .. }, Execution { id, words, report }) = self;
        if let Some(concluded) = run.conclusion_of(secret, id) {
            return Ok(Computed::unchanged(concluded.clone()));
        }
        run.ensure_awaits_command(secret)?;
        engine::within_limits(report.data.as_ref().unwrap_or_default())?;
        engine::within_limits(&json!([id, Report { data: None, ..report.clone() }]))?;
        let order = transition.runs.order(run).await?;
        ensure_ordered(&order, words)?;
        let concluded = transition.runs.judge(run, report).await?;
        let observed = Observation::Command(Box::new(report.clone()));
        run.state.wait.iter_mut().for_each(|wait| wait.end(Some(observed.clone()), system::now()));
        run.last_report = Some(LastReport { secret: secret.clone(), id: id.clone(), concluded: concluded.clone() });
        let report = Box::new(Report { watched: Vec::new(), ..report.clone() });
        let kind = EventKind::Executed { words: order.words, report };
        Ok(Computed::stored(PendingEvent::new(run, kind, &transition.caller.principal.name), concluded))
    }
}
