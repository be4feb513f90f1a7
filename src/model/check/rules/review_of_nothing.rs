use serde_json::Value;

use super::prelude::*;
use crate::model::workflow::flow::writes::Written;
use crate::model::workflow::path::Path;
use crate::model::workflow::value;

pub static RULE: Rule = Rule {
    id: "review-of-nothing",
    level: Level::Warning,
    summary: "An independent delegate node goes by a list that may be empty.",
    why: "An empty list succeeds with no child. So an agent that gives the list can leave it empty, and nobody reviews \
          its work. Give the list a `minItems` in the answer's schema, or review the whole with one child.",
    bad: &[
        Nodes(
            r#"
            {"id": "work", "type": "agent-directive", "directive": "Change the files.", "connections": {"success": "review"},
             "inputSchema": {"properties": {"files": {"type": "array"}}, "required": ["files"]}},
            {"id": "review", "type": "delegate", "graphId": "audit", "each": {"file": "work.files"},
             "workers": ["reviewer"], "independent": true, "connections": {"success": "end", "failed": "work"}}"#,
        ),
        Other(
            "workflows/audit.json",
            r#"{"id": "read", "type": "agent-directive", "directive": "Review {{file}}.", "connections": {"success": "end"}}"#,
        ),
    ],
    good: Fix(r#""array""#, r#""array", "minItems": 1"#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let independent = facts.workflow.nodes.iter().filter(|node| node.is_independent());
    for each in independent.filter_map(|node| node.delegate()?.each()).filter(|each| !has_items(facts, &each.from)) {
        let message = format!("`{}` may be empty, and then nothing is reviewed", each.from);
        out.add(&each.at, message, "give it `minItems: 1` where it is asked for, or leave `each` out");
    }
}

/// Whether every value that the path can get is a list with an item.
fn has_items(facts: &Facts<'_>, path: &Path) -> bool {
    let (workflow, demands_one) = (facts.workflow, |schema: &Value| value::count(&schema["minItems"]) > Some(0));
    if let Some((node, field)) = workflow.node(&path.root).zip(path.field()) {
        let mut fields = node.directive().into_iter().flat_map(|directive| directive.schema.properties());
        return path.segments.len() == 1 && fields.any(|(name, schema)| name == field && demands_one(schema));
    }
    let is_checked = workflow.registry.get(&path.root).is_some_and(|schema| demands_one(&schema.shown));
    let is_outside = workflow.policy.writable.contains_key(&path.root)
        || workflow.lets_caller_set(&path.root) && workflow.declares(&path.root);
    let is_full = |written: &Written<'_>| matches!(written, Written::Answer(schema) if demands_one(schema));
    path.segments.is_empty()
        && (is_checked
            || !is_outside
                && workflow.defaults.get(&path.root).is_none_or(|default| !value::items(&default.value).is_empty())
                && facts.writes().of(&path.root).iter().all(|write| is_full(&write.value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_independent_node_needs_an_item() {
        says(RULE.on_bad(&[("work.files", "files")]), "`files` may be empty");
        silent(RULE.on_bad(&[("work.files", "files"), (r#""array""#, r#""array", "minItems": 2"#)]));
        silent(RULE.on_bad(&[(r#""independent": true,"#, "")]));
    }
}
