use super::prelude::*;
use crate::model::workflow::value::items;

pub static RULE: Rule = Rule {
    id: "start-count",
    level: Level::Error,
    summary: "A workflow has no `start` node, or more than one.",
    why: "Every run begins at the one start. To begin in several ways, follow it with a condition.",
    bad: &[Nodes(
        r#"
        {"id": "start", "type": "start", "connections": {"default": "end"}},
        {"id": "resume", "type": "start", "connections": {"default": "end"}}"#,
    )],
    good: Rewrite(&[Nodes(r#"{"id": "start", "type": "start", "connections": {"default": "end"}}"#)]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let mut starts = nodes.iter().filter(|node| matches!(node.kind, Kind::Start));
    if let Some(first) = starts.next() {
        for other in starts {
            let message = format!("`{}` is a second start, after `{}`", other.id, first.id);
            out.add(other.at().key("type"), message, "keep one, and branch after it with a condition");
        }
        return;
    }
    // A start whose id or type is faulty has been reported as that.
    let is_misspelt = |(node, from): (&Node, &Vec<usize>)| matches!(node.kind, Kind::Invalid) && from.is_empty();
    let is_meant = nodes.iter().zip(&facts.graph().previous).any(is_misspelt)
        || items(&facts.workflow.document["nodes"]).iter().any(|node| node["type"] == "start");
    if !nodes.is_empty() && !is_meant {
        let hint = "add a node of type `start` whose `default` connection names the first step";
        out.add(Pointer::to("/nodes"), "the workflow has no start", hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_start_is_not_also_a_missing_one() {
        says(RULE.on(&[Nodes(r#"{"id": "start", "type": "end"}"#)]), "no start");
        silent(RULE.on_good(&[(r#""type": "start""#, r#""type": "strat""#)]));
    }
}
