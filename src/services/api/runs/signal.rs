//! Tells a run that something has happened outside it, such as a deploy.

use serde_json::Value;

use crate::adapters::system;
use crate::model::error::ErrorKind;
use crate::model::evidence::signal::Signal;
use crate::model::limits;
use crate::model::roster::GROUP;
use crate::model::run::{EventKind, Run};
use crate::model::workflow::value;
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Changed, Computed, PendingEvent, Transition};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SendSignal {
    pub id: RunId,
    pub name: String,
    #[serde(default)]
    pub data: Value,
    #[serde(default)]
    pub failed: bool,
}

/// A sender may see nothing else of the run.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SentSignal {
    pub execution_id: RunId,
    pub name: String,
    pub receipt: Receipt,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Receipt {
    /// The run was waiting for it.
    Taken,
    /// The run will find it when it comes to wait for it.
    Kept,
    /// The run has had just this signal already.
    Repeated,
}

impl Remote for SendSignal {
    const NAME: &'static str = "signal";
}

impl Operation for SendSignal {
    type Output = SentSignal;
    const ACTION: &'static str = "sending a signal";
    const SCOPE: Scope = Scope::Approve;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<SentSignal> {
        if value::size(&self.data) > limits::SIGNAL_BYTES || value::depth(&self.data) > limits::NESTING {
            let (bytes, depth) = (limits::bytes(limits::SIGNAL_BYTES), limits::NESTING);
            return Err(Error::invalid(format!("the signal's data passes the limit of {bytes}, or of {depth} levels"))
                .hint("send a link in place of the content"));
        }
        let Changed { run, output: receipt } = app.runs.change(caller, &self.id, &self).await?;
        if run.state.is_released() {
            app.runs.move_on(&run).await;
        }
        Ok(SentSignal { execution_id: run.id, name: self.name, receipt })
    }
}

impl Change for SendSignal {
    type Output = Receipt;
    // A signal may come before the run waits for its sender.
    const TAKES_ANY_RUN: bool = true;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Receipt>> {
        let by = transition.caller.principal.name.clone();
        let mut signal =
            Signal { name: self.name.clone(), by, groups: Vec::new(), failed: self.failed, data: self.data.clone() };
        let forbidden = |message: String| {
            let hint = "send it with a token of its own that has the scope `approve`";
            Err(Error::new(ErrorKind::Forbidden, message).code(Code::NotASender).hint(hint))
        };
        if transition.runs.delegators(run).await?.iter().chain([&*run]).any(|it| it.was_owned_by(&signal.by)) {
            return forbidden(format!(
                "`{}` owns or has owned this run, or one that it works for, and so can't send it a signal",
                signal.by
            ));
        }
        let senders = transition.runs.context(run).await?.senders_of(&signal.name).map_err(Error::invalid)?;
        let is_named = |group: &&String| senders.contains(&format!("{GROUP}{group}"));
        signal.groups.extend(transition.caller.principal.groups.iter().filter(is_named).cloned());
        if !signal.is_from(&senders) {
            return forbidden(format!("this signal comes only from {}", words::listed(senders, 10)));
        }
        if run.state.signals.has(&signal) {
            return Ok(Computed::unchanged(Receipt::Repeated));
        }
        if !run.is_running() {
            return Err(Error::refused(format!("run {} has ended, and takes no signal", run.id)).code(Code::RunEnded));
        }
        let was_released = run.state.is_released();
        run.state.receive(signal.clone(), system::now());
        let receipt = if run.state.is_released() && !was_released { Receipt::Taken } else { Receipt::Kept };
        Ok(Computed::stored(
            PendingEvent::new(run, EventKind::Signalled { signal }, &transition.caller.principal.name),
            receipt,
        ))
    }
}
