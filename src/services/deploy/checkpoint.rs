//! What one process leaves for the next, so that a hook or a restart does work only for what has changed.
//!
//! This is a cache, and no stored format. It counts only for the build that wrote it, and each part is keyed by what it was
//! computed from, so one that is stale or missing costs time and changes no answer.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::compiler::{Outlines, listing, outline_key};
use super::site::Site;
use super::snapshot::Deployed;
use crate::adapters::git::Repo;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::{Head, Record};
use crate::model::workflow::file::Role;
use crate::services::state_file;

const FILES: &str = "files.cache";
const LEDGER: &str = "ledger.cache";
/// A shorter ledger is replayed in about a millisecond.
const LONG_LEDGER: usize = 200;

/// Another build may read or judge a file differently.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    // This is the running program even after an upgrade has replaced its file. Other systems than Linux go without.
    let program = std::fs::metadata("/proc/self/exe").ok()?;
    Some(format!("{} {} {}.{}", env!("CARGO_PKG_VERSION"), program.len(), program.mtime(), program.mtime_nsec()))
});

#[derive(Serialize, Deserialize)]
struct OfBuild<T> {
    build: String,
    known: T,
}

/// What is known of the files of one commit.
#[derive(Default, Serialize, Deserialize)]
pub struct KnownFiles {
    pub commit: Option<CommitId>,
    /// If they were found to have no error, the work of their scenarios.
    pub passed_with: Option<usize>,
    pub outlines: Outlines,
}

fn load<T: DeserializeOwned>(repo: &Repo, name: &str) -> Option<T> {
    state_file::load::<OfBuild<T>>(repo, name).filter(|it| Some(&it.build) == BUILD.as_ref()).map(|it| it.known)
}

fn save(repo: &Repo, name: &str, known: impl Serialize) -> Result<()> {
    BUILD.clone().map_or(Ok(()), |build| state_file::save(repo, name, &OfBuild { build, known }))
}

pub fn known_files(repo: &Repo) -> KnownFiles {
    load(repo, FILES).unwrap_or_default()
}

/// This blocks.
pub fn save_files(site: &Site, Deployed { commit, inventory }: &Deployed, passed_with: Option<usize>) -> Result<()> {
    let entries = listing(&site.repo.reader(), *commit)?;
    // A skill that nothing uses may not have been read.
    let excluded = inventory.excluded().iter().map(Arc::as_ref).filter(|item| item.role != Role::Skill);
    let items = inventory.items().chain(excluded);
    let by_path: HashMap<&String, _> = items.map(|item| (&item.path, item)).collect();
    let outlines = entries.iter().filter_map(|entry| {
        let item = by_path.get(&entry.path)?;
        Some((outline_key(entry), (item.outline.clone()?, item.digest()?.clone())))
    });
    save(&site.repo, FILES, KnownFiles { commit: Some(*commit), passed_with, outlines: outlines.collect() })
}

/// For a ledger whose refs are all in place. This blocks.
pub fn save_head(site: &Site, head: &Head) -> Result<()> {
    let is_tip_deployed = head.tip.as_ref().map(|tip| tip.commit) == head.deployed_commit();
    if head.length >= LONG_LEDGER && is_tip_deployed { save(&site.repo, LEDGER, head) } else { Ok(()) }
}

/// The head that the store's ledger had at some time. A shared store can't replay without a wait, and so goes without.
pub async fn head(site: &Site) -> Option<Head> {
    let head: Head = load(&site.repo, LEDGER).filter(|_| !site.store.is_shared())?;
    // The store may have been replaced by a backup.
    let stored: Vec<Record> = site.store.ledger(head.length.checked_sub(1)?).await.ok()?;
    let (last, tip) = stored.first().zip(head.tip.as_ref())?;
    ((last.commit, last.seen_at) == (tip.commit, tip.seen_at)).then_some(head)
}
