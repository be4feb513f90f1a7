//! Removes the lock files that a killed git has left.
//!
//! Git's lock files don't name their owner. One counts as stale when it is older than a ref update takes, and no git
//! command that was already running when it was made is still at work in the repository.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Repo, Result};
use crate::adapters::processes;

const LONGEST_REF_UPDATE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

/// Git makes `packed-refs.new` while it holds `packed-refs.lock`, and refuses to go on if it finds one.
const LOCKS_OF_REPOSITORY: [&str; 4] =
    ["packed-refs.new", "packed-refs.lock", "config.lock", "objects/maintenance.lock"];

/// Which locks to look for. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    /// What stands in the way of moving a branch. This is cheap enough to do before each move.
    Branches,
    AllRefs,
    /// Only where a git of flowpin's is known to have died. Any other `index.lock` is a person's to judge.
    Index,
}

impl Repo {
    /// Gives whether any lock was removed. This blocks for as long as a lock is too young to judge.
    pub fn remove_stale_locks(&self, reach: Reach) -> Result<bool> {
        let locks = find(&self.git_dir, reach);
        if locks.is_empty() {
            return Ok(false);
        }
        let checkouts = self.checkouts()?;
        let folders: Vec<&Path> =
            checkouts.values().map(PathBuf::as_path).chain([self.root(), &self.git_dir]).collect();
        // flowpin's own refs are locked by flowpin itself, which the look for a git at work would miss.
        let _own_refs = (reach >= Reach::AllRefs).then(|| self.lock()).transpose()?;
        Ok(remove_stale(&locks, &folders))
    }
}

/// The same for a repository whose making was cut short, and that can't be opened yet.
pub fn remove_stale_locks_in(git_dir: &Path, root: &Path) {
    remove_stale(&find(git_dir, Reach::Index), &[root]);
}

fn find(git_dir: &Path, reach: Reach) -> Vec<PathBuf> {
    let mut locks: Vec<PathBuf> = LOCKS_OF_REPOSITORY.iter().map(|name| git_dir.join(name)).collect();
    for folder in super::work_tree_git_dirs(git_dir) {
        locks.push(folder.join("HEAD.lock"));
        if reach == Reach::Index {
            locks.push(folder.join("index.lock"));
        }
    }
    locks.retain(|path| path.exists());
    let refs = git_dir.join(if reach == Reach::Branches { "refs/heads" } else { "refs" });
    let files = walkdir::WalkDir::new(refs).into_iter().flatten().map(walkdir::DirEntry::into_path);
    locks.extend(files.filter(|path| path.extension().is_some_and(|extension| extension == "lock")));
    locks
}

fn remove_stale(locks: &[PathBuf], folders: &[&Path]) -> bool {
    let mut removed_any = false;
    for lock in locks {
        let Some(made) = once_old_enough(lock) else { continue };
        // The look at the processes takes a while, in which the lock may have been given up and taken anew.
        if processes::git_is_at_work(folders, made) || modified(lock) != Some(made) {
            continue;
        }
        match std::fs::remove_file(lock) {
            Ok(()) => {
                tracing::warn!("removed `{}`, which a git that was killed had left", lock.display());
                removed_any = true;
            }
            Err(error) => tracing::error!(%error, "could not remove the stale lock `{}`", lock.display()),
        }
    }
    removed_any
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Waits until the lock is too old for a ref update, and gives its time. Gives nothing if it is released meanwhile.
fn once_old_enough(lock: &Path) -> Option<SystemTime> {
    let made = modified(lock)?;
    // After the clock was set back, the lock's age is unknown, and is counted from now.
    let deadline = std::time::Instant::now() + LONGEST_REF_UPDATE.saturating_sub(made.elapsed().unwrap_or_default());
    while std::time::Instant::now() < deadline {
        std::thread::sleep(POLL);
        if modified(lock)? != made {
            return None;
        }
    }
    Some(made)
}
