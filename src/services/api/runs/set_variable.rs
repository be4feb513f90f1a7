//! Sets a run's variable from outside its graph, where the workflow allows that.

use serde_json::Value;

use super::details::context_revision;
use crate::model::engine::Refusal;
use crate::model::limits;
use crate::model::run::{EventKind, Expected, Run};
use crate::model::workflow::value::Object;
use crate::model::workflow::work::Meter;
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, PendingEvent, Transition};

pub struct SetRunVariable {
    pub id: RunId,
    pub name: String,
    /// Some clients can send only text. Text that doesn't fit the variable is read as JSON.
    pub value: Value,
    pub expected: Expected,
}

impl Operation for SetRunVariable {
    /// The new digest of the variables.
    type Output = String;
    const ACTION: &'static str = "setting a variable";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        Ok(app.runs.change(caller, &self.id, &self).await?.output)
    }
}

impl Change for SetRunVariable {
    type Output = String;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        run.ensure_running()?;
        self.expected.ensure(run, || context_revision(run))?;
        let context = transition.runs.context(run).await?;
        let set = |value: &Value| {
            let variables = Object::from_iter([(self.name.clone(), value.clone())]);
            context
                .set_variables(&run.state, &variables, &Meter::new(limits::STEP_WORK))
                .map(|state| (state, variables))
        };
        let as_json = self.value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
        let (state, variables) = match (set(&self.value), &as_json) {
            (Err(Refusal::Invalid { .. }), Some(as_json)) => set(as_json)?,
            (result, _) => result?,
        };
        run.state = state;
        run.set_question(None);
        let pending = PendingEvent::new(run, EventKind::VariablesSet { variables }, &transition.caller.principal.name);
        Ok(Computed::stored(pending, context_revision(run)))
    }
}
