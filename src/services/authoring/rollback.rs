//! A rollback is a new commit that restores old files, so it holds through polls, restarts and later pushes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Authoring, Base, Committed, Destination, Plan};
use crate::adapters::git::{Author, FileChange, Oid};
use crate::adapters::store::{RunFilter, Scope};
use crate::model::words;
use crate::model::workflow::catalog::playbook_path;
use crate::model::workflow::file::{Body, CONFIG_PATH};
use crate::model::workflow::{Catalog, Workflow};
use crate::services::access::Caller;
use crate::services::deploy::ledger::{Unit, UnitKind};
use crate::services::deploy::loader;
use crate::services::error::{Error, Result};
use crate::services::runs::RunSummary;

/// Runs on a withdrawn version that a reply lists, for each workflow.
const LISTED_RUNS: usize = 1_000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollback {
    /// A revision, or `ID@VERSION`.
    pub target: String,
    /// With a revision, restores only this workflow.
    pub workflow: Option<String>,
    /// Agrees to the changes that this makes to other workflows.
    pub confirmed: bool,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Serialize, Deserialize)]
pub struct RolledBack {
    #[serde(flatten)]
    pub committed: Committed,
    /// The open runs that carry on with a version that was withdrawn.
    pub runs: Vec<RunSummary>,
}

impl Authoring {
    /// A person's rollback goes straight to the deploy branch. An agent's is `reviewed` like its other edits.
    pub async fn rollback(&self, caller: &Caller, request: &Rollback, reviewed: bool) -> Result<RolledBack> {
        let live = self.deployer.current().await?;
        let (name, pin) =
            match request.target.split_once('@').filter(|(name, pin)| !name.is_empty() && !pin.starts_with('{')) {
                Some((name, pin)) => (Some(name), pin),
                None => (request.workflow.as_deref(), request.target.as_str()),
            };
        let unit = name.map(|name| live.unit(name).unwrap_or_else(|| Unit::workflow(name)));
        // An author could save the old text of a playbook anyway.
        let is_playbook = unit.as_ref().is_some_and(|unit| unit.kind == UnitKind::Playbook);
        caller.require(if is_playbook && reviewed { Scope::Author } else { Scope::Admin }, "rolling back")?;

        let revision = || self.deployer.revision(pin);
        let (commit, unit) = match unit {
            Some(unit) => match self.deployer.locate(&live, &unit, Some(pin), caller).await {
                Ok(located) => (located.commit, Some(Unit { id: located.name, ..unit })),
                Err(error) => (revision().map_err(|_| error)?, Some(unit)),
            },
            None => (revision()?, None),
        };
        let old = self.deployer.catalog(commit).await?;
        let author = caller
            .is_local()
            .then(|| self.deployer.repo().user())
            .flatten()
            .unwrap_or_else(|| Author::named(&caller.name));
        let restored = match &unit {
            Some(unit) => format!("{unit} to {}", live.ledger.label(unit, &commit.to_string(), &old)),
            None => format!("to {}", words::short(&commit.to_string())),
        };
        let reason = request.destination.message.as_deref().unwrap_or_default();
        let message = Some(format!("Restored from commit {commit} by {}. {reason}", author.name));
        let destination = Destination { message, ..request.destination.clone() };
        let branch =
            if reviewed { self.branch_for(caller, &destination)? } else { self.deployer.settings().branch.clone() };

        let plan = |base: &Base<'_>| {
            let mut changes = restore(base, commit, paths(&old, &base.catalog, unit.as_ref())?)?;
            let workflow = unit.as_ref().filter(|_| !is_playbook).and_then(|unit| old.workflow(&unit.id));
            changes.extend(workflow.and_then(|workflow| restore_reminder(&old, &base.catalog, workflow)));
            // The subject names what goes, which also declares it to the breaking-change gate.
            let after = loader::edited(&base.catalog, &changes);
            let names = base.catalog.workflows().map(|(_, workflow)| workflow.name.as_str());
            let deleted = names.filter(|name| after.workflow(name).is_none()).collect::<Vec<_>>().join(", ");
            Ok(Plan {
                changes,
                id: unit.as_ref().map(|unit| unit.id.clone()).unwrap_or_default(),
                subject: Some(format!(
                    "Roll back {restored}{}{deleted}",
                    if deleted.is_empty() { "" } else { ", deleting " }
                )),
                only_its_own: unit.is_some() && !is_playbook && !request.confirmed && !destination.dry_run,
            })
        };
        let committed = self.commit(&author, &branch, &destination, plan).await?;
        let mut runs = Vec::new();
        for release in committed.made.iter().filter(|release| release.unit.kind == UnitKind::Workflow) {
            let (owner, workflow) = (caller.owner_filter(), Some(release.unit.id.clone()));
            let open = self.store.runs(&RunFilter { owner, workflow, ..RunFilter::open() }, LISTED_RUNS, 0).await?;
            let withdrawn = release.from.as_ref().map(ToString::to_string);
            runs.extend(open.iter().filter(|run| Some(&run.version) == withdrawn.as_ref()).map(RunSummary::from));
        }
        Ok(RolledBack { committed, runs })
    }
}

fn restore(base: &Base<'_>, from: Oid, paths: BTreeSet<String>) -> Result<Vec<FileChange>> {
    paths.into_iter().map(|path| Ok(FileChange { content: base.deployer.file_bytes(from, &path)?, path })).collect()
}

/// The default `systemReminder` is part of a workflow's content. The rest of `flowpin.toml` is not, and stays.
fn restore_reminder(old: &Catalog, new: &Catalog, workflow: &Workflow) -> Option<FileChange> {
    let reminder = old.default_reminder(workflow);
    (reminder != new.default_reminder(workflow)).then(|| {
        let text = new.config().with_reminder(new.file(CONFIG_PATH).map_or("", |file| &file.text), reminder);
        FileChange { path: CONFIG_PATH.to_owned(), content: Some(text.into_bytes()) }
    })
}

/// The files to put back as they were in `old`, which for some means deleting them.
fn paths(old: &Catalog, new: &Catalog, unit: Option<&Unit>) -> Result<BTreeSet<String>> {
    let absent = |unit| Error::not_found(format!("that commit has no {unit}"));
    match unit {
        Some(unit @ Unit { kind: UnitKind::Playbook, id }) => {
            old.playbook(id).map(|_| [playbook_path(id)].into()).ok_or_else(|| absent(unit))
        }
        Some(unit) => old.workflow(&unit.id).map(|workflow| needs(old, new, workflow)).ok_or_else(|| absent(unit)),
        None => {
            // Files under `tests/` that are no scenarios belong to someone else.
            let ours = old
                .differing(new)
                .chain(new.differing(old))
                .filter(|it| !matches!(it.body, Body::Nothing) || !it.faults.is_empty());
            Ok(ours.map(|file| file.path.clone()).collect())
        }
    }
}

/// A workflow, everything that is part of its content, and the scenarios of those, in either catalog.
fn needs(old: &Catalog, new: &Catalog, workflow: &Workflow) -> BTreeSet<String> {
    let reach = old.reach(workflow);
    let mut paths: BTreeSet<String> = reach.playbooks.iter().map(|name| playbook_path(name)).collect();
    for catalog in [old, new] {
        let names = reach.workflows.keys().copied().chain([workflow.name.as_str()]);
        let files: BTreeSet<&String> =
            names.filter_map(|name| catalog.workflow_file(name)).map(|file| &file.path).collect();
        let tests_one = |scenario: &str| catalog.workflow_file(scenario).is_some_and(|file| files.contains(&file.path));
        let scenarios = catalog.files().iter().filter(|file| file.scenario().is_some_and(|it| tests_one(&it.workflow)));
        paths.extend(scenarios.map(|file| &file.path).chain(files.iter().copied()).cloned());
    }
    paths
}
