//! Where a command's files come from: the work tree, the index, a commit, or loose files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::Place;
use super::variable;
use crate::adapters::git::{Oid, Repo};
use crate::model::check::Diagnostic;
use crate::model::words;
use crate::model::workflow::config::{Breaking, Level};
use crate::model::workflow::file::{CONFIG_PATH, FOLDERS, Role, is_json, stem};
use crate::model::workflow::{Catalog, Workflow};
use crate::services::access::Caller;
use crate::services::deploy::loader::{self, Loader};
use crate::services::deploy::{self, Mode, verdict};
use crate::services::error::{Error, Result};

pub struct Source {
    pub catalog: Arc<Catalog>,
    pub repo: Option<Repo>,
    /// Where the files are those of a commit.
    pub commit: Option<Oid>,
    /// Where they are about to be committed, with a message that isn't known yet.
    pub staged: bool,
}

/// A workflow that a command was asked for by name.
pub struct Named {
    pub catalog: Arc<Catalog>,
    pub workflow: Arc<Workflow>,
    pub version: String,
    pub commit: Option<String>,
}

impl Source {
    pub fn commit(repo: Repo, revision: &str) -> Result<Self> {
        let commit = deploy::revision(&repo, revision)?;
        let catalog = Loader::default().commit(&repo.reader(), commit)?;
        Ok(Self { catalog, repo: Some(repo), commit: Some(commit), staged: false })
    }

    pub fn staged(repo: Repo) -> Result<Self> {
        // `git commit -a` stages into an index of its own.
        let mut entries = repo.staged(variable("GIT_INDEX_FILE").as_deref().map(Path::new))?;
        entries.retain(|entry| Role::of(&entry.path).is_some());
        let reader = repo.reader();
        let catalog = Loader::default().catalog(entries, |id| Ok(reader.blob(id)?))?;
        Ok(Self { catalog, repo: Some(repo.clone()), commit: None, staged: true })
    }

    /// A folder that holds `workflows/`. It has a history only if it is the top of a work tree.
    pub fn folder(root: &Path) -> Result<Self> {
        let repo = Repo::discover(root).ok().filter(|repo| repo.work_dir().is_some_and(|top| same_place(top, root)));
        Ok(Self { catalog: loader::folder(root)?, repo, commit: None, staged: false })
    }

    /// The work tree around a place, or for a bare repository its deploy branch.
    pub fn of(place: &Place, revision: Option<&str>) -> Result<Self> {
        if let Some(revision) = revision {
            return Self::commit(place.repo()?, revision);
        }
        let folder = place.folder();
        if folder.join("workflows").is_dir() && !folder.ends_with(".github") {
            return Self::folder(&folder);
        }
        let repo = place.repo()?;
        match repo.work_dir() {
            Some(top) => Self::folder(top),
            None => Self::commit(repo.clone(), &place.settings(&repo)?.branch),
        }
    }

    /// Workflow files that belong to no repository.
    pub fn loose(paths: &[PathBuf]) -> Result<Self> {
        let role =
            |path: &Path| if path.extension().is_some_and(|it| it == "md") { Role::Playbook } else { Role::Workflow };
        let files = paths.iter().map(|path| loader::disk_file(path, &path.to_string_lossy(), role(path)));
        Ok(Self {
            catalog: Arc::new(Catalog::new(files.collect::<Result<_>>()?)),
            repo: None,
            commit: None,
            staged: false,
        })
    }

    /// The verdict that the daemon would reach. Only the breaking-change gate needs the history.
    pub async fn diagnostics(&self, place: &Place, floor: Level) -> Result<Vec<Diagnostic>> {
        let Some(repo) = self.repo.as_ref().filter(|_| self.catalog.config().breaking == Breaking::Declare) else {
            return Ok(verdict::examine(&self.catalog, floor, None));
        };
        let deployer = place.open(repo.clone(), Mode::Observe).await?.deployer.clone();
        let head = repo.reader().revision("HEAD");
        let mut commit = self.commit;
        if let Some(head) = head.filter(|_| commit.is_none() && !self.staged) {
            let committed = deployer.catalog(head).await?;
            commit = self
                .catalog
                .differing(&committed)
                .chain(committed.differing(&self.catalog))
                .next()
                .is_none()
                .then_some(head);
        }
        let judgement = match commit {
            Some(commit) => deployer.judge_commit(commit, floor).await,
            None => deployer.judge_draft(head, self.catalog.clone(), None, floor).await,
        };
        Ok(judgement?.diagnostics)
    }
}

fn same_place(a: &Path, b: &Path) -> bool {
    a.canonicalize().ok() == b.canonicalize().ok()
}

/// The folder with `workflows/` that an absolute path is part of, and the path from there.
pub fn root_of(path: &Path) -> Option<(&Path, &Path)> {
    path.ancestors().filter(|root| root.join("workflows").is_dir()).find_map(|root| {
        let rest = path.strip_prefix(root).ok()?;
        let is_ours =
            rest.iter().next().is_none_or(|top| FOLDERS.iter().chain([&CONFIG_PATH]).any(|name| top == *name));
        is_ours.then_some((root, rest))
    })
}

impl Named {
    /// `ID` in the work tree, `ID@PIN`, or a file.
    pub async fn find(place: &Place, spec: &str) -> Result<Self> {
        let is_file = is_json(spec) && Path::new(spec).is_file();
        if spec.contains('@') && !is_file {
            let deployer = place.open(place.repo()?, Mode::Observe).await?.deployer.clone();
            let found = deployer.resolve(&*deployer.current().await?, spec, &Caller::local()).await?;
            let commit = Some(found.commit.to_string());
            return Ok(Self { catalog: found.catalog, workflow: found.workflow, version: found.version, commit });
        }
        let absolute = Path::new(spec).canonicalize().unwrap_or_default();
        let (source, id) = match root_of(&absolute) {
            _ if !is_file => (Source::of(place, None)?, spec),
            Some((root, _)) => (Source::folder(root)?, stem(spec)),
            None => (Source::loose(&[spec.into()])?, stem(spec)),
        };
        let Source { catalog, commit, .. } = source;
        let Some(workflow) = catalog.workflow(id).cloned() else {
            for file in catalog.files().iter().filter(|file| file.role == Role::Workflow && stem(&file.path) == id) {
                verdict::document(file)?;
            }
            let hint = words::suggest_or_list(id, catalog.workflows().map(|(_, it)| it.name.as_str()));
            return Err(Error::not_found(format!("there is no workflow `{id}`")).hint(hint));
        };
        Ok(Self {
            version: workflow.declared.to_string(),
            catalog,
            workflow,
            commit: commit.map(|commit| commit.to_string()),
        })
    }
}
