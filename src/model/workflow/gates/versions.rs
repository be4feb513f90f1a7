//! Whether one version of a workflow has the locks of another.

use super::{Gates, is_success, is_task, is_wider, next_after, reach_without};
use crate::model::workflow::diff::pairing::Pairing;
use crate::model::workflow::{Catalog, Node, Workflow};

/// In words, how a run of the `other` version gets by without an approval that the `standard` one needs.
pub fn lacking_lock(standard: (&Catalog, &Workflow), other: (&Catalog, &Workflow)) -> Option<String> {
    let ours = Gates::of(standard.0, standard.1)?;
    let theirs = Gates::of(other.0, other.1);
    ours.workflows.iter().enumerate().find_map(|(index, workflow)| {
        let locks = || workflow.nodes.iter().filter(|node| node.asks_another());
        let gate = locks().next().or_else(|| workflow.nodes.iter().find(|node| ours.is_gate(node)));
        let is_twin = |it: &&&Workflow| workflow.names.iter().any(|name| it.answers_to(name));
        let twin = theirs.as_ref().and_then(|theirs| {
            let twin = if index == 0 { theirs.workflows.first() } else { theirs.workflows.iter().find(is_twin) };
            Some((theirs, *twin?))
        });
        let Some((theirs, twin)) = twin else { return gate.map(lacks) };
        let pairing = Pairing::new(twin, workflow);
        weaker_gate(&ours, theirs, &pairing).or_else(|| way_round(&ours, theirs, &pairing))
    })
}

fn weaker_gate(ours: &Gates<'_>, theirs: &Gates<'_>, pairing: &Pairing<'_>) -> Option<String> {
    let (twin, workflow) = (pairing.before, pairing.after);
    let in_twin = |node: &Node| twin.position(&pairing.old_node(node)?.id);
    let ordinary = reach_without(workflow, workflow.start, |_| false);
    ours.gates_in(workflow).into_iter().find_map(|index| {
        let gate = &workflow.nodes[index];
        let Some(same) = in_twin(gate).filter(|it| theirs.is_gate(&twin.nodes[*it])) else {
            return Some(lacks(gate));
        };
        if is_wider(&twin.nodes[same], gate) {
            return Some(format!("fewer or others may approve its {}", gate.as_gate()));
        }
        // A timeout may lead to what the lock guards, and then a shorter one lets a run get there sooner.
        let (own, theirs) = (gate.timeout, twin.nodes[same].timeout);
        let is_sooner = theirs.is_some_and(|theirs| own.is_none_or(|own| theirs < own));
        let escape = twin.nodes[same].edge("timeout").and_then(|edge| edge.target).filter(|_| is_sooner);
        let (next, escaped) = (next_after(twin, same), reach_without(twin, escape, |it| it == same));
        let is_open = |(at, node): (usize, &Node)| next[at] && escaped[at] && (is_task(node) || is_success(node));
        if twin.nodes.iter().enumerate().any(is_open) {
            return Some(format!("its {} gives way sooner", gate.as_gate()));
        }
        let open = reach_without(workflow, workflow.start, |it| it == index);
        let open_in_twin = reach_without(twin, twin.start, |it| it == same);
        let guarded = || workflow.nodes.iter().enumerate().filter(|(at, _)| ordinary[*at] && !open[*at]).map(|it| it.1);
        let in_their =
            |is_open: bool| twin.nodes.iter().zip(&open_in_twin).filter(move |it| *it.1 == is_open).map(|it| it.0);
        // A task that was rewritten as it moved behind the gate pairs with nothing. Then only the count shows the move.
        let guards_fewer =
            in_their(false).filter(|it| is_task(it)).count() < guarded().filter(|it| is_task(it)).count();
        let is_rewritten = |node: &&Node| is_task(node) && workflow.node(pairing.new_id(&node.id)).is_none();
        let node = guarded().find(|node| in_twin(node).is_some_and(|it| open_in_twin[it]));
        let node = node.or_else(|| in_their(true).find(is_rewritten).filter(|_| guards_fewer))?;
        Some(format!("it gets to `{}` without the {}", node.id, gate.as_gate()))
    })
}

fn lacks(gate: &Node) -> String {
    match gate.asks_another() {
        true => format!("it lacks the {}", gate.as_gate()),
        false => format!("it lacks the approval in the subgraph `{}`", gate.id),
    }
}

/// A teleport, a variable or a condition that leads round a gate in their version, and not in ours.
fn way_round<'a>(ours: &Gates<'a>, theirs: &Gates<'a>, pairing: &Pairing<'a>) -> Option<String> {
    let (twin, workflow) = (pairing.before, pairing.after);
    // A gate that we have given up is none to keep.
    let is_kept = |gate: &'a Node| twin.node(&gate.id).is_none() || workflow.node(pairing.new_id(&gate.id)).is_some();
    let known = ours.shortcuts_in(workflow);
    let is_new = |id| known.iter().all(|it| it.node.id != pairing.new_id(id));
    if let Some(it) = theirs.shortcuts_in(twin).iter().find(|it| is_kept(it.gate) && is_new(&it.node.id)) {
        return Some(format!("its teleport `{}` leads round the {}", it.teleport.id, it.gate.as_gate()));
    }
    let (known, choices) = (ours.choices_in(workflow), theirs.choices_in(twin));
    let is_new = |variable| known.forks.iter().all(|it| it.variable != variable);
    if let Some(fork) = choices.forks.iter().find(|fork| is_kept(fork.gate) && is_new(fork.variable)) {
        return Some(format!("its variable `{}` leads round the {}", fork.variable, fork.gate.as_gate()));
    }
    let mut terms = choices.terms.iter().map(|(gate, terms)| (pairing.new_id(gate), terms));
    let (gate, _) = terms.find(|(gate, terms)| known.terms.get(gate).is_some_and(|ours| ours != *terms))?;
    Some(format!("other conditions or defaults decide whether it needs the lock `{gate}`"))
}
