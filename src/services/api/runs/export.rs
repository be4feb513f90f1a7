//! A run as a scenario for `tests/`.

use serde_json::Value;

use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ExportRun {
    pub id: RunId,
}

impl Remote for ExportRun {
    const NAME: &'static str = "export";
}

impl Operation for ExportRun {
    type Output = Value;
    const ACTION: &'static str = "exporting a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Value> {
        let run = app.runs.find(caller, &self.id).await?;
        let scenario = app.runs.recording(&run).await?.scenario();
        if scenario.get("notes").is_some() && run.first_owner() != caller.principal.name {
            caller.require(Scope::Admin, "exporting a run that has read another owner's notes")?;
        }
        Ok(scenario)
    }
}
