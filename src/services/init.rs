//! A new repository from the template.

use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};

use super::settings::DEFAULT_BRANCH;
use crate::adapters::git::{self, Author, Git, Repo};
use crate::adapters::hooks;
use crate::model::error::{Error, Result};

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/repo-template");

/// It lies in the folder until the repository is whole. Its lock keeps two makers apart.
const UNFINISHED: &str = ".flowpin-init";

/// Whether the folder is missing or empty, or holds a repository whose making was cut short.
pub fn is_needed(folder: &Path) -> bool {
    folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none())
        || folder.join(UNFINISHED).exists()
}

/// Makes the repository, or finishes it. Each step may have been done before, and none overwrites a person's work.
///
/// `program` is this binary, for the hooks to call.
pub fn create(folder: &Path, branch: Option<&str>, program: &Path) -> Result<Repo> {
    if !is_needed(folder) {
        return Err(Error::invalid(format!("`{}` is not an empty folder", folder.display()))
            .hint("name a new folder; in a repository that exists, add `workflows/` and run `flowpin hook install`"));
    }
    git::require_version()?;
    let marker = folder.join(UNFINISHED);
    let begin = || {
        std::fs::create_dir_all(folder)?;
        let file = std::fs::File::create(&marker)?;
        file.lock().and_then(|()| extract(&TEMPLATE, folder)).map(|()| file)
    };
    let _lock = begin().map_err(Error::io("write to", folder))?;
    git::remove_stale_locks_in(&folder.join(".git"), &folder.canonicalize().map_err(Error::io("read", folder))?);
    Git::inside(folder)
        .args(["init", "--quiet", &format!("--initial-branch={}", branch.unwrap_or(DEFAULT_BRANCH))])
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .text()?;
    let repo = Repo::discover(folder)?;
    if repo.reader().revision("HEAD").is_err() {
        repo.git().args(["add", "--force", "--"]).args(TEMPLATE.entries().iter().map(DirEntry::path)).text()?;
        let author = repo.user().unwrap_or_else(Author::flowpin);
        let commit = ["commit", "--quiet", "--no-verify", "--message", "Start from the flowpin template"];
        repo.git().author(&author).args(commit).text()?;
    }
    hooks::install(&repo, program)?;
    match std::fs::remove_file(&marker) {
        // Another maker, whom this one had waited for, may have removed it.
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Error::io("remove", &marker)(error)),
        _ => Ok(repo),
    }
}

/// Writes the files that are missing or were cut short.
fn extract(template: &Dir<'_>, folder: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder.join(template.path()))?;
    for file in template.files() {
        let path = folder.join(file.path());
        if std::fs::read(&path).map_or(true, |there| file.contents().starts_with(&there)) {
            std::fs::write(path, file.contents())?;
        }
    }
    template.dirs().try_for_each(|inner| extract(inner, folder))
}
