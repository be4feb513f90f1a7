use std::collections::HashSet;

use super::prelude::*;
use crate::model::check::facts::steps::Field;
use crate::model::workflow::flow::reads::Site;

pub static RULE: Rule = Rule {
    id: "yes-no-verdict",
    level: Level::Advice,
    summary: "A loop turns on the agent's yes or no, where a count would do.",
    why: "An agent rounds \"nearly right\" up to yes. A number of problems leaves no such room, and the condition \
          tests it against zero.",
    bad: &[Nodes(
        r#"
        {"id": "check", "type": "agent-directive", "directive": "Check the draft.",
         "inputSchema": {"properties": {"is_valid": {"type": "boolean"}}},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "is_valid"}, "right": true}, "output": "good"}],
         "connections": {"good": "end", "success": "fix"}},
        {"id": "fix", "type": "agent-directive", "directive": "Fix the draft.", "connections": {"success": "check"}}"#,
    )],
    good: Fixes(&[
        ("Check the draft.", "Count the problems in the draft."),
        ("is_valid", "problems"),
        (r#""boolean""#, r#""integer", "minimum": 0"#),
        (r#""right": true"#, r#""right": 0"#),
    ]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let cases = facts.reads().iter().filter(|read| read.site == Site::Case);
    let tested: HashSet<(&str, Option<&str>)> =
        cases.map(|read| (read.path.root.as_str(), read.path.field())).collect();
    for step in facts.steps().iter().filter(|step| facts.loop_of(step.index).is_some()) {
        let is_tested =
            |it: &&Field<'_>| tested.contains(&(it.name, None)) || tested.contains(&(&step.node.id, Some(it.name)));
        let verdicts: Vec<_> = step.fields.iter().filter(is_tested).filter(|field| field.is_verdict()).collect();
        if let [field, ..] = verdicts[..]
            && !verdicts.iter().any(|field| field.is_number())
            && !step.involves_person()
        {
            out.add(
                step.place_of_field(field),
                format!("the loop turns on `{}`, which is only a yes or no", field.name),
                "ask for the number of problems, and compare it with 0",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_or_the_word_of_a_person_is_no_verdict() {
        silent(RULE.on_bad(&[("is_valid", "has_browser")]));
        silent(RULE.on_bad(&[("Check the draft.", "Ask the user whether it is right.")]));
    }

    #[test]
    fn two_words_are_a_yes_or_no_too() {
        says(RULE.on_bad(&[(r#""type": "boolean""#, r#""enum": ["да", "нет"]"#)]), "`is_valid`");
    }
}
