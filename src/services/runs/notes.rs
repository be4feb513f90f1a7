//! Makes steps act as if one at a time on the notes that they touch.
//!
//! A step is committed only if what it read is still true, and is otherwise computed again. A notification can't be
//! taken back like that, so a step first claims its notes, and whoever would change them waits until it is committed.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{LEASE_POLL, Runs};
use crate::adapters::store::{Claims, NoteChange};
use crate::adapters::system;
use crate::model::engine::Note;
use crate::model::error::Result;
use crate::model::ids::RunId;
use crate::model::run::{Claim, Footprint, Run};

impl Runs {
    /// Saves a version outside any step. Gives `false` where the note has to be read again.
    pub async fn put_note(&self, owner: &str, note: &Note) -> Result<bool> {
        let writes = std::slice::from_ref(note);
        let claims = self.claims_before_writing(owner, None, writes).await?;
        let change = NoteChange { claims: Some(claims), reads: &BTreeSet::new(), writes };
        Ok(self.store.change_notes(owner, &change).await?)
    }

    /// Gives `false` where the step has to be computed again.
    pub(super) async fn claim_notes(&self, run: &Run, footprint: Footprint, lifetime: Duration) -> Result<bool> {
        let (owner, id) = (run.notes_owner(), &run.id);
        let mut claims = self.claims_once_clear(owner, Some(id), &footprint).await?;
        let reads = footprint.reads.clone();
        claims.list.push(Claim { run: id.clone(), until: system::after(lifetime), footprint });
        Ok(self.store.change_notes(owner, &NoteChange { claims: Some(claims), reads: &reads, writes: &[] }).await?)
    }

    /// What a step has only read needs no waiting: the step then counts as the earlier one.
    pub(super) async fn claims_before_writing(
        &self,
        owner: &str,
        run: Option<&RunId>,
        notes: &[Note],
    ) -> Result<Claims> {
        self.claims_once_clear(owner, run, &Footprint::new(BTreeSet::new(), notes)).await
    }

    /// Waits until no claim overlaps the footprint, and gives those that are left, without the run's own.
    async fn claims_once_clear(&self, owner: &str, run: Option<&RunId>, footprint: &Footprint) -> Result<Claims> {
        loop {
            let mut claims = self.store.note_claims(owner).await?;
            claims.list.retain(|claim| claim.until > system::now() && Some(&claim.run) != run);
            if !claims.list.iter().any(|claim| claim.footprint.overlaps(footprint)) {
                return Ok(claims);
            }
            tokio::time::sleep(LEASE_POLL).await;
        }
    }
}
