use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "check-and-fix",
    level: Level::Advice,
    summary: "One step both judges the work and repairs it.",
    why: "Its verdict then covers changes that nobody has checked, and an agent that may fix things reports fewer \
          of them. Let one step count the problems and another fix them.",
    bad: &[Nodes(
        r#"
        {"id": "check", "type": "agent-directive", "directive": "Check the draft, and fix what is wrong.",
         "inputSchema": {"properties": {"problems": {"type": "integer"}}}, "connections": {"success": "end"}}"#,
    )],
    good: Fix(", and fix what is wrong.", ". Do not fix anything."),
    finders: &[Finder::Workflow(find)],
};

const CHECKS: &str = "check|review|validate|verify|audit|проверь*|провалидируй*";
const FIXES: &str = "fix|repair|исправь*|почини*";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps().iter().filter(|step| step.fields.iter().any(|field| field.is_verdict())) {
        let is_check = step.task.sentences().next().is_some_and(|first| first.words.commands(CHECKS));
        if let Some(order) = step.task.saying(FIXES).find(|it| is_check && it.words.commands(FIXES)) {
            let message = format!("`{}` repairs the work that it judges", step.node.id);
            out.add(step.place_of(&order), message, "only count the problems here, and fix them in the next step");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_to_fix_counts() {
        let with = |text| RULE.on_bad(&[("Check the draft, and fix what is wrong.", text)]);
        says(with("Проверь черновик и исправь ошибки."), "`check`");
        silent(with("Check that the fix works."));
    }
}
