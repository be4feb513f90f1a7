//! Where the value at a path can come from.

use serde_json::Value;

use super::Facts;
use super::schemas::types;
use crate::model::workflow::condition::is_empty;
use crate::model::workflow::expression::Expr;
use crate::model::workflow::flow::writes::{self, Written};
use crate::model::workflow::path::{Path, Segment};
use crate::model::workflow::schema::is_open;

/// How far back a write is looked for, and how many writes are compared. It keeps a check linear.
const REACH: usize = 32;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Schema(&'a Value),
    Value(&'a Value),
    /// Arithmetic, or a length.
    Number,
    /// The path leads to a field that isn't there.
    Absent,
}

/// Every source of a path that this node's cases read, or nothing where one of them is unknown.
pub fn of<'a>(facts: &Facts<'a>, node: usize, path: &Path) -> Option<Vec<Source<'a>>> {
    let workflow = facts.workflow;
    let root = path.root.as_str();
    let roots = if !facts.names().is_global(root) {
        vec![Source::Schema(&workflow.node(root)?.directive()?.schema.shown)]
    } else if let Some(latest) = latest(facts, node, root) {
        vec![latest]
    } else {
        let default = workflow.defaults.get(root).map(|default| Source::Value(&default.value));
        let writes = facts.writes().of(root);
        let written = match workflow.registry.get(root) {
            Some(schema) => vec![Source::Schema(&schema.shown)],
            None if writes.is_empty() || writes.len() > REACH || facts.is_supplied(root) => return None,
            None => writes.iter().map(|write| source(write.value)).collect::<Option<_>>()?,
        };
        written.into_iter().chain(default).collect()
    };
    roots.into_iter().map(|root| path.segments.iter().try_fold(root, descend)).collect()
}

/// The last write before the node, if only one path leads from that write to the node.
fn latest<'a>(facts: &Facts<'a>, node: usize, name: &str) -> Option<Source<'a>> {
    let workflow = facts.workflow;
    let stretch = std::iter::successors(Some(node), |node| match facts.graph().previous[*node][..] {
        [only] => Some(only),
        _ => None,
    });
    let (writer, written) = stretch.take(REACH).find_map(|index| {
        let writer = &workflow.nodes[index];
        let own = if index == node { writes::fields(writer) } else { Vec::new() };
        let mut writes = own.into_iter().chain(writes::globals(workflow, writer));
        writes.rfind(|(written, _)| *written == name).map(|(_, written)| (writer, written))
    })?;
    let is_certain =
        writer.directive().is_some_and(|it| it.schema.requires(name)) && !workflow.policy.writable.contains_key(name);
    if is_certain { source(written) } else { None }
}

fn source(written: Written<'_>) -> Option<Source<'_>> {
    match written {
        Written::Answer(schema) => Some(Source::Schema(schema)),
        Written::Expression(Expr::Literal(value)) => Some(Source::Value(value)),
        Written::Expression(Expr::Chain(..) | Expr::Negate(_)) => Some(Source::Number),
        Written::Expression(Expr::Path(..)) | Written::Unknown => None,
    }
}

fn descend<'a>(source: Source<'a>, segment: &Segment) -> Option<Source<'a>> {
    let key = match segment {
        Segment::Key(key) => Some(key.as_str()),
        Segment::Indexed { .. } => None,
    };
    let schema = match source {
        Source::Schema(schema) => schema,
        Source::Value(Value::Array(_) | Value::String(_)) if key == Some("length") => return Some(Source::Number),
        Source::Value(value) => return is_empty(value).then_some(Source::Absent),
        Source::Number | Source::Absent => return Some(Source::Absent),
    };
    let mut kinds = types(schema);
    let (kind, None) = (kinds.next(), kinds.next()) else { return None };
    match (kind, key) {
        (Some("array" | "string"), Some("length")) => Some(Source::Number),
        (Some("array"), _) if key.is_none_or(|key| key.parse::<usize>().is_ok()) => {
            schema.get("items").filter(|items| items.is_object()).map(Source::Schema)
        }
        (Some("object") | None, _) => {
            schema["properties"].get(key?).map(Source::Schema).or((!is_open(schema)).then_some(Source::Absent))
        }
        _ => Some(Source::Absent),
    }
}
