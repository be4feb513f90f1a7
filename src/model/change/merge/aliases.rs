//! An alias in a merge. It stands for its anchor, whatever that comes to, and not for the value that it had on one side.
//!
//! So each is merged as a *mark*, a string that no file has, and gets its value afterwards.

use std::collections::HashMap;

use serde_json::Value;

use super::values::at;
use crate::model::limits;
use crate::model::workflow::diff::keyed::{by_id, id};
use crate::model::workflow::value::same;
use crate::model::workflow::yaml::tree::Form;
use crate::model::workflow::yaml::{self, Node};

const MARK: &str = "\u{ffff}\0";

/// Keys, and the ids of a list's items. A position would name another item after the merge.
type Path = Vec<String>;

#[derive(Default)]
pub struct Aliases {
    /// By its mark, where each anchor is, and what it held on the side that was marked last.
    anchors: HashMap<String, (Path, Value)>,
    /// Whether an alias was left as the value that it had.
    pub has_unmarked: bool,
}

pub fn is_mark(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with(MARK))
}

impl Aliases {
    /// The document of this text, with marks for its aliases.
    pub fn marked(&mut self, text: &str, document: &Value) -> Value {
        let mut marked = document.clone();
        if let Ok(root) = yaml::tree(text) {
            let mut marker = Marker { aliases: self, document, paths: HashMap::new() };
            marker.mark(&root, &mut marked, Some(Vec::new()));
        }
        marked
    }

    /// None where the aliases of the two sides together go in a circle, or pass the limits.
    pub fn resolved(&self, merged: &Value) -> Option<Value> {
        self.resolve(merged, merged, 0, &mut (limits::FILE_BYTES * 2))
    }

    fn resolve(&self, value: &Value, merged: &Value, depth: usize, room: &mut usize) -> Option<Value> {
        *room = room.checked_sub(1 + value.as_str().map_or(0, str::len)).filter(|_| depth <= 2 * limits::NESTING)?;
        let mut inner = |value| self.resolve(value, merged, depth + 1, room);
        match value {
            Value::String(mark) if let Some((path, last_known)) = self.anchors.get(mark) => {
                inner(at(merged, path).unwrap_or(last_known))
            }
            Value::Array(items) => items.iter().map(inner).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| Some((key.clone(), inner(value)?))).collect(),
            other => Some(other.clone()),
        }
    }
}

struct Marker<'a> {
    aliases: &'a mut Aliases,
    document: &'a Value,
    /// By the start of each anchor's value in the text.
    paths: HashMap<usize, Path>,
}

impl Marker<'_> {
    fn mark(&mut self, node: &Node, value: &mut Value, path: Option<Path>) {
        if let Form::Alias(target) = &node.form {
            let is_node =
                matches!(path.as_deref(), Some([top, ..]) if top == "nodes") && path.iter().all(|it| it.len() <= 2);
            let anchor = self.paths.get(&target.span.start).filter(|_| !is_node);
            match anchor.filter(|anchor| at(self.document, anchor).is_some_and(|it| same(it, value))) {
                Some(anchor) => {
                    let mark = format!("{MARK}{anchor:?}");
                    let stood_for = std::mem::replace(value, mark.clone().into());
                    self.aliases.anchors.insert(mark, (anchor.clone(), stood_for));
                }
                None => self.aliases.has_unmarked = true,
            }
            return;
        }
        self.paths.extend(node.anchor.as_ref().and(path.clone()).map(|path| (node.span.start, path)));
        let has_ids = by_id(value).is_some();
        for (index, entry) in node.entries().iter().enumerate() {
            let inner = match entry.name() {
                Some(key) => value.get_mut(key),
                None => value.get_mut(index),
            };
            // A node has to keep its id.
            let Some(inner) = inner.filter(|_| entry.name() != Some("id") || entry.value.collection().is_some()) else {
                continue;
            };
            let step = entry.name().or(id(inner).filter(|_| has_ids)).map(str::to_owned);
            self.mark(&entry.value, inner, path.clone().zip(step).map(|(path, step)| [path, vec![step]].concat()));
        }
    }
}
