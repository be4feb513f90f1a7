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

pub fn read(top: &Fields<'_>, declarations: &[Declaration]) -> Policy {
    let Some(fields) = top.object("runtimePolicy") else {
        return Policy { writable: IndexMap::new(), start_variables: None, agent_rewinds: true };
    };
    let policy = Policy {
        writable: fields.object("externalVariableWrites").map(|writes| writable(top, &writes)).unwrap_or_default(),
        start_variables: fields.get("startVariables").map(|_| start_variables(top, &fields, declarations)),
        agent_rewinds: fields.typed("agentRewinds", "true or false", Value::as_bool).unwrap_or(true),
    };
    fields.finish();
    policy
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
        rule.finish();
        Some((name.clone(), nodes.map(|nodes| nodes.into_iter().map(|id| id.inner).collect())))
    };
    entries(writes.value).filter_map(entry).collect()
}
