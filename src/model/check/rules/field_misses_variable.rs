use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "field-misses-variable",
    level: Level::Warning,
    summary: "A node stores a field named like a registry variable, which is read but never set.",
    why: "A field becomes a registry variable only through `globalInputs`. Without that it is stored under the \
          node's id alone, and whatever reads the bare name goes on seeing the default.",
    bad: &[
        Top(r#""variableRegistry": {"topic": {"type": "string", "default": "anything"}}"#),
        Nodes(
            r#"
        {"id": "ask", "type": "agent-directive", "directive": "Name the topic.",
         "inputSchema": {"properties": {"topic": {"type": "string"}}}, "connections": {"success": "write"}},
        {"id": "write", "type": "agent-directive", "directive": "Write about {{topic}}.",
         "connections": {"success": "end"}}"#,
        ),
    ],
    good: Fix(r#""properties": {"topic": {"type": "string"}}"#, r#""globalInputs": ["topic"]"#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    for (index, node) in workflow.nodes.iter().enumerate().filter(|(_, node)| !node.has_own_results()) {
        for (field, _) in node.fields() {
            let is_unset = workflow.registry.contains_key(field) && facts.writes().of(field).is_empty();
            // The node's own expressions and cases do see its answer by bare name.
            let is_read = || facts.reads().iter().any(|read| read.path.root == field && read.node != Some(index));
            if is_unset && is_read() {
                let hint = match node.directive() {
                    Some(_) => format!("list it in `globalInputs` instead, or read `{}.{field}`", node.id),
                    None => format!("remove it from `variableRegistry`, or read `{}.{field}`", node.id),
                };
                out.add(node.at().key("id"), format!("the field `{field}` doesn't set the variable `{field}`"), hint);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_both_ways_out() {
        says(RULE.on_bad(&[]), "`globalInputs` instead, or read `ask.topic`");
    }

    #[test]
    fn reading_the_nodes_own_field_is_fine() {
        silent(RULE.on_bad(&[("{{topic}}", "{{ask.topic}}")]));
    }
}
