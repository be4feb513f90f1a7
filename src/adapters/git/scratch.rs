//! Repositories and copies of files that are thrown away after use.

use std::path::Path;
use std::time::Duration;

use super::work_tree::writing_in;
use super::{Author, Git, MAIN, Oid, Repo, Result, WorkTree, failed};

const CLONE_TIMEOUT: Duration = Duration::from_mins(30);

/// Makes a folder a repository with all of its files in one commit, in which anyone can commit.
pub fn commit_all(folder: &Path) -> Result<Repo> {
    let init = ["init", "--quiet", "--template=", &format!("--initial-branch={MAIN}")];
    writing_in(folder).env("GIT_DEFAULT_REF_FORMAT", "files").args(init).bytes()?;
    let Author { name, email } = Author::flowpin();
    for (key, value) in [("user.name", &*name), ("user.email", &*email), ("commit.gpgSign", "false")] {
        writing_in(folder).args(["config", "--local", key, value]).bytes()?;
    }
    let without_sync = || writing_in(folder).config("core.fsync", "none").config("maintenance.auto", "false");
    without_sync().args(["add", "--all", "--force"]).bytes()?;
    without_sync().args(["commit", "--quiet", "--allow-empty", "--message", "Start"]).bytes()?;
    Repo::discover(folder)
}

/// What has changed since [`commit_all`], as a patch. Nothing where the folder is no longer that repository.
pub fn changes(folder: &Path) -> Option<Vec<u8>> {
    let tree = WorkTree::around(folder).filter(|_| folder.join(".git").is_dir())?.store(&[String::new()]).ok()?;
    let first = writing_in(folder).args(["rev-list", "--max-parents=0", "--max-count=1", "HEAD"]).text().ok()?;
    writing_in(folder).args(["diff-tree", "--patch", &first, &tree]).bytes().ok()
}

/// A bare clone in a new folder, with the user's own credentials. A relative `source` starts at `from`.
pub async fn clone(source: &str, from: &Path, folder: &Path) -> Result<Repo> {
    let git = Git::inside(from).env("GIT_DEFAULT_REF_FORMAT", "files");
    git.args(["clone", "--quiet", "--bare", "--", source]).args([folder]).within(CLONE_TIMEOUT).await?;
    Repo::discover(folder)
}

impl Repo {
    /// Writes a tree's files into a folder, without those under some paths. They replace what is in their way, and
    /// nothing is written through a link.
    pub fn unpack(&self, tree: Oid, except: &[String], folder: &Path) -> Result<()> {
        let scratch = tempfile::tempdir().map_err(failed(|| "make a temporary folder".to_owned()))?;
        let git = || {
            let git = writing_in(folder).env("GIT_DIR", self.git_dir()).env("GIT_WORK_TREE", folder);
            let off = ["core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "core.autocrlf"];
            off.into_iter()
                .fold(git, |git, key| git.config(key, "false"))
                .env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        git().args(["read-tree", &tree.to_string()]).bytes()?;
        if !except.is_empty() {
            git()
                .args(["rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--"])
                .args(except)
                .bytes()?;
        }
        git().args(["checkout-index", "--all", "--force"]).bytes().map(drop)
    }
}
