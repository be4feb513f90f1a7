//! The files that a command works on: a work tree, the index, a commit, or loose files. None of this needs a store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::app::Overrides;
use super::deploy::Compiler;
use super::settings::Settings;
use crate::adapters::disk;
use crate::adapters::git::Repo;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::workflow::Catalog;
use crate::model::workflow::file::Role;

#[derive(Clone)]
pub struct Files {
    pub catalog: Arc<Catalog>,
    pub standing: Standing,
}

/// How the files relate to a repository's history.
#[derive(Clone)]
pub enum Standing {
    /// They have none.
    Loose,
    WorkTree(Repo),
    /// They are about to be committed, with a message that isn't known yet.
    Staged(Repo),
    Committed(Repo, CommitId),
}

impl Files {
    pub fn at_revision(repo: Repo, revision: &str) -> Result<Self> {
        let commit = repo.reader().revision(revision)?;
        let catalog = Compiler::default().commit(&repo.reader(), commit)?;
        Ok(Self { catalog, standing: Standing::Committed(repo, commit) })
    }

    /// `index` names an index file other than the usual one.
    pub fn staged(repo: Repo, index: Option<&Path>) -> Result<Self> {
        let catalog = {
            let reader = repo.reader();
            Compiler::default().entries(repo.staged(index)?, |id| reader.blob(id))?
        };
        Ok(Self { catalog, standing: Standing::Staged(repo) })
    }

    /// A folder that holds `workflows/`. It has a history only if it is the top of a work tree.
    pub fn in_folder(root: &Path) -> Result<Self> {
        let is_top =
            |repo: &Repo| repo.work_dir().is_some_and(|top| top.canonicalize().ok() == root.canonicalize().ok());
        let repo = Repo::discover(root).ok().filter(is_top);
        let catalog = Arc::new(Catalog::new(disk::folder(root, repo.as_ref())?));
        Ok(Self { catalog, standing: repo.map_or(Standing::Loose, Standing::WorkTree) })
    }

    /// The work tree around a folder, or for a bare repository its deploy branch.
    pub fn around(folder: &Path, overrides: &Overrides) -> Result<Self> {
        if folder.join("workflows").is_dir() && !folder.ends_with(".github") {
            return Self::in_folder(folder);
        }
        let repo = Repo::discover(folder)?;
        match repo.work_dir() {
            Some(top) => Self::in_folder(top),
            None => {
                let saved = Settings::load(&repo)?.unwrap_or_default().branch;
                Self::at_revision(repo, overrides.branch.as_ref().unwrap_or(&saved))
            }
        }
    }

    /// Workflow files and playbooks that belong to no repository.
    pub fn loose(paths: &[PathBuf]) -> Result<Self> {
        let read = |path: &PathBuf| {
            let role = if path.extension().is_some_and(|it| it == "md") { Role::Playbook } else { Role::Workflow };
            disk::file(path, &path.to_string_lossy(), role)
        };
        let files = paths.iter().map(read).collect::<Result<_>>()?;
        Ok(Self { catalog: Arc::new(Catalog::new(files)), standing: Standing::Loose })
    }

    pub fn commit(&self) -> Option<CommitId> {
        match self.standing {
            Standing::Committed(_, commit) => Some(commit),
            Standing::Loose | Standing::WorkTree(_) | Standing::Staged(_) => None,
        }
    }
}
