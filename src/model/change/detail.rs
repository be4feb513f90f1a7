//! A change by node and field: the data that every report shows.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::bump::schema::{self, SchemaDiff};
use super::prose::{self, Line};
use super::{Bump, Reason, Status, plain};
use crate::model::workflow::diff::keyed::{changed_entries, changed_fields};
use crate::model::workflow::diff::pairing::Pairing;
use crate::model::workflow::diff::{self, NodeDiff, Presence};
use crate::model::workflow::value::{field, same_field};
use crate::model::workflow::{Node, Workflow};

#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// What is neither a variable nor a node: `metadata.name`, `systemReminder`, a playbook's `body`.
    pub fields: Vec<FieldChange>,
    /// The entries of the registry, by name.
    pub variables: Vec<PartChange>,
    /// In the new file's order, and then the removed ones.
    pub nodes: Vec<PartChange>,
    /// Every edge into or out of a changed node. A renamed node has its new id.
    pub edges: Vec<EdgeChange>,
}

/// A node or a variable.
#[derive(Clone, Debug)]
pub struct PartChange {
    pub id: String,
    /// A node's type, or `variable`.
    pub kind: String,
    pub status: Status,
    pub renamed_from: Option<String>,
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Debug)]
pub struct FieldChange {
    /// A key, a dotted path of keys, a connection's key, or `answer` for the schema that the agent sees.
    pub name: String,
    pub edit: Edit,
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// Any value, as a person would read it.
    Text(Vec<Line>),
    /// A file that people's machines run. Every line of it is shown.
    Code(Vec<Line>),
    /// Where a connection led, and where it leads.
    Route { from: Option<String>, to: Option<String> },
    /// What a schema now takes or refuses, in plain words.
    Schema(Vec<Reason>),
}

#[derive(Clone, Debug)]
pub struct EdgeChange {
    pub from: String,
    pub key: String,
    pub to: String,
    pub presence: Presence,
}

impl Detail {
    pub(super) fn of_workflows(before: &Workflow, after: &Workflow) -> Self {
        let mut fields = FieldChanges::default();
        for (key, old, new) in changed_fields(&before.document, &after.document) {
            match key {
                "nodes" | "variableRegistry" => {}
                "metadata" => changed_fields(&before.document[key], &after.document[key])
                    .for_each(|(name, old, new)| fields.value(&format!("metadata.{name}"), old, new)),
                _ => fields.value(key, old, new),
            }
        }
        let pairing = Pairing::new(before, after);
        let nodes: Vec<_> = diff::nodes(&pairing).iter().filter_map(node).collect();
        Self { fields: fields.0, variables: variables(before, after), edges: edges(&pairing, &nodes), nodes }
    }

    /// Each side is a playbook's parts by name, or null.
    pub(super) fn of_playbooks(before: &Value, after: &Value) -> Self {
        let mut fields = FieldChanges::default();
        for key in ["description", "template", "body"] {
            let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), str::to_owned);
            // What was a tag may now be text, or the other way round.
            let is_read_anew = key == "body" && !after.is_null() && before["template"] != after["template"];
            let old = field(before, key).filter(|_| !is_read_anew);
            fields.text(key, old.map(text).as_deref(), field(after, key).map(text).as_deref());
        }
        Self { fields: fields.0, ..Self::default() }
    }

    pub(super) fn add_text(&mut self, name: &str, before: Option<&str>, after: &str) {
        self.fields.push(FieldChange { name: name.to_owned(), edit: Edit::Text(prose::lines(before, Some(after))) });
    }

    pub(super) fn of_texts(before: Option<&str>, after: Option<&str>) -> Self {
        let mut fields = FieldChanges::default();
        fields.text("text", before, after);
        Self { fields: fields.0, ..Self::default() }
    }
}

#[derive(Default)]
struct FieldChanges(Vec<FieldChange>);

impl FieldChanges {
    fn push(&mut self, name: &str, edit: Edit) {
        self.0.push(FieldChange { name: name.to_owned(), edit });
    }

    fn text(&mut self, name: &str, old: Option<&str>, new: Option<&str>) {
        if old != new {
            self.push(name, Edit::Text(prose::lines(old, new)));
        }
    }

    fn value(&mut self, path: &str, old: Option<&Value>, new: Option<&Value>) {
        let key = path.rsplit('.').next().unwrap_or(path);
        if old.iter().chain(&new).all(|value| plain::unfolds(key, value)) {
            for (key, old, new) in changed_entries(old.unwrap_or_default(), new.unwrap_or_default()) {
                self.value(&format!("{path}.{key}"), old, new);
            }
            return;
        }
        let mut texts = [old, new].map(|value| value.map(|value| plain::text(key, value)));
        // `1` and `"1"` read the same.
        if texts[0] == texts[1] {
            texts = [old, new].map(|value| value.map(plain::json));
        }
        self.text(path, texts[0].as_deref(), texts[1].as_deref());
    }

    fn schema(&mut self, name: &str, schema_diff: SchemaDiff) {
        if !schema_diff.reasons.is_empty() {
            self.push(name, Edit::Schema(schema_diff.reasons));
        }
        for edit in schema_diff.edits {
            let path = if edit.path.is_empty() { name.to_owned() } else { format!("{name}.{}", edit.path) };
            self.value(&path, edit.before.as_ref(), edit.after.as_ref());
        }
    }
}

fn variables(before: &Workflow, after: &Workflow) -> Vec<PartChange> {
    let variable = |name: &String| {
        let old = before.registry.get(name);
        let new = after.registry.get(name);
        let was = old.map(|entry| &entry.shown);
        let is = new.map(|entry| &entry.shown);
        if same_field(was, is) {
            return None;
        }
        let mut fields = FieldChanges::default();
        if old.is_some() && new.is_some() {
            fields.schema("schema", schema::of_variable(old, new));
        }
        if fields.0.is_empty() {
            fields.value("schema", was, is);
        }
        // The variable is its schema, so its fields need no prefix.
        for field in &mut fields.0 {
            field.name = field.name.strip_prefix("schema.").unwrap_or(&field.name).to_owned();
        }
        let status = Status::between(old, new);
        Some(PartChange { id: name.clone(), kind: "variable".into(), status, renamed_from: None, fields: fields.0 })
    };
    let names: IndexSet<_> = after.registry.keys().chain(before.registry.keys()).collect();
    names.into_iter().filter_map(variable).collect()
}

fn node(difference: &NodeDiff<'_>) -> Option<PartChange> {
    let NodeDiff { node, old, new, .. } = *difference;
    // A removed node is shown with what it said, but not with each field that it no longer accepts.
    let mut answer =
        new.map(|new| schema::of_answer(old.and_then(Node::directive), new.directive())).unwrap_or_default();
    if old.is_none() {
        // Nobody has answered a new node yet, so nothing that it asks for is breaking.
        answer.reasons.iter_mut().for_each(|reason| reason.bump = Bump::Minor);
    }
    let is_new_task = old.is_none() && new.is_some_and(|new| new.directive().is_some());
    let explained = new.is_none() || is_new_task || !answer.reasons.is_empty() || !answer.edits.is_empty();
    let mut fields = FieldChanges::default();
    for &(key, before, after) in &difference.fields {
        match key {
            "type" if old.is_none() || new.is_none() => {}
            "inputSchema" if explained => {}
            _ => fields.value(key, before, after),
        }
    }
    fields.schema("answer", answer);
    for route in &difference.reroutes {
        fields.push(route.key, Edit::Route { from: route.from.map(Into::into), to: route.to.map(Into::into) });
    }
    let renamed_from = difference.renamed_from().map(str::to_owned);
    let status = difference.status();
    let changed = status != Status::Modified || !fields.0.is_empty();
    changed.then(|| PartChange {
        id: node.id.clone(),
        kind: node.type_name.clone(),
        status,
        renamed_from,
        fields: fields.0,
    })
}

fn edges(pairing: &Pairing<'_>, changed: &[PartChange]) -> Vec<EdgeChange> {
    let changed: HashSet<&str> = changed.iter().map(|node| node.id.as_str()).collect();
    let near =
        diff::edges(pairing).into_iter().filter(|((from, _, to), _)| changed.contains(from) || changed.contains(to));
    near.map(|((from, key, to), presence)| EdgeChange { from: from.into(), key: key.into(), to: to.into(), presence })
        .collect()
}
