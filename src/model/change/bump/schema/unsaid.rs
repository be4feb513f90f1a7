//! The changed words of a schema that no reason spells out. The agent is shown the whole schema, so a reviewer must be too.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::keywords::is_annotation;
use super::{KeywordEdit, SchemaDiff, below};
use crate::model::workflow::diff::keyed::changed_entries;
use crate::model::workflow::value::{items, same_field, words_of};

type Sides<'a> = (Option<&'a Value>, Option<&'a Value>);

/// What is missing from `found`.
pub fn edits(old: &Value, new: &Value, found: &SchemaDiff) -> Vec<KeywordEdit> {
    let shown = found.edits.iter().map(|edit| (edit.path.as_str(), edit)).collect();
    let mut search = Search { said: &found.said, shown, missing: Vec::new() };
    search.schema("", (Some(old), Some(new)), "");
    search.missing
}

struct Search<'a> {
    said: &'a HashMap<String, String>,
    shown: HashMap<&'a str, &'a KeywordEdit>,
    missing: Vec<KeywordEdit>,
}

impl Search<'_> {
    fn is_shown(&self, path: &str, (old, new): Sides<'_>) -> bool {
        self.shown.get(path).is_some_and(|it| same_field(it.before.as_ref(), old) && same_field(it.after.as_ref(), new))
    }

    fn show(&mut self, path: String, sides @ (old, new): Sides<'_>) {
        if !self.is_shown(&path, sides) {
            self.missing.push(KeywordEdit { path, before: old.cloned(), after: new.cloned() });
        }
    }

    /// `said_above` is the text of the reasons about the nearest place around this one that has some.
    fn schema(&mut self, path: &str, sides @ (old, new): Sides<'_>, said_above: &str) {
        if self.is_shown(path, sides) {
            return;
        }
        let said = self.said.get(path).map_or(said_above, String::as_str);
        for (keyword, was, is) in changed_entries(old.unwrap_or_default(), new.unwrap_or_default()) {
            let are_schemas = was.iter().chain(&is).all(|it| it.is_object() || it.is_boolean());
            match keyword {
                "items" if are_schemas => self.schema(&format!("{path}[]"), (was, is), said),
                "additionalProperties" if are_schemas => self.schema(&below(path, "*"), (was, is), said),
                "properties" if are_schemas => self.fields(path, (was, is), said),
                "type" => {}
                "required" if are_listed(is, new) => {}
                _ if !is_annotation(keyword) && is.is_none_or(|is| is_spelt_in(said, is, was)) => {}
                _ => self.show(below(path, keyword), (was, is)),
            }
        }
    }

    fn fields(&mut self, path: &str, (old, new): Sides<'_>, said_above: &str) {
        for (name, was, is) in changed_entries(old.unwrap_or_default(), new.unwrap_or_default()) {
            let path = below(path, name);
            let is_named = was.is_some() || self.said.get(&path).map_or(said_above, String::as_str).contains(name);
            if is_named { self.schema(&path, (was, is), said_above) } else { self.show(path, (was, is)) }
        }
    }
}

fn are_listed(names: Option<&Value>, schema: Option<&Value>) -> bool {
    let fields = &schema.unwrap_or_default()["properties"];
    items(names.unwrap_or_default()).iter().all(|name| name.as_str().is_some_and(|name| fields.get(name).is_some()))
}

/// Whether each string and key that the value has gained stands in the text.
fn is_spelt_in(text: &str, value: &Value, before: Option<&Value>) -> bool {
    let known: HashSet<&str> = before.into_iter().flat_map(words_of).collect();
    words_of(value).into_iter().all(|word| known.contains(word) || text.contains(word))
}
