//! Whether one version of a workflow has the locks of another.

use super::{Gates, reach_without};
use crate::model::workflow::diff::pairing::Pairing;
use crate::model::workflow::{Catalog, Kind, Node, Workflow};

/// In words, how a run of the `other` version gets by without an approval that the `standard` one needs.
pub fn lacking_lock(standard: (&Catalog, &Workflow), other: (&Catalog, &Workflow)) -> Option<String> {
    let ours = Gates::of(standard.0, standard.1)?;
    let theirs = Gates::of(other.0, other.1);
    ours.workflows.iter().enumerate().find_map(|(index, workflow)| {
        let locks = || workflow.nodes.iter().filter(|node| node.is_lock());
        let gate = locks().next().or_else(|| workflow.nodes.iter().find(|node| ours.is_gate(node)));
        let is_twin = |it: &&&Workflow| workflow.names.iter().any(|name| it.answers_to(name));
        let twin = theirs.as_ref().and_then(|theirs| {
            let twin = if index == 0 { theirs.workflows.first() } else { theirs.workflows.iter().find(is_twin) };
            Some((theirs, *twin?))
        });
        let Some((theirs, twin)) = twin else { return gate.map(|gate| format!("it lacks the lock `{}`", gate.id)) };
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
            return Some(format!("it lacks the lock `{}`", gate.id));
        };
        if is_wider(&twin.nodes[same], gate) {
            return Some(format!("others may approve its lock `{}`", gate.id));
        }
        let open = reach_without(workflow, workflow.start, |it| it == index);
        let open_in_twin = reach_without(twin, twin.start, |it| it == same);
        let guarded = workflow.nodes.iter().enumerate().filter(|(at, _)| ordinary[*at] && !open[*at]);
        let (_, node) = guarded.into_iter().find(|(_, node)| in_twin(node).is_some_and(|it| open_in_twin[it]))?;
        Some(format!("it gets to `{}` without the lock `{}`", node.id, gate.id))
    })
}

fn is_wider(lock: &Node, standard: &Node) -> bool {
    match (&lock.kind, &standard.kind) {
        (Kind::Lock { approvers, .. }, Kind::Lock { approvers: named, .. }) if !named.is_empty() => {
            approvers.is_empty() || approvers.iter().any(|name| !named.contains(name))
        }
        _ => false,
    }
}

/// A teleport or a variable that leads round a gate in their version, and not in ours.
fn way_round<'a>(ours: &Gates<'a>, theirs: &Gates<'a>, pairing: &Pairing<'a>) -> Option<String> {
    let (twin, workflow) = (pairing.before, pairing.after);
    // A gate that we have given up is none to keep.
    let is_kept = |gate: &'a Node| twin.node(&gate.id).is_none() || workflow.node(pairing.new_id(&gate.id)).is_some();
    let known = ours.shortcuts_in(workflow);
    let is_new = |id| known.iter().all(|it| it.node.id != pairing.new_id(id));
    if let Some(it) = theirs.shortcuts_in(twin).iter().find(|it| is_kept(it.gate) && is_new(&it.node.id)) {
        return Some(format!("its teleport `{}` leads round the lock `{}`", it.teleport.id, it.gate.id));
    }
    let known = ours.forks_in(workflow, &ours.deciding());
    let forks = theirs.forks_in(twin, &theirs.deciding());
    let fork = forks.iter().find(|fork| is_kept(fork.gate) && known.iter().all(|it| it.variable != fork.variable))?;
    Some(format!("its variable `{}` leads round the lock `{}`", fork.variable, fork.gate.id))
}
