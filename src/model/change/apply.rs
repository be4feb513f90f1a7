//! Editing a document with a `changes` object.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::model::words;
use crate::model::workflow::condition::slots;
use crate::model::workflow::diff::keyed::{id, keys};
use crate::model::workflow::value::{self, Object, field, items};

const OPERATIONS: [&str; 4] = ["removeNodes", "updateNodes", "addNodes", "removeConnections"];
const COMMON_KEYS: [&str; 6] =
    ["metadata", "systemReminder", "variableRegistry", "runtimePolicy", "progress", "previousSlugs"];

fn shown(name: &str) -> String {
    words::one_line(&words::clip(name, 100))
}

fn malformed(place: &str, expected: &str) -> String {
    format!("{place} is malformed; write {expected}")
}

/// The document with the changes made, and its conditions as trees. Whether it is sound is for `check` to say.
pub fn apply(document: &Value, changes: &Value) -> Result<Value, String> {
    let mut top = document.as_object().ok_or_else(|| malformed("the workflow", "a JSON object"))?.clone();
    let given = changes.as_object().ok_or_else(|| malformed("`changes`", r#"an object, like {"addNodes": […]}"#))?;
    ensure_no_path("the changes", given, document)?;
    for (key, value) in given.iter().filter(|(key, _)| !OPERATIONS.contains(&key.as_str())) {
        match (key.as_str(), value) {
            ("metadata", Value::Object(fields)) => {
                let is_inside =
                    |key: &str| key.split_once('.').is_some_and(|(first, _)| !document["metadata"][first].is_null());
                let nested: Object = fields
                    .iter()
                    .filter(|(key, _)| is_inside(key))
                    .map(|(key, it)| (key.clone(), it.clone()))
                    .collect();
                ensure_no_path("`metadata`", &nested, &document["metadata"])?;
                let mut metadata = top.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
                fields.iter().for_each(|(key, value)| set(&mut metadata, key, value));
                top.insert(key.clone(), metadata.into());
            }
            ("metadata", other) if !other.is_null() => return Err(malformed("`metadata`", "an object")),
            _ => match misspelling(key) {
                Some(hint) if !top.contains_key(key) => {
                    return Err(format!("unknown key `{}` in the changes; {hint}", shown(key)));
                }
                _ => set(&mut top, key, value),
            },
        }
    }
    if OPERATIONS.iter().any(|key| field(changes, key).is_some()) {
        let list = top.entry("nodes").or_insert(Value::Null);
        let mut nodes = match list.take() {
            Value::Null => Nodes::new(Vec::new()),
            Value::Array(nodes) => Nodes::new(nodes),
            _ => return Err(malformed("the workflow's `nodes`", "an array")),
        };
        nodes.remove(changes)?;
        nodes.update(changes)?;
        nodes.add(changes)?;
        nodes.disconnect(changes)?;
        *list = nodes.list.into();
    }
    let mut edited = top.into();
    slots::expand(&mut edited);
    Ok(edited)
}

fn set(object: &mut Object, key: &str, value: &Value) {
    if value.is_null() {
        object.shift_remove(key);
    } else {
        object.insert(key.to_owned(), value.clone());
    }
}

/// A key such as `connections.success` would be written into the file as it is, and change nothing that it names.
fn ensure_no_path(place: &str, fields: &Object, target: &Value) -> Result<(), String> {
    let Some(path) = fields.keys().find(|key| key.contains(['.', '/', '[']) && target.get(key).is_none()) else {
        return Ok(());
    };
    let hint = match path.split(['.', '/', '[']).find(|part| !part.is_empty()).unwrap_or_default() {
        "nodes" => "edit a node with `updateNodes`".to_owned(),
        first => format!("give `{}` as an object, with all that it is to hold", shown(first)),
    };
    Err(format!("`{}` in {place} is a path, and only keys are taken; {hint}", shown(path)))
}

/// Any key may be set, so a slip such as `updateNode` would otherwise be written into the file and edit nothing.
fn misspelling(key: &str) -> Option<String> {
    match words::nearest(key, OPERATIONS.into_iter().chain(COMMON_KEYS)) {
        Some(near) => (near != key).then(|| format!("did you mean `{near}`?")),
        None => ["Node", "Nodes", "Connection", "Connections"]
            .iter()
            .any(|noun| key.ends_with(noun))
            .then(|| format!("nodes are edited with {}", words::listed(OPERATIONS, OPERATIONS.len()))),
    }
}

/// The entries of one operation, each read by `read` or refused with its position.
fn entries<'a, T>(
    changes: &'a Value,
    operation: &str,
    expected: &str,
    read: impl Fn(&'a Value) -> Option<T>,
) -> Result<Vec<T>, String> {
    if field(changes, operation).is_some_and(|list| !list.is_array()) {
        return Err(malformed(&format!("`{operation}`"), "an array"));
    }
    let entry = |(index, entry)| read(entry).ok_or_else(|| malformed(&format!("`{operation}[{index}]`"), expected));
    items(&changes[operation]).iter().enumerate().map(entry).collect()
}

/// The two parts of `{nodeId, <key>}`. A third key would be an edit that is silently lost.
fn addressed<'a>(entry: &'a Value, key: &str) -> Option<(&'a str, &'a Value)> {
    if value::entries(entry).count() != 2 {
        return None;
    }
    Some((entry["nodeId"].as_str()?, entry.get(key)?))
}

struct Nodes {
    list: Vec<Value>,
    positions: HashMap<String, usize>,
}

impl Nodes {
    fn new(list: Vec<Value>) -> Self {
        let positions = list.iter().enumerate().rev().filter_map(|(at, node)| Some((id(node)?.to_owned(), at)));
        Self { positions: positions.collect(), list }
    }

    fn find(&self, operation: &str, name: &str) -> Result<usize, String> {
        self.positions.get(name).copied().ok_or_else(|| {
            let ids = || self.list.iter().filter_map(id);
            let hint = words::suggest(name, ids(), &format!("use one of {}", words::listed(ids(), 10)));
            format!("`{operation}`: there is no node `{}`; {}", shown(name), words::one_line(&hint))
        })
    }

    fn claim(&mut self, operation: &str, id: &str, position: usize) -> Result<(), String> {
        if self.positions.insert(id.to_owned(), position).is_some() {
            let hint = "choose another, or change that node with `updateNodes`";
            return Err(format!("`{operation}`: the id `{}` is taken; {hint}", shown(id)));
        }
        Ok(())
    }

    fn remove(&mut self, changes: &Value) -> Result<(), String> {
        let mut gone = HashSet::new();
        for id in entries(changes, "removeNodes", "a node's id, as a string", Value::as_str)? {
            gone.insert(self.find("removeNodes", id)?);
        }
        let kept = self.list.drain(..).enumerate().filter(|(position, _)| !gone.contains(position));
        *self = Self::new(kept.map(|(_, node)| node).collect());
        Ok(())
    }

    fn update(&mut self, changes: &Value) -> Result<(), String> {
        let read = |entry| addressed(entry, "changes").and_then(|(id, fields)| Some((id, fields.as_object()?)));
        for (id, fields) in entries(changes, "updateNodes", r#"{"nodeId": "…", "changes": {…}}"#, read)? {
            let position = self.find("updateNodes", id)?;
            ensure_no_path("`updateNodes`", fields, &self.list[position])?;
            if let Some(new) = fields.get("id") {
                let new =
                    new.as_str().ok_or_else(|| malformed(&format!("the new id of `{}`", shown(id)), "a string"))?;
                self.positions.remove(id);
                self.claim("updateNodes", new, position)?;
            }
            if let Value::Object(node) = &mut self.list[position] {
                fields.iter().for_each(|(key, value)| set(node, key, value));
            }
        }
        Ok(())
    }

    fn add(&mut self, changes: &Value) -> Result<(), String> {
        for (id, node) in entries(changes, "addNodes", "a whole node, with its `id`", |node| Some((id(node)?, node)))? {
            node.as_object().map_or(Ok(()), |fields| ensure_no_path("`addNodes`", fields, &Value::Null))?;
            self.claim("addNodes", id, self.list.len())?;
            self.list.push(node.clone());
        }
        Ok(())
    }

    fn disconnect(&mut self, changes: &Value) -> Result<(), String> {
        let read = |entry| addressed(entry, "connectionKey").and_then(|(id, key)| Some((id, key.as_str()?)));
        for (id, key) in entries(changes, "removeConnections", r#"{"nodeId": "…", "connectionKey": "…"}"#, read)? {
            let position = self.find("removeConnections", id)?;
            let node = &mut self.list[position];
            if node.get_mut("connections").and_then(|all| all.as_object_mut()?.shift_remove(key)).is_none() {
                let hint = words::one_line(&words::suggest(key, keys(&node["connections"]), "leave this entry out"));
                return Err(format!("`removeConnections`: `{}` has no connection `{}`; {hint}", shown(id), shown(key)));
            }
        }
        Ok(())
    }
}
