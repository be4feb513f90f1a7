//! What a name means inside one workflow.

use serde_json::Value;

use super::Symbol;
use crate::model::workflow::flow::writes::{self, Writes, Written};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::path::Path;
use crate::model::workflow::{Kind, Node, Workflow};

/// Names that the engine or the syntax of a path gives a meaning to.
const RESERVED: [&str; 5] = ["execution_note", "this", "else", "true", "false"];

pub struct Scope<'a> {
    pub workflow: &'a Workflow,
    pub writes: Writes<'a>,
}

impl<'a> Scope<'a> {
    pub fn new(workflow: &'a Workflow) -> Self {
        Self { workflow, writes: Writes::new(workflow) }
    }

    pub fn node(&self, id: &str) -> Symbol {
        Symbol::Node(self.workflow.name.clone(), id.to_owned())
    }

    pub fn variable(&self, name: &str) -> Symbol {
        Symbol::Variable(self.workflow.name.clone(), name.to_owned())
    }

    pub fn is_global(&self, name: &str) -> bool {
        self.workflow.declares(name) || !self.writes.of(name).is_empty()
    }

    /// Whether flowpin chose this name, so that an author can neither take it nor change it.
    pub fn is_reserved(&self, name: &str) -> bool {
        let sets =
            |node: &Node| (!node.has_own_results() || node.error_field() == Some(name)) && is_fixed_field(node, name);
        BUILT_IN_NAMES.contains(&name) || RESERVED.contains(&name) || self.workflow.nodes.iter().any(sets)
    }

    /// The schemas that describe a variable, the registry's first.
    pub fn schemas(&self, name: &str) -> impl Iterator<Item = &'a Value> {
        let answers = self.workflow.directives().filter_map(move |(_, it)| it.schema.shown["properties"].get(name));
        self.workflow.registry.get(name).map(|entry| &entry.shown).into_iter().chain(answers)
    }

    /// The variable or the node's field that a path leads into.
    fn variable_of<'p>(&self, path: &'p Path) -> &'p str {
        self.workflow.node(&path.root).and(path.field()).unwrap_or(&path.root)
    }

    /// Whether a schema says what fields the items of a list have.
    pub fn knows_items(&self, list: &Path) -> bool {
        let is_known = |items: &Value| {
            items.get("properties").is_some() || items["type"].as_str().is_some_and(|kind| kind != "object")
        };
        self.schemas(self.variable_of(list)).any(|schema| any_part(schema, &|it| is_known(&it["items"])))
    }

    /// Whether the items of a list are known to have this field, which inside `#each` hides a variable of that name.
    pub fn items_have(&self, list: &Path, field: &str) -> bool {
        let name = self.variable_of(list);
        let declares = |schema: &Value| schema["properties"].get(field).is_some();
        let default = self.workflow.defaults.get(name);
        self.schemas(name).any(|schema| any_part(schema, &|it| declares(&it["items"])))
            || default.is_some_and(|it| any_part(&it.value, &|it| it[0].get(field).is_some()))
    }
}

/// Whether the node stores a field of this name that its author didn't choose.
pub fn is_fixed_field(node: &Node, name: &str) -> bool {
    let is_chosen = |written: &Written<'_>| match &node.kind {
        Kind::Directive(_) => matches!(written, Written::Answer(_)) || node.error_field() != Some(name),
        Kind::ReadNote { output, .. } | Kind::UpsertNote { output: Some(output), .. } => output == name,
        _ => false,
    };
    writes::fields(node).iter().any(|(field, written)| *field == name && !is_chosen(written))
}

/// Whether the value, or any inside it, passes the test.
fn any_part(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    test(value)
        || match value {
            Value::Array(items) => items.iter().any(|item| any_part(item, test)),
            Value::Object(fields) => fields.values().any(|field| any_part(field, test)),
            _ => false,
        }
}
