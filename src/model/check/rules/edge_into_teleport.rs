use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "edge-into-teleport",
    level: Level::Error,
    summary: "A connection leads to a teleport.",
    why: "A teleport is entered only when the agent asks for it with `teleportTo`. A step of the normal flow is an \
          `agent-directive`.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"success": "stop"}},
        {"id": "stop", "type": "teleport", "hint": "To give up", "directive": "Say why.",
         "connections": {"success": "end"}}"#,
    )],
    good: Fix(r#""success": "stop""#, r#""success": "end""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    for node in nodes {
        for edge in node.edges.iter().filter(|edge| edge.target.is_some_and(|to| nodes[to].is_teleport())) {
            out.add(
                node.at().key("connections").key(&edge.key),
                format!("`{}` is a teleport, and no connection may lead to one", edge.to),
                "connect to the node after it, or make it an `agent-directive`",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directive_in_its_place_is_fine() {
        silent(RULE.on_bad(&[(r#""teleport", "hint": "To give up""#, r#""agent-directive""#)]));
    }
}
