use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "loop-without-pause",
    level: Level::Warning,
    summary: "A loop has no node that pauses.",
    why: "The whole loop runs inside one step, where no answer can change its course. If it doesn't end by itself, \
          the step fails at the limit of 10,000 nodes. Where the loop is a calculation that does end, allow this \
          rule at one of its nodes.",
    bad: &[Nodes(
        r#"
        {"id": "ask", "type": "agent-directive", "directive": "Is the build ready?",
         "inputSchema": {"properties": {"ready": {"type": "boolean"}}}, "connections": {"success": "route"}},
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "route"},
         "condition": {"operator": "eq", "left": {"contextPath": "ready"}, "right": true}}"#,
    )],
    good: Fix(r#""false": "route""#, r#""false": "ask""#),
    finders: &[Finder::Workflow(find)],
};

/// Whether a run may pause at this node, or inside it. What is unknown because of another fault may.
pub fn pauses(project: &Project<'_>, node: &Node) -> bool {
    let has_pause = |workflow: &Workflow| workflow.nodes.iter().any(Node::pauses);
    match node.kind {
        Kind::Subgraph(_) => project.child(node).is_none_or(|child| {
            has_pause(child) || project.catalog.reach(child).workflows.values().any(|inner| has_pause(inner))
        }),
        Kind::Invalid => true,
        _ => node.pauses(),
    }
}

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let graph = facts.graph();
    let is_restless = |it: usize| graph.live[it] && facts.loop_of(it).is_some() && !pauses(facts.project, &nodes[it]);
    for cycle in graph.loops(is_restless) {
        if cycle.iter().all(|node| out.wants(&nodes[*node].at().into())) {
            let ids = words::listed(cycle.iter().map(|node| &nodes[*node].id), 5);
            let hint = "lead the loop through the directive whose answer it depends on";
            out.add(nodes[cycle[0]].at().key("id"), format!("the loop through {ids} never pauses"), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subgraph_pauses_if_its_workflow_does() {
        let call = Nodes(
            r#"{"id": "call", "type": "subgraph", "graphId": "child", "inputMapping": {}, "outputMapping": {},
                "connections": {"success": "end", "error": "call"}}"#,
        );
        let lock = r#"{"id": "a", "type": "lock", "reason": "Go on?", "connections": {"unlocked": "end"}}"#;
        silent(RULE.on(&[call, Other("workflows/child.json", lock)]));
        says(RULE.on(&[call, Other("workflows/child.json", r#"{"id": "a", "type": "end"}"#)]), "`call`");
    }
}
