use super::prelude::*;
use crate::model::workflow::value::items;

pub static RULE: Rule = Rule {
    id: "no-end",
    level: Level::Error,
    summary: "A workflow has no `end` node.",
    why: "No run of it could ever complete, and a workflow that calls it as a subgraph would never go on.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"success": "work"}}"#,
    )],
    good: Rewrite(&[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"success": "done"}},
        {"id": "done", "type": "end"}"#,
    )]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    // An end whose id or type is faulty has been reported as that.
    let has_end = items(&facts.workflow.document["nodes"]).iter().any(|node| node["type"] == "end")
        || nodes.iter().any(|node| matches!(node.kind, Kind::Invalid) && node.edges.is_empty());
    if !nodes.is_empty() && !has_end {
        let hint = "add a node of type `end`, and connect the last step to it";
        out.add(Pointer::to("/nodes"), "the workflow has no end", hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_end_is_not_also_a_missing_one() {
        silent(RULE.on_good(&[(r#""type": "end""#, r#""type": "End""#)]));
    }
}
