//! Whether a schema still takes whatever it took, in plain words.
//!
//! A schema is a conjunction, so the new one is wider if the old one implies each of its keywords. That test is sound
//! but not complete: where it fails, the change is major, and the reason says whether it is narrower or only unproved.

mod keywords;
mod unsaid;
mod walk;

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

pub use self::keywords::quote;
use self::keywords::{ANYTHING, Types};
use self::walk::Walk;
use super::{Bump, Reason};
use crate::model::workflow::model::Directive;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::value::same;

#[derive(Default)]
pub struct SchemaDiff {
    /// Changes to what the schema takes. None of them is a patch.
    pub reasons: Vec<Reason>,
    /// Changes that have to be read to be understood: descriptions, and keywords that defy comparison.
    pub edits: Vec<KeywordEdit>,
    /// The text of the reasons, by the path that they are about.
    said: HashMap<String, String>,
}

pub struct KeywordEdit {
    /// Such as `steps[].title.description`.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Compares what two nodes ask of an agent. A node that is no directive asks for nothing.
pub fn of_answer(old: Option<&Directive>, new: Option<&Directive>) -> SchemaDiff {
    let nothing = Schema::of_nothing();
    let [before, after] = [old, new].map(|directive| directive.map_or(&nothing, |directive| &directive.schema));
    let mut diff = compare(before, after, "the answer");
    let [was, is] =
        [old, new].map(|directive| directive.iter().flat_map(|directive| &directive.globals).collect::<BTreeSet<_>>());
    for name in was.symmetric_difference(&is) {
        if [before, after].iter().all(|schema| schema.shown["properties"].get(name).is_some()) {
            let now = if is.contains(name) { "now" } else { "no longer" };
            diff.reasons.push(Bump::Minor.because(format!("`{name}` is {now} in `globalInputs`")));
        }
    }
    diff
}

/// Compares two registry entries. A variable outside the registry may hold anything.
pub fn of_variable(old: Option<&Schema>, new: Option<&Schema>) -> SchemaDiff {
    let anything = Schema::new(ANYTHING.clone());
    let mut diff = compare(old.unwrap_or(&anything), new.unwrap_or(&anything), "the value");
    // Variables are read as well as written, so even a wider type can break a caller.
    if let (Some(old), Some(new)) = (old, new) {
        let was = Types::of(&old.shown);
        let is = Types::of(&new.shown);
        if was != is {
            diff.reasons = vec![Bump::Major.because(format!("retyped from {was} to {is}"))];
            diff.edits = vec![KeywordEdit {
                path: String::new(),
                before: Some(old.shown.clone()),
                after: Some(new.shown.clone()),
            }];
        }
    }
    diff
}

/// `whole` is what reasons call the value itself.
pub fn compare(old: &Schema, new: &Schema, whole: &'static str) -> SchemaDiff {
    if same(&old.shown, &new.shown) {
        return SchemaDiff::default();
    }
    let (old, new) = (old.closed(), new.closed());
    let mut diff = Walk::run(&old, &new, whole);
    diff.edits.extend(unsaid::edits(&old, &new, &diff));
    diff
}

/// The path of a field or a keyword. That of the value as a whole is empty.
fn below(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}
