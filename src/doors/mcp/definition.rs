//! What a tool is made of.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use self::Type::{Flag, Number, Text, Texts};
use super::{Call, Reply};
use crate::model::access::Scope;
use crate::model::error::Result;
use crate::model::workflow::value::Object;

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Number,
    Flag,
    Object,
    Texts,
    OneOf(&'static [&'static str]),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    Adds,
    /// Some action deletes or replaces something.
    Destroys,
}

/// Its name, its type and its description.
pub type Argument = (&'static str, Type, &'static str);

pub struct Definition {
    pub name: &'static str,
    /// The least scope that sees the tool. Each operation has its own besides.
    pub scope: Scope,
    pub effect: Effect,
    pub description: &'static str,
    /// Each action, with what it takes and does.
    pub actions: &'static [(&'static str, &'static str)],
    pub required: &'static [&'static str],
    pub arguments: &'static [&'static [Argument]],
    pub handle: for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Result<Reply>>,
}

pub const PAGING: &[Argument] =
    &[("limit", Number, "Most items in the reply"), ("offset", Number, "The last reply's nextOffset")];
pub const WRITING: &[Argument] = &[
    ("branch", Text, "Commit to proposals/<branch>, for a person to merge"),
    ("expectedCommit", Text, "Refuse unless the branch is still at this commit"),
    ("dryRun", Flag, "Show the result and write nothing"),
    ("message", Text, "Why, for the commit message"),
];
pub const EXECUTION: Argument = ("executionId", Text, "The run's Process ID");

/// The values of a tool's `action` argument.
pub trait Actions: Copy + 'static {
    const ALL: &'static [Self];
    /// The name and the description of each, in the same order.
    const TABLE: &'static [(&'static str, &'static str)];
}

/// Declares a tool's `Action` enum. A handler matches on it, so an action without one doesn't compile.
macro_rules! actions {
    ($($variant:ident = $name:literal: $description:literal,)*) => {
        #[derive(Clone, Copy)]
        enum Action {
            $($variant,)*
        }

        impl Actions for Action {
            const ALL: &'static [Self] = &[$(Self::$variant),*];
            const TABLE: &'static [(&'static str, &'static str)] = &[$(($name, $description)),*];
        }
    };
}
pub(super) use actions;

impl Definition {
    fn action_names(&self) -> Vec<&'static str> {
        self.actions.iter().map(|(name, _)| *name).collect()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &'static Argument> + use<> {
        self.arguments.iter().copied().flatten()
    }

    pub fn tool(&self) -> Tool {
        let mut properties = Object::new();
        if !self.actions.is_empty() {
            properties.insert("action".to_owned(), json!({"type": "string", "enum": self.action_names()}));
        }
        for (name, kind, description) in self.arguments() {
            let mut property = match kind {
                Text => json!({"type": "string"}),
                Number => json!({"type": "integer"}),
                Flag => json!({"type": "boolean"}),
                Type::Object => json!({"type": "object"}),
                Texts => json!({"type": "array", "items": {"type": "string"}}),
                Type::OneOf(options) => json!({"type": "string", "enum": options}),
            };
            property["description"] = Value::from(*description);
            properties.insert((*name).to_owned(), property);
        }
        let mut schema =
            Object::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]);
        if !self.required.is_empty() {
            schema.insert("required".to_owned(), json!(self.required));
        }
        let actions: String = self.actions.iter().map(|(name, text)| format!("\n- {name}: {text}")).collect();
        let hints =
            ToolAnnotations::new().read_only(self.effect == Effect::Reads).destructive(self.effect == Effect::Destroys);
        Tool::new(self.name, format!("{}{actions}", self.description), Arc::new(schema)).with_annotations(hints)
    }
}
