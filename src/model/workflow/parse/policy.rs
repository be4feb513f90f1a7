//! JSON to a workflow's `runtimePolicy`.

use indexmap::IndexMap;
use serde_json::Value;

use super::fields::Fields;
use crate::model::words;
use crate::model::workflow::declaration::Declaration;
use crate::model::workflow::diff::keyed::keys;
use crate::model::workflow::fault::{Flaw, Place};
use crate::model::workflow::model::Policy;
use crate::model::workflow::value::{self, entries};

const KEYS: [&str; 6] =
    ["externalVariableWrites", "startVariables", "agentRewinds", "internal", "oldestVersion", "abandonAfter"];

pub fn read(top: &Fields<'_>, declarations: &[Declaration]) -> Policy {
    for key in KEYS.into_iter().filter(|key| top.get(key).is_some()) {
        let message = format!("`{key}` has no effect here");
        top.faults.add(Flaw::Shape, Place::Key(top.at.key(key)), message, "move it under `runtimePolicy`");
    }
    let Some(fields) = top.object("runtimePolicy") else { return Policy::default() };
    let policy = Policy {
        writable: fields.object("externalVariableWrites").map(|writes| writable(top, &writes)).unwrap_or_default(),
        start_variables: fields.get("startVariables").map(|_| start_variables(top, &fields, declarations)),
        agent_rewinds: fields.typed("agentRewinds", "true or false", Value::as_bool).unwrap_or(true),
        is_internal: fields.flag("internal"),
        oldest_version: fields.version("oldestVersion"),
        abandon_after: fields.duration("abandonAfter"),
    };
    fields.finish_as(Flaw::Shape);
    policy
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            writable: IndexMap::new(),
            start_variables: None,
            agent_rewinds: true,
            is_internal: false,
            oldest_version: None,
            abandon_after: None,
        }
    }
}

fn start_variables(top: &Fields<'_>, policy: &Fields<'_>, declarations: &[Declaration]) -> Vec<String> {
    let names = policy.strings("startVariables");
    let declared = || declarations.iter().map(|declaration| declaration.name.as_str());
    // A workflow without a registry takes any name.
    if entries(&top.value["variableRegistry"]).next().is_some() {
        for name in names.iter().filter(|name| !declared().any(|it| it == name.inner)) {
            let message = format!("`{}` is not a variable of this workflow", name.inner);
            top.faults.add(Flaw::Shape, &name.at, message, words::suggest(name, declared(), "declare it"));
        }
    }
    names.into_iter().map(|name| name.inner).collect()
}

fn writable(top: &Fields<'_>, writes: &Fields<'_>) -> IndexMap<String, Option<Vec<String>>> {
    let registry = &top.value["variableRegistry"];
    let is_node = |id: &str| value::items(&top.value["nodes"]).iter().any(|node| node["id"] == id);
    let entry = |(name, rule): (&String, &Value)| {
        let rule = Fields::of(rule, writes.at.key(name), top.faults)?;
        if registry.get(name).is_none() {
            let hint = words::suggest(name, keys(registry), "declare it");
            let message = format!("`{name}` is not in `variableRegistry`");
            top.faults.add(Flaw::Shape, Place::Key(rule.at.clone()), message, hint);
        }
        let nodes = rule.get("allowedNodeIds").map(|_| rule.strings("allowedNodeIds"));
        for id in nodes.iter().flatten().filter(|id| !is_node(id)) {
            top.faults.add(Flaw::Shape, &id.at, format!("there is no node `{}`", id.inner), "name a node that pauses");
        }
        rule.finish_as(Flaw::Shape);
        Some((name.clone(), nodes.map(|nodes| nodes.into_iter().map(|id| id.inner).collect())))
    };
    entries(writes.value).filter_map(entry).collect()
}
