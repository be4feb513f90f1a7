//! Moving a live run to another commit, where what it has done so far still fits.

use serde::{Deserialize, Serialize};

use super::turn::Change;
use super::{Runs, ensure_running};
use crate::adapters::store::{RunFilter, RunStatus, What};
use crate::model::run::fit::{has_lock, misfits};
use crate::services::access::Caller;
use crate::services::error::Result;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Migration {
    pub execution_id: String,
    pub from: String,
    pub to: String,
    pub commit: String,
    /// Whether the run was moved by this call.
    pub migrated: bool,
    /// What doesn't fit. Empty where the move is possible.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Move<'a> {
    /// Without one, the deployed commit.
    pub pin: Option<&'a str>,
    pub dry_run: bool,
    /// Whether someone who could approve a lock is asking, and not as an agent.
    pub by_admin: bool,
}

impl Runs {
    pub async fn migrate(
        &self,
        caller: &Caller,
        id: &str,
        Move { pin, dry_run, by_admin }: Move<'_>,
    ) -> Result<Migration> {
        let mut turn = self.turn(id).await;
        loop {
            let mut run = turn.load(caller).await?;
            ensure_running(&run)?;
            let spec = pin.map_or(run.workflow.clone(), |pin| {
                format!("{}@{}", run.workflow, pin.rsplit('@').next().unwrap_or(pin))
            });
            let target = self.deployer.resolve(&*self.deployer.live().await, &spec, caller).await?;
            let (context, commit) = (self.setting(&run).await?.context, target.commit.to_string());
            let mut problems = Vec::new();
            if commit != run.commit {
                problems = misfits(&mut run.state, &context.catalog, &target.catalog);
                if context.is_locked(&run.state) {
                    problems.push("the run is at a lock, and can move once it is past it".to_owned());
                }
                // A detour through a version without the lock would get around it.
                let has_locks =
                    has_lock(&context.catalog, &run.workflow) || has_lock(&target.catalog, &target.workflow.name);
                if has_locks && !by_admin {
                    problems.push(
                        "the workflow has a lock, so only an admin's `flowpin runs migrate` moves its runs".to_owned(),
                    );
                }
            }
            let migrated = problems.is_empty() && !dry_run && commit != run.commit;
            let (from, to) = (run.version.clone(), target.version.clone());
            let migration =
                Migration { execution_id: run.id.clone(), from, to, commit: commit.clone(), migrated, problems };
            if !migrated {
                return Ok(migration);
            }
            self.deployer.pin(target.commit).await?;
            let what = What::Migrated {
                by: caller.name.clone(),
                from_version: std::mem::replace(&mut run.version, target.version.clone()),
                from_commit: std::mem::replace(&mut run.commit, commit.clone()),
                version: target.version,
                commit,
            };
            (run.workflow, run.preview) = (target.workflow.name.to_string(), target.preview);
            if turn.commit(&mut Change::new(run, what)).await? {
                self.deployer.pin(target.commit).await?;
                return Ok(migration);
            }
        }
    }

    /// Moves every open run of a workflow that the caller may see.
    pub async fn migrate_all(&self, caller: &Caller, workflow: &str, how: Move<'_>) -> Result<Vec<Migration>> {
        let resolved = self.deployer.find(&*self.deployer.live().await, workflow, caller).await;
        let names = resolved
            .map_or(vec![workflow.to_owned()], |it| it.workflow.names.iter().map(|name| name.inner.clone()).collect());
        let mut migrations = Vec::new();
        for name in names {
            let filter = RunFilter { owner: caller.owner_filter(), workflow: Some(name), ..RunFilter::open() };
            for run in self.store.runs(&filter, usize::MAX, 0).await? {
                match self.migrate(caller, &run.id, how).await {
                    // It ended while the others were being moved.
                    Err(_) if self.load(caller, &run.id).await?.status != RunStatus::Running => {}
                    Err(error) if migrations.is_empty() => return Err(error),
                    // The runs that have been moved must still be reported.
                    result => migrations.push(result.unwrap_or_else(|error| Migration {
                        execution_id: run.id,
                        to: run.version.clone(),
                        from: run.version,
                        commit: run.commit,
                        migrated: false,
                        problems: vec![error.message],
                    })),
                }
            }
        }
        Ok(migrations)
    }
}
