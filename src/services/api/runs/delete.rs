//! Deletes one run with its history, such as one that holds a secret.

use std::collections::BTreeSet;

use super::StopRun;
use crate::model::audit::Act;
use crate::model::run::Run;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct DeleteRun {
    pub id: RunId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletedRun {
    pub execution_id: RunId,
    /// The keys of the notes that it has saved, which stay.
    pub notes: BTreeSet<String>,
    /// How many of its notifications have reached someone.
    pub notifications: usize,
}

impl Remote for DeleteRun {
    const NAME: &'static str = "delete-run";
}

impl Operation for DeleteRun {
    type Output = DeletedRun;
    const ACTION: &'static str = "deleting a run";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<DeletedRun> {
        let stop = |run: &mut Run| if run.is_running() { StopRun::stop(run, caller, None) } else { Ok(None) };
        loop {
            let mut run = app.runs.find(caller, &self.id).await?;
            if run.is_running() {
                run = app.runs.amend(caller, &run.id, stop).await?.run;
            }
            // The figures keep it as it has ended, so that deleting a run erases no failure.
            app.figures.catch_up().await?;
            let events = app.store.bare_events(&run.id, 0, run.seq).await?;
            let record = audited(caller, Act::RunDeleted { run: run.id.clone(), workflow: run.workflow.clone() });
            if app.store.delete_run(&run, &record).await? {
                app.store.shrink().await?;
                let trails = || events.iter().map(|event| &event.trail).filter(|_| !run.preview);
                return Ok(DeletedRun {
                    notes: trails().flat_map(|trail| trail.notes_saved.clone()).collect(),
                    notifications: trails().flat_map(|it| &it.sent).filter(|it| it.delivery.reached_someone()).count(),
                    execution_id: run.id,
                });
            }
        }
    }
}
