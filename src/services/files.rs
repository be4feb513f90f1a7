//! The files that a command works on: a work tree, the index, a commit, or loose files. None of this needs a store.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::app::Overrides;
use super::deploy::{catalog_of, emptiness, listing};
use super::settings::Settings;
use crate::adapters::disk;
use crate::adapters::git::{Entry, Repo, is_import};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::workflow::file::{Content, FILES, FOLDERS, Role, name_by_path, skill_folder};
use crate::model::workflow::imports::LOCK_PATH;
use crate::model::workflow::{Catalog, File, InMemory};

#[derive(Clone)]
pub struct Files {
    pub catalog: Arc<Catalog>,
    pub provenance: Provenance,
}

/// How the files relate to a repository's history.
#[derive(Clone)]
pub enum Provenance {
    /// They have none.
    Loose,
    WorkTree(Repo),
    /// They are about to be committed.
    Staged(Repo),
    Committed(Repo, CommitId),
}

/// The two ends of a change.
pub struct Revisions {
    from: String,
    /// By default the work tree.
    to: Option<String>,
    /// Starts where the two forked, as `A...B` does.
    from_fork: bool,
}

impl Revisions {
    /// Reads `A`, `A B`, `A..B` or `A...B`. As in git, an end that is left out of a range is `HEAD`.
    pub fn parse(a: Option<&str>, b: Option<&str>) -> Result<Self> {
        let a = a.unwrap_or_default();
        let or_head = |revision: &str| if revision.is_empty() { "HEAD" } else { revision }.to_owned();
        let (from, to) = match (a.split_once("...").or_else(|| a.split_once("..")), b) {
            (Some(_), Some(_)) => return Err(Error::invalid("give either a range or two revisions")),
            (Some((left, right)), None) => (left, Some(right)),
            (None, b) => (a, b),
        };
        Ok(Self { from: or_head(from), to: to.map(or_head), from_fork: a.contains("...") })
    }

    /// The base's commit, and the head.
    pub fn resolve(&self, repo: &Repo) -> Result<(CommitId, Head)> {
        let base = repo.reader().revision(&self.from)?;
        let Some(to) = &self.to else {
            let bare =
                || Error::invalid("a bare repository has no work tree to compare with").hint("give two revisions");
            return Ok((base, Head::WorkTree(repo.project_dir().ok_or_else(bare)?)));
        };
        let head = repo.reader().revision(to)?;
        let unrelated = || Error::invalid(format!("`{}` and `{to}` have no common ancestor", self.from));
        let base = if self.from_fork { repo.merge_base(base, head).ok_or_else(unrelated)? } else { base };
        Ok((base, Head::Commit(head)))
    }
}

pub enum Head {
    Commit(CommitId),
    /// With the project's folder.
    WorkTree(PathBuf),
}

/// The folder with `workflows/` that an absolute path is part of, and the path from there.
pub fn root_of(path: &Path) -> Option<(&Path, &Path)> {
    path.ancestors()
        .filter(|root| (root.join("workflows").is_dir() || root.join(LOCK_PATH).is_file()) && !is_import(root))
        .find_map(|root| {
            let rest = path.strip_prefix(root).ok()?;
            let is_ours = rest.iter().next().is_none_or(|top| FOLDERS.iter().chain(&FILES).any(|name| top == *name));
            is_ours.then_some((root, rest))
        })
}

/// Which skills to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Skills {
    Used,
    /// For an editor, in which the next key may begin to use one.
    All,
}

/// `bundle` reads the skill at one of the folders.
fn with_skills<'a>(
    others: Arc<Catalog>,
    folders: impl Iterator<Item = &'a str>,
    wanted: Skills,
    bundle: impl Fn(&str) -> Result<Option<Vec<u8>>>,
) -> Result<Arc<Catalog>> {
    let named: HashSet<&String> = others.items().flat_map(|item| &item.outline).flat_map(|it| &it.skills).collect();
    let is_used = |folder: &&str| {
        let name = name_by_path(folder);
        wanted == Skills::All || named.contains(&name) || others.import_of(&name).is_some()
    };
    let read = |folder: &'a str| {
        let file =
            File::read(folder, Role::Skill, bundle(folder)?.as_deref().map_or(Content::TooLarge, Content::Bytes));
        Ok((folder, Some(Arc::new(file))))
    };
    let skills: HashMap<_, _> = folders.filter(is_used).map(read).collect::<Result<_>>()?;
    if skills.is_empty() {
        return Ok(others);
    }
    let all = others.with(skills);
    Ok(all.load(all.items(), &InMemory)?)
}

impl Files {
    pub fn at_revision(repo: Repo, revision: &str) -> Result<Self> {
        let commit = repo.reader().revision(revision)?;
        let catalog = catalog_of(&listing(&repo.reader(), commit)?, &repo.reader())?;
        Ok(Self { catalog, provenance: Provenance::Committed(repo, commit) })
    }

    /// `index` names an index file other than the usual one.
    pub fn staged(repo: Repo, index: Option<&Path>) -> Result<Self> {
        let entries = repo.staged(index)?;
        let mut skills = BTreeMap::<&str, Vec<Entry>>::new();
        for entry in &entries {
            if let Some(folder) = skill_folder(&entry.path).filter(|folder| *folder != entry.path) {
                skills
                    .entry(folder)
                    .or_default()
                    .push(Entry { path: entry.path[folder.len() + 1..].to_owned(), ..entry.clone() });
            }
        }
        let others = catalog_of(&entries, &repo.reader())?;
        let catalog = with_skills(others, skills.keys().copied(), Skills::Used, |folder| {
            Ok(repo.reader().bundle(skills[folder].clone())?)
        })?;
        Ok(Self { catalog, provenance: Provenance::Staged(repo) })
    }

    /// A folder that holds `workflows/`. It has a history if it is in a work tree.
    pub fn in_folder(root: &Path) -> Result<Self> {
        Self::in_folder_with(root, Skills::Used)
    }

    pub fn in_folder_with(root: &Path, wanted: Skills) -> Result<Self> {
        let repo = Repo::discover(root).ok().and_then(|repo| Some(repo.in_project(repo.path_of(root)?)));
        let (files, skills) = disk::folder(root, repo.as_ref())?;
        let (others, skills) = (Arc::new(Catalog::new(files)), skills.iter().map(String::as_str));
        let catalog = with_skills(others, skills, wanted, |folder| disk::bundle(root, folder, repo.as_ref()))?;
        catalog.ensure_within_limits()?;
        Ok(Self { catalog, provenance: repo.map_or(Provenance::Loose, Provenance::WorkTree) })
    }

    /// The project around a folder, or in a bare repository its deploy branch.
    pub fn around(folder: &Path, overrides: &Overrides) -> Result<Self> {
        let repo = match Repo::discover(folder) {
            Ok(repo) => repo.choose_project(folder, overrides.path.as_ref())?,
            Err(_) if overrides.path.is_none() && folder.join("workflows").is_dir() => return Self::in_folder(folder),
            Err(error) => return Err(error.into()),
        };
        match repo.project_dir() {
            Some(root) => Self::in_folder(&root),
            None => {
                let saved = Settings::load(&repo)?;
                let branch = overrides.branch_choice(&repo, saved.as_ref()).pick(None);
                Self::at_revision(repo, &branch)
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
        Ok(Self { catalog: Arc::new(Catalog::new(files)), provenance: Provenance::Loose })
    }

    pub fn repo(&self) -> Option<&Repo> {
        match &self.provenance {
            Provenance::WorkTree(repo) | Provenance::Staged(repo) | Provenance::Committed(repo, _) => Some(repo),
            Provenance::Loose => None,
        }
    }

    /// Where there is no workflow among the files, says so with the likely cause.
    pub fn emptiness(&self) -> Option<String> {
        let repo = self.repo()?;
        let commit = self.commit().or_else(|| repo.reader().revision("HEAD").ok());
        emptiness::explain(repo, commit, &self.catalog)
    }

    pub fn commit(&self) -> Option<CommitId> {
        match self.provenance {
            Provenance::Committed(_, commit) => Some(commit),
            Provenance::Loose | Provenance::WorkTree(_) | Provenance::Staged(_) => None,
        }
    }
}
