use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-completion-condition",
    level: Level::Warning,
    summary: "A directive doesn't say when it is done.",
    why: "Without success criteria the agent decides for itself when to move on, and tends to decide early.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Fix the bug.", "connections": {"success": "end"}}"#,
    )],
    good: Fix(r#""Fix the bug.","#, r#""Fix the bug.", "completionCondition": "A test that failed now passes","#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for (node, directive) in facts.workflow.directives() {
        if directive.criteria.as_ref().is_none_or(|criteria| criteria.source().trim().is_empty()) {
            let message = format!("`{}` has no `completionCondition`", node.id);
            out.add(node.at().key("id"), message, "add one that names what must be true before the agent answers");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_one_says_nothing_but_a_short_one_will_do() {
        says(RULE.on_good(&[("A test that failed now passes", " ")]), "`work`");
        silent(RULE.on_good(&[("A test that failed now passes", "Done")]));
    }
}
