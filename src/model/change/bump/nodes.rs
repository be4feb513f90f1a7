//! The reasons that lie in nodes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Bump, Reason, schema};
use crate::model::workflow::diff::keyed::{ChangedKey, changed_fields};
use crate::model::workflow::diff::pairing::{Pairing, Reroute};
use crate::model::workflow::diff::{self, NodeDiff};
use crate::model::workflow::model::IDLE_CONNECTIONS;
use crate::model::workflow::parse::DISPLAY_KEYS;
use crate::model::workflow::{Kind, Node, Workflow};

const PROSE_KEYS: [&str; 5] = ["directive", "completionCondition", "hint", "message", "reason"];

pub fn reasons(before: &Workflow, after: &Workflow) -> Vec<Reason> {
    let pairing = Pairing::new(before, after);
    let mut reasons: Vec<Reason> = pairing.removed().map(|old| lost(old, format!("removed `{}`", old.id))).collect();
    for difference in diff::nodes(&pairing) {
        let Some(new) = difference.new else { continue };
        let Some(old) = difference.old else {
            reasons.push(Bump::Minor.because(format!("added `{}`", new.id)));
            continue;
        };
        if old.id != new.id {
            reasons.push(lost(old, format!("renamed `{}` to `{}`", old.id, new.id)));
        }
        if old.type_name == new.type_name {
            reasons.extend(changed(&difference, old, new));
        } else {
            reasons.push(lost(old, format!("retyped `{}` from {} to {}", new.id, old.type_name, new.type_name)));
        }
    }
    // The outputs of an end that still exists were compared above. These are the outputs of ends that are gone.
    let still_given: BTreeSet<&str> = after.nodes.iter().flat_map(outputs).collect();
    let gone = before.nodes.iter().filter(|old| !after.node(pairing.new_id(&old.id)).is_some_and(Node::is_end));
    for name in gone.flat_map(outputs).collect::<BTreeSet<_>>().difference(&still_given) {
        reasons.push(Bump::Major.because(format!("`{name}` is no longer in any `finalOutput`")));
    }
    reasons
}

/// Scripts and waiting runs know a pausing node by its id and type. Nothing outside depends on any other node.
fn lost(old: &Node, what: String) -> Reason {
    if old.pauses() { Bump::Major.because(format!("{what} (a node that pauses)")) } else { Bump::Minor.because(what) }
}

fn outputs(node: &Node) -> BTreeSet<&str> {
    match &node.kind {
        Kind::End { output, .. } => output.iter().map(|name| name.as_str()).collect(),
        _ => BTreeSet::new(),
    }
}

fn changed(node: &NodeDiff<'_>, old: &Node, new: &Node) -> Vec<Reason> {
    // These compare the typed model and not the JSON, because an answer's schema also changes with the registry.
    let mut found = schema::of_answer(old.directive(), new.directive()).reasons;
    let schema_explained = !found.is_empty();
    found.extend(node.reroutes.iter().map(|reroute| rerouted(reroute, new)));
    let was = outputs(old);
    let is = outputs(new);
    found.extend(was.difference(&is).map(|name| Bump::Major.because(format!("no longer outputs `{name}`"))));
    found.extend(is.difference(&was).map(|name| Bump::Minor.because(format!("now outputs `{name}`"))));

    let mut reworded = false;
    for difference @ (key, ..) in node.fields.iter().copied() {
        let bump = match key {
            "inputSchema" if schema_explained => continue,
            "finalOutput" if was != is => continue,
            _ if PROSE_KEYS.contains(&key) || only_label(difference) => {
                reworded = true;
                continue;
            }
            // Whatever in these matters to a run has a reason of its own: `initialData` has one for each variable.
            "inputSchema" | "finalOutput" | "initialData" => Bump::Patch,
            _ if DISPLAY_KEYS.contains(&key) => Bump::Patch,
            _ => Bump::Minor,
        };
        found.push(bump.because(format!("changed `{key}`")));
    }
    let subject = format!("`{}`", new.id);
    let reworded = reworded.then(|| Bump::Patch.because(format!("reworded {subject}")));
    found.iter().map(|reason| reason.within(&subject)).chain(reworded).collect()
}

fn only_label(difference: ChangedKey<'_>) -> bool {
    let ("humanGate", Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) = difference else { return false };
    changed_fields(old, new).all(|(key, ..)| key == "label")
}

fn rerouted(Reroute { key, from, to }: &Reroute<'_>, node: &Node) -> Reason {
    let bump = if IDLE_CONNECTIONS.contains(key) && !node.can_take(key) { Bump::Patch } else { Bump::Minor };
    bump.because(match (from, to) {
        (Some(from), Some(to)) => format!("`{key}` now leads to `{to}`, not `{from}`"),
        (None, Some(to)) => format!("new connection `{key}` to `{to}`"),
        (_, None) => format!("removed connection `{key}`"),
    })
}
