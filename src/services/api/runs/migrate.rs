//! Moves open runs to another commit, where what they have done so far still fits.

use semver::Version;

use super::RunSelection;
use crate::model::engine::State;
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::run::{EventKind, Run, fit};
use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::deploy::{Resolved, Snapshot, keep};
use crate::services::runs::{Change, Computed, PendingEvent, Transition};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MigrateRuns {
    /// One run.
    pub id: Option<RunId>,
    /// Or else every open run of a workflow that the caller may see.
    pub workflow: Option<WorkflowId>,
    /// By default what the run's channel gives, or else the deployed commit.
    pub to: Option<Pin>,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Migrations {
    pub migrations: Vec<Migration>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Migration {
    pub execution_id: RunId,
    pub from: String,
    pub to: String,
    pub commit: CommitId,
    /// Whether the run was moved by this call.
    pub migrated: bool,
    /// What doesn't fit. Empty where the move is possible.
    pub problems: Vec<String>,
}

impl Remote for MigrateRuns {
    const NAME: &'static str = "migrate";
}

impl Operation for MigrateRuns {
    type Output = Migrations;
    const ACTION: &'static str = "moving a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    fn work(&self) -> Work {
        if self.dry_run { Work::HeavyRead } else { Self::WORK }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<Migrations> {
        let migrations = match (&self.id, &self.workflow) {
            (Some(id), None) => vec![self.migrate(app, caller, id).await?],
            (None, Some(workflow)) if !workflow.is_empty() => self.migrate_all(app, caller, workflow).await?,
            _ => return Err(Error::invalid("name either a run or a workflow")),
        };
        Ok(Migrations { migrations })
    }
}

impl MigrateRuns {
    /// The moves with which an agent could take a run out of the figures, or out of the way of a newer check.
    fn reserved_move(&self, run: &Run, target: &Resolved, snapshot: &Snapshot) -> Option<&'static str> {
        let versions = Version::parse(&target.version).ok().zip(Version::parse(&run.version).ok());
        if target.is_preview() != run.preview {
            Some("turns a real run into a preview or back")
        } else if run.childhood.is_some() {
            Some("moves a child run off its parent's commit")
        } else if run.arm.as_ref().is_some_and(|arm| snapshot.rollouts().iter().any(|it| it.id == arm.rollout)) {
            Some("moves a run that counts in a canary's rollout")
        } else {
            let is_backward = self.to.is_some() && versions.is_some_and(|(to, from)| to < from);
            is_backward.then_some("moves a run to an earlier version of their own choosing")
        }
    }

    async fn migrate_all(&self, app: &App, caller: &Caller, workflow: &WorkflowId) -> Result<Vec<Migration>> {
        let selection = RunSelection { workflow: Some(workflow.clone()), ..RunSelection::open() };
        let mut migrations = Vec::new();
        for run in app.store.runs(&selection.filter(app, caller).await?, usize::MAX, 0).await? {
            match self.migrate(app, caller, &run.id).await {
                Ok(migration) => migrations.push(migration),
                // It ended while the others were being moved.
                Err(_) if !app.runs.find(caller, &run.id).await?.is_running() => {}
                Err(error) if migrations.is_empty() => return Err(error),
                // The runs that have been moved must still be reported.
                Err(error) => migrations.push(Migration {
                    execution_id: run.id,
                    to: run.version.clone(),
                    from: run.version,
                    commit: run.commit,
                    migrated: false,
                    problems: vec![error.message],
                }),
            }
        }
        Ok(migrations)
    }

    async fn migrate(&self, app: &App, caller: &Caller, id: &RunId) -> Result<Migration> {
        let migration = app.runs.change(caller, id, self).await?.output;
        if migration.migrated {
            // `runs prune` may have let go of the commit while no run was on it.
            keep::keep(&app.deploy.site, migration.commit).await?;
        }
        Ok(migration)
    }
}

impl Change for MigrateRuns {
    type Output = Migration;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Migration>> {
        let (deploy, caller) = (&transition.runs.deploy, transition.caller);
        run.ensure_running()?;
        let snapshot = deploy.reconciler.up_to_date().await;
        let bound = caller.channel.as_deref().filter(|_| !caller.is_admin_in_person());
        let own_channel = bound.or(run.channel.as_deref()).filter(|name| snapshot.channel(name).is_some());
        let pin = self.to.clone().map(Pin::without_id).or(own_channel.map(Pin::from));
        let channel = pin.as_ref().and_then(|pin| snapshot.channel(pin.as_str())).map(|it| it.name.clone());
        let spec = WorkflowSpec { id: run.workflow.clone(), pin };
        let target = snapshot.runnable_workflow(&spec, caller).await?;
        let (commit, version) = (target.commit, target.version.clone());
        let (execution_id, from, to) = (run.id.clone(), run.version.clone(), version.clone());
        let unmoved = Migration { execution_id, from, to, commit, migrated: false, problems: Vec::new() };
        if commit == run.commit {
            return Ok(Computed::unchanged(unmoved));
        }
        if !caller.is_admin_in_person() {
            snapshot.admit(&target, spec.pin.as_ref(), caller).await?;
            if let Some(what) = self.reserved_move(run, &target, &snapshot) {
                let problems = vec![format!("only an admin {what}, and not over MCP")];
                return Ok(Computed::unchanged(Migration { problems, ..unmoved }));
            }
        }
        let [old, new] = deploy.site.catalogs.workflow_in_both(run.commit, commit, &run.workflow).await?;
        let has_another_gate = fit::has_another_gate(&run.state, &old, &new);
        run.state = match migrated(caller, &run.state, Some(&old), &new) {
            Ok(state) if !self.dry_run => state,
            fitting => {
                return Ok(Computed::unchanged(Migration { problems: fitting.err().unwrap_or_default(), ..unmoved }));
            }
        };
        keep::keep(&deploy.site, commit).await?;
        let kind = EventKind::Migrated {
            from_version: std::mem::replace(&mut run.version, version.clone()),
            from_commit: std::mem::replace(&mut run.commit, commit),
            version,
            commit,
        };
        (run.workflow, run.preview, run.channel) = (target.workflow.name.clone(), target.is_preview(), channel);
        run.abandon_after = target.workflow.policy.abandon_after;
        // A run that has been on two versions says nothing about a canary.
        run.arm = None;
        if has_another_gate {
            let label = transition.gate_label(run).await?;
            run.state.wait.iter_mut().for_each(|wait| wait.replace_gate(label.clone()));
        }
        Ok(Computed::stored(
            PendingEvent::new(run, kind, &caller.principal.name),
            Migration { migrated: true, ..unmoved },
        ))
    }
}

/// The state as it goes on under the new catalog, or else what stands against the caller's moving it there.
pub(super) fn migrated(
    caller: &Caller,
    state: &State,
    old: Option<&Catalog>,
    new: &Catalog,
) -> Result<State, Vec<String>> {
    let has_lock = |catalog| state.frames.first().is_some_and(|it| fit::has_lock(catalog, &it.workflow));
    let mut problems = Vec::new();
    // A detour through a version without the lock would get around it.
    if (old.is_none_or(has_lock) || has_lock(new)) && !caller.is_admin_in_person() {
        let has = if old.is_some() { "has" } else { "may have had" };
        problems.push(format!("the workflow {has} a lock, so only an admin moves its runs, and not over MCP"));
    }
    if state.closed_lock().is_some() {
        problems.push("the run is at a lock, and can move once it is past it".to_owned());
    }
    if state.wait.as_ref().is_some_and(|wait| wait.delegation().is_some()) {
        problems.push("the run waits for children on its commit, and can move once they have ended".to_owned());
    }
    match fit::migrated(state, old, new) {
        Ok(state) if problems.is_empty() => Ok(state),
        fitting => Err([fitting.err().unwrap_or_default(), problems].concat()),
    }
}
