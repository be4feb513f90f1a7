use super::prelude::*;
use crate::model::check::facts::prose::{Prose, Words};

pub static RULE: Rule = Rule {
    id: "step-text-in-reminder",
    level: Level::Advice,
    summary: "The `systemReminder` holds text that is meant for one step.",
    why: "The reminder is added to every step, so everywhere else that text is noise, or an order at the wrong \
          time. Move it to the directive that it is about.",
    bad: &[Top(r#""systemReminder": "Be brief. In the last step, attach the report.""#)],
    good: Rewrite(&[Top(r#""systemReminder": "Be brief at every step.""#)]),
    finders: &[Finder::Workflow(find)],
};

const STEP: [&str; 9] = ["step", "node", "stage", "phase", "шаг", "шаге", "шага", "этапе", "узле"];
const ORDINALS: [&str; 10] =
    ["first", "second", "third", "last", "final", "первом", "втором", "третьем", "последнем", "финальном"];

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let Some(reminder) = &workflow.reminder else { return };
    for sentence in Prose::of(reminder).sentences() {
        // An id such as `review` is also a plain word, so a bare id counts only if it can't be mistaken for one.
        let mut tokens = reminder[sentence.span.clone()].split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
        let names_node =
            tokens.any(|it| it.contains(['-', '_']) && workflow.node(it).is_some_and(|it| !it.is_teleport()));
        if names_node || singles_out_step(workflow, sentence.words) {
            out.add(
                Place::Within(Pointer::to("/systemReminder"), sentence.span),
                "this sentence is about one step, and every step shows it",
                "move it to that step's `directive`",
            );
        }
    }
}

/// Whether the words hold `step 3`, `last step` or `review step`.
fn singles_out_step(workflow: &Workflow, words: Words<'_>) -> bool {
    let is_id = |word| workflow.node(word).is_some_and(Node::pauses);
    words.each().zip(words.each().skip(1)).any(|(first, second)| {
        STEP.contains(&first) && (second.parse::<u32>().is_ok() || is_id(second))
            || STEP.contains(&second) && (ORDINALS.contains(&first) || is_id(first))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_or_an_id_names_a_step() {
        says(RULE.on_bad(&[("In the last step", "На шаге 3")]), "one step");
        let node =
            Nodes(r#"{"id": "send-report", "type": "lock", "reason": "Send?", "connections": {"unlocked": "end"}}"#);
        says(RULE.on_bad_with(node, &[("the last step", "send-report")]), "one step");
    }

    #[test]
    fn a_rule_for_all_steps_is_fine() {
        silent(RULE.on_bad(&[("In the last step", "Before the next step")]));
    }
}
