//! Workflow files on disk, outside git.

use std::fs::Permissions;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::git::{Entry, Repo};
use crate::model::edit::FileChange;
use crate::model::error::{Error, Result};
use crate::model::workflow::File;
use crate::model::workflow::file::{Content, FILES, FOLDERS, Kind, Role, is_searched, with_mark_of};
use crate::model::{limits, words};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io("read", path))
}

/// Gives a file a new text in one move, so that a failure leaves it whole. It keeps its byte order mark.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    replace_bytes(path, &with_mark_of(&read(path)?, text))
}

pub fn replace_bytes(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = &path.canonicalize().map_err(Error::io("read", path))?;
    let write = || Ok(draft(path, bytes, path.metadata()?.permissions())?.into_temp_path().persist(path)?);
    write().map_err(Error::io("write", path))
}

/// A temporary file beside `path`, ready to take its place.
pub(super) fn draft(path: &Path, bytes: &[u8], permissions: Permissions) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions).map(|()| file)
}

/// Changes all of the files or none: where one can't be written, those before it are put back.
pub fn replace_all(root: &Path, changes: &[FileChange]) -> Result<()> {
    let mut written: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    let outcome = changes.iter().try_for_each(|FileChange { path, content }| {
        let path = root.join(path);
        let old = read(&path)?;
        replace_bytes(&path, content.as_deref().unwrap_or_default())?;
        written.push((path, old));
        Ok(())
    });
    outcome.map_err(|error: Error| {
        let stuck = written.iter().filter(|(path, old)| replace_bytes(path, old).is_err());
        match words::listed(stuck.map(|(path, _)| path.to_string_lossy()), usize::MAX) {
            none if none.is_empty() => error.hint("no file was changed"),
            some => error.hint(format!("{some} kept the change, and the other files are as they were")),
        }
    })
}

/// Gives a file a new text and a new name, which must be free. The old one goes only once the new one is whole.
pub fn supersede(old: &Path, new: &Path, text: &str) -> Result<()> {
    if old == new {
        return replace(old, text);
    }
    let write = || {
        let file = draft(new, text.as_bytes(), old.metadata()?.permissions())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(new).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io("write", new))?;
    std::fs::remove_file(old).map_err(Error::io("remove", old))
}

/// One file, known by `name` in diagnostics.
pub fn file(path: &Path, name: &str, role: Role) -> Result<Arc<File>> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Error::io("read", path))?;
    // One byte past the limit is enough for the file to be refused as too large.
    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Ok(Arc::new(File::read(name, role, Content::Bytes(&bytes))))
}

/// The files of a folder that holds `workflows/`. Where it is the work tree of `repo`, they are as a commit has them.
pub fn folder(root: &Path, repo: Option<&Repo>) -> Result<Vec<Arc<File>>> {
    let found = entries(root, repo)?;
    let names: Vec<&str> = found.iter().map(|entry| entry.name.as_str()).collect();
    let in_lfs = repo.map(|repo| repo.in_lfs(&names)).transpose()?.unwrap_or_default();
    let read = |Found { path, name, kind, role }: &Found| {
        let content = match kind {
            Kind::File if in_lfs.contains(name) => Content::InLfs,
            Kind::File => return file(path, name, *role),
            Kind::Link => Content::Link,
            Kind::Submodule => Content::Submodule,
        };
        Ok(Arc::new(File::read(name, *role, content)))
    };
    found.iter().map(read).collect()
}

struct Found {
    path: PathBuf,
    /// The path from the root.
    name: String,
    kind: Kind,
    role: Role,
}

fn entries(root: &Path, repo: Option<&Repo>) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    let mut submodules = repo.map(|repo| Submodules { repo, index: None });
    for top in FOLDERS.iter().chain(&FILES).map(|name| root.join(name)) {
        if top.symlink_metadata().is_err() {
            continue;
        }
        let mut walk = walkdir::WalkDir::new(&top).follow_root_links(false).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| Error::io("list", &top)(error.into()))?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into_owned();
            let kind = match entry.file_type() {
                kind if kind.is_symlink() => Kind::Link,
                kind if kind.is_file() => Kind::File,
                kind if !kind.is_dir() => continue,
                _ if !is_searched(&name) => {
                    walk.skip_current_dir();
                    continue;
                }
                _ if submodules.as_mut().map_or(Ok(false), |it| it.include(entry.path(), &name))? => {
                    walk.skip_current_dir();
                    Kind::Submodule
                }
                _ => continue,
            };
            found.extend(Role::of_entry(&name, kind).map(|role| Found { path: entry.into_path(), name, kind, role }));
        }
    }
    Ok(found)
}

struct Submodules<'a> {
    repo: &'a Repo,
    /// Read once a folder looks like a submodule, since that takes a git process.
    index: Option<Vec<Entry>>,
}

impl Submodules<'_> {
    /// Whether the folder is a submodule, checked out or not, or `git add` would make it one.
    fn include(&mut self, folder: &Path, name: &str) -> Result<bool> {
        let is_repository = folder.join(".git").exists();
        let is_empty = || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if !is_repository && !is_empty() {
            return Ok(false);
        }
        let index = match &mut self.index {
            Some(index) => index,
            unread => unread.insert(self.repo.staged(None)?),
        };
        let tracked = index.iter().find(|entry| Path::new(&entry.path).starts_with(name));
        Ok(tracked.map_or(is_repository, |entry| entry.kind == Kind::Submodule && entry.path == name))
    }
}
