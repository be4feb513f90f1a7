use std::collections::HashMap;

use super::prelude::*;
use crate::model::limits;
use crate::model::workflow::template::Template;
use crate::model::workflow::{Catalog, value};

pub static RULE: Rule = Rule {
    id: "long-step",
    level: Level::Warning,
    summary: "The text of a step is too long for some clients.",
    why: "A step can't be paged, and Codex cuts the middle out of a reply of about 48,000 bytes. This rule adds up the \
          directive, its criteria and schema, the reminder, and the playbooks and defaults that they include, with both \
          sides of each `#if`. It can't know what a run's own values will add.",
    bad: &[
        Top(BLOCKS),
        Nodes(
            r#"
            {"id": "work", "type": "agent-directive", "directive": "{{a}}{{a}}{{a}}{{a}}", "connections": {"success": "end"}}"#,
        ),
    ],
    good: Fix(r#""{{a}}{{a}}{{a}}{{a}}""#, r#""{{a}}""#),
    finders: &[Finder::Workflow(find)],
};

/// Each includes the next many times over.
const BLOCKS: &str = r#""variableRegistry": {
    "a": {"type": "string", "default": "{{b}}{{b}}{{b}}{{b}}{{b}}{{b}}{{b}}"},
    "b": {"type": "string", "default": "{{c}}{{c}}{{c}}{{c}}{{c}}{{c}}{{c}}"},
    "c": {"type": "string", "default": "{{d}}{{d}}{{d}}{{d}}{{d}}{{d}}{{d}}"},
    "d": {"type": "string", "default": "Keep each change small, and explain it."}}"#;

/// The sizes of what a workflow's texts include.
struct Sizes<'a> {
    workflow: &'a Workflow,
    catalog: &'a Catalog,
    /// By a variable's name, or `playbook:` and a playbook's.
    known: HashMap<String, usize>,
}

impl Sizes<'_> {
    fn of(&mut self, template: &Template, depth: usize) -> usize {
        let mut bytes = template.source().len();
        for (name, _) in template.playbooks() {
            let body = self.catalog.playbook(name).map(|playbook| playbook.body.clone());
            bytes =
                bytes.saturating_add(body.map_or(0, |body| self.included(format!("playbook:{name}"), &body, depth)));
        }
        for path in
            template.references().iter().filter(|it| !it.tested && it.path.segments.is_empty()).map(|it| it.path)
        {
            let Some(default) = self.workflow.defaults.get(&path.root) else { continue };
            bytes = bytes.saturating_add(match default.value.as_str() {
                Some(text) if text.contains("{{") => {
                    self.included(path.root.clone(), &self.workflow.template_of(text), depth)
                }
                _ => value::size(&default.value),
            });
        }
        bytes
    }

    fn included(&mut self, key: String, template: &Template, depth: usize) -> usize {
        if depth < limits::NESTING && !self.known.contains_key(&key) {
            // A text that includes itself finds this zero.
            self.known.insert(key.clone(), 0);
            let bytes = self.of(template, depth + 1);
            self.known.insert(key.clone(), bytes);
        }
        self.known.get(&key).copied().unwrap_or(0)
    }
}

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let (workflow, catalog) = (facts.workflow, facts.project.catalog);
    let reminder = workflow.reminder.as_deref().or(catalog.default_reminder(workflow)).map_or(0, str::len);
    let mut sizes = Sizes { workflow, catalog, known: HashMap::new() };
    for (node, directive) in workflow.directives() {
        let texts = std::iter::once(&directive.task).chain(&directive.criteria).map(|text| sizes.of(text, 0));
        let bytes = texts.fold(reminder + value::size(&directive.schema.shown), usize::saturating_add);
        if bytes > limits::SAFE_STEP_BYTES {
            let message =
                format!("the step `{}` may have about {} KB, and some clients cut it at 48", node.id, bytes / 1_000);
            out.add(
                &directive.task.at,
                message,
                "split the step, or hand the long part over as a file with `materialize`",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_is_only_tested_or_includes_itself_adds_little() {
        silent(
            RULE.on_bad(&[(
                "{{a}}{{a}}{{a}}{{a}}",
                "{{#if a}}{{/if}}{{#if a}}{{/if}}{{#if a}}{{/if}}{{#if a}}{{/if}}",
            )]),
        );
        silent(RULE.on_bad(&[("{{d}}{{d}}{{d}}{{d}}{{d}}{{d}}{{d}}", "{{a}}")]));
    }
}
