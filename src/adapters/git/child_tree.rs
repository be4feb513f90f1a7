//! A git worktree for one child run, whose changes are kept on a branch.
//!
//! The worktree is on no branch, and its index is the agent's. So to the agent, its changes look as uncommitted as anywhere.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::work_tree::writing_in;
use super::{Git, Result, WorkTree, failed};

/// In each worktree, the commit that it has last put on the branch or taken from it.
const KEPT: &str = "refs/worktree/flowpin-kept";

#[derive(Clone, Serialize, Deserialize)]
pub struct ChildTree {
    /// The top of the work tree that it was made from.
    origin: PathBuf,
    top: PathBuf,
    /// The place in it that the given folder has in the origin.
    pub folder: PathBuf,
    pub branch: String,
}

fn work_tree_around(folder: &Path) -> Result<WorkTree> {
    WorkTree::around(folder)
        .ok_or("it is in no work tree")
        .map_err(failed(|| format!("use git in `{}`", folder.display())))
}

/// A commit of all that `git add -A` would take, on top of `HEAD`. That is `HEAD` itself where nothing has changed.
fn snapshot(tree: &WorkTree, message: &str) -> Result<String> {
    let files = tree.store(&[String::new()])?;
    let head = writing_in(&tree.top).args(["rev-parse", "HEAD", "HEAD^{tree}"]).text()?;
    match head.split_once('\n') {
        Some((commit, its_files)) if its_files == files => Ok(commit.to_owned()),
        _ => writing_in(&tree.top).args(["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, &files]).text(),
    }
}

impl ChildTree {
    /// Why the changes that children make in this folder could not be kept, if they couldn't.
    pub fn obstacle(folder: &Path) -> Option<&'static str> {
        if WorkTree::around(folder).is_none()
            || writing_in(folder).args(["rev-parse", "--verify", "HEAD"]).bytes().is_err()
        {
            return Some("has no commit to make one from");
        }
        let is_ignored = writing_in(folder)
            .without_env("GIT_LITERAL_PATHSPECS")
            .args(["check-ignore", "--quiet", "."])
            .bytes()
            .is_ok();
        is_ignored.then_some("is one that git ignores, so their changes would be lost")
    }

    /// Takes the worktree at `top` as it is. Or else it makes one there: from the branch if that exists, or from the files
    /// around `folder` as they are now.
    pub fn open(folder: &Path, top: PathBuf, branch: String) -> Result<Self> {
        let origin = work_tree_around(folder)?;
        let within = folder.strip_prefix(&origin.top).unwrap_or(Path::new(""));
        let tree = Self { origin: origin.top.clone(), folder: top.join(within), top, branch };
        if !tree.is_current() {
            let start =
                tree.tip().or_else(|_| snapshot(&origin, "Keep the changes that the parent run has not committed"))?;
            let _ = std::fs::remove_dir_all(&tree.top);
            let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"];
            tree.change_worktrees(writing_in(&tree.origin).args(add).args([tree.top.as_os_str(), start.as_ref()]))?;
            tree.move_branch(&start)?;
        }
        std::fs::create_dir_all(&tree.folder).map_err(failed(|| format!("make `{}`", tree.folder.display())))?;
        Ok(tree)
    }

    /// One at a time, since git reads all of a repository's worktrees for that, and fails on one that is half made.
    fn change_worktrees(&self, change: Git) -> Result<()> {
        let shared =
            writing_in(&self.origin).args(["rev-parse", "--path-format=absolute", "--git-common-dir"]).text()?;
        let turn = std::fs::File::open(&shared).and_then(|folder| folder.lock().map(|()| folder));
        let _turn = turn.map_err(failed(|| format!("lock `{shared}`")))?;
        change.bytes().map(drop)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    fn tip(&self) -> Result<String> {
        writing_in(&self.origin).args(["rev-parse", "--verify", &self.reference()]).text()
    }

    /// It isn't if a kill has left it half made, or if another worker has carried the child on since.
    fn is_current(&self) -> bool {
        let kept = || writing_in(&self.top).args(["rev-parse", "--verify", KEPT]).text();
        self.top.join(".git").exists() && matches!((self.tip(), kept()), (Ok(tip), Ok(kept)) if tip == kept)
    }

    fn move_branch(&self, commit: &str) -> Result<()> {
        let updates = format!("update {} {commit}\nupdate {KEPT} {commit}\n", self.reference());
        writing_in(&self.top).args(["update-ref", "--stdin"]).input(updates.as_bytes()).bytes().map(drop)
    }

    /// Has the branch hold the files as they are now.
    pub fn keep(&self) -> Result<()> {
        self.move_branch(&snapshot(&work_tree_around(&self.top)?, "Keep the changes of a child run")?)
    }

    /// Keeps its last changes, and removes it. It refuses where that would lose something.
    pub fn remove(&self) -> Result<()> {
        if !self.top.exists() {
            return Ok(());
        }
        if self.is_current() {
            self.keep()?;
        }
        let mut paths = work_tree_around(&self.top)?.files()?.into_iter().map(|path| self.top.join(path));
        if let Some(inner) = paths.find(|path| path.join(".git").exists()) {
            let why = format!("`{}` is a repository of its own, which the branch doesn't hold", inner.display());
            return Err(failed(|| "remove the worktree".to_owned())(why));
        }
        self.change_worktrees(
            writing_in(&self.origin).args(["worktree", "remove", "--force", "--force"]).args([&self.top]),
        )
    }
}
