//! The note that the pre-receive hook leaves about the last push that it let in.

use serde::{Deserialize, Serialize};

use crate::adapters::git::Repo;
use crate::adapters::system;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::services::state_file;

const FILE: &str = "push.json";
/// Longer than git takes between its pre-receive hook and moving the branch.
const LANDING_MS: i64 = 3_000;

#[derive(Serialize, Deserialize)]
struct PushNote {
    old: Option<CommitId>,
    new: CommitId,
    pusher: Option<String>,
    at: i64,
}

pub fn leave(repo: &Repo, old: Option<CommitId>, new: CommitId, pusher: Option<String>) -> Result<()> {
    state_file::save(repo, FILE, &PushNote { old, new, pusher, at: system::now() })
}

/// Who pushed the commit, if it came by a push. The hook and the daemon both ask, since either may see it first.
pub fn pusher_of(repo: &Repo, tip: CommitId) -> Option<String> {
    state_file::load::<PushNote>(repo, FILE).filter(|note| note.new == tip)?.pusher
}

/// Whether git is about to move the branch from `tip` for a push. It updates a checked-out work tree before it
/// compares the ref, so another commit in that moment would leave the tree dirty.
pub fn is_landing(repo: &Repo, tip: CommitId) -> bool {
    let note = state_file::load::<PushNote>(repo, FILE);
    note.is_some_and(|note| note.old == Some(tip) && system::now() - note.at < LANDING_MS)
}
