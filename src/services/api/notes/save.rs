//! Writes the next version of one of the caller's notes.

use crate::adapters::system;
use crate::model::engine::{Draft, Note};
use crate::services::api::prelude::*;

pub struct SaveNote(pub Draft);

impl Operation for SaveNote {
    type Output = Note;
    const ACTION: &'static str = "saving a note";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Note> {
        let next = |previous: Option<Note>| Ok(self.0.clone().after(previous.as_ref(), system::now()));
        app.runs.save_note(&caller.principal.name, &self.0.key, next).await
    }
}
