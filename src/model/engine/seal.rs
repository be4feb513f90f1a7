//! What a lock's reason showed is what the person approved, so nothing from outside the graph may change it afterwards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::effects::Effects;
use super::machine::{Interruption, Machine};
use crate::model::workflow::flow::needs;
use crate::model::workflow::flow::writes::Writes;
use crate::model::workflow::model::{Mapping, Text};
use crate::model::workflow::{Kind, Workflow};

/// This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seal {
    /// `set-variable` refuses these.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
    /// The version of each note, which the run's texts go on showing. It is 0 where there was none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub notes: BTreeMap<String, u32>,
}

impl Seal {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds the names, those that expressions compute them from, and those that are computed from any of these.
    fn add(&mut self, workflow: &Workflow, names: impl IntoIterator<Item = String>) {
        let statements = workflow.nodes.iter().flat_map(|node| &node.routing.expressions);
        let assignments = statements.filter_map(|it| Some((it.target.as_deref()?, &it.value)));
        let flows = assignments.flat_map(|(to, value)| value.paths().map(move |(from, _)| (from.root.as_str(), to)));
        let flows: Vec<(&str, &str)> = flows.collect();
        let sources = reached(names.into_iter().collect(), flows.iter().map(|(from, to)| (*to, *from)));
        self.variables.extend(reached(sources, flows.into_iter()));
    }
}

fn reached<'a>(mut names: BTreeSet<String>, links: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeSet<String> {
    let mut next: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    links.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let mut pending: Vec<&str> = names.iter().filter_map(|name| next.remove(name.as_str())).flatten().collect();
    while let Some(name) = pending.pop() {
        names.insert(name.to_owned());
        pending.extend(next.remove(name).into_iter().flatten());
    }
    names
}

impl<E: Effects> Machine<'_, E> {
    /// A lock's reason with today's notes, and what an approval of it will seal.
    pub(super) async fn reason(&mut self, reason: &Text) -> Result<(String, Seal), Interruption> {
        let (workflow, _) = self.here()?;
        let sealed_notes = self.sealed_notes().map(std::mem::take).unwrap_or_default();
        let rendered = self.render_what_fits(&|renderer| renderer.text(reason)).await;
        self.sealed_notes().into_iter().for_each(|notes| notes.clone_from(&sealed_notes));
        let rendered = rendered?;
        let writes = Writes::new(workflow);
        let paths = self.view(None, |view| {
            [&self.context.catalog, &self.context.playbooks]
                .map(|catalog| needs::printed(catalog, workflow, reason, &writes, view))
        })?;
        let mut variables: BTreeSet<String> = paths.iter().flatten().map(|path| path.root.clone()).collect();
        if paths.iter().flatten().any(|path| path.is_all_variables()) {
            variables.extend(workflow.registry.keys().cloned());
        }
        let seal = Seal { variables, notes: rendered.notes.clone() };
        Ok((self.keep(rendered)?, seal))
    }

    /// Seals the variables in the lock's own workflow, and in each caller those that they were mapped from.
    pub(super) fn seal(&mut self, Seal { mut variables, notes }: Seal) -> Result<(), Interruption> {
        self.sealed_notes().into_iter().for_each(|sealed| sealed.extend(notes.clone()));
        for depth in (0..self.state.frames.len()).rev() {
            let (workflow, node) = self.locate(self.state.frames.get(depth))?;
            if let Kind::Subgraph(subgraph) = &node.kind {
                let inputs = subgraph.inputs.iter().filter(|input| variables.contains(&input.to.root));
                variables = inputs.map(|input| input.from.root.clone()).collect();
            }
            let seal = &mut self.state.frames[depth].seal;
            seal.add(workflow, variables);
            variables = seal.variables.clone();
        }
        Ok(())
    }

    /// The names that the mappings are about to give sealed values of the innermost frame.
    pub(super) fn sealed_targets(&self, mappings: &[Mapping]) -> Vec<String> {
        let is_sealed = |name| self.state.frames.last().is_some_and(|frame| frame.seal.variables.contains(name));
        mappings.iter().filter(|it| is_sealed(&it.from.root)).map(|it| it.to.root.clone()).collect()
    }

    pub(super) fn seal_here(&mut self, names: Vec<String>) -> Result<(), Interruption> {
        let (workflow, _) = self.here()?;
        if let Some(frame) = self.state.frames.last_mut().filter(|_| !names.is_empty()) {
            frame.seal.add(workflow, names);
        }
        Ok(())
    }

    /// Notes belong to the whole run, so its outermost frame has their seal.
    pub(super) fn sealed_notes(&mut self) -> Option<&mut BTreeMap<String, u32>> {
        self.state.frames.first_mut().map(|frame| &mut frame.seal.notes)
    }
}
