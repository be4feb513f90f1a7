//! The actions of `session` that attach something to a run: a title, a parent, a question and reminders.

use super::prelude::*;
use crate::model::engine::Question;
use crate::model::run::{Annotation, Expected};
use crate::services::api::{AnnotateRun, Annotated, AskUser, GetRunDetails};

group! {
    /// A run that is to be changed.
    pub struct Guarded {
        execution_id: RunId,
        expected_revision: Option<usize> = "Optional guard: `revision` of execution_context",
    }
}

group! {
    /// A run whose reminders are to be changed.
    pub struct Reminded { run: Guarded, expected_reminders_revision: Option<String> = "From metadataRevisions" }
}

impl Guarded {
    /// `part` is the digest of what is to change.
    pub fn expecting(self, part: Option<String>) -> (RunId, Expected) {
        (self.execution_id, Expected { revision: self.expected_revision, part, entries: None })
    }
}

impl Reminded {
    pub async fn change(self, call: &Call<'_>, annotation: Annotation) -> Result<Value> {
        annotate(call, self.run, self.expected_reminders_revision, annotation).await
    }
}

pub async fn annotate(call: &Call<'_>, run: Guarded, part: Option<String>, annotation: Annotation) -> Result<Value> {
    let (id, expected) = run.expecting(part);
    let Annotated { changed, revision, revisions, title, follow_up } =
        call.ask(AnnotateRun { id: id.clone(), annotation: annotation.clone(), expected }).await?;
    let about = match annotation {
        Annotation::Title(_) => json!({"taskTitle": title, "taskIdentityRevision": revisions.task_identity}),
        Annotation::Parent(_) => json!({"parentRevision": revisions.parent}),
        Annotation::Answered => json!({}),
        _ => json!({"reminder": follow_up, "remindersRevision": revisions.reminders}),
    };
    Ok(joined(json!({"executionId": id, "changed": changed, "revision": revision}), about))
}

pub async fn ask(call: &Call<'_>, id: RunId, question: Question) -> Result<Value> {
    let reply = json!({"executionId": id, "awaitingUser": question, "next": "ask the user in your chat, and wait"});
    Ok(joined(reply, call.ask(AskUser { id, question }).await?.map(|notice| json!({"notification": notice}))))
}

pub async fn reminders(
    call: &Call<'_>,
    id: RunId,
    status: Option<String>,
    search: Option<String>,
    page: Page,
) -> Result<Value> {
    let search = search.unwrap_or_default().to_lowercase();
    let run = call.ask(GetRunDetails(id)).await?;
    let found = run.reminders.iter().filter(|it| it.text.to_lowercase().contains(&search));
    let found = found.filter(|it| status.as_ref().is_none_or(|status| json!(it.status) == *status));
    let revisions =
        json!({"revision": run.revision, "remindersRevision": run.metadata_revisions.annotations.reminders});
    Ok(joined(page.or_limit(limits::FOLLOW_UPS).of_all("reminders", found), revisions))
}
