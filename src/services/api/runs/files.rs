//! The files of the `materialize` node that a run stands at.

use crate::model::output_file::OutputFile;
use crate::services::api::prelude::*;

pub struct GetRunFiles(pub RunId);

impl Operation for GetRunFiles {
    type Output = Vec<OutputFile>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Vec<OutputFile>> {
        app.runs.files(&app.runs.load(caller, &self.0).await?).await
    }
}
