use super::prelude::*;
use crate::model::workflow::file::Role;
use crate::model::workflow::flow::reads::span_in_file;
use crate::model::workflow::names;

const WRITE: ExamplePart = Nodes(
    r#"
    {"id": "write", "type": "agent-directive", "directive": "Write it. {{playbook:tone}}",
     "connections": {"success": "end"}}"#,
);

pub static RULE: Rule = Rule {
    id: "missing-playbook",
    level: Level::Error,
    summary: "A text includes a playbook that doesn't exist.",
    why: "The agent would get a placeholder instead of the instructions. `{{playbook:name}}` is \
          `playbooks/name.md`, and `{{playbook:@owner/name}}` is `playbooks/owner/name.md`.",
    bad: &[WRITE],
    good: Rewrite(&[WRITE, Other("playbooks/tone.md", "Use short sentences.")]),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let catalog = project.catalog;
    let mut require = |name: &str, place: &dyn Fn() -> Place| {
        let path = catalog.playbook_path(name);
        if catalog.item(&path).is_none() && out.wants(&place()) {
            let hint = project.suggest(Role::Playbook, names::playbook(name), &format!("add {path}"));
            out.add(place(), format!("there is no playbook `{name}`"), hint);
        }
    };
    if let Some(playbook) = file.playbook() {
        playbook.body.playbooks().for_each(|(name, span)| require(name, &|| playbook.place(span.clone())));
    }
    let Some(workflow) = file.workflow() else { return };
    for text in workflow.texts() {
        for (name, span) in text.playbooks() {
            require(name, &|| Place::Within(text.at.clone(), span_in_file(workflow, text, span.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_playbooks_include_playbooks_too() {
        says(RULE.on_good(&[("short sentences", "{{playbook:@acme/style}}")]), "add playbooks/acme/style.md");
        says(RULE.on(&[Top(r#""variableRegistry": {"a": {"default": "{{playbook:tone}}"}}"#)]), "`tone`");
    }

    #[test]
    fn an_escaped_tag_is_text() {
        silent(RULE.on_bad(&[("{{playbook", r"\\{{playbook")]));
    }
}
