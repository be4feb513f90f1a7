use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "connection-on-end",
    level: Level::Error,
    summary: "An `end` node has connections.",
    why: "The run stops at an end, so the nodes that seem to follow it never run.",
    bad: &[Nodes(r#"{"id": "done", "type": "end", "connections": {"default": "start"}}"#)],
    good: Rewrite(&[Nodes(r#"{"id": "done", "type": "end"}"#)]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for node in facts.workflow.nodes.iter().filter(|node| node.is_end() && !node.edges.is_empty()) {
        let message = format!("`{}` ends the run, so its connections are never taken", node.id);
        out.add(node.at().key("connections"), message, "remove them, or give the node another type");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_object_is_no_connection() {
        silent(RULE.on_bad(&[(r#"{"default": "start"}"#, "{}")]));
    }
}
