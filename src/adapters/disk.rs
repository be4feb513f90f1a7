//! Workflow files on disk, outside git.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use crate::model::error::{Error, Result};
use crate::model::limits;
use crate::model::workflow::File;
use crate::model::workflow::file::{CONFIG_PATH, Content, FOLDERS, Role, with_mark_of};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io("read", path))
}

/// Gives a file a new text in one move, so that a failure leaves it whole. It keeps its byte order mark.
pub fn replace(path: &Path, text: &str) -> Result<()> {
    let bytes = with_mark_of(&read(path)?, text);
    let path = &path.canonicalize().map_err(Error::io("read", path))?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&bytes)?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io("write", path))
}

/// One file, known by `name` in diagnostics.
pub fn file(path: &Path, name: &str, role: Role) -> Result<Arc<File>> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Error::io("read", path))?;
    // One byte past the limit is enough for the file to be refused as too large.
    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Ok(Arc::new(File::read(name, role, Content::Bytes(&bytes))))
}

/// The files of a folder that holds `workflows/`.
pub fn folder(root: &Path) -> Result<Vec<Arc<File>>> {
    let mut files = Vec::new();
    for top in FOLDERS.iter().chain([&CONFIG_PATH]).map(|name| root.join(name)).filter(|top| top.exists()) {
        for entry in walkdir::WalkDir::new(&top).max_depth(if top.ends_with("tests") { 1 } else { usize::MAX }) {
            let entry = entry.map_err(|error| Error::io("list", &top)(error.into()))?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
            match Role::of(&name) {
                Some(role) if entry.path_is_symlink() => files.push(Arc::new(File::read(&name, role, Content::Link))),
                Some(role) if entry.file_type().is_file() => files.push(file(entry.path(), &name, role)?),
                _ => {}
            }
        }
    }
    Ok(files)
}
