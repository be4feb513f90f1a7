use super::prelude::*;
use crate::model::check::facts::steps::MODE;

pub static RULE: Rule = Rule {
    id: "needless-mode-question",
    level: Level::Advice,
    summary: "`operating_mode` gets a step of its own, or is asked for a second time.",
    why: "The mode holds for the whole run. Settle it in the first step that talks to the person anyway: a step of \
          its own costs a turn, and asking again can change it halfway.",
    bad: &[Nodes(
        r#"
        {"id": "mode", "type": "agent-directive", "directive": "Ask which mode to use.",
         "inputSchema": {"properties": {"operating_mode": {"enum": ["autonomous", "interactive"]}}},
         "connections": {"success": "intake"}},
        {"id": "intake", "type": "agent-directive", "directive": "Ask the user for the task.",
         "inputSchema": {"properties": {"task": {"type": "string"}}}, "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[Nodes(
        r#"
        {"id": "intake", "type": "agent-directive", "directive": "Ask the user for the task and the mode.",
         "inputSchema": {"properties": {"task": {"type": "string"},
                                        "operating_mode": {"enum": ["autonomous", "interactive"]}}},
         "connections": {"success": "end"}}"#,
    )]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let asking = facts.steps().iter().filter_map(|step| Some((step, step.fields.iter().find(|it| it.name == MODE)?)));
    let asking: Vec<_> = asking.collect();
    let is_asking = |node: usize| asking.binary_search_by_key(&node, |(step, _)| step.index).is_ok();
    let next = &facts.graph().next;
    let unasked = facts.reach(facts.workflow.start, is_asking);
    for (step, field) in &asking {
        let place = step.place_of_field(field);
        // A teleport is how a person changes the mode on purpose.
        if step.node.is_teleport() || !facts.graph().live[step.index] {
            continue;
        }
        if !unasked[step.index] {
            out.add(
                place,
                format!("`{}` asks for the mode again", step.node.id),
                "remove the field; the mode is set by now",
            );
        } else if step.fields.len() == 1 && next[step.index].iter().any(|to| facts.waits_for_person(*to)) {
            let hint = "ask for it in the next step, which talks to the person anyway";
            out.add(place, format!("`{}` does nothing but ask for the mode", step.node.id), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_question_is_needless() {
        let found = RULE.on_bad(&[(r#""task": {"#, r#""operating_mode": {"#)]);
        assert!(found.iter().any(|it| it.contains("`intake` asks for the mode again")), "{found:?}");
    }

    #[test]
    fn the_only_question_to_the_person_is_needed() {
        silent(RULE.on_bad(&[("Ask the user for the task.", "Pick a task.")]));
    }
}
