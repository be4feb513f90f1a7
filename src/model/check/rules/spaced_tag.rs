use std::ops::Range;

use super::prelude::*;
use crate::model::check::facts::playbooks;
use crate::model::workflow::flow::reads::span_in_file;
use crate::model::workflow::template::{Meant, Template};

pub static RULE: Rule = Rule {
    id: "spaced-tag",
    level: Level::Warning,
    summary: "Braces hold a name that exists, but with blanks around it, so they are no tag.",
    why: "`{{ topic }}` reaches the agent as it is written, which keeps samples of Jinja and the like whole. Where the \
          braces are meant as text, write `\\{{`.",
    bad: &[Nodes(
        r#"
        {"id": "tell", "type": "user-notification", "message": "See {{ runUrl }}", "connections": {"default": "end"}}"#,
    )],
    good: Fix("{{ runUrl }}", "{{runUrl}}"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for text in facts.workflow.texts() {
        for (span, message, hint) in slips(facts, text) {
            out.add(Place::Within(text.at.clone(), span_in_file(facts.workflow, text, span)), message, hint);
        }
    }
    for included in playbooks::included(facts).into_iter().filter(|it| it.playbook.is_template) {
        for (span, message, hint) in slips(facts, &included.playbook.body) {
            out.add_with(included.place.clone(), || (included.qualify(span, &message), hint));
        }
    }
}

fn slips(facts: &Facts<'_>, template: &Template) -> Vec<(Range<usize>, String, String)> {
    let exists = |meant: &Meant| match meant {
        Meant::Path(path) => facts.workflow.defines(path) || facts.is_supplied(&path.root),
        Meant::Playbook(name) => facts.project.catalog.playbook_item(name).is_some(),
        Meant::Note => true,
    };
    let slips = template.spaced_tags().filter(|tag| exists(&tag.meant)).map(|tag| {
        let message = format!("`{}` is no tag, and stays as written", &template.source()[tag.span.clone()]);
        (tag.span, message, format!("remove the blanks: `{}`", tag.tight))
    });
    slips.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_kind_of_tag_with_a_blank_on_either_side() {
        says(RULE.on_bad(&[]), "remove the blanks: `{{runUrl}}`");
        for tag in ["{{runUrl }}", "{{ #if runUrl }}", "{{ note:plan }}", "{{\u{a0}tell.userNotificationStatus}}"] {
            says(RULE.on_bad(&[("{{ runUrl }}", tag)]), tag);
        }
    }

    #[test]
    fn the_braces_of_other_tools_are_no_slip() {
        for text in
            ["{{ host }}", "{{ end }}", "${{ runUrl }}", r"\\{{ runUrl }}", "{{ runUrl | x }}", "{{ playbook:p }}"]
        {
            silent(RULE.on_bad(&[("{{ runUrl }}", text)]));
        }
    }

    #[test]
    fn in_and_for_a_playbook() {
        let on = |tag, text| RULE.on_bad_with(Other("playbooks/p.md", text), &[("{{ runUrl }}", tag)]);
        says(on("{{ playbook:p }}", "Text"), "`{{playbook:p}}`");
        says(on("{{playbook:p}}", "{{ workflowId }}"), "in playbooks/p.md:1");
        silent(on("{{playbook:p}}", "---\ntemplate: false\n---\n{{ workflowId }}"));
    }
}
