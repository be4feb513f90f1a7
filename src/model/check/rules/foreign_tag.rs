use super::prelude::*;
use crate::model::check::facts::playbooks;

pub static RULE: Rule = Rule {
    id: "foreign-tag",
    level: Level::Advice,
    summary: "A playbook has tags that the workflow gives no meaning, so the agent gets them as they are written.",
    why: "That is right for a sample of another tool's syntax, and wrong for a variable that the workflow has lost or \
          never had. `template: false` says that none of a playbook's braces are flowpin's.",
    bad: &[INCLUDING, Other("playbooks/charts.md", "Label each line with `{{host}}`.")],
    good: Fix("Label", "---\ntemplate: false\n---\nLabel"),
    finders: &[Finder::Workflow(find)],
};

const INCLUDING: ExamplePart = Nodes(
    r#"
    {"id": "draw", "type": "agent-directive", "directive": "Build the dashboard. {{playbook:charts}}",
     "connections": {"success": "end"}}"#,
);

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for included in playbooks::included(facts) {
        // `maybe-undefined-name` and `invalid-template` speak of the others.
        let tags = included.foreign_tags(facts).into_iter();
        let values = tags.filter(|tag| !tag.is_block && playbooks::meant_name(facts, &tag.path.root).is_none());
        let broken = included.playbook.broken_blocks.iter();
        let strays = broken.filter(|block| !block.path.as_ref().is_some_and(|path| facts.workflow.defines(path)));
        let mut spans: Vec<_> = values.map(|tag| tag.span).chain(strays.map(|it| it.error.span.clone())).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup();
        if let Some(first) = spans.first() {
            let written = words::listed(spans.iter().map(|span| &included.playbook.body.source()[span.clone()]), 4);
            let message = included.qualify(first.clone(), &format!("the agent gets {written} as written"));
            out.add(included.place, message, playbooks::FOREIGN_HINT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_finding_lists_the_tags_of_a_playbook() {
        let text = "{{host}} {{if .A}}{{else}}{{end}} {{host}} {{runUrl}}";
        says(
            RULE.on_bad(&[("{{host}}", text)]),
            "charts.md:1, the agent gets `{{host}}`, `{{else}}`, `{{end}}` as written",
        );
    }

    #[test]
    fn a_field_of_an_item_and_a_name_from_a_caller_are_filled_in() {
        silent(RULE.on_bad(&[("{{host}}", "{{#each draw}}{{host}}{{/each}}")]));
        let call = r#"{"id": "call", "type": "subgraph", "graphId": "example", "inputMapping": {"runUrl": "host"},
                       "outputMapping": {}, "connections": {"success": "end"}}"#;
        silent(RULE.on_bad_with(Other("workflows/parent.json", call), &[]));
    }
}
