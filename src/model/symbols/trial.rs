//! The mentions in a trial's file.

use super::collect::Collector;
use super::{Holder, Symbol, Usage};
use crate::model::ids::NodeRef;
use crate::model::workflow::Catalog;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::trial::{Part, Trial};
use crate::model::workflow::value::entries;

pub fn collect(catalog: &Catalog, trial: &Trial, found: &mut Collector<'_>) {
    let Some(tried) = catalog.workflow(&trial.workflow) else { return };
    let holder = Holder::Value(trial.workflow.at.clone());
    found.add(Symbol::Workflow(tried.name.clone()), Usage::Reads, &holder, 0..trial.workflow.len());
    for name in trial.variables.keys() {
        let holder = Holder::Key(Pointer::to("/variables").key(name));
        found.name(Symbol::Variable(tried.name.clone(), name.clone()), Usage::Reads, holder);
    }
    for Part { node: key, actions, .. } in &trial.person {
        let NodeRef { subgraph, node } = NodeRef::parse(key);
        let Some(owner) = catalog.workflow_outline(subgraph.unwrap_or(&tried.name)) else { continue };
        let (symbol, span) =
            (Symbol::Node(owner.name.as_str().into(), node.to_owned()), key.len() - node.len()..key.len());
        found.add(symbol, Usage::Reads, &Holder::Key(key.at.clone()), span);
        for action in actions {
            let Action::Answer(answer) = &action.inner else { continue };
            for (field, _) in entries(answer) {
                let holder = Holder::Key(action.at.key("input").key(field));
                found.name(Symbol::Variable(owner.name.as_str().into(), field.clone()), Usage::Reads, holder);
            }
        }
    }
}
