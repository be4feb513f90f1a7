//! Telling flowpin's YAML files from those of other tools, which share folders named `workflows/` and `tests/`.
//!
//! A file that doesn't parse must be judged too, so its lines stand in for its tree.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::Node;
use crate::model::words;
use crate::model::workflow::fault::{Fault, Flaw, Place};
use crate::model::workflow::file::Role;
use crate::model::workflow::value::entries;

const WORKFLOW_KEYS: [&str; 9] =
    ["$schema", "id", "slug", "previousSlugs", "metadata", "variableRegistry", "systemReminder", "progress", "nodes"];
const SCENARIO_KEYS: [&str; 9] =
    ["$schema", "description", "workflow", "variables", "notes", "channel", "start", "steps", "expect"];

/// Whether a file in the place of a workflow or a scenario is one. If not, the warning that it deserves.
pub fn recognize(role: Role, text: &str, tree: Result<&Node, &Fault>) -> Result<(), Option<Fault>> {
    let text = &if tree.is_ok() { text.into() } else { legible(text) };
    let keys = TopKeys::of(text, tree.ok());
    match (role, tree) {
        // `recognize_trial` has decided.
        (Role::Trial, _) => Ok(()),
        (Role::Workflow, _) if keys.suggest_workflow(text) => Ok(()),
        // A link, or a file too large to read, leaves nothing to judge by.
        (Role::Workflow, Err(fault)) if text.is_empty() => warning(&fault.message, &fault.hint),
        (Role::Workflow, _) => warning(
            "this file is no flowpin workflow",
            "a workflow has `metadata` and `nodes`; `exclude` in flowpin.toml hides another tool's file",
        ),
        _ => keys.recognize_scenario(),
    }
}

/// The same for a JSON file in the place of a scenario.
pub fn recognize_scenario(document: &Value) -> Result<(), Option<Fault>> {
    TopKeys(entries(document).map(|(key, value)| (key.as_str(), value.is_string())).collect()).recognize_scenario()
}

/// Whether a file in the place of a trial is one, in whatever syntax and however broken. If not, the warning that
/// it deserves.
pub fn recognize_trial(text: &str) -> Result<(), Option<Fault>> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let key = "(workflow|prompt|grade|hidden|folder)";
        Regex::new(&format!(r#"(?mi)(?:^["']?|(?:^|[{{,])\s*"){key}["']?\s*:"#)).expect("a valid pattern")
    });
    let text = legible(text);
    let keys: BTreeSet<&str> = KEY.captures_iter(&text).filter_map(|it| Some(it.get(1)?.as_str())).collect();
    match keys.len() {
        0 => Err(None),
        count if count >= 3 || count == 2 && keys.contains("workflow") => Ok(()),
        _ => warning("this file is no flowpin trial", "a trial has `workflow`, `prompt` and `grade`"),
    }
}

/// Whether the text has something like one of flowpin's nodes, in whatever syntax.
pub fn has_node(text: &str) -> bool {
    static NODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\btype["']?:\s*["']?(start|agent-directive)\b"#).expect("a valid pattern"));
    NODE.is_match(text) && text.contains("connections")
}

/// A damaged file is refused and not skipped, so its words have to be recognized in spite of any NULs between them.
pub fn legible(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "").into() } else { text.into() }
}

pub fn skipping(cause: &str, hint: &str) -> Fault {
    Fault::new(Flaw::Foreign, Place::Bytes(0..0), format!("{cause}, so it is skipped"), hint)
}

fn warning(cause: &str, hint: &str) -> Result<(), Option<Fault>> {
    Err(Some(skipping(cause, hint)))
}

/// The keys at the top of a file, each with whether its value is a scalar.
struct TopKeys<'a>(BTreeMap<&'a str, bool>);

impl<'a> TopKeys<'a> {
    fn of(text: &'a str, tree: Option<&'a Node>) -> Self {
        static KEY: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?mR)^["']?([\w$-]+)["']?[ \t]*:[ \t]*([\w"'])?"#).expect("a valid pattern")
        });
        Self(match tree {
            Some(tree) => {
                // What a comma has cut off a text is no key.
                let keys = tree.entries().iter().filter(|it| text[it.head.clone()].ends_with(':'));
                keys.filter_map(|it| Some((it.name()?, it.value.scalar().is_some()))).collect()
            }
            None => KEY.captures_iter(text).filter_map(|it| Some((it.get(1)?.as_str(), it.get(2).is_some()))).collect(),
        })
    }

    fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Whether each key is one of these, or a slip of the pen away.
    fn are_among(&self, known: &[&'static str]) -> bool {
        self.0.keys().all(|key| known.contains(key) || words::nearest(key, known.iter().copied()).is_some())
    }

    fn suggest_workflow(&self, text: &str) -> bool {
        let has_node = has_node(text);
        match (self.has("metadata"), self.has("nodes")) {
            (true, true) => has_node || !self.has("apiVersion"),
            (false, false) => has_node && text.contains("metadata") && text.contains("agent-directive"),
            _ => has_node || self.has("variableRegistry") || self.are_among(&WORKFLOW_KEYS),
        }
    }

    fn recognize_scenario(&self) -> Result<(), Option<Fault>> {
        if self.suggest_scenario() {
            return Ok(());
        }
        if !self.has("workflow") && !self.has("expect") {
            return Err(None);
        }
        let hint = format!("a scenario names its `workflow`, and has only {}", words::listed(SCENARIO_KEYS, 9));
        warning("this file is no flowpin scenario", &hint)
    }

    fn suggest_scenario(&self) -> bool {
        let known = SCENARIO_KEYS.iter().filter(|key| self.has(key)).count();
        let is_mostly_known = known >= 3 && self.0.len() <= known + 1;
        self.0.get("workflow") == Some(&true) && (is_mostly_known || self.are_among(&SCENARIO_KEYS))
    }
}
