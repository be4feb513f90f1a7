use serde_json::Value;

use super::prelude::*;
use crate::model::check::facts::schemas::{Subschema, admits_type, types};
use crate::model::workflow::template::has_tag;
use crate::model::workflow::value::{self, items, strings};

pub static RULE: Rule = Rule {
    id: "impossible-schema",
    level: Level::Error,
    summary: "A schema offers or demands what it then refuses.",
    why: "The agent is shown a choice that it can't send, or no answer fits at all and the run is stuck. This is a listed \
          value of another type than `type`, a tag among the listed values, a lower bound above the upper one, or a \
          required field that the object doesn't take. In YAML, `3.10` and `true` are strings only in quotes.",
    bad: &[Top(r#""variableRegistry": {"python": {"type": "string", "enum": ["3.9", 3.11]}}"#)],
    good: Fix("3.11", r#""3.11""#),
    finders: &[Finder::Workflow(find)],
};

const BOUNDS: [(&str, &str); 7] = [
    ("minimum", "maximum"),
    ("exclusiveMinimum", "maximum"),
    ("minimum", "exclusiveMaximum"),
    ("exclusiveMinimum", "exclusiveMaximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
];

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for subschema @ Subschema { at, schema, .. } in facts.subschemas() {
        let listed = items(&schema["enum"]).iter().enumerate().map(|(index, option)| (Some(index), option));
        for (index, option) in listed.chain(schema.get("const").map(|option| (None, option))) {
            if let Some((message, hint)) = fault_of_option(schema, option) {
                out.add(index.map_or_else(|| at.key("const"), |index| at.key("enum").index(index)), message, hint);
            }
        }
        if let Some(options) = schema["enum"].as_array()
            && !options.iter().any(|option| is_within_bounds(schema, option))
        {
            out.add(at.key("enum"), "`enum` lists no value that the rest of the schema takes", "correct one of them");
        }
        for (lower, upper) in BOUNDS {
            let is_strict = [lower, upper].iter().any(|it| it.starts_with("exclusive"));
            if schema[lower].as_f64().zip(schema[upper].as_f64()).is_some_and(|(a, b)| a > b || is_strict && a == b) {
                out.add(at.key(lower), format!("no value lies between `{lower}` and `{upper}`"), "correct one of them");
            }
        }
        let own = strings(&schema["required"]).map(|name| ("required", name));
        let of_parts = items(&schema["allOf"]).iter().flat_map(|part| strings(&part["required"]));
        for (key, name) in own.chain(of_parts.map(|name| ("allOf", name))).filter(|it| subschema.refuses_field(it.1)) {
            out.add_with(at.key(key), || {
                let listed = value::entries(&schema["properties"]).map(|(name, _)| name.as_str());
                let hint = words::suggest(name, listed, "list it under `properties`");
                (format!("`{name}` is required, and refused since `properties` doesn't list it"), hint)
            });
        }
    }
}

fn is_within_bounds(schema: &Value, option: &Value) -> bool {
    let lies_between = |number: Option<f64>, lower: &str, upper: &str| {
        let bounds = schema[lower].as_f64().unwrap_or(f64::MIN)..=schema[upper].as_f64().unwrap_or(f64::MAX);
        number.is_none_or(|number| bounds.contains(&number))
    };
    schema.get("const").is_none_or(|only| value::same(only, option))
        && lies_between(option.as_f64(), "minimum", "maximum")
        && lies_between(option.as_str().map(|text| text.chars().count() as f64), "minLength", "maxLength")
}

fn fault_of_option(schema: &Value, option: &Value) -> Option<(String, &'static str)> {
    let shown = || words::clip(&option.to_string(), 60);
    if option.as_str().is_some_and(has_tag) {
        let hint = "take any value here, and compare it with the variable in a condition";
        return Some((format!("a schema is no template, so the tag in {} is never filled in", shown()), hint));
    }
    // A `type` that is itself wrong is `invalid-schema`.
    let is_typed = types(schema).any(|name| name == "integer" || value::JsonType::named(name).is_some());
    let is_admitted = admits_type(schema, option) || option.is_null() && schema["nullable"] == true;
    let hint = match option {
        Value::String(_) => "take its quotes away, or change `type`",
        _ => "put it in quotes if it is text, or change `type`",
    };
    (is_typed && !is_admitted).then(|| (format!("{} is {}, which `type` refuses", shown(), value::kind(option)), hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_schema(schema: &str) -> Vec<String> {
        RULE.on_bad(&[(r#"{"type": "string", "enum": ["3.9", 3.11]}"#, schema)])
    }

    #[test]
    fn each_contradiction_is_named() {
        says(on_schema(r#"{"items": {"type": "integer", "const": "1"}}"#), "take its quotes away");
        says(on_schema(r#"{"type": "string", "enum": [true, "unsure"]}"#), "put it in quotes");
        says(on_schema(r#"{"const": "{{wanted}}"}"#), "no template");
        for schema in [r#"{"enum": []}"#, r#"{"enum": [1, 2], "minimum": 5}"#, r#"{"enum": ["a"], "const": "b"}"#] {
            says(on_schema(schema), "lists no value");
        }
        says(on_schema(r#"{"properties": {}, "allOf": [{"required": ["f"]}]}"#), "`f` is required");
        says(on_schema(r#"{"minimum": 5, "exclusiveMaximum": 5}"#), "no value lies between");
        says(on_schema(r#"{"properties": {"result": {}}, "required": ["resutl"]}"#), "did you mean `result`?");
    }

    #[test]
    fn what_some_value_can_meet_is_fine() {
        for schema in [
            r#"{"type": "number", "enum": [1, 1.5], "minimum": 1, "maximum": 1}"#,
            r#"{"enum": ["${{ github.sha }}"]}"#,
            r#"{"type": "string", "nullable": true, "enum": ["a", null]}"#,
            r#"{"properties": {}, "required": ["a"], "additionalProperties": true}"#,
            r#"{"anyOf": [{"properties": {"b": {}}, "required": ["a"]}]}"#,
        ] {
            silent(on_schema(schema));
        }
    }
}
