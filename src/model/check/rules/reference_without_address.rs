use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::prelude::*;
use crate::model::workflow::flow::reads::Site;

pub static RULE: Rule = Rule {
    id: "reference-without-address",
    level: Level::Advice,
    summary: "A default as long as a document is printed in many steps.",
    why: "Each of those steps fills the agent's context with it again, and a subagent, which sees no directive, \
          doesn't get it at all. Past 3,000 characters and three steps, write it to a file once with `materialize`, \
          and name the path. The examples leave out most of the text.",
    bad: &[
        Top(r#"
            "variableRegistry": {"handbook": {"type": "string", "default": "1. Name things for what they do. …"}}"#),
        Nodes(
            r#"
            {"id": "plan", "type": "agent-directive", "directive": "Plan. {{handbook}}",
             "connections": {"success": "code"}},
            {"id": "code", "type": "agent-directive", "directive": "Code. {{handbook}}",
             "connections": {"success": "test"}},
            {"id": "test", "type": "agent-directive", "directive": "Test. {{handbook}}",
             "connections": {"success": "end"}}"#,
        ),
    ],
    good: Rewrite(&[
        Top(r#"
            "variableRegistry": {"handbook": {"type": "string", "default": "1. Name things for what they do. …"}}"#),
        Nodes(
            r#"
            {"id": "write", "type": "materialize", "basePath": "work",
             "files": [{"path": "handbook.md", "from": "handbook"}], "connections": {"success": "plan"}},
            {"id": "plan", "type": "agent-directive", "directive": "Plan, by the rules in work/handbook.md.",
             "connections": {"success": "end"}}"#,
        ),
    ]),
    finders: &[Finder::Workflow(find)],
};

const CHARS: usize = 3_000;
const STEPS: usize = 3;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let mut printers: IndexMap<&str, BTreeSet<usize>> = IndexMap::new();
    for read in facts.reads().iter().filter(|read| read.site == Site::Template && !read.guarded) {
        printers.entry(&read.path.root).or_default().extend(read.node.filter(|node| workflow.nodes[*node].pauses()));
    }
    for (name, steps) in printers.into_iter().filter(|(_, steps)| steps.len() >= STEPS) {
        let text = workflow.registry.get(name).and_then(|schema| schema.shown["default"].as_str());
        if let Some(length) = text.map(|text| text.chars().count()).filter(|length| *length >= CHARS) {
            out.add(
                Place::Key(registry_entry(name)),
                format!("the {length} characters of `{name}` are printed in {} steps", steps.len()),
                "write it to a file once with a `materialize` node, and have the steps name the path",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_or_few_steps_are_fine() {
        silent(RULE.on_bad(&[("…", "That is all.")]));
        silent(RULE.on_bad(&[("Test. {{handbook}}", "Test.")]));
    }
}
