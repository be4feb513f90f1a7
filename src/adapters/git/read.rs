//! Reading objects and refs.

use std::collections::{HashMap, HashSet};

use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use gix::objs::{CommitRef, Find, FindHeader, Kind, TagRef, TreeRefIter};

use super::{Error, MAIN, Oid, Repo, Result, failed};
use crate::model::ids::{CommitId, HashPrefix};
use crate::model::limits;
use crate::model::output_file::OutputFile;
use crate::model::workflow::bundle::Bundle;
use crate::model::workflow::file;

/// Against the limit on entries, a long path counts as several, and many that a change leaves alone as one.
const PATH_BYTES_PER_ENTRY: usize = 256;
const UNCHANGED_PER_ENTRY: usize = 64;

/// One thread's handle on the repository.
pub struct Reader<'a> {
    pub(super) repo: &'a Repo,
    pub(super) local: gix::Repository,
    quarantine: Option<gix::odb::Handle>,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    /// Of the whole repository. [`Reader::project_tree`] gives the project's.
    pub tree: Oid,
    pub parents: Vec<CommitId>,
    pub author: String,
    pub author_email: String,
    pub committer: String,
    /// Milliseconds since 1970.
    pub time: i64,
    /// When it was first written, which a rebase doesn't change.
    pub authored: i64,
    pub message: String,
    pub ssh_signed: bool,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

/// A file, a link, a submodule, or a folder that was not entered.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub path: String,
    pub id: Oid,
    pub kind: file::Kind,
    pub is_executable: bool,
}

pub struct Tag {
    pub commit: CommitId,
    /// Empty for a lightweight tag.
    pub message: String,
}

impl Repo {
    pub fn reader(&self) -> Reader<'_> {
        let local = self.gix.read().to_thread_local();
        let quarantine = self.quarantine.as_ref().and_then(|dir| gix::odb::at(dir, local.object_hash()).ok());
        Reader { repo: self, local, quarantine }
    }
}

impl Reader<'_> {
    /// A store that replicas share can name commits before a new mirror knows which hash its remote uses.
    fn could_hold(&self, id: Oid) -> bool {
        id.kind() == self.local.object_hash()
    }

    fn header(&self, id: Oid) -> Result<Option<gix::objs::Header>> {
        if !self.could_hold(id) {
            return Ok(None);
        }
        let pushed = self.quarantine.as_ref().and_then(|objects| objects.try_header(&id).ok().flatten());
        let stored = || self.local.objects.try_header(&id).map_err(|error| damaged(id, error));
        pushed.map_or_else(stored, |header| Ok(Some(header)))
    }

    fn object(&self, id: Oid) -> Result<(Kind, Vec<u8>)> {
        if id.is_empty_tree() {
            return Ok((Kind::Tree, Vec::new()));
        }
        if !self.could_hold(id) {
            return Err(Error::Missing(id));
        }
        let mut buffer = Vec::new();
        let copy = |found: gix::objs::Data<'_>| (found.kind, found.data.to_owned());
        if let Some(found) = self.quarantine.as_ref().and_then(|it| it.try_find(&id, &mut buffer).ok().flatten()) {
            return Ok(copy(found));
        }
        let found = self.local.objects.try_find(&id, &mut buffer).map_err(|error| damaged(id, error))?;
        found.map(copy).ok_or(Error::Missing(id))
    }

    pub fn has_commit(&self, id: CommitId) -> bool {
        self.header(id.object()).is_ok_and(|header| header.is_some_and(|header| header.kind == Kind::Commit))
    }

    pub fn commit(&self, id: CommitId) -> Result<Commit> {
        let (_, bytes) = self.object(id.object())?;
        let commit = CommitRef::from_bytes(&bytes, id.object().kind()).map_err(|error| damaged(id.object(), error))?;
        let committer = commit.committer().ok();
        Ok(Commit {
            id,
            tree: commit.tree(),
            parents: commit.parents().map(CommitId::from).collect(),
            author_email: commit.author().map(|author| author.email.to_string()).unwrap_or_default(),
            author: commit.author().map(|author| author.name.to_string()).unwrap_or_default(),
            committer: committer.map(|committer| committer.name.to_string()).unwrap_or_default(),
            time: committer.map_or(0, |committer| committer.seconds().saturating_mul(1000)),
            authored: commit.author().map_or(0, |author| author.seconds().saturating_mul(1000)),
            message: commit.message.to_string(),
            ssh_signed: commit.extra_headers.iter().any(|(name, value)| {
                name.starts_with(b"gpgsig") && value.starts_with(b"-----BEGIN SSH SIGNATURE-----")
            }),
        })
    }

    /// The bytes of a file, or of a tree's bundle. Nothing where it is past the limit for one.
    pub fn blob(&self, id: Oid) -> Result<Option<Vec<u8>>> {
        match self.header(id)?.ok_or(Error::Missing(id))? {
            header if header.kind == Kind::Tree => match self.files(id, |_| true, |_| true) {
                Err(Error::TooManyFiles) => Ok(None),
                entries => self.bundle(entries?),
            },
            header if header.size > limits::FILE_BYTES as u64 => Ok(None),
            _ => self.object(id).map(|(_, bytes)| Some(bytes)),
        }
    }

    /// Nothing where these are past the limits for a skill.
    pub fn bundle(&self, entries: Vec<Entry>) -> Result<Option<Vec<u8>>> {
        if !Bundle::has_room_for(entries.iter().map(|entry| self.blob_length(entry.id).unwrap_or(0))) {
            return Ok(None);
        }
        let member = |Entry { path, id, kind, is_executable }| {
            let content = if kind == file::Kind::Submodule { Vec::new() } else { self.object(id)?.1 };
            Ok((kind, OutputFile { path, content: content.into(), is_executable }))
        };
        Ok(Some(Bundle(entries.into_iter().map(member).collect::<Result<_>>()?).pack()))
    }

    pub fn blob_length(&self, id: Oid) -> Option<usize> {
        self.header(id).ok()??.size.try_into().ok()
    }

    /// Refuses a change that has too many files and folders for git to go through, anywhere in the repository.
    pub fn ensure_small_change(&self, before: Oid, after: Oid) -> Result<()> {
        let (mut pending, mut seen) = (vec![(before, after)], 0);
        while let Some((before, after)) = pending.pop() {
            let [(_, old), (_, new)] = [self.object(before)?, self.object(after)?];
            let old: HashMap<_, _> =
                TreeRefIter::from_bytes(&old, before.kind()).flatten().map(|it| (it.filename, it)).collect();
            seen += old.len() / UNCHANGED_PER_ENTRY;
            for entry in TreeRefIter::from_bytes(&new, after.kind()).flatten() {
                let earlier = old.get(entry.filename);
                if earlier.is_some_and(|it| it.oid == entry.oid) {
                    continue;
                }
                seen += 1 + entry.filename.len() / PATH_BYTES_PER_ENTRY;
                let folder = earlier
                    .filter(|it| it.mode.is_tree())
                    .map_or(Oid::empty_tree(after.kind()), |it| it.oid.to_owned());
                pending.extend(entry.mode.is_tree().then(|| (folder, entry.oid.to_owned())));
            }
            if seen > limits::TREE_ENTRIES {
                return Err(Error::TooManyFiles);
            }
        }
        Ok(())
    }

    /// The folder of that name in a tree, or the empty tree where it has none.
    pub(super) fn subtree(&self, tree: Oid, name: &str) -> Result<Oid> {
        let (_, bytes) = self.object(tree)?;
        let mut entries = TreeRefIter::from_bytes(&bytes, tree.kind());
        let found = entries.find(|entry| entry.as_ref().map_or(true, |it| it.filename == name && it.mode.is_tree()));
        let found = found.transpose().map_err(|error| damaged(tree, error))?;
        Ok(found.map_or(Oid::empty_tree(tree.kind()), |entry| entry.oid.to_owned()))
    }

    /// The wanted files of a tree, in the folders that are worth entering.
    pub fn files(
        &self,
        tree: Oid,
        enter: impl Fn(&str) -> bool,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Vec<Entry>> {
        let (mut files, mut pending, mut seen) = (Vec::new(), vec![(String::new(), tree)], 0);
        while let Some((prefix, tree)) = pending.pop() {
            let (_, bytes) = self.object(tree)?;
            for entry in TreeRefIter::from_bytes(&bytes, tree.kind()) {
                let entry = entry.map_err(|error| damaged(tree, error))?;
                let path = [&prefix, entry.filename.to_str_lossy().as_ref()].concat();
                // A few trees that name each other can stand for billions of files.
                seen += 1 + path.len() / PATH_BYTES_PER_ENTRY;
                if seen > limits::TREE_ENTRIES {
                    return Err(Error::TooManyFiles);
                }
                let kind = match entry.mode.kind() {
                    EntryKind::Blob | EntryKind::BlobExecutable => file::Kind::File,
                    EntryKind::Link => file::Kind::Link,
                    EntryKind::Commit => file::Kind::Submodule,
                    EntryKind::Tree if enter(&path) => {
                        pending.push((path + "/", entry.oid.to_owned()));
                        continue;
                    }
                    EntryKind::Tree => file::Kind::Folder,
                };
                let is_executable = entry.mode.is_executable();
                files.extend(Some(Entry { path, id: entry.oid.to_owned(), kind, is_executable }).filter(&wanted));
            }
        }
        Ok(files)
    }

    /// What a full ref name points at.
    pub fn reference(&self, name: &str) -> Result<Option<Oid>> {
        let Ok(full) = gix::refs::FullName::try_from(name) else { return Ok(None) };
        let found = self.local.try_find_reference(full.as_ref()).map_err(failed(|| format!("read `{name}`")))?;
        // gix also tries `refs/tags/<name>` and the like, which a push could supply.
        let Some(mut found) = found.filter(|found| found.name() == full.as_ref()) else { return Ok(None) };
        Ok(found.follow_to_object().ok().map(|id| id.detach()))
    }

    pub fn branch(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.reference(&super::branch_ref(name))?.map(CommitId::from))
    }

    /// The refs under a prefix that ends in `/`, named without it.
    pub fn references(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let action = || format!("list `{prefix}`");
        let platform = self.local.references().map_err(failed(action))?;
        let Ok(found) = platform.prefixed(prefix) else { return Ok(Vec::new()) };
        let entry = |reference: gix::Reference<'_>| {
            let name = reference.name().as_bstr().to_str().ok()?.strip_prefix(prefix)?.to_owned();
            Some((name, reference.try_id()?.detach()))
        };
        Ok(found.flatten().filter_map(entry).collect())
    }

    /// The full names of the refs under a prefix that ends in `/`. It opens no loose ref, so it is quick for many.
    pub fn reference_names(&self, prefix: &str) -> Result<HashSet<String>> {
        let git_dir = &self.repo.git_dir;
        let loose = walkdir::WalkDir::new(git_dir.join(prefix)).into_iter().flatten();
        let name = |file: walkdir::DirEntry| Some(file.path().strip_prefix(git_dir).ok()?.to_str()?.to_owned());
        let mut names: HashSet<String> = loose.filter(|it| it.file_type().is_file()).filter_map(name).collect();
        // Packed refs come second, so that one that is being packed is seen in one place or the other.
        let action = || format!("list `{prefix}`");
        if let Some(packed) = self.local.refs.cached_packed_buffer().map_err(failed(action))? {
            let found = packed.iter_prefixed(prefix.into()).map_err(failed(action))?;
            names.extend(found.flatten().map(|reference| reference.name.as_bstr().to_string()));
        }
        Ok(names)
    }

    pub fn tag(&self, id: Oid) -> Result<Tag> {
        match self.object(id)? {
            (Kind::Tag, bytes) => {
                let tag = TagRef::from_bytes(&bytes, id.kind()).map_err(|error| damaged(id, error))?;
                Ok(Tag { commit: tag.target().into(), message: tag.message.to_string() })
            }
            _ => Ok(Tag { commit: id.into(), message: String::new() }),
        }
    }

    /// The commit of a revision that a person typed.
    pub fn revision(&self, text: &str) -> Result<CommitId> {
        let find = || self.local.rev_parse_single(text).ok()?.object().ok()?.peel_to_commit().ok();
        find().map(|commit| commit.id.into()).ok_or_else(|| Error::UnknownRevision(text.to_owned()))
    }

    /// The one commit whose hash starts so. No ref of that name can stand in for it.
    pub fn commit_by_hash(&self, prefix: &HashPrefix) -> Option<CommitId> {
        if prefix.as_str().len() > self.local.object_hash().len_in_hex() {
            return None;
        }
        let mut objects = HashSet::new();
        self.local
            .objects
            .lookup_prefix(gix::hash::Prefix::from_hex(prefix.as_str()).ok()?, Some(&mut objects))
            .ok()?;
        let commits: Vec<_> = objects.into_iter().map(CommitId::from).filter(|id| self.has_commit(*id)).collect();
        if let [only] = commits[..] { Some(only) } else { None }
    }

    /// The deploy branch of a repository for which none was named: `main`, or where there is none, its default branch.
    pub fn default_branch(&self) -> String {
        let exists = |name: &str| self.reference(name).is_ok_and(|id| id.is_some());
        let target = |name: &str, prefix: &str| {
            let reference = self.local.try_find_reference(name).ok()??;
            Some(reference.target().try_name()?.as_bstr().to_str().ok()?.strip_prefix(prefix)?.to_owned())
        };
        if ["refs/heads", "refs/remotes/origin"].iter().any(|folder| exists(&format!("{folder}/{MAIN}"))) {
            return MAIN.to_owned();
        }
        // In a work tree, `HEAD` is only the branch that someone is working on.
        let master = (self.repo.work_dir.is_some() && exists("refs/heads/master")).then(|| "master".to_owned());
        // Git gives an empty repository `master` unasked, which says nothing about what will be pushed to it.
        let is_meant = exists("refs/heads/master") || self.repo.own_setting("remote.origin.url").is_some();
        let head = target("HEAD", "refs/heads/").filter(|name| name != "master" || is_meant);
        let of_remote = target("refs/remotes/origin/HEAD", "refs/remotes/origin/");
        of_remote.or(master).or(head).unwrap_or_else(|| MAIN.to_owned())
    }

    /// Refuses a shallow clone.
    pub fn require_history(&self) -> Result<()> {
        if self.local.is_shallow().unwrap_or(false) { Err(Error::Shallow) } else { Ok(()) }
    }
}

fn damaged(id: Oid, error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Damaged { id, source: error.into() }
}
