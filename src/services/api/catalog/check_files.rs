//! The verdict that the daemon would reach on some files.

use crate::adapters::git::Entry;
use crate::adapters::git::{Commit, Repo};
use crate::model::check::rules::unfit_trial;
use crate::model::check::{self, Diagnostic};
use crate::model::release::verdict;
use crate::model::workflow::Catalog;
use crate::model::workflow::config::{Breaking, Level};
use crate::model::workflow::file::{CONFIG_PATH, Role, is_searched};
use crate::services::api::prelude::*;
use crate::services::api::{Api, Overrides};
use crate::services::deploy::catalog_of;
use crate::services::files::{Files, Provenance};

/// How far back to look for the gate, or for workflows, in the commit that the files would replace. That is their
/// parent, unless the commits in between were all refused.
const RECENT_COMMITS: usize = 20;

pub struct CheckFiles {
    pub files: Files,
    /// Rules below this level are not run.
    pub floor: Level,
}

impl CheckFiles {
    /// Opens the repository's history and store only if the verdict depends on them, since that takes far longer.
    pub async fn verdict(self, overrides: &Overrides) -> Result<Vec<Diagnostic>> {
        let missing = self.missing_folders();
        let found = match self.history().cloned() {
            Some(repo) => Api::call_in(repo, overrides, self).await?,
            None => verdict::examine(&self.files.catalog, self.floor),
        };
        Ok([found, missing].concat())
    }

    /// Those that trials name. No rule can see them, since a catalog holds none of their files.
    fn missing_folders(&self) -> Vec<Diagnostic> {
        let (catalog, rule) = (&self.files.catalog, &unfit_trial::RULE);
        let level = check::level(rule, catalog.config());
        let exists = |folder: &str| match &self.files.provenance {
            Provenance::Committed(repo, commit) => repo.reader().folder(*commit, folder).is_ok_and(|it| it.is_some()),
            Provenance::WorkTree(repo) | Provenance::Staged(repo) => {
                repo.project_dir().is_none_or(|project| project.join(folder).is_dir())
            }
            Provenance::Loose => true,
        };
        let named = catalog.files().iter().filter_map(|file| Some(file.trial()?.folders().map(move |it| (file, it))));
        let missing =
            named.flatten().filter(|(_, folder)| level != Level::Off && level >= self.floor && !exists(folder));
        let hint = "give its path from the folder that holds `workflows/`";
        missing
            .map(|(file, folder)| {
                let message = format!("there is no folder `{}`", folder.inner);
                Diagnostic::new(rule, level, file, &(&folder.at).into(), message, hint)
            })
            .collect()
    }

    /// The repository, if the verdict may depend on its history: through the gate or a channel, or because no
    /// workflow is left.
    fn history(&self) -> Option<&Repo> {
        let repo = self.files.repo()?;
        let has_gate = |catalog: &Catalog| catalog.config().breaking == Breaking::Declare;
        if has_gate(&self.files.catalog) {
            return Some(repo);
        }
        let reader = repo.reader();
        reader.require_history().ok()?;
        if self.files.catalog.channels().entries().next().is_some() {
            return Some(repo);
        }
        let is_empty = self.files.catalog.workflow_names().next().is_none();
        let matters = |commit: Commit| {
            let is_wanted =
                |Entry { path, .. }: &Entry| path == CONFIG_PATH || is_empty && Role::of(path) == Some(Role::Workflow);
            let tree = reader.project_tree_in(commit.tree).ok()?;
            let entries = reader.files(tree, |folder| is_empty && is_searched(folder), is_wanted).ok()?;
            let had_workflows = entries.iter().any(|entry| entry.path != CONFIG_PATH);
            Some(had_workflows || has_gate(&*catalog_of(&entries, repo).ok()?))
        };
        let newest = reader.commit(self.files.commit().or_else(|| reader.revision("HEAD").ok())?).ok();
        let recent = std::iter::successors(newest, |commit| reader.commit(*commit.parents.first()?).ok());
        recent.take(RECENT_COMMITS).filter_map(matters).any(|matters| matters).then_some(repo)
    }
}

impl Operation for CheckFiles {
    type Output = Vec<Diagnostic>;
    const ACTION: &'static str = "checking files";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<Diagnostic>> {
        let Files { catalog, provenance } = &self.files;
        let head = app.repo.reader().revision("HEAD").ok();
        let commit = match (provenance, head) {
            // An unchanged work tree is its commit, which may have been released.
            (Provenance::WorkTree(_), Some(head)) => {
                let committed = app.deploy.site.catalogs.inventory(head).await?;
                let is_unchanged = catalog.differences(&committed).next().is_none();
                is_unchanged.then_some(head)
            }
            _ => self.files.commit(),
        };
        let judgement = match commit {
            Some(commit) => app.deploy.judge_commit(commit, self.floor).await?,
            None => app.deploy.judge_draft(head, &catalog.inventory, self.floor).await?,
        };
        Ok(judgement.diagnostics)
    }
}
