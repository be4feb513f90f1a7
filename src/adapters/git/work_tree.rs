//! The work tree that a command runs in. Only [`WorkTree::store`] writes to its repository, which a sandbox may forbid.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{Author, Git, Result, failed};
use crate::model::access::SECRET_VARIABLES;
use crate::model::ids::CommitId;

pub struct WorkTree {
    pub top: PathBuf,
    index: PathBuf,
    objects: PathBuf,
}

pub struct WorkTreeState {
    /// None before the first commit.
    pub commit: Option<CommitId>,
    /// The tree that `git add -A` and a commit would make.
    pub tree: String,
    pub has_uncommitted: bool,
}

/// An agent works there, and may have had git run a program of its own, such as a filter.
pub(super) fn git_in(folder: &Path) -> Git {
    SECRET_VARIABLES.into_iter().fold(Git::inside(folder), Git::without_env)
}

/// For the commits and checkouts that flowpin makes by itself, which run no hook.
pub(super) fn writing_in(folder: &Path) -> Git {
    git_in(folder).config("core.hooksPath", "/dev/null").config("core.safecrlf", "false").author(&Author::flowpin())
}

impl WorkTree {
    /// Nothing outside a work tree.
    pub fn around(folder: &Path) -> Option<Self> {
        let asked =
            ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-path", "index", "--git-path", "objects"];
        let paths = git_in(folder).args(asked).bytes().ok()?;
        let mut paths = paths.split(|byte| *byte == b'\n').map(|path| PathBuf::from(OsStr::from_bytes(path)));
        Some(Self { top: paths.next()?, index: paths.next()?, objects: paths.next()? })
    }

    /// From its top, all that git tracks or would add. Some of them may be deleted.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        let listed =
            git_in(&self.top).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).bytes()?;
        let paths = listed.split(|byte| *byte == 0).filter(|path| !path.is_empty());
        Ok(paths.map(|path| PathBuf::from(OsStr::from_bytes(path))).collect())
    }

    /// Git works on a copy of the index, so it reads only the files that have changed. It hashes them without storing them.
    pub fn state(&self) -> Result<WorkTreeState> {
        let scratch = tempfile::tempdir().map_err(failed(|| "make a temporary folder".to_owned()))?;
        let index = scratch.path().join("index");
        self.copy_index(&index).map_err(failed(|| "copy git's index".to_owned()))?;
        let git = || {
            git_in(&self.top)
                .env("GIT_INDEX_FILE", &index)
                .env("GIT_OBJECT_DIRECTORY", scratch.path())
                .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.objects)
                .config("core.splitIndex", "false")
                .config("core.safecrlf", "false")
                .config("core.hooksPath", "/dev/null")
        };
        let changed = git().args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]).bytes()?;
        let update = ["update-index", "--info-only", "--add", "--remove", "--replace", "-z", "--stdin"];
        git().args(update).input(&changed).bytes()?;
        let tree = git().args(["write-tree", "--missing-ok"]).text()?;
        let head = git_in(&self.top).args(["rev-parse", "HEAD", "HEAD^{tree}"]).text().unwrap_or_default();
        let (commit, its_tree) = head.split_once('\n').unwrap_or_default();
        Ok(WorkTreeState { commit: CommitId::parse(commit), has_uncommitted: tree != its_tree, tree })
    }

    /// Gives the tree that `git add -A` of these folders would stage, and leaves the index as it is. An empty
    /// path is the top.
    pub fn store(&self, paths: &[String]) -> Result<String> {
        let scratch = tempfile::tempdir().map_err(failed(|| "make a temporary folder".to_owned()))?;
        let index = scratch.path().join("index");
        self.copy_index(&index).map_err(failed(|| "copy git's index".to_owned()))?;
        let on_copy = || writing_in(&self.top).env("GIT_INDEX_FILE", &index).config("core.splitIndex", "false");
        let listed = self.files()?;
        let has_files = |folder: &&String| listed.iter().any(|file| file.starts_with(folder));
        let folders: Vec<String> = paths.iter().filter(has_files).map(|path| format!(":(top,literal){path}")).collect();
        // Git would refuse a new repository within this one, or else take only the hash of its commit.
        let inner = listed.iter().map(|path| path.to_string_lossy()).filter(|path| path.ends_with('/'));
        if !folders.is_empty() {
            let add = on_copy().without_env("GIT_LITERAL_PATHSPECS").args(["add", "--all", "--"]).args(folders);
            add.args(inner.map(|path| format!(":(exclude,literal){path}"))).bytes()?;
        }
        on_copy().args(["write-tree"]).text()
    }

    /// Git trusts the entries that are older than the index, so the copy has to be as old.
    fn copy_index(&self, to: &Path) -> std::io::Result<()> {
        if !self.index.exists() {
            return Ok(());
        }
        let (mut original, mut copy) = (File::open(&self.index)?, File::create(to)?);
        std::io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?)
    }
}
