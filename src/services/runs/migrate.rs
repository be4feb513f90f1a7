//! Moving a live run to another commit, where what it has done so far still fits.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::turn::Change;
use super::{Runs, ensure_running};
use crate::adapters::store::{RunFilter, RunStatus, What};
use crate::model::check::facts::{names, reads};
use crate::model::engine::{Frame, State};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::value::same;
use crate::model::workflow::{Catalog, Kind, Workflow};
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
            (run.workflow, run.preview) = (target.workflow.name.clone(), target.preview);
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

fn has_lock(catalog: &Catalog, name: &str) -> bool {
    let Some(workflow) = catalog.workflow(name) else { return false };
    let mut nodes =
        catalog.reach(workflow).workflows.into_values().chain([workflow]).flat_map(|workflow| &workflow.nodes);
    nodes.any(|node| matches!(node.kind, Kind::Lock { .. }))
}

/// What stands against continuing the state on the new catalog. Follows renamed workflows in the state.
fn misfits(state: &mut State, old: &Catalog, new: &Catalog) -> Vec<String> {
    let (mut problems, mut called) = (Vec::new(), None);
    for frame in &mut state.frames {
        let (name, id) = (frame.workflow.clone(), frame.node.clone());
        let Some((before, after)) = old.workflow(&name).zip(new.workflow(&name)) else {
            problems.push(format!("the workflow `{name}` is gone"));
            break;
        };
        if called.take().is_some_and(|called: &str| new.workflow(called).is_none_or(|called| called.name != after.name))
        {
            problems.push(format!("the subgraph node no longer calls `{name}`, which the run is inside"));
        }
        let Some((was, is)) = before.node(&id).zip(after.node(&id)) else {
            problems.push(format!("the node `{id}`, where the run stands, is gone"));
            continue;
        };
        if was.type_name != is.type_name {
            problems.push(format!("the node `{id}`, where the run stands, is now a `{}`", is.type_name));
        }
        if let Kind::Subgraph(subgraph) = &is.kind {
            called = Some(&subgraph.child);
        }
        // A value that the run would have missed anyway is no reason to stay.
        let missed_anyway: BTreeSet<_> =
            read_before_set(old, before, frame).into_keys().filter(|name| !has(before, frame, name)).collect();
        for (variable, reader) in read_before_set(new, after, frame) {
            let schema = after.registry.get(&variable);
            let changed =
                schema.filter(|now| before.registry.get(&variable).is_none_or(|was| !same(&was.shown, &now.shown)));
            let held = frame.variables.get(&variable).zip(changed);
            if let Some(miss) = held.and_then(|(held, schema)| schema.mismatches(&held.value).pop()) {
                problems.push(format!("`{reader}` reads `{variable}`, whose value no longer fits: {miss}"));
            } else if !has(after, frame, &variable) && !missed_anyway.contains(&variable) {
                problems.push(format!("`{reader}` reads `{variable}`, which this run has not set"));
            }
        }
        frame.workflow.clone_from(&after.name);
    }
    problems
}

/// Whether the frame has a value for a name, or for `node-id.field`.
fn has(workflow: &Workflow, frame: &Frame, name: &str) -> bool {
    let (root, field) = name.split_once('.').map_or((name, None), |(root, field)| (root, Some(field)));
    let variable = frame.variables.get(root).or(workflow.defaults.get(root));
    variable.is_some_and(|variable| field.is_none_or(|field| variable.value.get(field).is_some()))
}

/// The names that some path from the frame's node reads before anything sets them, each with a node that does.
fn read_before_set(catalog: &Catalog, workflow: &Workflow, frame: &Frame) -> BTreeMap<String, String> {
    let mut readers: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for read in reads::of(catalog, workflow)
        .iter()
        .filter(|read| !read.guarded && !read.in_each && !read.path.is_all_variables())
    {
        let root = &read.path.root;
        let field = read.path.field().filter(|_| workflow.node(root).is_some());
        let name = field.map_or(root.clone(), |field| format!("{root}.{field}"));
        // A read inside a default or a playbook has no node, and counts as one at the current node.
        let node = read.node.or(workflow.position(&frame.node));
        readers.entry(name).or_default().extend(node.filter(|_| !BUILT_IN_NAMES.contains(&root.as_str())));
    }
    let first_reader = |name: &str, nodes: &BTreeSet<usize>| {
        let root = name.split('.').next().unwrap_or(name);
        let (mut pending, mut seen) = (vec![workflow.position(&frame.node)?], BTreeSet::new());
        while let Some(index) = pending.pop() {
            let node = &workflow.nodes[index];
            let sets = node.id == root || names::globals(workflow, node).iter().any(|(set, _)| *set == root);
            // A node that pauses reads its own answer in its cases, so only its texts come before its writes.
            let in_text = || node.texts.iter().any(|text| text.references().iter().any(|it| it.path.root == root));
            if nodes.contains(&index) && (!sets || !node.pauses() || in_text()) {
                return Some(node.id.clone());
            }
            if !sets && seen.insert(index) {
                pending.extend(node.exits().map(|(_, target)| target));
            }
        }
        None
    };
    readers.iter().filter_map(|(name, nodes)| Some((name.clone(), first_reader(name, nodes)?))).collect()
}
