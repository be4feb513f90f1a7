//! What one rule has found in one file.

use serde_json::Value;

use super::diagnostic::{Diagnostic, Locator};
use super::rule::Rule;
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::Place;
use crate::model::workflow::value;

/// Nobody reads more than this from one rule, and a broken file could otherwise give millions.
pub const MOST: usize = 200;

pub struct Findings<'a> {
    rule: &'static Rule,
    level: Level,
    locator: &'a Locator<'a>,
    found: Vec<Diagnostic>,
}

impl<'a> Findings<'a> {
    pub fn new(rule: &'static Rule, level: Level, locator: &'a Locator<'a>) -> Self {
        Self { rule, level, locator, found: Vec::new() }
    }

    pub fn add(&mut self, place: impl Into<Place>, message: impl Into<String>, hint: impl Into<String>) {
        self.add_with(place, || (message.into(), hint.into()));
    }

    /// Works out the message and the hint only for a finding that is kept, since a suggestion compares many names.
    pub fn add_with(&mut self, place: impl Into<Place>, describe: impl FnOnce() -> (String, String)) {
        let place = place.into();
        if self.wants(&place) {
            let (message, hint) = describe();
            let diagnostic = Diagnostic::about(self.rule, self.level, &self.locator.file.text_path(), message, hint);
            self.found.push(self.locator.place(diagnostic, &place));
        }
    }

    /// Whether a finding here would be kept. Ask before a costly search.
    pub fn wants(&self, place: &Place) -> bool {
        let is_allowed = |node| allowed(node).any(|id| id == self.rule.id);
        self.found.len() < MOST && !(self.rule.can_be_allowed() && self.locator.node(place).is_some_and(is_allowed))
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        self.found
    }
}

/// The rule ids in a node's `metadata.allow`, which is a list or one id.
pub fn allowed(node: &Value) -> impl Iterator<Item = &str> {
    let allow = &node["metadata"]["allow"];
    allow.as_str().into_iter().chain(value::strings(allow))
}
