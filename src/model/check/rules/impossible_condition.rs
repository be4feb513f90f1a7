use std::collections::HashMap;

use serde_json::Value;

use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::check::facts::schemas::{admits_type, types};
use crate::model::check::facts::sources::{self, Source};
use crate::model::workflow::condition::{Condition, Operand, Operator, Relation, as_number};
use crate::model::workflow::schema::options;
use crate::model::workflow::value::{JsonType, same, strings};

pub static RULE: Rule = Rule {
    id: "impossible-condition",
    level: Level::Warning,
    summary: "A comparison is ruled out by the schema or by another, or reads a field that isn't there.",
    why: "The condition always goes the same way, so one branch is dead and the other runs when it shouldn't. \
          Nothing is coerced in `eq`: `\"yes\"` is not `true`, and `\"0\"` is not `0`.",
    bad: &[Nodes(
        r#"
        {"id": "ask", "type": "agent-directive", "directive": "Is it ready?",
         "inputSchema": {"properties": {"ready": {"enum": ["yes", "no"]}}}, "connections": {"success": "route"}},
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "ask"},
         "condition": {"operator": "eq", "left": {"contextPath": "ask.ready"}, "right": true}}"#,
    )],
    good: Fix(r#""right": true"#, r#""right": "yes""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for (index, node) in facts.workflow.nodes.iter().enumerate() {
        let of = |operand: &Operand| {
            let mut found = sources::of(facts, index, operand.path()?)?;
            found.retain(|source| !matches!(source, Source::Absent));
            Some(found).filter(|found| !found.is_empty())
        };
        for (path, _) in node.conditions().flat_map(Condition::paths) {
            let is_absent = |found: Vec<Source<'_>>| found.iter().all(|source| matches!(source, Source::Absent));
            if let lookup @ Lookup::NoField(_) = facts.lookup(path) {
                out.add_with(&path.at, || facts.names().describe(path, lookup));
            } else if !path.segments.is_empty() && sources::of(facts, index, path).is_some_and(is_absent) {
                out.add(&path.at, format!("the schema has no `{}`", path.inner), "read a field that it lists");
            }
        }
        node.conditions().for_each(|condition| find_clashes(condition, out));
        for comparison in node.conditions().flat_map(Condition::comparisons) {
            let Relation { operator, left, right, .. } = comparison;
            let (path, found) = match (comparison.against_literal(), of(left), of(right)) {
                (Some((path, literal)), Some(found), _) | (Some((path, literal)), _, Some(found))
                    if !found.iter().any(|source| can_hold(comparison, *source, literal)) =>
                {
                    (&path.inner.to_string(), found)
                }
                (None, Some(found), Some(other))
                    if matches!(operator, Operator::Eq | Operator::Neq) && differ_in_type(&found, &other) =>
                {
                    (&left.to_string(), found)
                }
                _ => continue,
            };
            let verdict = if *operator == Operator::Neq { "always" } else { "never" };
            let message = format!("`{comparison}` is {verdict} true: `{path}` is {}", describe(found[0]));
            out.add(comparison.at.key("right"), message, hint(comparison, found[0]));
        }
    }
}

/// Two comparisons of one path that can't both hold under an `and`, or can't both fail under an `or`.
fn find_clashes(condition: &Condition, out: &mut Findings<'_>) {
    let (parts, needed, hint) = match condition {
        Condition::And(parts) => (parts, true, "did you mean `or`?"),
        Condition::Or(parts) => (parts, false, "did you mean `and`?"),
        Condition::Not(inner) => return find_clashes(inner, out),
        _ => return,
    };
    let mut last_by_path = HashMap::new();
    for part in parts {
        find_clashes(part, out);
        if let Condition::Compare(second) = part
            && let Some((path, _)) = second.against_literal().filter(|_| second.operator != Operator::Contains)
            && let Some(first) = last_by_path.insert(path.inner.to_string(), second)
            && !can_agree([first, second], needed)
        {
            let verdict = if needed { "are never both true" } else { "are never both false" };
            out.add(&second.at, format!("`{first}` and `{second}` {verdict}"), hint);
        }
    }
}

/// Whether some value gives both this result. It is enough to try those at, between and beside their literals.
fn can_agree(both: [&Relation; 2], result: bool) -> bool {
    let literals: Vec<&Value> = both.iter().filter_map(|it| Some(it.against_literal()?.1)).collect();
    let numbers: Vec<f64> = literals.iter().copied().filter_map(as_number).collect();
    let near = numbers.iter().flat_map(|a| numbers.iter().flat_map(move |b| [a - 1.0, a.midpoint(*b), a + 1.0]));
    let mut values = literals.iter().copied().cloned().chain(near.map(Value::from)).chain(["\0".into()]);
    values.any(|value| both.iter().all(|it| holds_with(it, it.operator, &value) == result))
}

/// The comparison of a path with a literal, where the path has this value.
fn holds_with<'a>(comparison: &'a Relation, operator: Operator, value: &'a Value) -> bool {
    let side = |operand: &'a Operand| Some(if let Operand::Literal(literal) = operand { literal } else { value });
    operator.holds(side(&comparison.left), side(&comparison.right))
}

/// Whether a value from this source can make the comparison true, or false in the case of `neq`.
fn can_hold(comparison: &Relation, source: Source<'_>, literal: &Value) -> bool {
    let is_left = comparison.left.path().is_some();
    let operator = if comparison.operator == Operator::Neq { Operator::Eq } else { comparison.operator };
    let holds = |value: &Value| holds_with(comparison, operator, value);
    let schema = match source {
        Source::Value(value) => return holds(value),
        Source::Number if operator == Operator::Eq => return literal.is_number(),
        Source::Number | Source::Absent => return !operator.is_order() || as_number(literal).is_some(),
        Source::Schema(schema) => schema,
    };
    let is_only = |kinds: &[&str]| !schema["type"].is_null() && types(schema).all(|kind| kinds.contains(&kind));
    match (options(schema), operator) {
        (Some(options), _) => options.iter().any(holds),
        (_, Operator::Eq) => admits(schema, literal),
        (_, Operator::Contains) if !is_left => true,
        (_, Operator::Contains) if is_only(&["array"]) => admits(&schema["items"], literal),
        (_, Operator::Contains) if is_only(&["string"]) => literal.is_string(),
        (_, Operator::Contains) => !is_only(&["number", "integer", "object"]),
        _ if is_only(&["number", "integer"]) => bounds(schema).into_iter().any(|bound| holds(&bound.into())),
        _ => as_number(literal).is_some() && !is_only(&["array", "object"]),
    }
}

fn bounds(schema: &Value) -> [f64; 2] {
    [schema["minimum"].as_f64().unwrap_or(f64::MIN), schema["maximum"].as_f64().unwrap_or(f64::MAX)]
}

fn admits(schema: &Value, value: &Value) -> bool {
    let [low, high] = bounds(schema);
    admits_type(schema, value)
        && options(schema).is_none_or(|options| options.iter().any(|option| same(option, value)))
        && value.as_f64().is_none_or(|number| (low..=high).contains(&number))
}

fn differ_in_type(left: &[Source<'_>], right: &[Source<'_>]) -> bool {
    left.iter().all(|a| right.iter().all(|b| json_type(*a).zip(json_type(*b)).is_some_and(|(a, b)| a != b)))
}

fn json_type(source: Source<'_>) -> Option<JsonType> {
    match source {
        Source::Value(value) => Some(JsonType::of(value)),
        Source::Number => Some(JsonType::Number),
        Source::Absent => None,
        Source::Schema(schema) => JsonType::named(schema["type"].as_str()?).filter(|it| *it != JsonType::Null),
    }
}

fn describe(source: Source<'_>) -> String {
    let kind = json_type(source).map_or("of another type", JsonType::in_words);
    let Source::Schema(schema) = source else { return kind.to_owned() };
    if let Some(options) = options(schema) {
        return format!("one of {}", words::listed(options.iter().map(Value::to_string), 8));
    }
    let bound = |word, key| schema.get(key).map(|bound| format!(" {word} {bound}")).unwrap_or_default();
    format!("{kind}{}{}", bound("from", "minimum"), bound("up to", "maximum"))
}

fn hint(comparison: &Relation, source: Source<'_>) -> String {
    let otherwise = "compare with a value that the schema allows, or change the schema";
    match (source, comparison.against_literal()) {
        (Source::Schema(schema), Some((_, Value::String(text)))) => {
            words::suggest(text, strings(&schema["enum"]), otherwise)
        }
        (Source::Schema(schema), Some((path, Value::Number(_)))) if schema["type"] == "array" => {
            format!("did you mean `{}.length`?", path.inner)
        }
        _ => otherwise.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judges_each_operator_by_the_schema() {
        for (schema, operator, right, is_possible) in [
            (r#"{"type": "string"}"#, "eq", "0", false),
            (r#"{"type": "string"}"#, "gt", "0", true),
            (r#"{"type": ["string", "null"]}"#, "eq", "null", true),
            (r#"{"type": "boolean"}"#, "neq", r#""yes""#, false),
            (r#"{"type": "integer", "minimum": 0}"#, "lt", "0", false),
            (r#"{"type": "integer", "minimum": 0}"#, "lte", "0", true),
            (r#"{"type": "integer"}"#, "eq", "0.5", false),
            (r#"{"type": "array"}"#, "gt", "0", false),
            (r#"{"type": "array", "items": {"enum": ["a"]}}"#, "contains", r#""b""#, false),
            (r#"{"type": "array"}"#, "contains", r#""b""#, true),
            (r#"{"type": "string"}"#, "eq", r#"{"contextPath": "ask.ready.length"}"#, false),
            ("{}", "eq", "1", true),
        ] {
            let operator = format!("\"{operator}\"");
            let right = format!("\"right\": {right}");
            let found = RULE.on_bad(&[
                (r#"{"enum": ["yes", "no"]}"#, schema),
                (r#""eq""#, &operator),
                (r#""right": true"#, &right),
            ]);
            assert_eq!(found.is_empty(), is_possible, "{schema} {operator} {right}: {found:?}");
        }
    }

    #[test]
    fn two_comparisons_may_rule_each_other_out() {
        let tree = r#"{"operator": "eq", "left": {"contextPath": "ask.ready"}, "right": true}"#;
        let on = |text: &str| RULE.on_bad(&[(r#"{"enum": ["yes", "no"]}"#, "{}"), (tree, &format!("{text:?}"))]);
        says(on("ready == 'a' and ready == 'b'"), "never both true");
        says(on("ready > 5 and ready < 2"), "never both true");
        says(on("ready != 'a' or ready != 'b'"), "never both false");
        for fine in ["ready > 1 and ready < 1.5", "ready != 'a' and ready != 'b'", "ready == 'a' or ready == 'b'"] {
            silent(on(fine));
        }
    }

    #[test]
    fn a_bare_name_has_the_schema_of_its_answer() {
        says(RULE.on_good(&[("ask.ready", "ready"), (r#""yes"}"#, r#""Yes"}"#)]), "did you mean `yes`?");
    }

    #[test]
    fn a_field_must_be_there() {
        says(RULE.on_good(&[("ask.ready", "ask.redy")]), "did you mean `ready`?");
        says(
            RULE.on_good(&[("ask.ready", "ready.now"), (r#""enum": ["yes", "no"]"#, r#""properties": {}"#)]),
            "no `ready.now`",
        );
    }

    #[test]
    fn a_default_outside_the_schema_is_still_a_value() {
        let registry = Top(r#""variableRegistry": {"mood": {"enum": ["good"], "default": "yes"}}"#);
        silent(RULE.on_good_with(registry, &[("ask.ready", "mood")]));
    }
}
