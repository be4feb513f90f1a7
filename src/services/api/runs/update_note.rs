//! Gives a run a new label to be found by.

use crate::model::limits;
use crate::model::run::{EventKind, Run, RunSummary};
use crate::services::api::prelude::*;

pub struct UpdateRunNote {
    pub id: RunId,
    pub note: String,
}

impl Operation for UpdateRunNote {
    type Output = RunSummary;
    const ACTION: &'static str = "labelling a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let note = words::clip(&self.note, limits::RUN_NOTE_CHARS);
        let label = |run: &mut Run| {
            run.label = Some(note.clone());
            Ok(Some(EventKind::NoteUpdated { note: note.clone() }))
        };
        Ok(RunSummary::from(&app.runs.amend(caller, &self.id, label).await?.run))
    }
}
