//! Changing several files of a work tree as one, also through a kill.
//!
//! All that is to be written goes into a journal first. While that exists, the change can be finished from it.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::adapters::disk;
use crate::model::edit::FileChange;
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::file::Role;

const JOURNAL: &str = ".flowpin-unfinished.json";

#[derive(Serialize, Deserialize)]
struct Journal {
    /// The command that makes the change.
    purpose: String,
    files: Vec<Rewrite>,
}

#[derive(Serialize, Deserialize)]
struct Rewrite {
    path: String,
    /// Of the bytes that it replaces.
    old_digest: String,
    text: String,
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Changes all of the files or none: where one can't be written, those before it are put back.
pub fn apply(root: &Path, purpose: &str, changes: &[FileChange]) -> Result<()> {
    let (mut files, mut originals) = (Vec::new(), Vec::new());
    for FileChange { path, content } in changes {
        let old = disk::read(&root.join(path))?;
        let text = String::from_utf8_lossy(content.as_deref().unwrap_or_default()).into_owned();
        files.push(Rewrite { path: path.clone(), old_digest: digest(&old), text });
        originals.push((root.join(path), old));
    }
    let (journal, file) = (Journal { purpose: purpose.to_owned(), files }, root.join(JOURNAL));
    disk::remove_drafts([&file]);
    disk::create(&file, serde_json::json!(journal).to_string().as_bytes(), Permissions::from_mode(0o600))?;
    let Err(error) = journal.carry_out(root) else { return Ok(()) };

    let changed = originals.iter().filter(|(path, old)| !disk::read(path).is_ok_and(|now| now == *old));
    let stuck: Vec<_> = changed.filter(|(path, old)| disk::replace_bytes(path, old).is_err()).collect();
    if stuck.is_empty() && std::fs::remove_file(&file).is_ok() {
        return Err(error.hint("no file was changed"));
    }
    Err(error.hint(format!("remove the cause, and run `{purpose}` again, which finishes it")))
}

/// Finishes a change that was cut short, and gives its purpose.
pub fn finish(root: &Path) -> Result<Option<String>> {
    let file = root.join(JOURNAL);
    if !file.exists() {
        return Ok(None);
    }
    let give_up = format!("to give it up, remove `{}`; `git diff` shows what it has done", file.display());
    let journal: Journal = serde_json::from_slice(&disk::read(&file)?)
        .map_err(|error| Error::invalid(format!("an unfinished change can't be read: {error}")).hint(&give_up))?;
    // The journal may have come with a clone.
    let is_ours = |path: &str| {
        let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        is_plain
            && Role::of(path).is_some()
            && !Path::new(path).ancestors().any(|it| !it.as_os_str().is_empty() && root.join(it).is_symlink())
    };
    let is_as_left = |Rewrite { path, old_digest, text }: &&Rewrite| {
        is_ours(path)
            && disk::read(&root.join(path)).is_ok_and(|now| now == text.as_bytes() || digest(&now) == *old_digest)
    };
    let edited: Vec<&String> = journal.files.iter().filter(|it| !is_as_left(it)).map(|it| &it.path).collect();
    if !edited.is_empty() {
        let message = format!("`{}` was cut short, and {} changed since", journal.purpose, words::listed(edited, 10));
        return Err(Error::refused(message).hint(give_up));
    }
    journal.carry_out(root).map(|()| Some(journal.purpose))
}

impl Journal {
    fn carry_out(&self, root: &Path) -> Result<()> {
        let paths: Vec<PathBuf> = self.files.iter().map(|it| root.join(&it.path)).collect();
        disk::remove_drafts(&paths);
        for (path, Rewrite { text, .. }) in paths.iter().zip(&self.files) {
            disk::replace_bytes(path, text.as_bytes())?;
        }
        let file = root.join(JOURNAL);
        std::fs::remove_file(&file).map_err(Error::io("remove", &file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATHS: [&str; 2] = ["playbooks/a.md", "playbooks/b.md"];

    /// A folder in which the first file is rewritten, and the second is not.
    fn cut_short(second: &str) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        let rewrite = |path: &str| Rewrite { path: path.into(), old_digest: digest(b"old"), text: "new".into() };
        let journal = Journal { purpose: "rename".into(), files: [PATHS[0], second].map(rewrite).into() };
        std::fs::create_dir(root.path().join("playbooks")).unwrap();
        let journal = serde_json::json!(journal).to_string();
        for (path, text) in
            [(JOURNAL, &*journal), (PATHS[0], "new"), (second, "old"), ("playbooks/.flowpin-draft-1", "n")]
        {
            std::fs::write(root.path().join(path), text).unwrap();
        }
        root
    }

    #[test]
    fn a_change_that_was_cut_short_is_finished_once_and_leaves_nothing() {
        let root = cut_short(PATHS[1]);
        assert_eq!([finish(root.path()).unwrap(), finish(root.path()).unwrap()], [Some("rename".into()), None]);
        assert_eq!(PATHS.map(|path| disk::read(&root.path().join(path)).unwrap()), [b"new"; 2]);
        assert_eq!(walkdir::WalkDir::new(root.path()).into_iter().count(), 4);
    }

    #[test]
    fn no_later_edit_is_overwritten_and_no_file_that_flowpin_does_not_read() {
        let edited = cut_short(PATHS[1]);
        std::fs::write(edited.path().join(PATHS[1]), "mine").unwrap();
        for root in [edited, cut_short("Makefile")] {
            assert!(finish(root.path()).unwrap_err().message.contains("changed since"));
        }
    }
}
