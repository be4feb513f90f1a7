use super::prelude::*;
use crate::model::check::facts::playbooks;
use crate::model::workflow::template::BrokenBlock;

pub static RULE: Rule = Rule {
    id: "invalid-template",
    level: Level::Error,
    summary: "A template has an unclosed, mismatched or malformed block.",
    why: "The agent would get the raw tags, or both branches of a choice. Where braces are meant as text, write \
          `\\{{`. In a playbook, a broken block is an error only if the workflow defines the name that it tests. \
          Any other is taken for another tool's, and stays as written.",
    bad: &[Nodes(
        r#"
        {"id": "tell", "type": "user-notification", "message": "Done.{{#if runUrl}} See {{runUrl}}",
         "connections": {"default": "end"}}"#,
    )],
    good: Fix("See {{runUrl}}", "See {{runUrl}}{{/if}}"),
    finders: &[Finder::Flaw(Flaw::Template), Finder::Workflow(find_in_playbooks)],
};

fn find_in_playbooks(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for included in playbooks::included(facts) {
        for BrokenBlock { error, path } in &included.playbook.broken_blocks {
            if path.as_ref().is_some_and(|path| facts.workflow.defines(path)) && out.wants(&included.place) {
                let hint = format!("{}, or put `template: false` in the playbook's front matter", error.hint);
                out.add(included.place.clone(), included.qualify(error.span.clone(), &error.message), hint);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_block_in_a_playbook_counts_if_its_name_is_the_workflows() {
        let on = |text| RULE.on_good_with(Other("playbooks/p.md", text), &[("Done.", "{{playbook:p}}")]);
        says(on("---\n---\n{{#if runUrl}}"), "in playbooks/p.md:3, this `#if` block is never closed");
        says(on("{{#eq runUrl x}}{{/eq}}"), "not written correctly");
        says(on("{{#if runUrl}}{{else}}{{else}}{{/if}}"), "already has");
        silent(on("{{else}} {{/each}} {{#if ready}} {{#if (eq a b)}}"));
        silent(on("---\ntemplate: false\n---\n{{#if runUrl}}"));
    }

    #[test]
    fn other_languages_braces_are_text() {
        silent(RULE.on_bad(&[("{{#if runUrl}}", "{{.Names}} ${{ matrix.os }}")]));
    }
}
