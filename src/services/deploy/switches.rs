//! The rollbacks and promotions among the commits that are deployed, wherever those were made.

use std::sync::Arc;

use super::site::Site;
use crate::adapters::git::Commit;
use crate::model::audit::{Audited, Switch};
use crate::model::release::Record;

/// Of the commits that a merge brings.
const MOST_MERGED: usize = 20;

/// Their audit records. Each is by whom the deploy log names, since anyone can write a commit's message.
pub fn in_records(site: &Site, records: &[Arc<Record>]) -> Vec<Audited> {
    let reader = site.repo.reader();
    let mut found = Vec::new();
    for record in records.iter().filter(|record| record.was_deployed()) {
        let Ok(commit) = reader.commit(record.commit) else { continue };
        let parent = |of: &Commit, side: usize| reader.commit(*of.parents.get(side)?).ok();
        let audited = |commit: Commit| {
            let act = Switch::in_message(&commit.message)?.act(commit.id, site.settings.branch.clone());
            Some(Audited::OfSite { at: commit.time.min(record.seen_at), by: record.pusher.clone(), act })
        };
        let merged = std::iter::successors(parent(&commit, 1), |commit| parent(commit, 0));
        found.extend(merged.take(MOST_MERGED).map_while(audited));
        found.extend(audited(commit));
    }
    found
}
