//! Whether a run can go on under another commit.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::check::facts::{names, reads};
use crate::model::engine::{Frame, State};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::value::same;
use crate::model::workflow::{Catalog, Kind, Workflow};

pub fn has_lock(catalog: &Catalog, name: &str) -> bool {
    let Some(workflow) = catalog.workflow(name) else { return false };
    let mut nodes =
        catalog.reach(workflow).workflows.into_values().chain([workflow]).flat_map(|workflow| &workflow.nodes);
    nodes.any(|node| matches!(node.kind, Kind::Lock { .. }))
}

/// What stands against continuing the state on the new catalog. Follows renamed workflows in the state.
pub fn misfits(state: &mut State, old: &Catalog, new: &Catalog) -> Vec<String> {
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
        frame.workflow = after.name.to_string();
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
