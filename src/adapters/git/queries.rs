//! Questions that are left to the git program: it reads the user's configuration, and sees a push's quarantine.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use super::{Author, Entry, Repo, Result, work_tree_git_dirs};
use crate::model::ids::CommitId;
use crate::model::workflow::file::Kind;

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
        if commit.committer == super::write::AGENTS_COMMITTER {
            return Some("the commit is an agent's proposal, which no person has signed for".to_owned());
        }
        let git = self.git().config("gpg.ssh.allowedSignersFile", allowed_signers).config("gpg.minTrustLevel", "fully");
        let verdict = git.args(["verify-commit", &commit.id.to_string()]).text();
        verdict.err().map(|error| format!("no listed key signed the commit ({error})"))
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

    /// The project's staged files, from the given index file or else the usual one.
    pub fn staged(&self, index: Option<&Path>) -> Result<Vec<Entry>> {
        let git = index.into_iter().fold(self.git(), |git, index| git.env("GIT_INDEX_FILE", index));
        let listing = git.args(["ls-files", "--stage", "-z", "--", &self.project.to_string()]).text()?;
        let entry = |line: &str| {
            let (stat, path) = line.split_once('\t')?;
            let mut words = stat.split(' ');
            let mode = words.next()?;
            let kind = match mode {
                "120000" => Kind::Link,
                "160000" => Kind::Submodule,
                _ => Kind::File,
            };
            Some(Entry {
                path: self.project.strip(path)?.to_owned(),
                id: super::oid(words.next()?)?,
                kind,
                is_executable: mode == "100755",
            })
        };
        Ok(listing.split('\0').filter_map(entry).collect())
    }

    /// The files in a folder of the project that git tracks or would add, from that folder. Some may be deleted.
    pub fn unignored(&self, folder: &str) -> Result<BTreeSet<String>> {
        let folder = self.project.join(folder) + "/";
        let listing =
            self.git().args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", &folder]).text()?;
        Ok(listing.split('\0').filter_map(|path| path.strip_prefix(&folder)).map(str::to_owned).collect())
    }

    /// Has the next commit take all files of a project's folder, also those that git would ignore.
    pub fn unignore(&self, folder: &str) -> Result<()> {
        let folder = self.project.join(folder);
        let ignored = ["ls-files", "--others", "--ignored", "--exclude-standard", "--", &folder];
        if !self.git().args(ignored).text()?.is_empty() {
            self.git().args(["add", "--force", "--intent-to-add", "--", &folder]).text()?;
        }
        Ok(())
    }

    /// Those of the project's paths that Git LFS would replace with pointers in a commit.
    pub fn in_lfs(&self, paths: &[&str]) -> Result<HashSet<String>> {
        let paths: Vec<String> = paths.iter().map(|path| self.project.join(path)).collect();
        let folders: HashSet<&Path> = paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1)).collect();
        let attributes = folders.into_iter().map(|folder| self.root().join(folder).join(".gitattributes"));
        let mut attributes = attributes.chain([self.git_dir.join("info/attributes")]);
        // Most repositories don't use it, and are spared the git processes.
        let is_named = attributes.any(|file| std::fs::read(file).is_ok_and(|text| text.contains_str("filter=lfs")));
        let is_installed = || ["filter.lfs.process", "filter.lfs.clean"].iter().any(|key| self.setting(key).is_some());
        if !is_named || !is_installed() {
            return Ok(HashSet::new());
        }
        let input: String = paths.iter().flat_map(|path| [path.as_str(), "\0"]).collect();
        let answer = self.git().args(["check-attr", "--stdin", "-z", "filter"]).input(input.as_bytes()).text()?;
        let fields: Vec<&str> = answer.split('\0').collect();
        let (answers, _) = fields.as_chunks();
        let in_lfs = answers.iter().filter(|[_, _, filter]| *filter == "lfs");
        Ok(in_lfs.filter_map(|[path, _, _]| self.project.strip(path)).map(str::to_owned).collect())
    }

    /// Whether a work tree is in the middle of rebasing the branch, and will then set it to where it sees fit.
    pub fn is_rebasing(&self, branch: &str) -> bool {
        let marks =
            work_tree_git_dirs(&self.git_dir).flat_map(|dir| ["rebase-merge", "rebase-apply"].map(|it| dir.join(it)));
        marks
            .filter_map(|mark| std::fs::read_to_string(mark.join("head-name")).ok())
            .any(|name| name.trim() == super::branch_ref(branch))
    }

    /// Each work tree that has a branch checked out, by the branch's full name.
    pub fn checkouts(&self) -> Result<HashMap<String, PathBuf>> {
        if self.reader().local.is_bare() && !self.git_dir.join("worktrees").exists() {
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
