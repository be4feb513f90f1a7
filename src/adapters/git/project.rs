//! A project is the folder that holds `workflows/`: the top of a repository, or any folder in it.
//!
//! A [`Repo`] is always about one project. Its reads and writes take paths from that folder, so nothing above this module
//! has to know where the folder is.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Error, Oid, Reader, Repo, Result};
use crate::model::ids::CommitId;
use crate::model::workflow::file::{CONFIG_PATH, Role};
use crate::model::workflow::imports;

/// Names each project below the top that was served, or had its hooks installed. This is a stored format.
const SETTING: &str = "flowpin.path";
/// Their `workflows/` holds CI jobs.
const FORGE_FOLDERS: [&str; 3] = [".github", ".gitea", ".forgejo"];
/// A ref's name can't hold a space, start with a dot or end in `.lock`, and a folder's can.
const ESCAPED_IN_REFS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// How deep to look for a project that the user may have meant.
const SEARCH_DEPTH: usize = 6;

/// A project's folder, from the top of its repository. The default is the top itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProjectPath(String);

impl ProjectPath {
    /// Nothing for a path that leaves the repository's files.
    pub fn parse(text: &str) -> Option<Self> {
        let names: Vec<&str> = text.split('/').filter(|name| !["", "."].contains(name)).collect();
        let is_inside = !text.starts_with('/') && !names.iter().any(|name| ["..", ".git"].contains(name));
        is_inside.then(|| Self(names.join("/")))
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('/')
    }

    /// A path in the project, as a path in the repository.
    pub fn join(&self, path: &str) -> String {
        if self.is_top() { path.to_owned() } else { format!("{}/{path}", self.0) }
    }

    /// A path in the repository, as a path in the project.
    pub fn strip<'a>(&self, path: &'a str) -> Option<&'a str> {
        if self.is_top() { Some(path) } else { path.strip_prefix(&self.0)?.strip_prefix('/') }
    }

    /// The start of the names of the project's tags, such as `tools/agents/`. This is a stored format.
    pub fn tag_prefix(&self) -> String {
        self.names().map(|name| format!("{}/", utf8_percent_encode(name, ESCAPED_IN_REFS))).collect()
    }

    /// Where the project's own files and refs are among flowpin's: nothing, or `projects/<name>/`. This is a stored format.
    pub fn namespace(&self) -> String {
        match self.is_top() {
            true => String::new(),
            false => format!("projects/{}/", utf8_percent_encode(&self.0, ESCAPED_IN_REFS)),
        }
    }
}

impl std::fmt::Display for ProjectPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if self.is_top() { "." } else { &self.0 })
    }
}

/// Whether a folder on disk is an import of a project, which looks much like a project itself.
pub fn is_import(folder: &Path) -> bool {
    let is_in_imports = folder.parent().is_some_and(|parent| parent.ends_with(imports::FOLDER));
    is_in_imports && folder.ancestors().skip(2).any(|it| it.join(imports::LOCK_PATH).is_file())
}

/// Whether a folder on disk has `flowpin.toml`, or a workflow.
fn is_project(folder: &Path) -> bool {
    let is_workflow = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
        path.and_then(Role::of) == Some(Role::Workflow)
    };
    let has_workflow = || walkdir::WalkDir::new(folder.join("workflows")).into_iter().flatten().any(is_workflow);
    let is_anothers = FORGE_FOLDERS.iter().any(|name| folder.ends_with(name)) || is_import(folder);
    folder.join(CONFIG_PATH).is_file() || !is_anothers && has_workflow()
}

impl Repo {
    /// Opens the project that `named` says, or else the one around the folder, or else the repository's only one.
    pub fn choose_project(self, folder: &Path, named: Option<&ProjectPath>) -> Result<Self> {
        let project = named.cloned().or_else(|| self.project_around(folder));
        Ok(self.in_project(project.map_or_else(|| self.default_project(), Ok)?))
    }

    pub fn in_project(&self, project: ProjectPath) -> Self {
        Self { project, ..self.clone() }
    }

    pub fn project(&self) -> &ProjectPath {
        &self.project
    }

    /// The project's folder in the work tree.
    pub fn project_dir(&self) -> Option<PathBuf> {
        self.work_dir().map(|top| self.project.names().fold(top.to_owned(), |folder, name| folder.join(name)))
    }

    /// The options that make a command open this project, for a hint.
    pub fn as_options(&self) -> String {
        let path = if self.project.is_top() { String::new() } else { format!(" --path {}", self.project) };
        format!("--repo {}{path}", self.root().display())
    }

    /// Where a folder is in the work tree, if it is in it.
    pub fn path_of(&self, folder: &Path) -> Option<ProjectPath> {
        let top = self.work_dir()?.canonicalize().ok()?;
        ProjectPath::parse(folder.canonicalize().ok()?.strip_prefix(top).ok()?.to_str()?)
    }

    /// The nearest project below the top.
    fn project_around(&self, folder: &Path) -> Option<ProjectPath> {
        let folder = folder.canonicalize().ok()?;
        let folders = folder.ancestors().map_while(|it| Some((it, self.path_of(it).filter(|path| !path.is_top())?)));
        folders.into_iter().find(|(folder, _)| is_project(folder)).map(|(_, path)| path)
    }

    fn default_project(&self) -> Result<ProjectPath> {
        let mut known = self.known_projects();
        // A path that was mistyped once is known for ever, and must not make every command ask.
        if known.len() > 1 && known.iter().any(|project| self.is_in_use(project)) {
            known.retain(|project| self.is_in_use(project));
            if known.len() > 1 && !known[0].is_top() {
                return Err(Error::SeveralProjects(known.iter().map(ToString::to_string).collect()));
            }
            known.truncate(1);
        }
        Ok(known.pop().unwrap_or_default())
    }

    /// The projects that the hooks guard. The top comes first, if it is one of them.
    pub fn known_projects(&self) -> Vec<ProjectPath> {
        let recorded = self.reader().local.config_snapshot().strings(SETTING).unwrap_or_default();
        let mut known: Vec<_> = recorded.iter().filter_map(|path| ProjectPath::parse(&path.to_string())).collect();
        known.retain(|project| !project.is_top());
        if known.is_empty() || self.is_in_use(&ProjectPath::default()) {
            known.insert(0, ProjectPath::default());
        }
        known
    }

    /// Whether the folder has had a release, or has `flowpin.toml` in the current commit.
    fn is_in_use(&self, project: &ProjectPath) -> bool {
        let reader = self.reader();
        let has_config = reader.local.rev_parse_single(format!("HEAD:{}", project.join(CONFIG_PATH)).as_str()).is_ok();
        let tags = format!("refs/tags/{}workflows/", project.tag_prefix());
        has_config || reader.reference_names(&tags).is_ok_and(|names| !names.is_empty())
    }

    /// Makes the hooks guard this project, and lets commands find it without `--path`.
    pub fn remember_project(&self) -> Result<()> {
        if !self.project.is_top() && !self.known_projects().contains(&self.project) {
            let path = self.project.to_string();
            self.git()
                .args(["config", "--local", "--fixed-value", "--replace-all", "--", SETTING, &path, &path])
                .text()?;
        }
        Ok(())
    }

    /// The projects that a commit of the index has to be checked for. `index` names an index file other than the usual one.
    pub fn staged_projects(&self, index: Option<&Path>) -> Result<Vec<ProjectPath>> {
        let known = self.known_projects();
        let git = index.into_iter().fold(self.git(), |git, index| git.env("GIT_INDEX_FILE", index));
        let changed = git.args(["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"]).text()?;
        let folders = changed.split('\0').flat_map(|path| Path::new(path).ancestors().skip(1));
        let mut projects: Vec<_> = folders.filter_map(|folder| ProjectPath::parse(folder.to_str()?)).collect();
        projects.push(ProjectPath::default());
        projects.sort();
        projects.dedup();
        // A `workflows/` alone may be another tool's, so a project that isn't known has to have the settings file.
        projects.retain(|project| known.contains(project) || self.root().join(project.join(CONFIG_PATH)).is_file());
        Ok(projects)
    }
}

impl Reader<'_> {
    pub fn project(&self) -> &ProjectPath {
        &self.repo.project
    }

    /// The tree of the project's folder, which is empty where the commit has no such folder.
    pub fn project_tree(&self, commit: CommitId) -> Result<Oid> {
        self.project_tree_in(self.commit(commit)?.tree)
    }

    pub fn project_tree_in(&self, top: Oid) -> Result<Oid> {
        self.repo.project.names().try_fold(top, |tree, name| self.subtree(tree, name))
    }

    /// The tree of a folder of the project, where the commit has one.
    pub fn folder(&self, commit: CommitId, path: &str) -> Result<Option<Oid>> {
        self.folder_in(self.commit(commit)?.tree, path)
    }

    pub fn folder_in(&self, top: Oid, path: &str) -> Result<Option<Oid>> {
        let tree =
            path.split_terminator('/').try_fold(self.project_tree_in(top)?, |tree, name| self.subtree(tree, name))?;
        Ok(Some(tree).filter(|tree| !tree.is_empty_tree()))
    }

    /// The folders of a commit that look like projects.
    pub fn likely_projects(&self, commit: CommitId) -> Result<Vec<ProjectPath>> {
        let is_near = |folder: &str| folder.split('/').count() <= SEARCH_DEPTH;
        let project_of = |path: &str| {
            let starts = std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1));
            let mut splits = starts.map(|at| path.split_at(at));
            let (folder, _) = splits.find(|(_, rest)| matches!(Role::of(rest), Some(Role::Workflow | Role::Config)))?;
            ProjectPath::parse(folder).filter(|project| !project.names().any(|name| FORGE_FOLDERS.contains(&name)))
        };
        let files = self.files(self.commit(commit)?.tree, is_near, |entry| project_of(&entry.path).is_some())?;
        let mut projects: Vec<_> = files.iter().filter_map(|entry| project_of(&entry.path)).collect();
        projects.sort();
        projects.dedup();
        Ok(projects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_inside_the_repository() {
        assert_eq!(ProjectPath::parse("./tools//agents/").unwrap().to_string(), "tools/agents");
        assert!(ProjectPath::parse(".").unwrap().is_top());
        for outside in ["/tools", "../tools", "tools/../..", ".git/hooks"] {
            assert_eq!(ProjectPath::parse(outside), None, "{outside}");
        }
    }

    #[test]
    fn any_folder_can_be_part_of_a_ref() {
        for folder in [".agents", "my tools/x.lock", "агенты/a..b", "a@{b}/~^:?*[\\"] {
            let project = ProjectPath::parse(folder).unwrap();
            for start in [project.tag_prefix(), project.namespace()] {
                assert!(gix::refs::FullName::try_from(format!("refs/tags/{start}v1")).is_ok(), "{start}");
            }
        }
    }

    #[test]
    fn a_folder_with_a_longer_name_is_outside() {
        let project = ProjectPath::parse("tools").unwrap();
        assert_eq!(project.strip("tools/a.json"), Some("a.json"));
        assert_eq!(project.strip("tools-2/a.json"), None);
    }
}
