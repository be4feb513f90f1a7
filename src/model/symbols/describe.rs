//! What a name stands for, in a few lines of plain text.

use serde_json::Value;

use super::Symbol;
use super::scope::Scope;
use crate::model::check::facts::schemas;
use crate::model::words;
use crate::model::workflow::flow::writes;
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::{Catalog, Kind, Node};

const PROSE_CHARS: usize = 600;
const LISTED: usize = 8;

/// Nothing where the name isn't defined.
pub fn describe(catalog: &Catalog, symbol: &Symbol) -> Option<String> {
    let lines = match symbol {
        Symbol::Node(workflow, id) => of_node(catalog.workflow(workflow)?.node(id)?),
        Symbol::Variable(workflow, name) => of_variable(&Scope::new(catalog.workflow(workflow)?), name)?,
        Symbol::Playbook(name) => {
            let playbook = catalog.playbook(name)?;
            vec![format!("playbook {name}"), playbook.description.clone(), playbook.body.source().to_owned()]
        }
        Symbol::Skill(name) => {
            let skill = catalog.skill(name)?;
            vec![format!("skill {name}"), skill.description.clone(), words::listed(skill.paths(), LISTED)]
        }
        Symbol::Workflow(name) => {
            let workflow = catalog.workflow(name)?;
            vec![format!("workflow {name}: {}", workflow.title), workflow.description.clone()]
        }
    };
    let lines = lines.iter().filter(|line| !line.is_empty()).map(|line| words::clip(line, PROSE_CHARS));
    Some(lines.collect::<Vec<_>>().join("\n\n"))
}

/// The types that a schema names, such as `string or null`.
pub fn type_of(schema: &Value) -> String {
    schemas::types(schema).collect::<Vec<_>>().join(" or ")
}

fn labelled(label: &str, text: String) -> String {
    if text.is_empty() { text } else { format!("{label}: {text}") }
}

fn of_node(node: &Node) -> Vec<String> {
    let work = match &node.kind {
        Kind::Directive(directive) => directive.task.source().to_owned(),
        Kind::Subgraph(call) => format!("Runs `{}`", call.child.inner),
        Kind::Delegate(delegate) => format!("Delegates to `{}`", delegate.call.child.inner),
        Kind::Lock { reason, .. } => reason.source().to_owned(),
        Kind::Command(command) => format!("Runs `{}`", command.source()),
        Kind::Wait(event) => format!("Waits for {}", event.subject(node.timeout)),
        Kind::Notify(notify) => notify.message.source().to_owned(),
        _ => node.routing.expressions.iter().map(|it| it.source.as_str()).collect::<Vec<_>>().join("\n"),
    };
    let edges: Vec<String> = node.edges.iter().map(|edge| format!("{} → {}", edge.key, edge.to)).collect();
    vec![
        format!("node {}: {}", node.id, node.type_name),
        work,
        labelled("Stores", words::listed(node.fields().into_iter().map(|(name, _)| name), LISTED)),
        edges.join("\n"),
    ]
}

fn of_variable(scope: &Scope<'_>, name: &str) -> Option<Vec<String>> {
    if BUILT_IN_NAMES.contains(&name) {
        return Some(vec![format!("variable {name}: string"), "Every run has it.".to_owned()]);
    }
    let workflow = scope.workflow;
    let sets = |node: &&Node| {
        writes::fields(node).into_iter().chain(writes::globals(workflow, node)).any(|(field, _)| field == name)
    };
    let setters: Vec<&str> = workflow.nodes.iter().filter(sets).map(|node| node.id.as_str()).collect();
    if setters.is_empty() && !workflow.declares(name) {
        return None;
    }
    let schema = scope.schemas(name).next().unwrap_or(&Value::Null);
    Some(vec![
        match type_of(schema) {
            none if none.is_empty() => format!("variable {name}"),
            kind => format!("variable {name}: {kind}"),
        },
        schema["description"].as_str().unwrap_or_default().to_owned(),
        labelled("One of", schema.get("enum").map(Value::to_string).unwrap_or_default()),
        labelled("Default", workflow.defaults.get(name).map(|it| it.value.to_string()).unwrap_or_default()),
        labelled("Set by", words::listed(setters, LISTED)),
    ])
}
