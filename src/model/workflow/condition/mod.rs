//! Conditions: the tree, its value, and its wording.

pub mod slots;
#[cfg(test)]
mod tests;
pub mod text;

use std::borrow::Cow;
use std::fmt;

use serde_json::{Value, json};

use super::fault::{Located, Pointer};
use super::path::{Bindings, Path};
use super::value::same_field;

#[derive(Clone, Debug)]
pub enum Condition {
    Compare(Relation),
    Exists(Operand),
    IsEmpty(Operand),
    And(Vec<Condition>),
    Or(Vec<Condition>),
    Not(Box<Condition>),
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub at: Pointer,
    pub operator: Operator,
    pub left: Operand,
    pub right: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Eq,
    Neq,
    Gt,
    Gte,
    Lt,
    Lte,
    Contains,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Literal(Value),
    Path(Located<Path>),
}

impl Operator {
    pub const ALL: [Self; 7] = [Self::Eq, Self::Neq, Self::Gt, Self::Gte, Self::Lt, Self::Lte, Self::Contains];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.name() == name)
    }

    /// As a tree has it.
    pub fn name(self) -> &'static str {
        self.spellings().0
    }

    /// As a text has it.
    pub fn sign(self) -> &'static str {
        self.spellings().1
    }

    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Eq => ("eq", "=="),
            Self::Neq => ("neq", "!="),
            Self::Gt => ("gt", ">"),
            Self::Gte => ("gte", ">="),
            Self::Lt => ("lt", "<"),
            Self::Lte => ("lte", "<="),
            Self::Contains => ("contains", "contains"),
        }
    }

    pub fn is_order(self) -> bool {
        matches!(self, Self::Gt | Self::Gte | Self::Lt | Self::Lte)
    }

    /// The comparison of two values, either of which may be missing.
    pub fn holds(self, left: Option<&Value>, right: Option<&Value>) -> bool {
        let order = || as_number(left?)?.partial_cmp(&as_number(right?)?);
        match self {
            Self::Eq => same_field(left, right),
            Self::Neq => !same_field(left, right),
            Self::Gt => order().is_some_and(|order| order.is_gt()),
            Self::Gte => order().is_some_and(|order| order.is_ge()),
            Self::Lt => order().is_some_and(|order| order.is_lt()),
            Self::Lte => order().is_some_and(|order| order.is_le()),
            Self::Contains => match (left, right) {
                (Some(Value::String(text)), Some(Value::String(part))) => text.contains(part),
                (Some(Value::Array(items)), _) => items.iter().any(|item| same_field(Some(item), right)),
                _ => false,
            },
        }
    }
}

/// The number that a value stands for in `gt`, `gte`, `lt` and `lte`.
pub fn as_number(value: &Value) -> Option<f64> {
    match value {
        Value::Null => Some(0.0),
        Value::Bool(flag) => Some(f64::from(u8::from(*flag))),
        Value::Number(number) => number.as_f64(),
        Value::String(text) if text.trim().is_empty() => Some(0.0),
        Value::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Operand {
    pub fn path(&self) -> Option<&Located<Path>> {
        match self {
            Self::Path(path) => Some(path),
            Self::Literal(_) => None,
        }
    }

    fn tree(&self) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Path(path) => json!({"contextPath": path.inner.to_string()}),
        }
    }

    fn value<'a>(&'a self, bindings: &'a dyn Bindings) -> Option<Cow<'a, Value>> {
        match self {
            Self::Literal(value) => Some(Cow::Borrowed(value)),
            Self::Path(path) => path.resolve(bindings).map(|found| found.value),
        }
    }
}

impl Relation {
    fn tree(&self) -> Value {
        json!({"operator": self.operator.name(), "left": self.left.tree(), "right": self.right.tree()})
    }

    /// The two sides, where one is a path and the other a literal.
    pub fn against_literal(&self) -> Option<(&Located<Path>, &Value)> {
        match (&self.left, &self.right) {
            (Operand::Path(path), Operand::Literal(value)) | (Operand::Literal(value), Operand::Path(path)) => {
                Some((path, value))
            }
            _ => None,
        }
    }
}

impl Condition {
    pub fn holds(&self, bindings: &dyn Bindings) -> bool {
        match self {
            Self::Compare(Relation { operator, left, right, .. }) => {
                let [left, right] = [left, right].map(|it| it.value(bindings).filter(|value| bindings.afford(value)));
                operator.holds(left.as_deref(), right.as_deref())
            }
            Self::Exists(operand) => operand.value(bindings).is_some_and(|value| !value.is_null()),
            Self::IsEmpty(operand) => operand.value(bindings).is_none_or(|value| is_empty(&value)),
            Self::And(all) => all.iter().all(|condition| condition.holds(bindings)),
            Self::Or(any) => any.iter().any(|condition| condition.holds(bindings)),
            Self::Not(condition) => !condition.holds(bindings),
        }
    }

    fn tree(&self) -> Value {
        let trees = |parts: &[Self]| parts.iter().map(Self::tree).collect::<Value>();
        match self {
            Self::Compare(relation) => relation.tree(),
            Self::Exists(operand) => json!({"operator": "exists", "value": operand.tree()}),
            Self::IsEmpty(operand) => json!({"operator": "isEmpty", "value": operand.tree()}),
            Self::And(parts) => json!({"operator": "and", "conditions": trees(parts)}),
            Self::Or(parts) => json!({"operator": "or", "conditions": trees(parts)}),
            Self::Not(condition) => json!({"operator": "not", "condition": condition.tree()}),
        }
    }

    /// The tests under all the `and`, `or` and `not`.
    pub fn leaves(&self) -> Vec<&Condition> {
        match self {
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Not(condition) => condition.leaves(),
            leaf => vec![leaf],
        }
    }

    pub fn comparisons(&self) -> impl Iterator<Item = &Relation> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Compare(comparison) => Some(comparison),
            _ => None,
        })
    }

    /// Every path that is read, and whether it is only asked for its presence.
    pub fn paths(&self) -> impl Iterator<Item = (&Located<Path>, bool)> {
        let operands = self.leaves().into_iter().flat_map(|leaf| match leaf {
            Self::Compare(comparison) => vec![(&comparison.left, false), (&comparison.right, false)],
            Self::Exists(operand) | Self::IsEmpty(operand) => vec![(operand, true)],
            Self::And(_) | Self::Or(_) | Self::Not(_) => Vec::new(),
        });
        operands.filter_map(|(operand, probed)| Some((operand.path()?, probed)))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::write_operand(&self.tree()))
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::write(&self.tree()).unwrap_or_default())
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::write(&self.tree()).unwrap_or_default())
    }
}
