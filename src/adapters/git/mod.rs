//! The repository: objects and refs through gix, and what gix can't do through the git program.

mod checkout;
mod child_tree;
mod error;
mod merge;
mod program;
mod project;
mod queries;
mod read;
pub mod scratch;
mod stale_locks;
mod state;
mod turn;
mod version;
mod work_tree;
mod write;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The id of any object. That of a commit is a [`CommitId`](crate::model::ids::CommitId).
pub use gix::ObjectId as Oid;
use parking_lot::RwLock;

pub use self::checkout::uncommitted;
pub use self::child_tree::ChildTree;
use self::error::failed;
pub use self::error::{Error, Result};
pub use self::program::{Git, log_complaints, redact};
pub use self::project::{ProjectPath, is_import};
pub use self::read::{Commit, Entry, Reader};
pub use self::stale_locks::{Reach, remove_stale_locks_in};
pub use self::turn::{RefMove, Turn};
pub use self::version::require_version;
pub use self::work_tree::WorkTree;
pub use self::write::{Author, NO_MAIL, Signing};

/// The deploy branch, wherever a branch of this name exists and no other is named.
pub const MAIN: &str = "main";

#[derive(Clone)]
pub struct Repo {
    /// Replaced only when an empty mirror changes its hash.
    gix: Arc<RwLock<gix::ThreadSafeRepository>>,
    git_dir: PathBuf,
    work_dir: Option<PathBuf>,
    project: ProjectPath,
    /// Where a pre-receive hook finds the objects of the push that it judges.
    quarantine: Option<PathBuf>,
    sharing: gix_fs::SharedPermissions,
}

impl Repo {
    /// Opens the repository around a folder, with its top as the project. [`Self::choose_project`] finds another.
    pub fn discover(folder: &Path) -> Result<Self> {
        let missing = || Error::NotARepository(folder.to_owned());
        let folder = folder.canonicalize().map_err(|_| missing())?;
        let (found, _) = gix::discover::upwards(&folder).map_err(|_| missing())?;
        let (git_dir, _) = found.into_repository_and_work_tree_directories();
        if git_dir.join("reftable").is_dir() {
            return Err(Error::Reftable);
        }
        let gix = open(&git_dir)?;
        let local = gix.to_thread_local();
        let git_dir = local.common_dir().canonicalize().map_err(failed(|| format!("open `{}`", git_dir.display())))?;
        let sharing = local.refs.shared_repository_permissions;
        let gix = Arc::new(RwLock::new(gix));
        let work_dir = local.workdir().map(Path::to_owned);
        Ok(Self { git_dir, work_dir, project: ProjectPath::default(), gix, quarantine: None, sharing })
    }

    pub fn with_quarantine(self, quarantine: Option<PathBuf>) -> Self {
        Self { quarantine, ..self }
    }

    /// Changes between SHA-1 and SHA-256. The repository must have no objects.
    pub fn switch_hash(&self) -> Result<()> {
        let other = if self.reader().local.object_hash() == gix::hash::Kind::Sha1 { "sha256" } else { "sha1" };
        // In this order, the repository is valid after each step.
        self.set_own_setting("core.repositoryFormatVersion", "1")?;
        self.set_own_setting("extensions.objectFormat", other)?;
        *self.gix.write() = open(&self.git_dir)?;
        Ok(())
    }

    /// A value in the repository's own configuration, as of when it was opened. This runs no git process.
    pub fn own_setting(&self, key: &str) -> Option<String> {
        self.reader().local.config_snapshot().string(key).map(|value| value.to_string())
    }

    pub fn set_own_setting(&self, key: &str, value: impl AsRef<OsStr>) -> Result<()> {
        self.git().args(["config", "--local", "--", key]).args([value]).text().map(drop)
    }

    /// The directory that all work trees share.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn work_dir(&self) -> Option<&Path> {
        self.work_dir.as_deref()
    }

    /// The folder that a user knows the repository by.
    pub fn root(&self) -> &Path {
        self.work_dir().unwrap_or(&self.git_dir)
    }
}

fn open(git_dir: &Path) -> Result<gix::ThreadSafeRepository> {
    let largest = format!("gitoxide.objects.allocLimit={}", crate::model::limits::GIT_OBJECT_BYTES);
    // A replace ref would change what a pinned hash means.
    let options = gix::open::Options::isolated().config_overrides(["core.useReplaceRefs=false", &largest]);
    // Otherwise gix ignores `core.sharedRepository` for all but the owner. It runs no program that a setting names.
    let options = options.filter_config_section(|_| true);
    gix::ThreadSafeRepository::open_opts(git_dir, options.open_path_as_is(true))
        .map_err(failed(|| format!("open `{}`", git_dir.display())))
}

/// The folder in which each work tree has its own `HEAD` and index.
fn work_tree_git_dirs(git_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let linked = git_dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    linked.chain([git_dir.to_owned()])
}

pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn is_branch_name(branch: &str) -> bool {
    !branch.starts_with('-') && gix::refs::FullName::try_from(branch_ref(branch)).is_ok()
}

/// A full hash of any kind of object.
pub fn oid(hex: &str) -> Option<Oid> {
    Oid::from_hex(hex.as_bytes()).ok()
}
