use std::collections::HashMap;

use super::prelude::*;
use crate::model::workflow::flow::reads::{Read, Site};

pub static RULE: Rule = Rule {
    id: "feedback-only-in-field",
    level: Level::Advice,
    summary: "A review's findings reach the step that fixes them only through a field.",
    why: "The next lap overwrites the field, so nobody can see what was raised before or whether it came back. Have \
          the reviewer write a file, and pass its path and a count.",
    bad: &[Nodes(
        r#"
        {"id": "review", "type": "agent-directive", "directive": "Review the change.",
         "inputSchema": {"properties": {"findings": {"type": "string"}}},
         "cases": [{"when": {"operator": "isEmpty", "value": {"contextPath": "findings"}}, "output": "clean"}],
         "connections": {"clean": "end", "success": "fix"}},
        {"id": "fix", "type": "agent-directive", "directive": "Fix: {{findings}}",
         "connections": {"success": "review"}}"#,
    )],
    good: Rewrite(&[Nodes(
        r#"
        {"id": "review", "type": "agent-directive", "directive": "Review the change. Write the findings to review.md.",
         "inputSchema": {"properties": {"issues": {"type": "integer"}}},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "issues"}, "right": 0}, "output": "clean"}],
         "connections": {"clean": "end", "success": "fix"}},
        {"id": "fix", "type": "agent-directive", "directive": "Fix what review.md lists.",
         "connections": {"success": "review"}}"#,
    )]),
    finders: &[Finder::Workflow(find)],
};

const FEEDBACK: &str = "feedback|findings|issues|problems|errors|comments|remarks|critique|gaps|замечани*|отзыв*";

const REVIEWS: &str = "review*|check|validate|verify|assess|critique|audit|проверь*|ревью|оцени*";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let mut printed: HashMap<(usize, &str), Vec<&Read<'_>>> = HashMap::new();
    for read in facts.reads().iter().filter(|read| read.site == Site::Template) {
        let Some(lap) = read.node.filter(|it| workflow.nodes[*it].pauses()).and_then(|it| facts.loop_of(it)) else {
            continue;
        };
        printed.entry((lap, &read.path.root)).or_default().push(read);
    }
    for step in facts.steps().iter().filter(|step| !step.cues.saves_file) {
        let Some(lap) = facts.loop_of(step.index) else { continue };
        if !step.fields.iter().any(|field| field.is_verdict()) && !step.task.words().has(REVIEWS) {
            continue;
        }
        let texts = step.fields.iter().filter(|it| (it.is("string") || it.is("array")) && !it.is_choice());
        for field in texts.filter(|it| it.terms().has(FEEDBACK) && !it.terms().has("file|path|fixed|resolved")) {
            let reads = [field.name, &step.node.id].into_iter().filter_map(|root| printed.get(&(lap, root))).flatten();
            let mut readers = reads.filter(|read| read.is_of(step.node, field.name)).filter_map(|read| read.node);
            // What a person says is in the conversation already.
            if let Some(reader) = readers.find(|reader| *reader != step.index)
                && !step.involves_person()
            {
                out.add(
                    step.place_of_field(field),
                    format!("`{}` gets this review only through `{}`", workflow.nodes[reader].id, field.name),
                    "have the reviewer write its findings to a file, and the next step read that file",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_a_person_or_the_lack_of_a_loop_makes_it_fine() {
        silent(RULE.on_bad(&[("Review the change.", "Проверь код и запиши замечания в файл.")]));
        silent(RULE.on_bad(&[("Review the change.", "Ask the user what they think.")]));
        silent(RULE.on_bad(&[(r#""success": "review""#, r#""success": "end""#)]));
    }
}
