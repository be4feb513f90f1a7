use super::prelude::*;
use crate::model::workflow::flow::graph::{Graph, can_teleport, is_broken};

pub static RULE: Rule = Rule {
    id: "dead-end",
    level: Level::Error,
    summary: "A run can get to a node from which no end can be reached.",
    why: "Such a run stays open for ever. A teleport that leads to an end is a way out of any pause but a lock. \
          The report names the loop that holds the run, not every node that leads into it.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.",
         "connections": {"success": "end", "error": "repair"}},
        {"id": "repair", "type": "agent-directive", "directive": "Repair it.", "connections": {"success": "repair"}}"#,
    )],
    good: Fix(r#""success": "repair""#, r#""success": "end""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let graph = facts.graph();
    if !nodes.iter().any(Node::is_end) {
        return;
    }
    let exits = (0..nodes.len()).filter(|it| nodes[*it].is_end() || is_broken(&nodes[*it]));
    let mut pauses: Vec<usize> = (0..nodes.len()).filter(|it| can_teleport(&nodes[*it])).collect();
    let can_end = Graph::flood(nodes.len(), exits, |node| {
        let jumpers = if nodes[node].is_teleport() { std::mem::take(&mut pauses) } else { Vec::new() };
        graph.previous[node].iter().copied().chain(jumpers)
    });
    for trap in graph.loops(|node| graph.live[node] && !can_end[node]) {
        if trap.iter().flat_map(|node| &graph.next[*node]).all(|to| trap.binary_search(to).is_ok()) {
            let ids = words::listed(trap.iter().map(|node| &nodes[*node].id), 5);
            out.add(
                nodes[trap[0]].at().key("id"),
                format!("no end can be reached from {ids}"),
                "add a connection that leaves this loop",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_with_a_way_out_is_fine() {
        silent(RULE.on_bad(&[(r#""success": "repair""#, r#""success": "work""#)]));
    }

    #[test]
    fn a_dangling_connection_is_not_also_a_dead_end() {
        silent(RULE.on_bad(&[(r#""success": "repair""#, r#""success": "repair", "error": "gone""#)]));
    }

    #[test]
    fn a_connection_that_is_never_taken_is_no_way_out() {
        says(RULE.on_bad(&[(r#""success": "repair""#, r#""success": "repair", "timeout": "end""#)]), "from `repair`");
    }

    #[test]
    fn a_teleport_is_a_way_out_of_any_pause_but_a_lock() {
        let teleport = r#"{"id": "stop", "type": "teleport", "hint": "To stop", "directive": "Say why.",
                           "connections": {"success": "end"}}, {"id": "repair""#;
        let teleport = (r#"{"id": "repair""#, teleport);
        silent(RULE.on_bad(&[teleport]));
        let lock = (r#""agent-directive", "directive": "Repair it.""#, r#""lock", "reason": "Repair it.""#);
        says(RULE.on_bad(&[teleport, lock, (r#""success": "repair""#, r#""unlocked": "repair""#)]), "`repair`");
    }
}
