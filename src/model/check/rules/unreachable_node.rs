use std::collections::HashSet;

use super::prelude::*;
use crate::model::check::findings::MOST;
use crate::model::workflow::flow::graph::is_broken;

pub static RULE: Rule = Rule {
    id: "unreachable-node",
    level: Level::Warning,
    summary: "No run can get to a node.",
    why: "It is left over from an edit, or a connection that should lead to it leads elsewhere. A teleport counts \
          as a way in. The report names the first node of each unreachable part.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"success": "end"}},
        {"id": "review", "type": "agent-directive", "directive": "Review it.", "connections": {"success": "end"}}"#,
    )],
    good: Fix(r#""Do it.", "connections": {"success": "end"}"#, r#""Do it.", "connections": {"success": "review"}"#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let graph = facts.graph();
    if workflow.start.is_none() {
        return;
    }
    let nodes = &workflow.nodes;
    // A slip in a connection's key or target has its own report, and is the reason why its node is cut off.
    let edges = || nodes.iter().flat_map(|node| node.edges.iter().map(move |edge| (node, edge)));
    let dangling: Vec<&str> =
        edges().filter(|it| it.1.target.is_none()).map(|it| it.1.to.as_str()).take(MOST).collect();
    let miskeyed = edges().filter(|(node, edge)| !node.can_take(&edge.key) && is_broken(node));
    let miskeyed: HashSet<usize> = miskeyed.filter_map(|(_, edge)| edge.target).collect();

    let mut is_counted = vec![false; nodes.len()];
    for part in graph.components(|node| !graph.live[node]).into_iter().rev() {
        let first = part[0];
        let mut pending = vec![part[0]];
        let mut size = 0;
        while let Some(node) = pending.pop() {
            if !graph.live[node] && !std::mem::replace(&mut is_counted[node], true) {
                size += 1;
                pending.extend(&graph.next[node]);
            }
        }
        let id = &nodes[first].id;
        let place = nodes[first].at().key("id").into();
        let is_meant =
            |it: &usize| miskeyed.contains(it) || words::nearest(&nodes[*it].id, dangling.iter().copied()).is_some();
        if size > 0 && workflow.position(id) == Some(first) && out.wants(&place) && !part.iter().any(is_meant) {
            let after = if size > 1 {
                format!(", or to the {} after it", words::count(size - 1, "node"))
            } else {
                String::new()
            };
            out.add(place, format!("no run can get to `{id}`{after}"), "connect a node to it, or remove it");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_report_covers_the_nodes_behind() {
        let skip = r#"{"id": "start", "type": "start", "connections": {"default": "end"}}, {"id": "work""#;
        says(RULE.on_good(&[(r#"{"id": "work""#, skip)]), "`work`, or to the 1 node after it");
    }

    #[test]
    fn a_teleport_is_a_way_in() {
        silent(RULE.on_bad(&[(
            r#""agent-directive", "directive": "Review"#,
            r#""teleport", "hint": "H", "directive": "Review"#,
        )]));
    }

    #[test]
    fn a_slip_in_a_connection_is_reported_only_as_that() {
        silent(RULE.on_good(&[(r#""success": "review""#, r#""success": "reveiw""#)]));
        silent(RULE.on_good(&[(r#""success": "review""#, r#""default": "review""#)]));
    }
}
