use std::collections::HashSet;

use serde_json::Value;

use super::prelude::*;
use crate::model::workflow::declaration::{Declaration, Form};
use crate::model::workflow::parse::DISPLAY_KEYS;
use crate::model::workflow::schema::moira::RunKeyword;

pub static RULE: Rule = Rule {
    id: "unused-variable",
    level: Level::Warning,
    summary: "A declared variable is never used.",
    why: "Rules in a default reach the agent only where a directive prints them. A variable of the registry or of \
          `initialData` that nothing reads, and no answer is asked for, is dead weight or a reference that was \
          forgotten.",
    bad: &[
        Top(r#""variableRegistry": {"style": {"type": "string", "default": "Use short sentences."}}"#),
        Nodes(
            r#"
            {"id": "write", "type": "agent-directive", "directive": "Write it.", "connections": {"success": "end"}}"#,
        ),
    ],
    good: Fix("Write it.", "Write it. {{style}}"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let handed_back = facts.project.handovers_to(workflow).flat_map(|it| &it.reads).map(Option::as_deref);
    let keywords: Vec<_> = workflow.directives().flat_map(|(_, it)| RunKeyword::all_of(&it.schema.shown)).collect();
    let mut used: HashSet<&str> = keywords.iter().flat_map(RunKeyword::reads).collect();
    for variable in facts.reads().iter().map(|read| read.path.variable()).chain(handed_back) {
        let Some(variable) = variable else { return };
        used.insert(variable);
    }
    for node in &workflow.nodes {
        match &node.kind {
            Kind::Directive(directive) => used.extend(directive.globals.iter().map(String::as_str)),
            Kind::Materialize { files, .. } => {
                used.extend(files.iter().filter_map(|it| Some(it.from.as_ref()?.as_str())))
            }
            Kind::Invalid => return,
            _ => {}
        }
    }
    // A variable that is declared twice is reported once, at its first declaration.
    let unused: Vec<_> =
        workflow.declarations.iter().filter(|it| is_sound(workflow, it) && used.insert(&it.name)).collect();
    if unused.is_empty() {
        return;
    }
    let display = display_text(workflow);
    let displayed: HashSet<&str> = display.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').collect();
    for declaration in unused.into_iter().filter(|it| !displayed.contains(it.name.as_str())) {
        let name = &declaration.name;
        let what = if facts.writes().of(name).is_empty() { "never used" } else { "set, but never read" };
        let hint = format!("print it with `{{{{{name}}}}}` where it is needed, or remove it");
        out.add(Place::Key(declaration.at()), format!("`{name}` is {what}"), hint);
    }
}

/// A malformed entry of the registry has its own report.
fn is_sound(workflow: &Workflow, declaration: &Declaration) -> bool {
    declaration.form != Form::Registry || workflow.registry.contains_key(&declaration.name)
}

/// The fields that only a progress display reads, which are parsed only when they are shown.
fn display_text(workflow: &Workflow) -> String {
    let keys = || DISPLAY_KEYS.into_iter().filter(|key| key.starts_with("progress"));
    let of_nodes = workflow.nodes.iter().flat_map(|node| keys().filter_map(|key| workflow.source(node).get(key)));
    of_nodes.chain(workflow.document.get("progress")).map(Value::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_a_playbook_or_a_display_uses_a_variable() {
        silent(RULE.on_bad(&[(r#""connections""#, r#""inputSchema": {"globalInputs": ["style"]}, "connections""#)]));
        silent(RULE.on_bad(&[(r#""connections""#, r#""progressActiveLabel": "{{style}}", "connections""#)]));
        silent(RULE.on_bad(&[("Write it.", "{{context.variables}}")]));
        silent(RULE.on_bad_with(Other("playbooks/a.md", "{{style}}"), &[("Write it.", "{{playbook:a}}")]));
    }

    #[test]
    fn initial_data_is_declared_but_an_assignment_is_not() {
        let nodes = r#"{"id": "start", "type": "start", "initialData": {"limit": 3}, "connections": {"default": "set"}},
                       {"id": "set", "type": "expression", "expressions": ["n = 1"],
                        "connections": {"default": "end"}}"#;
        says(RULE.on(&[Nodes(nodes)]), "`limit` is never used");
    }
}
