//! Deletes ended runs and old notes, and lets go of the commits that no run is on.

use std::time::Duration;

use crate::adapters::store::OutdatedNote;
use crate::adapters::system;
use crate::model::audit::Act;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;
use crate::services::deploy::keep;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PruneRuns {
    pub older_than_seconds: u64,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pruned {
    pub runs: usize,
    /// The commits that were let go.
    pub commits: usize,
    #[serde(default)]
    pub note_versions: usize,
    pub dry_run: bool,
}

impl Remote for PruneRuns {
    const NAME: &'static str = "prune";
}

impl Operation for PruneRuns {
    type Output = Pruned;
    const ACTION: &'static str = "pruning runs";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Pruned> {
        let before = system::ago(Duration::from_secs(self.older_than_seconds));
        let count = |notes: &[OutdatedNote]| notes.iter().map(|note| note.versions.len()).sum();
        if self.dry_run {
            let runs = app.store.count_ended_before(before).await?;
            let note_versions = count(&app.runs.prunable_notes(before).await?);
            return Ok(Pruned { runs, commits: 0, note_versions, dry_run: true });
        }
        app.store.make_room_for_deleting().await?;
        // A prune is also the way out of a full disk, so it can't depend on a write.
        if let Err(error) = app.figures.catch_up().await {
            tracing::error!(cause = error.message, "the figures may lack the newest of the pruned runs");
        }
        let runs = app.store.delete_ended_before(before, |runs| audited(caller, Act::Pruned { runs })).await?;
        let notes = app.runs.prunable_notes(before).await?;
        let note_versions = count(&notes);
        let mut record = Some(audited(caller, Act::NotesPruned { versions: note_versions }));
        for OutdatedNote { owner, key, versions, .. } in &notes {
            app.store.drop_note_versions(owner, key, versions, &mut record).await?;
        }
        let commits = keep::release_unused(&app.deploy.site).await?;
        app.store.shrink().await?;
        Ok(Pruned { runs, commits, note_versions, dry_run: false })
    }
}
