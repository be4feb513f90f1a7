//! JSON to conditions.

use serde_json::Value;

use super::fields::Fields;
use crate::model::words;
use crate::model::workflow::condition::{Condition, Operand, Operator, Relation};
use crate::model::workflow::fault::{Flaw, Located};
use crate::model::workflow::path::Path;

const COMPARISONS: [(&str, Operator); 7] = [
    ("eq", Operator::Eq),
    ("neq", Operator::Neq),
    ("gt", Operator::Gt),
    ("gte", Operator::Gte),
    ("lt", Operator::Lt),
    ("lte", Operator::Lte),
    ("contains", Operator::Contains),
];
const OTHERS: [&str; 5] = ["exists", "isEmpty", "and", "or", "not"];

pub fn read(fields: &Fields<'_>) -> Option<Condition> {
    let name = fields.string(fields.need("operator"))?;
    let fail = |key: &str, message: String, hint: String| {
        fields.faults.add(Flaw::Condition, fields.at.key(key), message, hint)
    };
    let operand = |key: &'static str| {
        fields.accept(&[key]);
        // Null is a literal here, not an absent field.
        let Some(value) = fields.value.get(key) else {
            fail("operator", format!("`{name}` needs `{key}`"), "add a literal or `{\"contextPath\": …}`".into());
            return None;
        };
        let Some(text) = value.get("contextPath") else { return Some(Operand::Literal(value.clone())) };
        let at = fields.at.key(key).key("contextPath");
        let Some(path) = text.as_str().and_then(Path::parse) else {
            fields.faults.add(
                Flaw::Condition,
                at,
                format!("{text} is not a path"),
                "write one like `node-id.items[0]`",
            );
            return None;
        };
        Some(Operand::Path(Located { at, inner: path }))
    };
    let subject = || operand(if fields.value.get("left").is_some() { "left" } else { "value" });
    let parts = || {
        if fields.value["conditions"].as_array().is_none_or(Vec::is_empty) {
            fields.accept(&["conditions"]);
            fail("operator", format!("`{name}` needs a list of `conditions`"), "add at least one condition".into());
            return None;
        }
        let parts: Vec<_> = fields.objects("conditions").iter().map(read).collect();
        parts.into_iter().collect::<Option<Vec<_>>>()
    };
    let condition = match name {
        "exists" => subject().map(Condition::Exists),
        "isEmpty" => subject().map(Condition::IsEmpty),
        "and" => parts().map(Condition::And),
        "or" => parts().map(Condition::Or),
        "not" => fields.object(fields.need("condition")).as_ref().and_then(read).map(Box::new).map(Condition::Not),
        _ => {
            let Some((_, operator)) = COMPARISONS.into_iter().find(|(known, _)| *known == name) else {
                let known = || COMPARISONS.iter().map(|(name, _)| *name).chain(OTHERS);
                let hint = words::suggest(name, known(), &format!("use one of {}", words::listed(known(), 12)));
                fail("operator", format!("unknown operator `{name}`"), hint);
                return None;
            };
            let sides = operand("left").zip(operand("right"));
            sides.map(|(left, right)| Condition::Compare(Relation { at: fields.at.clone(), operator, left, right }))
        }
    };
    fields.finish();
    condition
}

/// A condition on its own, outside any file.
pub fn condition(value: &Value) -> Option<Condition> {
    read(&Fields::of(value, <_>::default(), &<_>::default())?)
}
