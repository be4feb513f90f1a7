//! Who made the last push. The pre-receive hook knows that, and the daemon may be the first to see the commit.

use serde::{Deserialize, Serialize};

use crate::adapters::git::Repo;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::services::state_file;

const FILE: &str = "push.json";

#[derive(Serialize, Deserialize)]
struct PushNote {
    new: CommitId,
    pusher: Option<String>,
}

pub fn leave(repo: &Repo, new: CommitId, pusher: Option<String>) -> Result<()> {
    state_file::save(repo, FILE, &PushNote { new, pusher })
}

pub fn pusher_of(repo: &Repo, tip: CommitId) -> Option<String> {
    state_file::load::<PushNote>(repo, FILE).filter(|note| note.new == tip)?.pusher
}
