//! Where a file declares its variables: in the registry, or in the start node's `initialData`.

use serde_json::Value;

use super::fault::Pointer;
use super::value::{Variable, entries};

const REGISTRY: &str = "variableRegistry";
const INITIAL_DATA: &str = "initialData";
/// The key of `initialData` under which the oldest generation of the format describes its variables.
const DESCRIBED: &str = "variables";

/// One place that declares a variable. Of several for one name, the last that has a value gives the default.
#[derive(Debug)]
pub struct Declaration {
    pub name: String,
    pub form: Form,
    /// The object in which `name` is a key.
    pub holder: Pointer,
    pub value: Option<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `"variableRegistry": {"name": {"default": …}}`
    Registry,
    /// `"initialData": {"name": …}`
    Initial,
    /// `"initialData": {"variables": {"name": {"value": …}}}`
    Described,
}

impl Form {
    /// The key of the entry that holds the value, unless the entry is the value.
    pub fn value_key(self) -> Option<&'static str> {
        match self {
            Self::Registry => Some("default"),
            Self::Initial => None,
            Self::Described => Some("value"),
        }
    }
}

impl Declaration {
    fn new(name: &str, form: Form, holder: &Pointer, value: Option<&Value>) -> Self {
        Self { name: name.to_owned(), form, holder: holder.clone(), value: value.cloned().map(Variable::authored) }
    }

    /// The place of the entry.
    pub fn at(&self) -> Pointer {
        self.holder.key(&self.name)
    }

    /// The place of the value.
    pub fn value_at(&self) -> Pointer {
        self.form.value_key().map_or_else(|| self.at(), |key| self.at().key(key))
    }
}

/// The place of a variable's entry in the registry.
pub fn registry_entry(name: &str) -> Pointer {
    Pointer::root().key(REGISTRY).key(name)
}

/// Every entry of the registry, also one that is malformed.
pub fn in_registry(document: &Value) -> impl Iterator<Item = Declaration> {
    let holder = Pointer::root().key(REGISTRY);
    entries(&document[REGISTRY])
        .map(move |(name, entry)| Declaration::new(name, Form::Registry, &holder, entry.get("default")))
}

/// The variables in the `initialData` of the node at this position of the file.
pub fn in_initial_data(document: &Value, position: usize) -> Vec<Declaration> {
    let holder = Pointer::to("/nodes").index(position).key(INITIAL_DATA);
    let mut declarations = Vec::new();
    for (name, value) in entries(&document["nodes"][position][INITIAL_DATA]) {
        if name == DESCRIBED && value.as_object().is_some_and(|described| described.values().all(Value::is_object)) {
            let holder = holder.key(DESCRIBED);
            for (name, entry) in entries(value) {
                declarations.push(Declaration::new(name, Form::Described, &holder, Some(&entry["value"])));
            }
        } else {
            declarations.push(Declaration::new(name, Form::Initial, &holder, Some(value)));
        }
    }
    declarations
}
