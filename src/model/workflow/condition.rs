//! Conditions: the tree, its value, and its wording.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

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

    fn value<'a>(&'a self, bindings: &'a dyn Bindings) -> Option<Cow<'a, Value>> {
        match self {
            Self::Literal(value) => Some(Cow::Borrowed(value)),
            Self::Path(path) => path.resolve(bindings).map(|found| found.value),
        }
    }
}

impl Relation {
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
                operator.holds(left.value(bindings).as_deref(), right.value(bindings).as_deref())
            }
            Self::Exists(operand) => operand.value(bindings).is_some_and(|value| !value.is_null()),
            Self::IsEmpty(operand) => operand.value(bindings).is_none_or(|value| is_empty(&value)),
            Self::And(all) => all.iter().all(|condition| condition.holds(bindings)),
            Self::Or(any) => any.iter().any(|condition| condition.holds(bindings)),
            Self::Not(condition) => !condition.holds(bindings),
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
        match self {
            Self::Literal(value) => value.fmt(f),
            Self::Path(path) => path.inner.fmt(f),
        }
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = match self.operator {
            Operator::Eq => "==",
            Operator::Neq => "!=",
            Operator::Gt => ">",
            Operator::Gte => ">=",
            Operator::Lt => "<",
            Operator::Lte => "<=",
            Operator::Contains => "contains",
        };
        write!(f, "{} {sign} {}", self.left, self.right)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |parts: &[Condition], word: &str| {
            let text = |part: &Condition| match part {
                Self::And(_) | Self::Or(_) => format!("({part})"),
                _ => part.to_string(),
            };
            parts.iter().map(text).collect::<Vec<_>>().join(word)
        };
        match self {
            Self::Compare(comparison) => comparison.fmt(f),
            Self::Exists(operand) => write!(f, "{operand} exists"),
            Self::IsEmpty(operand) => write!(f, "{operand} is empty"),
            Self::And(parts) => f.write_str(&joined(parts, " and ")),
            Self::Or(parts) => f.write_str(&joined(parts, " or ")),
            Self::Not(condition) => write!(f, "not ({condition})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn holds(condition: Value) -> bool {
        let variables = json!({
            "one": 1, "text": "hello", "null": null, "blank": "", "list": [1, {"k": "v"}], "none": [], "i": 1,
            "map": {"a": 1, "b": 2}, "digits": " 12 ", "no": false,
        });
        crate::model::workflow::parse::condition(&condition).expect("a valid condition").holds(&variables)
    }

    fn compare(path: &str, operator: &str, right: Value) -> bool {
        holds(json!({"operator": operator, "left": {"contextPath": path}, "right": right}))
    }

    #[test]
    fn equality_does_not_coerce() {
        assert!(compare("one", "eq", json!(1.0)));
        assert!(compare("one", "neq", json!("1")));
        assert!(compare("null", "eq", json!(null)));
        assert!(compare("missing", "neq", json!(null)));
        assert!(compare("map", "eq", json!({"b": 2.0, "a": 1})));
        assert!(compare("list", "neq", json!([1])));
    }

    #[test]
    fn order_reads_both_sides_as_numbers() {
        for zero in ["null", "blank", "no"] {
            assert!(compare(zero, "lt", json!(true)), "{zero}");
            assert!(compare(zero, "gte", json!(0)), "{zero}");
        }
        assert!(compare("digits", "gt", json!("11.5")));
        assert!(compare("digits", "lte", json!(12)));
        for other in ["missing", "text", "none", "map"] {
            assert!(["gt", "gte", "lt", "lte"].iter().all(|operator| !compare(other, operator, json!(0))), "{other}");
        }
    }

    #[test]
    fn contains_takes_a_substring_or_a_member() {
        assert!(compare("text", "contains", json!("ell")));
        assert!(compare("list", "contains", json!({"k": "v"})));
        assert!(!compare("list", "contains", json!("1")));
        assert!(!compare("map", "contains", json!("a")));
    }

    #[test]
    fn presence_and_emptiness() {
        let test =
            |operator: &str, side: &str, path: &str| holds(json!({"operator": operator, side: {"contextPath": path}}));
        assert!(test("exists", "value", "no"));
        assert!(test("exists", "left", "blank"));
        assert!(!test("exists", "value", "null"));
        assert!(!test("exists", "value", "missing"));
        assert!(["missing", "null", "blank", "none"].iter().all(|path| test("isEmpty", "left", path)));
        assert!(["no", "one", "map"].iter().all(|path| !test("isEmpty", "value", path)));
    }

    #[test]
    fn logic() {
        let yes = json!({"operator": "eq", "left": 1, "right": 1});
        let no = json!({"operator": "not", "condition": yes});
        assert!(holds(json!({"operator": "or", "conditions": [no, yes]})));
        assert!(!holds(json!({"operator": "and", "conditions": [yes, no]})));
        assert!(crate::model::workflow::parse::condition(&json!({"operator": "and", "conditions": []})).is_none());
    }

    #[test]
    fn paths_index_and_measure() {
        for path in ["list[1].k", "list.1.k", "list[i].k", "list[{i}].k"] {
            assert!(compare(path, "eq", json!("v")), "{path}");
        }
        assert!(compare("list.length", "eq", json!(2)));
        assert!(compare("text.length", "eq", json!(5)));
    }
}
