//! The world of a trial's worker: a scratch store, and the person whom the trial describes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::plan::Version;
use super::purse::Purse;
use crate::model::access::{Caller, Principal, Scope};
use crate::model::decision::Decision;
use crate::model::engine::Prompt;
use crate::model::error::{Error, Result};
use crate::model::ids::NodeRef;
use crate::model::roster::GROUP;
use crate::model::run::{LockSummary, RunSummary, Usage};
use crate::model::trial::node_name;
use crate::model::workflow::checks::Event;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::trial::Part;
use crate::model::workflow::{Kind, Node};
use crate::services::api::{Api, Approve, Decline, Duty, Remote, SendSignal, SkipWait, Task};
use crate::services::worker::{Halt, Host, Setup, Worker};

pub struct Stage {
    pub api: Api,
    pub version: Version,
    /// The first for a node counts.
    pub parts: Vec<Part>,
    pub setup: Setup,
    pub purse: Rc<Purse>,
    /// Whether the purse has refused a turn.
    pub is_cut_short: Cell<bool>,
    /// By node, how often the person has acted.
    pub visits: RefCell<HashMap<String, usize>>,
    /// All that were hired. They refer to the stage, so it lives until this is emptied.
    pub workers: RefCell<Vec<Rc<Worker<Actor>>>>,
}

/// One worker's place on the stage.
pub struct Actor {
    stage: Rc<Stage>,
    caller: Caller,
}

fn named(name: &str) -> Caller {
    Principal::machine(name, Scope::Admin).into()
}

impl Stage {
    pub fn hire(self: &Rc<Self>, caller: Caller) -> Result<Rc<Worker<Actor>>> {
        let worker = Rc::new(Worker::new(Actor { stage: self.clone(), caller }, self.setup.clone())?);
        self.workers.borrow_mut().push(worker.clone());
        Ok(worker)
    }

    /// Ends every process that the workers have started.
    pub async fn end_processes(&self) {
        let workers = self.workers.borrow().clone();
        for worker in workers {
            worker.quit().await;
        }
    }

    fn node_of(&self, run: &RunSummary) -> Option<&Node> {
        let NodeRef { subgraph, node } = NodeRef::parse(&run.current_node_id);
        self.version.catalog.workflow(subgraph.unwrap_or(&run.workflow_id))?.node(node)
    }

    /// What the person does at this visit of the run's node.
    fn action(&self, run: &RunSummary) -> Option<&Action> {
        let (name, node) = (node_name(run, &run.current_node_id), self.node_of(run)?);
        let part = self.parts.iter().find(|part| *part.node == name && part.suits(node))?;
        let visit = self.visits.borrow().get(&name).copied().unwrap_or(0);
        part.actions.get(visit).or(part.actions.last()).map(|action| &action.inner)
    }

    fn count_visit(&self, run: &RunSummary) {
        *self.visits.borrow_mut().entry(node_name(run, &run.current_node_id)).or_default() += 1;
    }

    /// The person stands for as many as the lock needs.
    async fn decide(&self, run: &RunSummary, lock: &LockSummary, decision: &Decision) -> Result<()> {
        let groups: Vec<String> =
            lock.approvers.iter().filter_map(|it| it.strip_prefix(GROUP)).map(str::to_owned).collect();
        let anyone = (1..).map(|number| format!("person-{number}"));
        let listed = lock.approvers.iter().filter(|name| **name != run.owner && !name.starts_with(GROUP)).cloned();
        for name in listed.chain(anyone).take(lock.quorum.max(1)) {
            let person = Caller::from(Principal { groups: groups.clone(), ..Principal::machine(&name, Scope::Admin) });
            let (id, lock, remark) = (run.execution_id.clone(), Some(lock.id.clone()), decision.remark.clone());
            if decision.is_decline() {
                return self
                    .api
                    .call(&person, Decline { id, lock, reason: remark.unwrap_or_default() })
                    .await
                    .map(drop);
            }
            self.api.call(&person, Approve { id, lock, comment: remark }).await?;
        }
        Ok(())
    }
}

impl Host for Actor {
    async fn call<O: Remote>(&self, operation: O) -> Result<O::Output> {
        self.stage.api.call(&self.caller, operation).await
    }

    fn tell(&self, _: Option<&RunSummary>, _: &str) {}

    async fn ask_person(&self, run: &RunSummary, _: &Prompt, faults: &[String]) -> Result<Value> {
        let (Some(Action::Answer(answer)), []) = (self.stage.action(run), faults) else {
            let node = &run.current_node_id;
            return Err(Error::refused(format!("the trial's reply at `{node}` was rejected: {}", faults.join("; "))));
        };
        self.stage.count_visit(run);
        Ok(answer.clone())
    }

    async fn stand_in(&self, Task { run, duty, .. }: &Task) -> Result<bool, Halt> {
        let (stage, id) = (&self.stage, run.execution_id.clone());
        match (stage.action(run), stage.node_of(run).map(|node| &node.kind), run.closed_lock()) {
            (Some(Action::Answer(_)), ..) => return Ok(false),
            // It has what it was waiting for, and is about to move on.
            (.., None) if matches!(duty, Duty::Wait(_)) && run.awaited_event.is_none() => return Ok(false),
            (_, Some(Kind::Delegate(delegate)), _)
                if let Some(name) = delegate.workers.iter().find(|it| **it != run.owner) =>
            {
                Box::pin(stage.hire(named(name))?.serve(true)).await.map_err(Halt::Broken)?;
            }
            (Some(Action::Decide(decision)), _, Some(lock)) => stage.decide(run, lock, decision).await?,
            (Some(Action::Signal(signal)), Some(Kind::Wait(Event::Signal { senders, .. })), _) => {
                let sender = named(senders.first().unwrap_or(&signal.by));
                let send =
                    SendSignal { id, name: signal.name.clone(), data: signal.data.clone(), failed: signal.failed };
                stage.api.call(&sender, send).await?;
            }
            _ if stage.api.call(&Caller::local(), SkipWait(id.clone())).await? => {}
            _ => {
                let node = node_name(run, &run.current_node_id);
                return Err(Halt::Stop(format!(
                    "it waits at `{node}`, for which the trial has nothing under `person`"
                )));
            }
        }
        stage.count_visit(run);
        Ok(true)
    }

    fn ensure_may_spend(&self) -> Result<()> {
        self.stage.purse.ensure_enough_left().inspect_err(|_| self.stage.is_cut_short.set(true))
    }

    fn note_spent(&self, usage: &Usage) {
        self.stage.purse.spend(usage.tokens());
    }
}
