//! Moves open runs to another commit, where what they have done so far still fits.

use super::RunSelection;
use crate::model::engine::State;
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::run::{EventKind, Run, fit};
use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::deploy::{Resolved, keep};
use crate::services::runs::PendingEvent;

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
    async fn migrate_all(&self, app: &App, caller: &Caller, workflow: &WorkflowId) -> Result<Vec<Migration>> {
        let selection = RunSelection { workflow: Some(workflow.clone()), ..RunSelection::open() };
        let mut migrations = Vec::new();
        for run in app.store.runs(&selection.filter(app, caller).await, usize::MAX, 0).await? {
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
        let mut turn = app.runs.turn(id).await;
        loop {
            let mut run = turn.load(caller).await?;
            run.ensure_running()?;
            let snapshot = app.deploy.reconciler.up_to_date().await;
            let own_channel = run.channel.as_deref().filter(|name| snapshot.channel(name).is_some()).map(Pin::from);
            let pin = self.to.clone().map(Pin::without_id).or(own_channel);
            let channel = pin.as_ref().and_then(|pin| snapshot.channel(pin.as_str())).map(|it| it.name.clone());
            let target = snapshot.runnable_workflow(&WorkflowSpec { id: run.workflow.clone(), pin }, caller).await?;
            let is_there = target.commit == run.commit;
            let problems = if is_there { Vec::new() } else { problems(app, caller, &mut run, &target).await? };
            let migration = Migration {
                execution_id: run.id.clone(),
                from: run.version.clone(),
                to: target.version.clone(),
                commit: target.commit,
                migrated: !is_there && problems.is_empty() && !self.dry_run,
                problems,
            };
            if !migration.migrated {
                return Ok(migration);
            }
            keep::keep(&app.deploy.site, target.commit).await?;
            let kind = EventKind::Migrated {
                from_version: run.version.clone(),
                from_commit: run.commit,
                version: target.version.clone(),
                commit: target.commit,
            };
            let Resolved { workflow, version, commit, preview, .. } = target;
            // A run that has been on two versions says nothing about a canary.
            let moved = Run { workflow: workflow.name.clone(), version, commit, preview, channel, arm: None, ..run };
            if turn.commit(&mut PendingEvent::new(moved, kind, &caller.name)).await? {
                // `runs prune` may have let go of the commit while no run was on it.
                keep::keep(&app.deploy.site, commit).await?;
                return Ok(migration);
            }
        }
    }
}

async fn problems(app: &App, caller: &Caller, run: &mut Run, target: &Resolved) -> Result<Vec<String>> {
    let context = app.runs.context(run).await?;
    let is_locked = context.is_locked(&run.state);
    let [from, to] = app.deploy.site.catalogs.workflow_in_both(run.commit, target.commit, &run.workflow).await?;
    let mut problems = obstacles(caller, &mut run.state, &from, &to);
    if is_locked {
        problems.push("the run is at a lock, and can move once it is past it".to_owned());
    }
    Ok(problems)
}

/// What stands against the caller's moving a state. This also renames its workflows to what they are called there.
pub(super) fn obstacles(caller: &Caller, state: &mut State, from: &Catalog, to: &Catalog) -> Vec<String> {
    let has_lock = |catalog, state: &State| state.frames.first().is_some_and(|it| fit::has_lock(catalog, &it.workflow));
    let had_lock = has_lock(from, state);
    let mut problems = fit::misfits(state, from, to);
    // A detour through a version without the lock would get around it.
    if (had_lock || has_lock(to, state)) && !caller.is_admin_in_person() {
        problems.push("the workflow has a lock, so only an admin's `flowpin runs migrate` moves its runs".to_owned());
    }
    problems
}
