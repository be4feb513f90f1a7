//! A run's variables, apart for each workflow that it stands in, and its output once it has completed.

use crate::model::run::RunStatus;
use crate::model::workflow::value::Object;
use crate::services::api::prelude::*;

pub struct GetRunVariables(pub RunId);

pub struct RunVariables {
    /// The innermost subgraph first.
    pub scopes: Vec<VariableScope>,
    pub output: Option<Object>,
}

pub struct VariableScope {
    pub workflow: String,
    /// What the run has set.
    pub set: Object,
    /// Those that it hasn't replaced.
    pub defaults: Object,
}

impl Operation for GetRunVariables {
    type Output = RunVariables;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunVariables> {
        let run = app.runs.load(caller, &self.0).await?;
        let context = app.runs.context(&run).await?;
        let scopes = run.state.frames.iter().rev().map(|frame| {
            let is_set = |(name, _): &(String, _)| frame.variables.get(name).is_some();
            let (set, defaults) = context.variables(frame).into_iter().partition(is_set);
            VariableScope { workflow: frame.workflow.clone(), set, defaults }
        });
        let output = (run.status == RunStatus::Completed).then(|| context.output(&run.state));
        Ok(RunVariables { scopes: scopes.collect(), output })
    }
}
