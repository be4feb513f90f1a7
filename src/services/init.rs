//! A new repository from the template.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::settings::DEFAULT_BRANCH;
use crate::adapters::git::{Author, Git, Repo};
use crate::adapters::hooks;
use crate::model::error::{Error, Result};

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/repo-template");

pub fn is_vacant(folder: &Path) -> bool {
    folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none())
}

/// `program` is this binary, for the hooks to call.
pub fn create(folder: &Path, branch: Option<&str>, program: &Path) -> Result<Repo> {
    if !is_vacant(folder) {
        return Err(Error::invalid(format!("`{}` is not an empty folder", folder.display()))
            .hint("name a new folder; in a repository that exists, add `workflows/` and run `flowpin hook install`"));
    }
    std::fs::create_dir_all(folder).and_then(|()| TEMPLATE.extract(folder)).map_err(Error::io("write to", folder))?;
    Git::inside(folder)
        .args(["init", "--quiet", &format!("--initial-branch={}", branch.unwrap_or(DEFAULT_BRANCH))])
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .text()?;
    let repo = Repo::discover(folder)?;
    repo.git().args(["add", "--all", "--force"]).text()?;
    let author = repo.user().unwrap_or_else(Author::flowpin);
    repo.git()
        .author(&author)
        .args(["commit", "--quiet", "--no-verify", "--message", "Start from the flowpin template"])
        .text()?;
    hooks::install(&repo, program)?;
    Ok(repo)
}
