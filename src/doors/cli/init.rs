//! `init`: a new repository from the template.

use std::path::Path;

use include_dir::{Dir, include_dir};

use super::{Answer, output, program};
use crate::adapters::git::{Author, Git, Repo};
use crate::services::error::{Error, Result};
use crate::services::hooks;

static TEMPLATE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/repo-template");

pub fn is_vacant(folder: &Path) -> bool {
    folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none())
}

pub fn create(folder: &Path, branch: &str) -> Result<Repo> {
    if !is_vacant(folder) {
        return Err(Error::invalid(format!("`{}` is not an empty folder", folder.display()))
            .hint("name a new folder; in a repository that exists, add `workflows/` and run `flowpin hook install`"));
    }
    std::fs::create_dir_all(folder).and_then(|()| TEMPLATE.extract(folder)).map_err(Error::io("write to", folder))?;
    Git::inside(folder)
        .args(["init", "--quiet", &format!("--initial-branch={branch}")])
        .env("GIT_DEFAULT_REF_FORMAT", "files")
        .text()?;
    let repo = Repo::discover(folder)?;
    repo.git().args(["add", "--all", "--force"]).text()?;
    let author = repo.user().unwrap_or_else(Author::flowpin);
    repo.git()
        .author(&author)
        .args(["commit", "--quiet", "--no-verify", "--message", "Start from the flowpin template"])
        .text()?;
    hooks::install(&repo, &program()?)?;
    Ok(repo)
}

pub fn command(folder: &Path) -> Answer {
    create(folder, "main")?;
    let folder = folder.display().to_string();
    let quoted = shlex::try_quote(&folder).unwrap_or_default();
    output::line(format!("Made a repository in {folder}. To serve it:\n\n    flowpin serve --repo {quoted}"));
    Ok(true)
}
