use super::prelude::*;
use crate::model::check::facts::prose::Prose;

pub static RULE: Rule = Rule {
    id: "noisy-notification",
    level: Level::Advice,
    summary: "A notification is sent on each lap of a loop that the agent repairs by itself.",
    why: "A person who gets a message for every failed attempt stops reading them. Notify when a stage begins, when \
          a decision is needed, when the attempts run out, and at the end.",
    bad: &[Nodes(
        r#"
        {"id": "test", "type": "agent-directive", "directive": "Run the tests.",
         "inputSchema": {"properties": {"failed": {"type": "integer"}}},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "failed"}, "right": 0}, "output": "green"}],
         "connections": {"green": "end", "success": "tell"}},
        {"id": "tell", "type": "user-notification", "message": "{{failed}} failed",
         "connections": {"default": "test"}}"#,
    )],
    good: Fixes(&[
        (r#""green": "end", "success": "tell""#, r#""green": "tell", "success": "test""#),
        ("{{failed}} failed", "All green"),
        (r#""default": "test""#, r#""default": "end""#),
    ]),
    finders: &[Finder::Workflow(find)],
};

const ATTEMPTS: &str = "retry|retries|tries|attempt*|iteration*|round|fix*|попыт*|итераци*";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let is_notice = |node: &usize| matches!(nodes[*node].kind, Kind::Notify(_));
    if !(0..nodes.len()).any(|node| is_notice(&node) && facts.loop_of(node).is_some()) {
        return;
    }
    // A lap that assigns anything but a count of attempts moves on to new work, which is worth a message.
    let stays = |node: usize| {
        let mut targets = nodes[node].routing.expressions.iter().filter_map(|it| it.target.as_deref());
        !facts.waits_for_person(node) && targets.all(|name| Prose::of_name(name).words().has(ATTEMPTS))
    };
    for cycle in facts.graph().loops(stays) {
        let mut steps = cycle.iter().filter_map(|node| facts.step(*node));
        let Some(check) = steps.find(|step| step.fields.iter().any(|field| field.is_verdict())) else { continue };
        for notice in cycle.iter().copied().filter(is_notice).map(|node| &nodes[node]) {
            let message = format!("`{}` is sent again each time that `{}` fails", notice.id, check.node.id);
            out.add(notice.at().key("id"), message, "send it before the loop, after it, or when the attempts run out");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_for_a_person_or_a_new_item_is_worth_a_message() {
        silent(RULE.on_bad(&[("Run the tests.", "Ask the user to run the tests.")]));
        silent(RULE.on_bad(&[(r#""cases""#, r#""expressions": ["item = item + 1"], "cases""#)]));
    }
}
