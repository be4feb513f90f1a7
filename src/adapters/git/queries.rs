//! Questions that are left to the git program: it reads the user's configuration, and sees a push's quarantine.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::{Author, Entry, Repo, Result};
use crate::model::ids::CommitId;

impl Repo {
    /// A value from the user's git configuration, at any level.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--get", key]).text().ok()
    }

    /// The person whose git configuration this is.
    pub fn user(&self) -> Option<Author> {
        let identity = self.git().config("user.useConfigOnly", "true").args(["var", "GIT_AUTHOR_IDENT"]).text().ok()?;
        let (name, rest) = identity.split_once(" <")?;
        Some(Author { name: name.to_owned(), email: rest.split_once('>')?.0.to_owned() })
    }

    /// Why the commit doesn't count as signed by a key in the file, if it doesn't.
    pub fn signature_fault(&self, commit: &super::Commit, allowed_signers: &Path) -> Option<String> {
        if !commit.ssh_signed {
            return Some("the commit has no SSH signature".to_owned());
        }
        let git = self.git().config("gpg.ssh.allowedSignersFile", allowed_signers).config("gpg.minTrustLevel", "fully");
        let verdict = git.args(["verify-commit", &commit.id.to_string()]).text();
        verdict.err().map(|error| format!("no listed key signed the commit ({error})"))
    }

    /// The messages of the commits that `to` has and `from` hasn't.
    pub fn messages(&self, from: CommitId, to: CommitId) -> Result<String> {
        self.git().args(["rev-list", "--format=%B", &format!("{from}..{to}")]).text()
    }

    /// The newest commit that both have.
    pub fn merge_base(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        CommitId::parse(&self.git().args(["merge-base", &a.to_string(), &b.to_string()]).text().ok()?)
    }

    pub fn is_ancestor(&self, ancestor: CommitId, of: CommitId) -> bool {
        self.merge_base(ancestor, of) == Some(ancestor)
    }

    /// The commits that `to` has and `from` hasn't.
    pub fn commits_between(&self, from: Option<CommitId>, to: CommitId) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", &to.to_string()]).args(from.map(|from| format!("^{from}")));
        Ok(git.text()?.lines().filter_map(CommitId::parse).collect())
    }

    /// The staged files, from the given index file or else the usual one.
    pub fn staged(&self, index: Option<&Path>) -> Result<Vec<Entry>> {
        let git = index.into_iter().fold(self.git(), |git, index| git.env("GIT_INDEX_FILE", index));
        let listing = git.args(["ls-files", "--stage", "-z"]).text()?;
        let entry = |line: &str| {
            let (stat, path) = line.split_once('\t')?;
            let mut words = stat.split(' ');
            let (mode, id) = (words.next().filter(|mode| *mode != "160000")?, super::oid(words.next()?)?);
            Some(Entry { path: path.to_owned(), id, link: mode == "120000" })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// Whether a work tree is in the middle of rebasing the branch, and will then set it to where it sees fit.
    pub fn is_rebasing(&self, branch: &str) -> bool {
        let linked =
            self.git_dir.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let marks = linked
            .chain([self.git_dir.clone()])
            .flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|it| dir.join(it)));
        marks
            .filter_map(|mark| std::fs::read_to_string(mark.join("head-name")).ok())
            .any(|name| name.trim() == super::branch_ref(branch))
    }

    /// Each work tree that has a branch checked out, by the branch's full name.
    pub fn checkouts(&self) -> Result<HashMap<String, PathBuf>> {
        if self.gix.to_thread_local().is_bare() && !self.git_dir.join("worktrees").exists() {
            return Ok(HashMap::new());
        }
        let listing = self.git().args(["worktree", "list", "--porcelain"]).text()?;
        let checkout = |block: &str| {
            let field = |name| block.lines().find_map(|line| line.strip_prefix(name));
            Some((field("branch ")?.to_owned(), PathBuf::from(field("worktree ")?)))
        };
        Ok(listing.split("\n\n").filter_map(checkout).filter(|(_, folder)| folder.exists()).collect())
    }

    /// Every commit that leads to the tip, with its parents. Each comes after its own parents.
    pub fn ancestry(&self, tip: CommitId) -> Result<Vec<(CommitId, Vec<CommitId>)>> {
        let listing =
            self.git().args(["rev-list", "--parents", "--topo-order", "--reverse", &tip.to_string()]).text()?;
        let entry = |line: &str| {
            let mut commits = line.split(' ').filter_map(CommitId::parse);
            Some((commits.next()?, commits.collect()))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }
}
