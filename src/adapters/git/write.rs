//! Writing objects and refs. gix never syncs, so everything here does.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use gix::objs::tree::EntryKind;

use super::{Commit, Oid, Reader, Repo, Result, failed};
use crate::model::access::{FLOWPIN, Principal, Scope};
use crate::model::edit::FileChange;
use crate::model::ids::CommitId;
use crate::model::workflow::bundle::Bundle;
use crate::model::workflow::file::{Kind, Role};

const MOST_LOOSE_TAGS: usize = 200;

/// The domain in the address of someone who has none.
pub const NO_MAIL: &str = "flowpin.invalid";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// Whether a commit is signed with the key in the user's git configuration.
#[derive(Clone, Copy, PartialEq)]
pub enum Signing {
    None,
    Own,
    /// The signature says where an agent's proposal comes from, and not that it may be deployed.
    ForAgent,
}

/// The committer of what is signed [for an agent](Signing::ForAgent). This is a stored format.
pub(super) const AGENTS_COMMITTER: &str = "flowpin for an agent";

impl Commit {
    /// Whether flowpin made it, for its author.
    pub fn is_flowpins(&self) -> bool {
        self.committer == Author::flowpin().name || self.committer == AGENTS_COMMITTER
    }
}

impl Author {
    pub fn flowpin() -> Self {
        Self::of(&Principal::machine(FLOWPIN, Scope::Admin))
    }

    pub fn of(principal: &Principal) -> Self {
        let email = principal.email.clone().filter(|email| *email == principal.name);
        Self {
            name: principal.name.clone(),
            email: email.unwrap_or_else(|| format!("{}@{NO_MAIL}", principal.handle())),
        }
    }

    fn at(&self, seconds: i64) -> gix::actor::Signature {
        let time = gix::date::Time { seconds, offset: 0 };
        gix::actor::Signature { name: self.name.as_str().into(), email: self.email.as_str().into(), time }
    }
}

impl Repo {
    /// Waits until no other process writes the refs that are flowpin's own, and keeps them out until the file is dropped.
    /// Branches have [another lock](Repo::take_turn), which is never taken while this one is held.
    pub fn lock(&self) -> Result<File> {
        let (path, file) = (self.lock_dir().join("lock"), self.open_lock_file("lock")?);
        file.lock().map_err(failed(|| format!("lock `{}`", path.display())))?;
        Ok(file)
    }

    /// On every push and fetch, git opens the ref and the object of each loose tag. With thousands, that is most of its time.
    /// The caller holds [`Repo::lock`].
    pub fn pack_tags_if_many(&self) {
        let tags = walkdir::WalkDir::new(self.git_dir.join("refs/tags")).into_iter().flatten();
        if tags.filter(|entry| entry.file_type().is_file()).nth(MOST_LOOSE_TAGS).is_none() {
            return;
        }
        for command in [&["pack-refs"][..], &["repack", "-d", "-l", "--quiet", "--no-write-bitmap-index"]] {
            // By default git doesn't sync the packed refs before it deletes the loose ones.
            if let Err(error) = self.git().config("core.fsync", "all").args(command).text() {
                tracing::debug!(%error, "the tags stay loose");
            }
        }
    }
}

pub(super) fn sync(path: &Path) -> Result<()> {
    for path in [Some(path), path.parent()].into_iter().flatten() {
        match File::open(path).and_then(|file| file.sync_all()) {
            // It has been packed, and git syncs its packs.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            other => other.map_err(failed(|| format!("sync `{}`", path.display())))?,
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn sync_object(&self, id: Oid) -> Result<Oid> {
        let hex = id.to_string();
        sync(&self.repo.git_dir.join("objects").join(&hex[..2]).join(&hex[2..])).map(|()| id)
    }

    fn write(&self, object: impl gix::objs::WriteTo) -> Result<Oid> {
        self.sync_object(self.local.write_object(object).map_err(failed(|| "write a git object".into()))?.detach())
    }

    /// The same arguments give the same object in every clone.
    pub fn write_tag(&self, name: &str, commit: CommitId, seconds: i64, message: &str) -> Result<Oid> {
        self.write(gix::objs::Tag {
            target: commit.object(),
            target_kind: gix::objs::Kind::Commit,
            name: name.into(),
            tagger: Some(Author::flowpin().at(seconds)),
            message: message.into(),
            signature: None,
        })
    }

    /// The repository's whole tree, after changes to the project's files.
    pub fn write_tree(&self, base: Oid, changes: &[FileChange]) -> Result<Oid> {
        let action = || "write a tree".to_owned();
        let paths: Vec<String> = changes.iter().map(|change| self.repo.project.join(&change.path)).collect();
        let mut editor = self.local.edit_tree(base).map_err(failed(action))?;
        for (path, change) in paths.iter().zip(changes) {
            match &change.content {
                Some(bytes) if Role::of(&change.path) == Some(Role::Skill) => {
                    editor.upsert(path.as_str(), EntryKind::Tree, self.write_bundle(bytes)?).map_err(failed(action))?
                }
                Some(bytes) => {
                    let blob = self.sync_object(self.local.write_blob(bytes).map_err(failed(action))?.detach())?;
                    editor.upsert(path.as_str(), EntryKind::Blob, blob).map_err(failed(action))?
                }
                None => editor.remove(path.as_str()).map_err(failed(action))?,
            };
        }
        self.sync_tree(editor.write().map_err(failed(action))?.detach(), &paths)
    }

    fn write_bundle(&self, bytes: &[u8]) -> Result<Oid> {
        let action = || "write a skill".to_owned();
        let (mut editor, mut paths) = (self.local.empty_tree().edit().map_err(failed(action))?, Vec::new());
        for (kind, file) in Bundle::unpack(bytes).0 {
            let plain = if file.is_executable { EntryKind::BlobExecutable } else { EntryKind::Blob };
            let blob = self.sync_object(self.local.write_blob(&file.content).map_err(failed(action))?.detach())?;
            editor
                .upsert(file.path.as_str(), if kind == Kind::Link { EntryKind::Link } else { plain }, blob)
                .map_err(failed(action))?;
            paths.push(file.path);
        }
        self.sync_tree(editor.write().map_err(failed(action))?.detach(), &paths)
    }

    /// The repository's whole tree, with these files and folders as another tree has them.
    pub fn write_tree_with(&self, base: Oid, source: Oid, paths: &[String]) -> Result<Oid> {
        let action = || "write a tree".to_owned();
        let mut editor = self.local.edit_tree(base).map_err(failed(action))?;
        let source = self.local.find_tree(source).map_err(failed(action))?;
        for path in paths {
            editor.remove(path.as_str()).map_err(failed(action))?;
            if let Some(entry) = source.lookup_entry_by_path(path).map_err(failed(action))? {
                editor.upsert(path.as_str(), entry.mode().kind(), entry.object_id()).map_err(failed(action))?;
            }
        }
        self.sync_tree(editor.write().map_err(failed(action))?.detach(), paths)
    }

    /// With the folders on the way to each path.
    fn sync_tree(&self, tree: Oid, paths: &[String]) -> Result<Oid> {
        let root = self.local.find_tree(self.sync_object(tree)?).map_err(failed(|| "write a tree".to_owned()))?;
        for folder in paths.iter().flat_map(|path| Path::new(path).ancestors().skip(1)) {
            if let Ok(Some(entry)) = root.lookup_entry_by_path(folder) {
                self.sync_object(entry.object_id())?;
            }
        }
        Ok(tree)
    }

    /// A commit that no ref points at yet.
    pub fn write_commit(
        &self,
        parents: &[CommitId],
        tree: Oid,
        author: &Author,
        message: &str,
        signing: Signing,
    ) -> Result<CommitId> {
        super::require_version()?;
        if signing != Signing::None {
            let parents = parents.iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]);
            let Author { name, email } = Author::flowpin();
            let name = if signing == Signing::ForAgent { AGENTS_COMMITTER } else { &name };
            // A forge verifies a signature by the committer's address.
            let email = self.repo.setting("user.email").unwrap_or(email);
            let git = self.repo.git().author(author).env("GIT_COMMITTER_NAME", name).env("GIT_COMMITTER_EMAIL", email);
            let git = git.args(["commit-tree", "-S"]).args(parents).args([tree.to_string()]);
            let hex = git.input(message.as_bytes()).text()?;
            return CommitId::parse(&hex).ok_or(hex).map_err(failed(|| "sign the commit".into()));
        }
        let now = jiff::Timestamp::now().as_second();
        let commit = self.write(gix::objs::Commit {
            tree,
            parents: parents.iter().map(|parent| parent.object()).collect(),
            author: author.at(now),
            committer: Author::flowpin().at(now),
            encoding: None,
            message: message.into(),
            extra_headers: Vec::new(),
        });
        commit.map(CommitId::from)
    }

    /// Sets a ref that only flowpin writes. The caller holds [`Repo::lock`].
    ///
    /// A transaction of gix would also lock the packed refs. A kill then leaves that lock behind, and nobody can tell it
    /// from git's own.
    pub fn set_reference(&self, name: &str, new: Oid) -> Result<()> {
        let (action, path) = (|| format!("update `{name}`"), self.repo.git_dir.join(name));
        gix::refs::FullName::try_from(name).map_err(failed(action))?;
        let patience = gix::lock::acquire::Fail::AfterDurationWithBackoff(Duration::from_millis(200));
        let permissions = self.local.refs.shared_repository_permissions;
        let acquire = || {
            gix::lock::File::acquire_to_update_resource(&path, patience, Some(self.repo.git_dir.clone()), permissions)
        };
        // `git pack-refs` holds a ref's lock for a moment. One that stays was left by a flowpin that was killed.
        let mut file = acquire()
            .or_else(|error| match std::fs::remove_file(self.repo.git_dir.join(format!("{name}.lock"))) {
                Ok(()) => acquire(),
                Err(_) => Err(error),
            })
            .map_err(failed(action))?;
        file.with_mut(|file| writeln!(file, "{new}").and_then(|()| file.sync_all())).map_err(failed(action))?;
        file.commit().map_err(failed(action))?;
        path.parent().map_or(Ok(()), sync)
    }

    pub fn delete_references(&self, names: impl IntoIterator<Item = String>) -> Result<()> {
        let commands: String = names.into_iter().map(|name| format!("delete {name}\n")).collect();
        self.repo.git().args(["update-ref", "--stdin"]).input(commands.as_bytes()).text().map(drop)
    }
}
