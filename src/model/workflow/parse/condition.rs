//! JSON to conditions.

use serde_json::Value;

use super::fields::{Faults, Fields};
use crate::model::words;
use crate::model::workflow::condition::{Condition, Operand, Operator, Relation, text};
use crate::model::workflow::fault::{Flaw, Located, Pointer};
use crate::model::workflow::path::Path;
use crate::model::workflow::value;

const OTHERS: [&str; 5] = ["exists", "isEmpty", "and", "or", "not"];

/// The condition under a key that must be there.
pub fn needed(fields: &Fields<'_>, key: &'static str) -> Option<Condition> {
    if fields.get(key).is_none() {
        fields.need(key);
    }
    optional(fields, key)
}

pub fn optional(fields: &Fields<'_>, key: &'static str) -> Option<Condition> {
    read(fields.get(key)?, fields.at.key(key), fields.faults)
}

/// Sound texts have been expanded by now, so one that is left has a fault.
fn read(value: &Value, at: Pointer, faults: &Faults) -> Option<Condition> {
    match value {
        Value::Object(_) => return tree(&Fields::of(value, at, faults)?),
        Value::String(source) => faults.push(text::parse(source).err()?.within(Flaw::Condition, &at)),
        _ => {
            let message = format!("a condition must be text or an object, not {}", value::kind(value));
            faults.add(Flaw::Shape, at, message, "write one like `errors == 0`");
        }
    }
    None
}

fn tree(fields: &Fields<'_>) -> Option<Condition> {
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
            let hint = "write one like `node-id.items[0]`";
            fields.faults.add(Flaw::Condition, at, format!("{text} is not a path"), hint);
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
        let parts: Vec<_> =
            fields.items("conditions").into_iter().map(|(at, part)| read(part, at, fields.faults)).collect();
        parts.into_iter().collect::<Option<Vec<_>>>()
    };
    let condition = match name {
        "exists" => subject().map(Condition::Exists),
        "isEmpty" => subject().map(Condition::IsEmpty),
        "and" => parts().map(Condition::And),
        "or" => parts().map(Condition::Or),
        "not" => needed(fields, "condition").map(Box::new).map(Condition::Not),
        _ => {
            let Some(operator) = Operator::named(name) else {
                let known = || Operator::ALL.into_iter().map(Operator::name).chain(OTHERS);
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

/// A tree on its own, outside any file.
pub fn condition(value: &Value) -> Option<Condition> {
    read(value, Pointer::root(), &Faults::default())
}
