use super::prelude::*;
use crate::model::check::facts::steps::PERSON;

pub static RULE: Rule = Rule {
    id: "approval-without-wait",
    level: Level::Advice,
    summary: "A step asks for a person's approval, and never says to wait for it.",
    why: "An agent that can fill in the field itself will often show the plan and answer yes in the same turn. Tell \
          it to stop until the person replies, and add a `humanGate`, which a client's hooks enforce. Where approval must \
          hold in any client, use a `lock`.",
    bad: &[Nodes(
        r#"
        {"id": "approve", "type": "agent-directive", "directive": "Show the plan to the user.",
         "inputSchema": {"properties": {"approved": {"type": "boolean"}}}, "connections": {"success": "end"}}"#,
    )],
    good: Fix("to the user.", "to the user. Wait for their reply."),
    finders: &[Finder::Workflow(find)],
};

/// A bare order to wait counts here, though elsewhere it could be about anything.
const HOLDS: &str = "wait|stop and|do not assume|жди*|дождись|дождитесь|остановись";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps().iter().filter(|step| !step.cues.waits_for_reply) {
        let Some(field) = step.fields.iter().find(|field| field.is_approval()) else { continue };
        let is_for_person = step.cues.asks_person || step.task.words().has(PERSON);
        if is_for_person && !step.task.words().says(HOLDS) {
            out.add(
                step.place_of_field(field),
                format!("`{}` asks for a person's `{}`, and never says to wait", step.node.id, field.name),
                "tell the agent to stop until the person replies, and to answer only with what they said",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_russian() {
        let with = |text| RULE.on_bad(&[("Show the plan to the user.", text)]);
        says(with("Покажи план пользователю."), "`approved`");
        silent(with("Покажи план пользователю и дождись ответа."));
    }

    #[test]
    fn the_agents_own_approval_needs_no_wait() {
        silent(RULE.on_bad(&[("Show the plan to the user.", "Review the plan.")]));
    }

    #[test]
    fn the_order_to_wait_may_be_included() {
        let playbook = Other("playbooks/gate.md", "Wait for the reply.");
        silent(RULE.on_bad_with(playbook, &[("user.", "user. {{playbook:gate}}")]));
    }
}
