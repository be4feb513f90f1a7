//! Gives a run a title, a parent or a reminder, or closes its question.

use crate::model::run::{Annotation, Expected, FollowUp, Revisions, Run};
use crate::services::api::prelude::*;
use crate::services::runs::Changed;

/// No real chain of parents is as long.
const MOST_ANCESTORS: usize = 100;

pub struct AnnotateRun {
    pub id: RunId,
    pub annotation: Annotation,
    pub expected: Expected,
}

pub struct Annotated {
    pub changed: bool,
    pub revision: usize,
    pub revisions: Revisions,
    pub title: Option<String>,
    /// The one that the annotation was about.
    pub follow_up: Option<FollowUp>,
}

impl Operation for AnnotateRun {
    type Output = Annotated;
    const ACTION: &'static str = "changing a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Annotated> {
        let Self { id, annotation, expected } = self;
        if let Annotation::Parent(Some(parent)) = &annotation {
            ensure_no_descendant(app, app.runs.find(caller, parent).await?, &id).await?;
        }
        let Changed { run, output: changed } =
            app.runs.amend(caller, &id, |run| run.annotate(&annotation, &expected)).await?;
        let follow_up = run.follow_ups.iter().rfind(|it| match &annotation {
            Annotation::AddFollowUp { key, .. } => it.idempotency_key == *key,
            Annotation::RewordFollowUp { id, .. } | Annotation::CancelFollowUp { id } => it.id == *id,
            _ => false,
        });
        let follow_up = follow_up.cloned();
        Ok(Annotated {
            changed,
            revision: run.revision(),
            revisions: run.revisions(),
            title: run.task_title,
            follow_up,
        })
    }
}

async fn ensure_no_descendant(app: &App, mut ancestor: Run, id: &RunId) -> Result<()> {
    for _ in 0..MOST_ANCESTORS {
        if ancestor.id == *id {
            return Err(Error::refused("a run can't be its own parent, or the parent of its parent"));
        }
        let Some(parent) = &ancestor.parent else { break };
        let Some(parent) = app.store.run(parent).await? else { break };
        ancestor = parent;
    }
    Ok(())
}
