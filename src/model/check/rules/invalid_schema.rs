use serde_json::Value;

use super::prelude::*;
use crate::model::workflow::schema::{Schema, SchemaError};
use crate::model::workflow::value::{entries, same};

pub static RULE: Rule = Rule {
    id: "invalid-schema",
    level: Level::Error,
    summary: "An `inputSchema`, an `outputSchema` or a registry entry is not a valid JSON Schema.",
    why: "No answer could be checked against it. Schemas are draft 7 unless `$schema` names another, and a `$ref` \
          can't leave the document.",
    bad: &[Top(r#""variableRegistry": {"tries": {"type": "int", "description": "Attempts so far"}}"#)],
    good: Fix(r#""int""#, r#""integer""#),
    finders: &[Finder::Workflow(find)],
};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let mut report = |at: Pointer, error: &SchemaError| {
        let wrong = workflow.document.pointer(&at.join(&error.at).to_string());
        let is_type = error.at.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('/').ends_with("/type");
        let types = || format!("use one of {}", words::listed(TYPES, TYPES.len()));
        let hint = match wrong {
            Some(Value::String(name)) if is_type => words::suggest(name, TYPES, &types()),
            Some(Value::Null) if is_type => r#"put the name in quotes: `"null"`"#.into(),
            _ if is_type => format!("{}, or a list with each at most once", types()),
            _ if error.at.ends_with("/required") => {
                "list the names in the `required` of the object that has them".into()
            }
            _ => "write it as JSON Schema draft 7, with every `$ref` inside the schema".to_owned(),
        };
        let message = match wrong.filter(|_| is_type) {
            Some(wrong) => format!("{} is not the name of a type", words::clip(&wrong.to_string(), 60)),
            None => error.message.clone(),
        };
        out.add(at.join(&error.at), format!("the schema is not valid: {message}"), hint);
    };
    for (name, schema) in &workflow.registry {
        if let Some(error) = error(schema) {
            report(registry_entry(name), error);
        }
    }
    for node in &workflow.nodes {
        if let Some(error) = node.command().and_then(|command| error(command.output.as_ref()?)) {
            report(node.at().key("outputSchema"), error);
        }
    }
    for (node, directive) in workflow.directives() {
        let Some(found) = error(&directive.schema) else { continue };
        let is_inherited = |name: &String| {
            let inside = format!("{}/", Pointer::to("/properties").key(name));
            (found.at.is_empty() || found.at.starts_with(&inside))
                && workflow.registry.get(name).and_then(error).is_some()
        };
        if !directive.globals.iter().any(is_inherited) {
            report(node.at().key("inputSchema"), found);
        }
    }
}

fn error(schema: &Schema) -> Option<&SchemaError> {
    if is_plainly_valid(&schema.shown) { None } else { schema.compiled().err() }
}

/// Whether the schema has only common keywords, each used rightly. Most do, which spares compiling them.
fn is_plainly_valid(schema: &Value) -> bool {
    let is_set =
        |list: &[Value]| list.len() <= 64 && (1..list.len()).all(|n| !list[..n].iter().any(|it| same(it, &list[n])));
    let is_valid = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("type", Value::String(name)) => TYPES.contains(&name.as_str()),
        ("properties", Value::Object(properties)) => properties.values().all(is_plainly_valid),
        ("items" | "additionalProperties", Value::Object(_)) => is_plainly_valid(value),
        ("required" | "enum", Value::Array(names)) => {
            !names.is_empty() && names.iter().all(Value::is_string) && is_set(names)
        }
        ("minLength" | "maxLength" | "minItems" | "maxItems", _) => value.is_u64(),
        ("description" | "title", Value::String(_))
        | ("minimum" | "maximum", Value::Number(_))
        | ("additionalProperties" | "uniqueItems", Value::Bool(_))
        | ("default" | "const", _) => true,
        _ => false,
    };
    schema.is_object() && entries(schema).all(is_valid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_entry_is_reported_once() {
        let asks = Nodes(
            r#"{"id": "ask", "type": "agent-directive", "directive": "Count.",
                "inputSchema": {"globalInputs": ["tries"]}, "connections": {"success": "end"}}"#,
        );
        says(RULE.on(&[RULE.bad[0], asks]), "use one of `string`");
    }

    #[test]
    fn patterns_and_references_are_compiled() {
        let with = |keyword| RULE.on_good(&[(r#""type": "integer""#, keyword)]);
        says(with(r#""pattern": "(""#), "not valid");
        says(with(r##""$ref": "#/definitions/gone""##), "not valid");
        silent(with(r#""pattern": "^(?!-)[a-z-]+$""#));
    }

    #[test]
    fn the_shortcut_accepts_only_what_compiles() {
        let keywords = "type properties items additionalProperties required enum minLength maxItems description title \
                        minimum uniqueItems default const";
        let values = serde_json::json!([
            null, true, 0, -1, 1.5, u64::MAX, "string", "int", [], ["a"], ["a", "a"], [1], {}, {"a": {}}, {"a": 1},
            {"type": "int"}, {"$ref": "gone"}, {"$id": "::"}, {"a": {"type": "null"}},
        ]);
        for keyword in keywords.split_whitespace() {
            for value in crate::model::workflow::value::items(&values) {
                let schema = Schema::new(serde_json::json!({keyword: value}));
                assert!(!is_plainly_valid(&schema.shown) || schema.compiled().is_ok(), "{}", schema.shown);
            }
        }
    }

    #[test]
    fn a_keyword_with_several_forms_gets_the_fault_of_the_nearest() {
        let on = |keyword| RULE.on_bad(&[(r#""type": "int""#, keyword)]);
        says(on(r#""type": ["string", null]"#), "null is not the name of a type; put the name in quotes");
        says(on(r#""type": ["strng"]"#), "did you mean `string`?");
        says(on(r#""items": {"type": "int"}"#), r#""int" is not the name of a type"#);
        says(on(r#""items": {"minimum": "1"}"#), r#""1" is not of type "number""#);
    }
}
