use serde_json::Value;

use super::prelude::*;
use crate::model::check::facts::schemas::admits_type;
use crate::model::limits;
use crate::model::workflow::declaration::Form;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::value::entries;
use crate::model::workflow::weight;
use crate::model::workflow::work::Meter;

pub static RULE: Rule = Rule {
    id: "default-breaks-schema",
    level: Level::Warning,
    summary: "A variable's first value doesn't fit its own schema.",
    why: "Steps and conditions that trust the schema meet a value that it rules out. For \"not set yet\", leave the \
          default out and test the variable with `exists` or `{{#if}}`.",
    bad: &[Top(r#"
        "variableRegistry": {"size": {"type": "string", "enum": ["small", "large"], "default": ""}}"#)],
    good: Fix(r#""default": """#, r#""default": "small""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    // In proportion to the file, since many small ones could otherwise take minutes.
    let meter = Meter::new(limits::STEP_WORK.min(1_000 * weight::of_value(&workflow.document["variableRegistry"])));
    for declaration in &workflow.declarations {
        let name = &declaration.name;
        let (Some(schema), Some(first)) = (workflow.registry.get(name), &declaration.value) else { continue };
        let value = &*first.value;
        let what = match declaration.form {
            Form::Registry => "default",
            // A null stands for "not set", and a repeated default has been reported already.
            _ if value.is_null() || schema.shown.get("default") == Some(value) => continue,
            Form::Initial | Form::Described => "`initialData`",
        };
        if let Some(fault) = mismatch(schema, value, &meter) {
            let hint = "give it a value that fits, widen the schema, or leave the value out";
            out.add(declaration.value_at(), format!("the {what} of `{name}` doesn't fit its schema: {fault}"), hint);
        }
    }
}

fn mismatch(schema: &Schema, value: &Value, meter: &Meter) -> Option<String> {
    // Most entries state only a type, which needs no validator. What a template gives is known only in a run.
    let is_only_typed =
        entries(&schema.shown).all(|(key, _)| matches!(key.as_str(), "type" | "description" | "default"));
    let is_template = value.as_str().is_some_and(|text| text.contains("{{"));
    if (is_only_typed || is_template) && admits_type(&schema.shown, value) {
        return None;
    }
    schema.compiled().ok()?;
    schema.mismatches_within(value, meter).first().filter(|_| !meter.is_exhausted()).map(ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_is_judged_only_by_its_type() {
        silent(RULE.on_good(&[(r#""default": "small""#, r#""default": "{{workflowId}}""#)]));
    }

    #[test]
    fn initial_data_must_fit_too() {
        let start =
            r#"{"id": "start", "type": "start", "initialData": {"size": 3}, "connections": {"default": "end"}}"#;
        says(RULE.on_good_with(Nodes(start), &[]), "the `initialData` of `size`");
    }
}
