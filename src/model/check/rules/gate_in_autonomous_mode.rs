use std::collections::BTreeMap;

use serde_json::Value;

use super::prelude::*;
use crate::model::check::facts::steps::MODE;
use crate::model::check::findings::MOST;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::flow::writes::Written;
use crate::model::workflow::schema::options;

pub static RULE: Rule = Rule {
    id: "gate-in-autonomous-mode",
    level: Level::Warning,
    summary: "An autonomous run can still get to a step that a mode condition routes around.",
    why: "With `operating_mode` set to `autonomous`, nobody is there to answer. One connection that leads straight \
          to an approval, often from a repair loop, stalls the run. Send every connection through the mode \
          condition. The mode has exactly two values, `autonomous` and `interactive`.",
    bad: &[
        Top(r#"
            "variableRegistry": {"operating_mode": {"type": "string", "enum": ["autonomous", "interactive"],
                                                    "default": "interactive"}}"#),
        Nodes(
            r#"
            {"id": "mode", "type": "condition", "connections": {"true": "work", "false": "approve"},
             "condition": {"operator": "eq", "left": {"contextPath": "operating_mode"}, "right": "autonomous"}},
            {"id": "approve", "type": "lock", "reason": "Approve the plan", "connections": {"unlocked": "work"}},
            {"id": "work", "type": "agent-directive", "directive": "Follow the plan, or write a new one.",
             "inputSchema": {"properties": {"plan": {"type": "string"}}},
             "cases": [{"when": {"operator": "exists", "value": {"contextPath": "plan"}}, "output": "replanned"}],
             "connections": {"success": "end", "replanned": "approve"}}"#,
        ),
    ],
    good: Fix(r#""replanned": "approve""#, r#""replanned": "mode""#),
    finders: &[Finder::Workflow(declaration), Finder::Workflow(gates)],
};

const MODES: [&str; 2] = ["autonomous", "interactive"];

fn declaration(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let mut require = |schema: &Value, at: Pointer| {
        let has_both =
            |listed: &[Value]| listed.len() == 2 && MODES.iter().all(|mode| listed.iter().any(|it| it == mode));
        if !options(schema).is_some_and(has_both) {
            let message = format!("`{MODE}` must take exactly the values `autonomous` and `interactive`");
            out.add(at, message, r#"give it `"enum": ["autonomous", "interactive"]`"#);
        }
    };
    if let Some(schema) = workflow.registry.get(MODE) {
        return require(&schema.shown, registry_entry(MODE));
    }
    for write in facts.writes().of(MODE) {
        if let Written::Answer(schema) = write.value {
            require(schema, workflow.nodes[write.node].at().join("/inputSchema/properties").key(MODE));
        }
    }
}

fn gates(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let reads_mode = |node: &Node| node.routing.cases.iter().flat_map(|it| it.when.paths()).any(|it| it.0.root == MODE);
    let switches: Vec<usize> = (0..nodes.len()).filter(|index| reads_mode(&nodes[*index])).collect();
    if switches.is_empty() {
        return;
    }
    let [autonomous, interactive] = MODES.map(Value::from);
    let targets = |node, mode| -> Vec<usize> {
        facts.routes().edges_given(node, (MODE, Some(mode))).iter().filter_map(|edge| edge.target).collect()
    };
    let (reached, _) = facts.routes().search(facts.workflow.start, (MODE, Some(&autonomous)), |_, _| true, |_| false);
    let mut gates = BTreeMap::new();
    for switch in switches {
        let taken = targets(switch, &autonomous);
        let avoided = targets(switch, &interactive).into_iter().filter(|to| !taken.contains(to));
        gates.extend(
            avoided.filter_map(|to| first_pause(facts, to)).filter(|it| reached.has(*it)).map(|it| (it, switch)),
        );
    }
    for (gate, switch) in gates.into_iter().take(MOST) {
        // A step that every branch comes back to is not skipped by the mode, since no run can end without it.
        let onward = |node| if node == gate { Vec::new() } else { targets(node, &autonomous) };
        let around = Graph::flood(nodes.len(), [switch], onward);
        let is_skipped = nodes.iter().zip(around).any(|(node, is_reached)| is_reached && node.is_end());
        if !is_skipped || !out.wants(&nodes[gate].at().into()) {
            continue;
        }
        let path = reached.path_to(gate);
        let Some(&[from, _]) = path.last_chunk() else { continue };
        out.add(
            facts.connection(from, gate),
            format!("an autonomous run can still get to `{}`: {}", nodes[gate].id, facts.trail(&path)),
            format!("lead this path to `{}`, which routes around it", nodes[switch].id),
        );
    }
}

/// The step that a branch waits at, past the notifications and assignments that announce it.
fn first_pause(facts: &Facts<'_>, branch: usize) -> Option<usize> {
    let nodes = &facts.workflow.nodes;
    let onward = |index: &usize| {
        let node = &nodes[*index];
        if node.routing.cases.is_empty() { node.edge(node.routing.otherwise)?.target } else { None }
    };
    std::iter::successors(Some(branch), onward).take(8).find(|index| nodes[*index].pauses())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_path_and_the_condition() {
        says(RULE.on_bad(&[]), "start → mode → work → approve; lead this path to `mode`");
    }

    #[test]
    fn the_condition_may_test_for_the_other_mode() {
        let swapped = (r#""true": "work", "false": "approve""#, r#""true": "approve", "false": "work""#);
        let edits = [swapped, (r#""right": "autonomous""#, r#""right": "interactive""#)];
        says(RULE.on_bad(&edits), "`approve`");
        silent(RULE.on_good(&edits));
    }

    #[test]
    fn a_step_where_the_branches_meet_is_no_gate() {
        silent(RULE.on_bad(&[
            (r#""success": "end""#, r#""success": "approve""#),
            (r#""unlocked": "work""#, r#""unlocked": "end""#),
        ]));
    }

    #[test]
    fn the_mode_has_two_values() {
        says(RULE.on_good(&[(r#""interactive"]"#, r#""interactive", "auto"]"#)]), "exactly the values");
    }
}
