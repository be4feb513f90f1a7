use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::workflow::flow::reads::Site;

pub static RULE: Rule = Rule {
    id: "unknown-field",
    level: Level::Warning,
    summary: "A text reads `node-id.field`, and that node has no such field.",
    why: "The text gets `[[UNDEFINED_VARIABLE]]` in its place. A node's fields are those of its `inputSchema`, or \
          those that its type stores.",
    bad: &[Nodes(
        r#"
        {"id": "ask", "type": "agent-directive", "directive": "Name the topic.",
         "inputSchema": {"properties": {"topic": {"type": "string"}}}, "connections": {"success": "write"}},
        {"id": "write", "type": "agent-directive", "directive": "Write about {{ask.subject}}.",
         "connections": {"success": "end"}}"#,
    )],
    good: Fix("ask.subject", "ask.topic"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let is_text = |site| !matches!(site, Site::Expression(_) | Site::Case | Site::HumanGate | Site::Source);
    for read in facts.reads().iter().filter(|read| is_text(read.site) && !read.in_each) {
        let lookup = facts.lookup(&read.path);
        if matches!(lookup, Lookup::NoField(_)) && out.wants(&read.place()) {
            let (message, hint) = facts.names().describe(&read.path, lookup);
            out.add(read.place(), read.site.qualify(message), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_fields() {
        says(RULE.on_bad(&[]), "read one of `topic`");
    }

    #[test]
    fn an_open_answer_may_have_any_field() {
        silent(RULE.on_bad(&[(r#"{"properties""#, r#"{"additionalProperties": true, "properties""#)]));
    }
}
