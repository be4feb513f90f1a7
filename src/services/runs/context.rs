//! What the engine needs to know about a run.

use std::sync::Arc;

use super::Runs;
use crate::adapters::system;
use crate::model::engine::{Context, Identity, Trail};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::{Ledger, Unit};
use crate::model::run::Run;
use crate::model::workflow::Catalog;

/// The engine's context for one step, and where its playbooks come from.
pub struct StepContext {
    pub engine: Context,
    pub playbooks_commit: CommitId,
    ledger: Arc<Ledger>,
}

impl StepContext {
    /// The version of a playbook that a step of the run has used.
    pub fn playbook_version(&self, name: &str, run: &Run, trail: &Trail) -> String {
        if trail.playbook_fallbacks.contains_key(name) {
            return self.ledger.label(&Unit::playbook(name), run.commit, &self.engine.catalog);
        }
        self.ledger.label(&Unit::playbook(name), self.playbooks_commit, &self.engine.playbooks)
    }
}

impl Runs {
    /// The run on its own commit, for work that renders no text. This never waits for a deploy.
    pub async fn context(&self, run: &Run) -> Result<Context> {
        self.context_at(run, run.commit, &run.workflow).await
    }

    /// The same on a commit that it was on before, where its workflow may have had another name.
    pub(super) async fn context_at(&self, run: &Run, commit: CommitId, workflow: &str) -> Result<Context> {
        let catalog = self.deploy.site.catalogs.workflow(commit, workflow).await?;
        let identity = Identity {
            id: run.id.to_string(),
            workflow: workflow.to_owned(),
            url: self.url(&run.id),
            depth: run.depth(),
            task_title: run.task_title.clone(),
            label: run.label.clone(),
        };
        Ok(Context { playbooks: catalog.clone(), catalog, run: Arc::new(identity), now: system::now() })
    }

    /// The run with the playbooks that it reads now. This waits only for a deploy that changes a live one of those.
    pub async fn step_context(&self, run: &Run) -> Result<StepContext> {
        let mut engine = self.context(run).await?;
        let (catalogs, reconciler) = (&self.deploy.site.catalogs, &self.deploy.reconciler);
        // A migration may have brought a variable along whose playbook the run's version doesn't use.
        let mut carried = run.state.playbooks_in_variables();
        carried.retain(|name| engine.catalog.used_playbook(name).is_none());
        let workflow = engine.catalog.workflow(&run.workflow);
        let Some(workflow) =
            workflow.filter(|it| !(it.playbooks.is_empty() && it.calls.is_empty() && carried.is_empty()))
        else {
            return Ok(StepContext { engine, playbooks_commit: run.commit, ledger: Arc::default() });
        };
        let (playbooks_commit, ledger) = if run.live_playbooks {
            let snapshot = reconciler.with_playbooks_of(&engine.catalog, workflow).await;
            (snapshot.deployed.as_ref().map_or(run.commit, |deployed| deployed.commit), snapshot.ledger()?.clone())
        } else {
            (run.commit, reconciler.recorded().await?)
        };
        if !carried.is_empty() {
            [engine.catalog, engine.playbooks] = Box::pin(self.with_playbooks(run, playbooks_commit, &carried)).await?;
        } else if playbooks_commit != run.commit {
            [engine.catalog, engine.playbooks] =
                catalogs.workflow_in_both(run.commit, playbooks_commit, &run.workflow).await?;
        }
        Ok(StepContext { engine, playbooks_commit, ledger })
    }

    /// The run's workflow and these playbooks, in its own commit and in another.
    async fn with_playbooks(&self, run: &Run, other: CommitId, names: &[String]) -> Result<[Arc<Catalog>; 2]> {
        let catalogs = &self.deploy.site.catalogs;
        let both = [catalogs.inventory(run.commit).await?, catalogs.inventory(other).await?];
        let sides = || {
            both.each_ref().map(|it| {
                let playbooks = names.iter().filter_map(|name| it.playbook_item(name));
                (it, playbooks.chain(it.workflow_item(&run.workflow)).collect())
            })
        };
        catalogs.load(|blobs| Catalog::load_together(sides(), blobs)).await
    }
}
