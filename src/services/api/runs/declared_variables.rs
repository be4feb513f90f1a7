//! A run's declared variables, and which of them may be set from outside just now.

use serde_json::Value;

use super::details::context_revision;
use crate::services::api::prelude::*;

pub struct GetDeclaredVariables(pub RunId);

pub struct DeclaredVariables {
    pub variables: Vec<DeclaredVariable>,
    pub revision: usize,
    pub context_revision: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeclaredVariable {
    pub name: String,
    pub r#type: Value,
    pub description: Value,
    pub editable: bool,
    pub denial_reason: Option<String>,
    pub value: Option<Value>,
}

impl Operation for GetDeclaredVariables {
    type Output = DeclaredVariables;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<DeclaredVariables> {
        let run = app.runs.load(caller, &self.0).await?;
        let context = app.runs.context(&run).await?;
        let is_held = !run.is_running() || run.state.lock().is_some();
        let mut variables = Vec::new();
        if let Some(frame) = run.state.frames.last()
            && let Some(workflow) = context.catalog.workflow(&frame.workflow)
        {
            let mut values = context.variables(frame);
            for (name, schema) in &workflow.registry {
                let held = is_held.then(|| "the run is locked, or has ended".to_owned());
                let denial_reason = frame.against_writing(workflow, name).or(held);
                variables.push(DeclaredVariable {
                    name: name.clone(),
                    r#type: schema.shown["type"].clone(),
                    description: schema.shown["description"].clone(),
                    editable: denial_reason.is_none(),
                    denial_reason,
                    value: values.swap_remove(name),
                });
            }
        }
        Ok(DeclaredVariables { variables, revision: run.revision(), context_revision: context_revision(&run) })
    }
}
