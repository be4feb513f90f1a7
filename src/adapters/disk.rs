//! Workflow files on disk, outside git.

use std::collections::HashSet;
use std::fs::Permissions;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::git::{Entry, Repo};
use crate::model::error::{Error, Result};
use crate::model::limits;
use crate::model::output_file::OutputFile;
use crate::model::workflow::File;
use crate::model::workflow::budget::Tally;
use crate::model::workflow::bundle::Bundle;
use crate::model::workflow::file::{Content, Kind, Role, is_searched, with_mark_of};
use crate::model::workflow::model::unsafe_path;

/// How the name of a [`draft`] starts.
const DRAFT: &str = ".flowpin-draft-";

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
    let mut file = NamedTempFile::with_prefix_in(DRAFT, path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.as_file().set_permissions(permissions).map(|()| file)
}

/// Removes the drafts that a killed command has left beside these files.
pub fn remove_drafts<'a>(files: impl IntoIterator<Item = &'a PathBuf>) {
    let folders: HashSet<&Path> = files.into_iter().filter_map(|file| file.parent()).collect();
    for entry in folders.into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT) {
            // One that stays is in nobody's way.
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

/// Writes a file below a folder, and follows no link on the way there.
pub fn write_within(folder: &Path, file: &OutputFile) -> Result<()> {
    if let Some(why) = unsafe_path(&file.path) {
        return Err(Error::refused(format!("the path `{}` {why}", file.path)));
    }
    let mut parts = Path::new(&file.path).ancestors().filter(|part| part.file_name().is_some());
    if let Some(link) = parts.find(|part| folder.join(part).is_symlink()) {
        return Err(Error::refused(format!("`{}` is a link, and nothing is written through one", link.display())));
    }
    let path = folder.join(&file.path);
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&path, &file.content)?;
        let mode = path.metadata()?.permissions().mode();
        // Whoever may read it may run it.
        if file.is_executable {
            std::fs::set_permissions(&path, Permissions::from_mode(mode | (mode & 0o444) >> 2))
        } else {
            Ok(())
        }
    };
    write().map_err(Error::io("write", &path))
}

/// Writes a file of a catalog at a path below a folder, or all the files of a skill.
pub fn write_copy(folder: &Path, path: &str, file: &File) -> Result<()> {
    let Some(skill) = file.skill() else {
        return write_within(folder, &OutputFile::of_text(path.to_owned(), &file.text));
    };
    skill.files.iter().try_for_each(|it| write_within(folder, &it.under(path)))
}

/// Removes a file or a folder below a folder, and the folders that this leaves empty. It follows no link.
pub fn remove_within(folder: &Path, relative: &str) -> Result<()> {
    let parents = || {
        Path::new(relative).ancestors().skip(1).filter(|part| part.file_name().is_some()).map(|part| folder.join(part))
    };
    if unsafe_path(relative).is_some() || parents().any(|parent| parent.is_symlink()) {
        return Err(Error::refused(format!("`{relative}` leads out of `{}`", folder.display())));
    }
    let path = folder.join(relative);
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if metadata.is_dir() { std::fs::remove_dir_all(&path) } else { std::fs::remove_file(&path) }
        .map_err(Error::io("remove", &path))?;
    parents().map(std::fs::remove_dir).take_while(|removed| removed.is_ok()).for_each(drop);
    Ok(())
}

/// Makes a file that doesn't exist yet, in one move.
pub fn create(path: &Path, bytes: &[u8], permissions: Permissions) -> Result<()> {
    let write = || draft(path, bytes, permissions)?.persist_noclobber(path).map(drop).map_err(|error| error.error);
    write().map_err(Error::io("write", path))
}

/// Gives a file a new text and a new name, which must be free or have that text. The old one goes only once the new one is whole.
pub fn supersede(old: &Path, new: &Path, text: &str) -> Result<()> {
    if old == new {
        return replace(old, text);
    }
    if !has_text(new, text) {
        create(new, text.as_bytes(), old.metadata().map_err(Error::io("read", old))?.permissions())?;
    }
    std::fs::remove_file(old).map_err(Error::io("remove", old))
}

pub fn has_text(path: &Path, text: &str) -> bool {
    !path.is_symlink() && std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes())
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
/// It also gives the paths of the folders that may be skills, which it leaves unread.
pub fn folder(root: &Path, repo: Option<&Repo>) -> Result<(Vec<Arc<File>>, Vec<String>)> {
    let (skills, found): (Vec<_>, Vec<_>) =
        entries(root, repo)?.into_iter().partition(|entry| entry.kind == Kind::Folder);
    let names: Vec<&str> = found.iter().map(|entry| entry.name.as_str()).collect();
    let in_lfs = repo.map(|repo| repo.in_lfs(&names)).transpose()?.unwrap_or_default();
    let read = |Found { path, name, kind, role }: &Found| {
        let content = match kind {
            Kind::File if in_lfs.contains(name) => Content::InLfs,
            Kind::File | Kind::Folder => return file(path, name, *role),
            Kind::Link => Content::Link,
            Kind::Submodule => Content::Submodule,
        };
        Ok(Arc::new(File::read(name, *role, content)))
    };
    let length = |it: &Found| it.path.symlink_metadata().map_or(0, |file| file.len().try_into().unwrap_or(usize::MAX));
    let (mut tally, mut kept) = (Tally::of_lengths(found.iter().map(|it| (it.name.as_str(), length(it))))?, Vec::new());
    for entry in &found {
        let file = read(entry)?;
        kept.push(tally.add(file.size())?.then_some(file));
    }
    let files = found.iter().zip(kept).map(|(entry, file)| file.map_or_else(|| read(entry), Ok));
    Ok((files.collect::<Result<_>>()?, skills.into_iter().map(|entry| entry.name).collect()))
}

/// A skill as a commit would have it, or nothing where it is past the limits.
pub fn bundle(root: &Path, folder: &str, repo: Option<&Repo>) -> Result<Option<Vec<u8>>> {
    let top = root.join(folder);
    let paths: Vec<String> = match repo {
        Some(repo) => repo.unignored(folder)?.into_iter().collect(),
        None => {
            let files = walkdir::WalkDir::new(&top).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
            files
                .filter_map(|entry| Some(entry.path().strip_prefix(&top).ok()?.to_string_lossy().into_owned()))
                .collect()
        }
    };
    let found: Vec<_> =
        paths.into_iter().filter_map(|path| Some((top.join(&path).symlink_metadata().ok()?, path))).collect();
    if !Bundle::has_room_for(found.iter().map(|(metadata, _)| metadata.len().try_into().unwrap_or(usize::MAX))) {
        return Ok(None);
    }
    let member = |(metadata, path): (std::fs::Metadata, String)| {
        let whole = top.join(&path);
        let (kind, content) = match metadata.file_type() {
            kind if kind.is_file() => (Kind::File, read(&whole)?),
            kind if kind.is_symlink() => {
                (Kind::Link, whole.read_link().map_err(Error::io("read", &whole))?.into_os_string().into_vec())
            }
            _ => (Kind::Submodule, Vec::new()),
        };
        let is_executable = kind == Kind::File && metadata.permissions().mode() & 0o100 != 0;
        Ok((kind, OutputFile { path, content: content.into(), is_executable }))
    };
    Ok(Some(Bundle(found.into_iter().map(member).collect::<Result<_>>()?).pack()))
}

struct Found {
    path: PathBuf,
    /// The path from the root.
    name: String,
    kind: Kind,
    role: Role,
}

/// What there is at the top of a project that flowpin looks at.
pub fn tops(root: &Path) -> Vec<PathBuf> {
    let is_wanted = |name: &str| is_searched(name) || Role::of(name).is_some();
    let all = root.read_dir().into_iter().flatten().flatten();
    let mut tops: Vec<_> =
        all.filter(|it| it.file_name().to_str().is_some_and(is_wanted)).map(|it| it.path()).collect();
    tops.sort();
    tops
}

fn entries(root: &Path, repo: Option<&Repo>) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    let mut submodules = repo.map(|repo| Submodules { repo, index: None });
    for top in tops(root) {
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
                    if entry.path().join(".git").exists() { Kind::Submodule } else { Kind::Folder }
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
