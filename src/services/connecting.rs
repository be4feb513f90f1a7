//! Edits the files of an agent's client on this machine.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::adapters::disk;
use crate::model::agent::Client;
use crate::model::agent::setup::{Part, Reach, Setup};
use crate::model::error::{Error, Result};
use crate::model::workflow::file::decode;

/// One file, and what is to become of it.
pub struct Edit {
    pub path: PathBuf,
    /// Those of its parts that change.
    pub parts: Vec<Part>,
    text: String,
}

/// A file that isn't there has an empty text.
pub fn read(path: &Path) -> Result<String> {
    if !path.try_exists().map_err(Error::io("read", path))? {
        if path.is_symlink() {
            let message = format!("`{}` is a link to a file that isn't there", path.display());
            return Err(Error::invalid(message).hint("create that file, or remove the link"));
        }
        return Ok(String::new());
    }
    match decode(&disk::read(path)?) {
        (text, false) => Ok(text),
        (_, true) => Err(Error::invalid(format!("`{}` is not UTF-8", path.display())).hint("save it as UTF-8")),
    }
}

/// The edits that give the client this setup, or none at all. Whatever can be refused is, before any file changes.
pub fn plan(client: Client, reach: &Reach, setup: Option<&Setup>) -> Result<Vec<Edit>> {
    let mut edits = IndexMap::<PathBuf, Edit>::new();
    for (part, path) in client.parts(reach, &read(&client.hooks_file(reach))?) {
        let text = edits.get(&path).map_or_else(|| read(&path), |earlier| Ok(earlier.text.clone()))?;
        let edited = client.edit(part, &text, setup).map_err(|mut error| {
            error.message = format!("`{}` can't be edited, so nothing was changed: {}", path.display(), error.message);
            if error.next.is_some() { error } else { error.hint("correct the file, and try again") }
        })?;
        if edited != text {
            let edit = edits.entry(path.clone()).or_insert(Edit { path, parts: Vec::new(), text });
            edit.parts.push(part);
            edit.text = edited;
        }
    }
    Ok(edits.into_values().collect())
}

impl Edit {
    /// A file that is left with nothing goes, unless it is a link to a place where the user keeps it.
    pub fn write(&self, reach: &Reach) -> Result<()> {
        let Self { path, text, .. } = self;
        if text.is_empty() && !path.is_symlink() {
            return std::fs::remove_file(path).map_err(Error::io("remove", path));
        }
        if path.symlink_metadata().is_ok() {
            let is_empty_json = text.is_empty() && path.extension().is_some_and(|it| it == "json");
            return disk::replace(path, if is_empty_json { "{}\n" } else { text });
        }
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(Error::io("write", path))?;
        // A client may later put its own secrets into the user's files.
        let mode = if matches!(reach, Reach::Project(_)) { 0o644 } else { 0o600 };
        disk::create(path, text.as_bytes(), PermissionsExt::from_mode(mode))
    }
}
