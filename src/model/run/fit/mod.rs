//! Whether a run can go on under another commit.

mod ahead;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use self::ahead::{Lack, Miss, Position, Way};
use crate::model::engine::{Frame, State};
use crate::model::evidence::Evidence;
use crate::model::workflow::diff::pairing::Pairing;
use crate::model::workflow::gates::Gates;
use crate::model::workflow::path::Path;
use crate::model::workflow::value::same;
use crate::model::workflow::{Catalog, Kind, Workflow, checks};

/// Whether the workflow, or a subgraph that it runs, has a `lock` node or an independent child.
pub fn has_lock(catalog: &Catalog, name: &str) -> bool {
    catalog.workflow(name).is_some_and(|workflow| Gates::of(catalog, workflow).is_some())
}

/// The state as it goes on under the new catalog, or else what stands against that.
///
/// Without the old catalog, nothing shows that a value was missing or amiss already, so every such value stands against it.
pub fn migrated(state: &State, old: Option<&Catalog>, new: &Catalog) -> Result<State, Vec<String>> {
    let mut problems = Vec::new();
    // What the frame around this one calls, and what it expects back under each catalog.
    let mut called: Option<&str> = None;
    let mut old_outputs: Vec<&Path> = Vec::new();
    let mut new_outputs: Vec<&Path> = Vec::new();
    for (depth, frame @ Frame { workflow: name, node: id, .. }) in state.frames.iter().enumerate() {
        let Some((before, after)) = old.unwrap_or(new).workflow(name).zip(new.workflow(name)) else {
            problems.push(format!("the workflow `{name}` is gone"));
            break;
        };
        if called.take().is_some_and(|called| new.workflow(called).is_none_or(|called| called.name != after.name)) {
            problems.push(format!("the subgraph node no longer calls `{name}`, which the run is inside"));
        }
        let Some((was, is)) = before.position(id).zip(after.position(id)) else {
            problems.push(format!("the node `{id}`, where the run stands, is gone"));
            old_outputs.clear();
            new_outputs.clear();
            continue;
        };
        let node = &after.nodes[is];
        if let Kind::Subgraph(subgraph) = &node.kind {
            called = Some(&subgraph.child);
        }
        let is_innermost = depth + 1 == state.frames.len();
        if before.nodes[was].type_name != node.type_name || is_innermost == called.is_some() {
            problems.push(format!("the node `{id}`, where the run stands, is now a `{}`", node.type_name));
        }
        let terms = |workflow: &Workflow, node| {
            ["status", "signal", "senders", "timeout"].map(|key| workflow.source(node)[key].clone())
        };
        let waits_by_its_terms = is_innermost && (node.is_wait() || node.directive().is_some()) && !state.is_released();
        if waits_by_its_terms && terms(before, &before.nodes[was]) != terms(after, node) {
            problems.push(format!(
                "the node `{id}`, where the run stands, now waits for something else or for another time"
            ));
        }
        let retyped = retyped_values(frame, old.map(|_| &**before), after);
        let staying =
            old.map(|catalog| Position { catalog, workflow: before, node: was, frame }.look_ahead(&old_outputs, &[]));
        let moving = Position { catalog: new, workflow: after, node: is, frame }.look_ahead(&new_outputs, &retyped);
        let missed_anyway = staying.as_ref().map_or(&[][..], |staying| &staying.misses);
        problems.extend(new_misses(missed_anyway, &moving.misses, &Pairing::new(before, after), new));
        old_outputs = staying.map(|staying| staying.awaited_outputs).unwrap_or_default();
        new_outputs = moving.awaited_outputs;
    }
    if !problems.is_empty() {
        return Err(problems);
    }
    let mut moved = renamed(state.clone(), new);
    if !old.is_some_and(|old| has_same_checks(state, old, new)) {
        moved.rest_on(Evidence::Claimed);
    }
    Ok(moved)
}

/// Otherwise, what the run has passed so far says nothing about the new version's checks.
fn has_same_checks(state: &State, old: &Catalog, new: &Catalog) -> bool {
    let both = state.frames.first().and_then(|it| old.workflow(&it.workflow).zip(new.workflow(&it.workflow)));
    both.is_some_and(|(before, after)| checks::altered((new, after), (old, before)).is_none())
}

/// Whether the task that the run stands at has gained or lost a `humanGate`, or asks the user in other words.
pub fn has_another_gate(state: &State, old: &Catalog, new: &Catalog) -> bool {
    let asked = |catalog: &Catalog| {
        let frame = state.frames.last()?;
        let workflow = catalog.workflow(&frame.workflow)?;
        let source = workflow.source(workflow.nodes.get(workflow.position(&frame.node)?)?);
        Some([source.get("humanGate")?.clone(), source["directive"].clone()])
    };
    asked(old) != asked(new)
}

/// The state with its workflows under the names that they have in the catalog.
pub fn renamed(mut state: State, catalog: &Catalog) -> State {
    for frame in &mut state.frames {
        if let Some(workflow) = catalog.workflow(&frame.workflow) {
            frame.workflow = workflow.name.to_string();
        }
    }
    state
}

/// The variables whose schema changed so that it refuses the value that the run holds, each with the reason.
fn retyped_values<'a>(frame: &Frame, before: Option<&Workflow>, after: &'a Workflow) -> Vec<(&'a str, String)> {
    let earlier = |name: &String| before?.registry.get(name);
    let changed =
        after.registry.iter().filter(|(name, schema)| earlier(name).is_none_or(|it| !same(&it.shown, &schema.shown)));
    changed
        .filter_map(|(name, schema)| {
            let mismatch = schema.mismatches(&frame.variables.get(name)?.value).pop()?;
            Some((name.as_str(), mismatch.to_string()))
        })
        .collect()
}

/// Words what the run lacks only if it moves, once for each name. What it would miss anyway is no reason to stay.
fn new_misses(staying: &[Miss<'_>], moving: &[Miss<'_>], pairing: &Pairing<'_>, new: &Catalog) -> Vec<String> {
    // A miss on a detour excuses only the same reader, or else one teleport would excuse nearly every name.
    let mut missed_anyway = HashSet::new();
    for miss in staying {
        let Some(workflow) = new.workflow(&miss.workflow.name) else { continue };
        let reader = match miss.way {
            Way::Direct => None,
            _ if miss.workflow.name == pairing.before.name => Some(pairing.new_id(miss.reader)),
            _ => Some(miss.reader),
        };
        missed_anyway.insert((&workflow.name, &miss.name, miss.way, reader));
    }
    let is_missed_anyway = |miss: &Miss<'_>| {
        let on = |way, reader| missed_anyway.contains(&(&miss.workflow.name, &miss.name, way, reader));
        on(Way::Direct, None) || Way::ALL.into_iter().any(|way| way <= miss.way && on(way, Some(miss.reader)))
    };
    let mut misses: Vec<_> = moving.iter().filter(|miss| miss.lack != Lack::Unset || !is_missed_anyway(miss)).collect();
    misses.sort_by_key(|miss| (&miss.name, &miss.workflow.name, miss.way));
    misses.dedup_by_key(|miss| (&miss.name, &miss.workflow.name));
    misses.into_iter().map(|miss| describe(miss, pairing.after)).collect()
}

fn describe(miss: &Miss<'_>, current: &Workflow) -> String {
    let Miss { workflow, reader, name, .. } = miss;
    let reader = if workflow.name == current.name { reader.to_string() } else { format!("{}/{reader}", workflow.name) };
    let when = match miss.way {
        Way::Direct => "",
        Way::Failure => "after an `error` connection, ",
        Way::Teleport => "after a teleport, ",
    };
    match miss.lack {
        Lack::Unset => format!("{when}`{reader}` reads `{name}`, which this run has not set"),
        Lack::Retyped(why) => format!("{when}`{reader}` reads `{name}`, whose value no longer fits: {why}"),
    }
}
