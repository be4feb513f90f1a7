//! What a change calls for: the workflows whose content differs, each with its trials and their files.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::adapters::git::{self, Oid, Repo, WorkTree, scratch};
use crate::adapters::scratch_folder::Scratch;
use crate::model::error::{Error, Result};
use crate::model::ids::{CommitId, HashPrefix};
use crate::model::release::verdict;
use crate::model::trial::{Origin, Side};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::{Body, CONFIG_PATH, Role, stem};
use crate::model::workflow::trial::{FOLDER, Part, StartingFiles, Trial};
use crate::model::workflow::{Catalog, File, Workflow};
use crate::services::files::{Files, Head, Revisions};

pub struct Plan {
    pub contests: Vec<Contest>,
    /// Why other workflows that have changed are not tried.
    pub notes: Vec<String>,
    /// They hold the files of trials that name another repository.
    _clones: Vec<Scratch>,
}

/// One workflow, as the base and the head have it.
pub struct Contest {
    pub versions: [Version; 2],
    pub cases: Vec<Case>,
}

#[derive(Clone)]
pub struct Version {
    /// It has the workflow, all that this reaches, and the settings.
    pub catalog: Arc<Catalog>,
    pub workflow: Arc<Workflow>,
    pub content: String,
}

/// One trial, as both sides get it.
pub struct Case {
    pub trial: Arc<Trial>,
    pub origin: Origin,
    /// Stands for the trial and its files.
    pub digest: String,
    pub files: Option<Stock>,
    pub hidden: Option<Stock>,
    /// What the head's version of the trial has a person do at nodes where the base asks for nobody.
    pub new_parts: Vec<Part>,
}

/// Files in git.
#[derive(Clone)]
pub struct Stock {
    pub repo: Repo,
    pub tree: Oid,
    /// The paths in it that the agent must not see.
    pub except: Vec<String>,
}

/// The base or the head.
struct End {
    side: Side,
    catalog: Arc<Catalog>,
    /// The repository's whole tree, with all that the trials name.
    tree: Oid,
    trials: BTreeMap<String, Arc<Trial>>,
}

impl Plan {
    /// With `only`, it has those workflows, whether or not they have changed.
    pub async fn make(repo: &Repo, revisions: &Revisions, only: &[String]) -> Result<Self> {
        let ends = match revisions.resolve(repo)? {
            (base, Head::Commit(head)) => [End::at(Side::Base, repo, base)?, End::at(Side::Head, repo, head)?],
            (base, Head::WorkTree(root)) => [End::at(Side::Base, repo, base)?, End::of_work_tree(repo, &root)?],
        };
        let [base, head] = &ends;
        head.ensure_readable()?;
        if let Some(name) = only.iter().find(|name| head.catalog.workflow(name).is_none()) {
            return Err(Error::not_found(format!("there is no workflow `{name}`"))
                .hint(words::suggest_or_list(name, head.catalog.workflow_names())));
        }
        let (mut contests, mut notes, mut sources) =
            (Vec::new(), Vec::new(), Sources { own: repo, clones: HashMap::new() });
        for new in head.catalog.workflows() {
            let is_named = only.iter().any(|name| new.answers_to(name));
            let old = base.former(head, new);
            let has_changed = old.is_none_or(|old| base.catalog.content(old) != head.catalog.content(new));
            if !is_named && (!only.is_empty() || !has_changed) {
                continue;
            }
            let Some(old) = old else {
                notes.push(format!("`{}` is new, so there is nothing to compare it with", new.name));
                continue;
            };
            let names: BTreeSet<&String> = base.trials_of(old).chain(head.trials_of(new)).collect();
            if names.is_empty() {
                notes.push(format!("`{}` has no trials", new.name));
                continue;
            }
            let (versions, mut cases) = ([base.version(old)?, head.version(new)?], Vec::new());
            for name in names {
                let trials = [(base, old), (head, new)]
                    .map(|(end, it)| end.trials.get(name).filter(|trial| it.answers_to(&trial.workflow)));
                // With no change to judge, it is the trial that is being tried out.
                let trials = if has_changed { trials } else { [None, trials[1]] };
                cases.extend(sources.case(&ends, trials, &versions[0]).await?);
            }
            contests.push(Contest { versions, cases });
        }
        let is_tried = |name: &str| contests.iter().any(|it| it.versions[0].workflow.answers_to(name));
        let named = base.trials.values().map(|trial| trial.workflow.as_str());
        let gone: BTreeSet<&str> =
            named.filter(|name| head.catalog.workflow(name).is_none() && !is_tried(name)).collect();
        notes.extend(gone.iter().map(|name| format!("`{name}` has trials, and the head has no such workflow")));
        let skipped =
            head.catalog.files().iter().filter(|it| it.is_foreign() && Role::of(&it.path) == Some(Role::Trial));
        notes.extend(skipped.filter_map(|file| Some(format!("`{}`: {}", file.path, file.faults.first()?.message))));
        Ok(Self { contests, notes, _clones: sources.clones.into_values().map(|(folder, _)| folder).collect() })
    }
}

impl End {
    fn new(side: Side, Files { catalog, .. }: Files, tree: Oid) -> Self {
        let is_whole = |file: &&Arc<File>| !has_errors(file);
        let trial = |file: &Arc<File>| {
            if let Body::Trial(it) = &file.body { Some((it.name.clone(), it.clone())) } else { None }
        };
        Self { side, tree, trials: catalog.files().iter().filter(is_whole).filter_map(trial).collect(), catalog }
    }

    fn at(side: Side, repo: &Repo, commit: CommitId) -> Result<Self> {
        Ok(Self::new(side, Files::at_revision(repo.clone(), &commit.to_string())?, repo.reader().commit(commit)?.tree))
    }

    /// The trials' folders are taken as they are now, so an edit meanwhile changes no run.
    fn of_work_tree(repo: &Repo, root: &std::path::Path) -> Result<Self> {
        let files = Files::in_folder(root)?;
        let named = files.catalog.files().iter().filter_map(|file| file.trial()).flat_map(Trial::folders);
        let folders: Vec<String> = named.map(|folder| repo.project().join(folder)).collect();
        let stored = WorkTree::around(root).map(|tree| tree.store(&folders)).transpose()?;
        let tree = stored.as_deref().and_then(git::oid).ok_or_else(|| Error::invalid("git finds no work tree here"))?;
        Ok(Self::new(Side::Head, files, tree))
    }

    /// A file that can't be read must not pass for one that was removed.
    fn ensure_readable(&self) -> Result<()> {
        let matters =
            |file: &&Arc<File>| file.role == Role::Trial || file.role == Role::Workflow && file.workflow().is_none();
        let files: Vec<Arc<File>> = self.catalog.files().iter().filter(matters).cloned().collect();
        let mut names = BTreeSet::new();
        if let Some(twin) = files.iter().find(|file| file.role == Role::Trial && !names.insert(stem(&file.path))) {
            return Err(Error::invalid(format!("two trials are named like `{}`", twin.path)).hint("rename one of them"));
        }
        self.ensure_no_errors(&Catalog::new(files))
    }

    fn ensure_no_errors(&self, files: &Catalog) -> Result<()> {
        let errors = verdict::examine(files, Level::Error);
        let Some(first) = errors.first() else { return Ok(()) };
        let revision = if self.side == Side::Base { ", or name another base" } else { "" };
        Err(Error::invalid(format!("the {} fails the check: {first}", self.side.name()))
            .hint(format!("fix what `flowpin check` reports{revision}")))
    }

    fn trials_of<'a>(&'a self, workflow: &'a Workflow) -> impl Iterator<Item = &'a String> {
        self.trials.iter().filter(|(_, trial)| workflow.answers_to(&trial.workflow)).map(|(name, _)| name)
    }

    fn version(&self, workflow: &Arc<Workflow>) -> Result<Version> {
        let (all, reach) = (&self.catalog, self.catalog.reach(workflow));
        let is_needed = |file: &&Arc<File>| match &file.body {
            // The check wants each import whole.
            _ if file.is_imported() || file.role == Role::Lock => true,
            Body::Skill(it) => reach.skills.contains_key(it.name.as_str()),
            Body::Workflow(it) => it.name == workflow.name || reach.workflows.contains_key(it.name.as_str()),
            Body::Playbook(it) => reach.playbooks.contains(it.name.as_str()),
            _ => file.path == CONFIG_PATH,
        };
        let catalog = Arc::new(Catalog::new(all.files().iter().filter(is_needed).cloned().collect()));
        self.ensure_no_errors(&catalog)?;
        Ok(Version { catalog, workflow: workflow.clone(), content: all.content(workflow) })
    }

    fn digest(&self, repo: &Repo, trial: &Trial) -> String {
        trial.digest(|folder| repo.reader().folder_in(self.tree, folder).ok().flatten())
    }

    /// The workflow that the head's has come from. One that was renamed without an alias is known by its trials.
    fn former(&self, head: &Self, new: &Workflow) -> Option<&Arc<Workflow>> {
        let by_trial = |name: &String| {
            let old = &self.trials.get(name)?.workflow;
            self.catalog.workflow(old).filter(|_| head.catalog.workflow(old).is_none())
        };
        new.names.iter().find_map(|name| self.catalog.workflow(name)).or_else(|| head.trials_of(new).find_map(by_trial))
    }

    fn stock(&self, repo: &Repo, trial: &Trial, folder: &str) -> Result<Stock> {
        let tree = repo.reader().folder_in(self.tree, folder)?.ok_or_else(|| {
            let (name, side) = (&trial.name, self.side.name());
            Error::not_found(format!(
                "the trial `{name}` needs the folder `{folder}`, in which the {side} has no files"
            ))
            .hint("git must not ignore them, and for a repository of its own there are `repository` and `commit`")
        })?;
        Ok(Stock { repo: repo.clone(), tree, except: Vec::new() })
    }
}

fn has_errors(file: &Arc<File>) -> bool {
    !file.faults.is_empty() && verdict::has_errors(&verdict::examine(&Catalog::new(vec![file.clone()]), Level::Error))
}

/// The project's folders that would give the answer away.
fn secrets(trial: &Trial) -> impl Iterator<Item = &str> {
    trial.hidden.iter().map(|hidden| hidden.as_str()).chain([FOLDER])
}

/// Where the files of trials come from.
struct Sources<'a> {
    own: &'a Repo,
    clones: HashMap<String, (Scratch, Repo)>,
}

impl Sources<'_> {
    async fn case(
        &mut self,
        ends: &[End; 2],
        trials: [Option<&Arc<Trial>>; 2],
        base: &Version,
    ) -> Result<Option<Case>> {
        let repo = self.own;
        let (end, trial, origin) = match trials {
            [Some(old), Some(new)] if ends[0].digest(repo, old) == ends[1].digest(repo, new) => {
                (&ends[0], old, Origin::Unchanged)
            }
            [Some(old), Some(_)] => (&ends[0], old, Origin::Edited),
            [Some(old), None] => (&ends[0], old, Origin::Removed),
            [None, Some(new)] => (&ends[1], new, Origin::Added),
            [None, None] => return Ok(None),
        };
        let files = match &trial.files {
            StartingFiles::None => None,
            StartingFiles::Folder(folder) => {
                let within = secrets(trial)
                    .filter_map(|path| std::path::Path::new(path).strip_prefix(&folder.inner).ok()?.to_str());
                let except = within.filter(|path| !path.is_empty()).map(str::to_owned).collect();
                Some(Stock { except, ..end.stock(repo, trial, folder)? })
            }
            StartingFiles::Commit { repository, commit } => Some(self.commit(trial, repository, commit).await?),
        };
        let hidden = trial.hidden.as_ref().map(|folder| end.stock(repo, trial, folder)).transpose()?;
        // Otherwise a change that adds an approval could never be tried.
        let is_new = |part: &&Part| !part.node_in(&base.catalog, &base.workflow).is_some_and(|node| part.suits(node));
        let parts = trials[1].into_iter().filter(|_| origin == Origin::Edited).flat_map(|new| &new.person);
        let new_parts = parts.filter(is_new).cloned().collect();
        Ok(Some(Case { digest: end.digest(repo, trial), trial: trial.clone(), origin, files, hidden, new_parts }))
    }

    async fn commit(&mut self, trial: &Trial, source: &str, hash: &HashPrefix) -> Result<Stock> {
        let (repo, except) = match self.own.reader().commit_by_hash(hash) {
            Some(_) => (self.own.clone(), secrets(trial).map(|path| self.own.project().join(path)).collect()),
            None => (self.clone_of(source).await?, Vec::new()),
        };
        let commit = repo.reader().commit_by_hash(hash).ok_or_else(|| {
            let (source, hash) = (git::redact(source), hash.as_str());
            Error::not_found(format!("`{source}` has no commit {hash}, which the trial `{}` names", trial.name))
                .hint("push it there, on a branch or a tag")
        })?;
        let tree = repo.reader().commit(commit)?.tree;
        Ok(Stock { repo, tree, except })
    }

    async fn clone_of(&mut self, source: &str) -> Result<Repo> {
        if let Some((_, repo)) = self.clones.get(source) {
            return Ok(repo.clone());
        }
        let (folder, from) = (Scratch::make()?, self.own.project_dir().unwrap_or_else(|| self.own.root().to_owned()));
        let repo = scratch::clone(source, &from, &folder.path().join("clone")).await?;
        self.clones.insert(source.to_owned(), (folder, repo.clone()));
        Ok(repo)
    }
}
