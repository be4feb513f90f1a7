use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "dangling-connection",
    level: Level::Error,
    summary: "A connection names a node that doesn't exist.",
    why: "It is usually a slip, or a node that was renamed or removed while an edge still led to it.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"success": "finsh"}},
        {"id": "finish", "type": "end"}"#,
    )],
    good: Fix("finsh", "finish"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    for node in nodes.iter().filter(|node| !node.is_end()) {
        for edge in node.edges.iter().filter(|edge| edge.target.is_none()) {
            out.add_with(node.at().key("connections").key(&edge.key), || {
                let hint = words::suggest(&edge.to, nodes.iter().map(|it| it.id.as_str()), "add it, or name another");
                (format!("there is no node `{}`", edge.to), hint)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_nearest_id() {
        says(RULE.on_bad(&[]), "did you mean `finish`?");
    }

    #[test]
    fn a_node_with_another_fault_still_exists() {
        silent(RULE.on_good(&[(r#""type": "end""#, r#""type": "stop""#)]));
    }
}
