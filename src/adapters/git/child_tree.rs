//! A git worktree for one child run, whose changes are kept on a branch.
//!
//! The worktree is on no branch, and its index is the agent's. So to the agent, its changes look as uncommitted as anywhere.

use std::path::{Path, PathBuf};

use super::work_tree::git_in;
use super::{Author, Git, Result, WorkTree, failed};

#[derive(Clone)]
pub struct ChildTree {
    /// The top of the work tree that it was made from.
    origin: PathBuf,
    top: PathBuf,
    /// The place in it that the given folder has in the origin.
    pub folder: PathBuf,
    pub branch: String,
}

fn git(folder: &Path) -> Git {
    let author = Author { name: "flowpin".to_owned(), email: "flowpin@localhost".to_owned() };
    git_in(folder).config("core.hooksPath", "/dev/null").config("core.safecrlf", "false").author(&author)
}

fn work_tree_around(folder: &Path) -> Result<WorkTree> {
    WorkTree::around(folder)
        .ok_or("it is in no work tree")
        .map_err(failed(|| format!("use git in `{}`", folder.display())))
}

/// A commit of all that `git add -A` would take, on top of `HEAD`. That is `HEAD` itself where nothing has changed.
fn snapshot(tree: &WorkTree, message: &str) -> Result<String> {
    let scratch = tempfile::tempdir().map_err(failed(|| "make a temporary folder".to_owned()))?;
    let index = scratch.path().join("index");
    tree.copy_index(&index).map_err(failed(|| "copy git's index".to_owned()))?;
    let on_copy = || git(&tree.top).env("GIT_INDEX_FILE", &index).config("core.splitIndex", "false");
    on_copy().args(["add", "--all"]).bytes()?;
    let files = on_copy().args(["write-tree"]).text()?;
    let head = git(&tree.top).args(["rev-parse", "HEAD", "HEAD^{tree}"]).text()?;
    match head.split_once('\n') {
        Some((commit, its_files)) if its_files == files => Ok(commit.to_owned()),
        _ => git(&tree.top).args(["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, &files]).text(),
    }
}

impl ChildTree {
    /// Takes the worktree at `top` as it is. Or else it makes one there: from the branch if that exists, or from the files
    /// around `folder` as they are now.
    pub fn open(folder: &Path, top: PathBuf, branch: String) -> Result<Self> {
        let origin = work_tree_around(folder)?;
        let within = folder.strip_prefix(&origin.top).unwrap_or(Path::new(""));
        let tree = Self { origin: origin.top.clone(), folder: top.join(within), top, branch };
        let kept = git(&tree.origin).args(["rev-parse", "--verify", "--quiet", &tree.reference()]).text();
        // The branch is made last, so a worktree without it may be half there.
        if kept.is_err() || !tree.top.join(".git").exists() {
            let start =
                kept.or_else(|_| snapshot(&origin, "Keep the changes that the parent run has not committed"))?;
            let _ = std::fs::remove_dir_all(&tree.top);
            let add = ["worktree", "add", "--quiet", "--force", "--force", "--detach"];
            git(&tree.origin).args(add).args([tree.top.as_os_str(), start.as_ref()]).bytes()?;
            git(&tree.origin).args(["update-ref", &tree.reference(), &start]).bytes()?;
        }
        std::fs::create_dir_all(&tree.folder).map_err(failed(|| format!("make `{}`", tree.folder.display())))?;
        Ok(tree)
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    /// Has the branch hold the files as they are now.
    pub fn keep(&self) -> Result<()> {
        let commit = snapshot(&work_tree_around(&self.top)?, "Keep the changes of a child run")?;
        git(&self.origin).args(["update-ref", &self.reference(), &commit]).bytes().map(drop)
    }

    /// The branch stays.
    pub fn remove(&self) -> Result<()> {
        git(&self.origin).args(["worktree", "remove", "--force", "--force"]).args([&self.top]).bytes().map(drop)
    }
}
