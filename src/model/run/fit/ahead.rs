//! The reads that lie ahead of one frame of a run, and that its values can't serve.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::model::engine::Frame;
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::flow::needs::{self, Need};
use crate::model::workflow::flow::reads;
use crate::model::workflow::flow::routes::{Given, Reached, Routes};
use crate::model::workflow::flow::unset::{self, Watched};
use crate::model::workflow::flow::writes::Writes;
use crate::model::workflow::model::{BUILT_IN_NAMES, Call, Edge};
use crate::model::workflow::path::{Bindings, Path};
use crate::model::workflow::value::{Found, Variable};
use crate::model::workflow::{Catalog, Kind, Workflow};

/// A frame, as one catalog would continue it.
pub struct Position<'a, 'f> {
    pub catalog: &'a Catalog,
    pub workflow: &'a Workflow,
    pub node: usize,
    pub frame: &'f Frame,
}

pub struct Outlook<'a, 'm> {
    pub misses: Vec<Miss<'m>>,
    /// If the frame stands at a subgraph node: the sources in its `outputMapping` that the frame relies on.
    pub awaited_outputs: Vec<&'a Path>,
}

/// A read that a run can get to without a fitting value.
pub struct Miss<'a> {
    pub workflow: &'a Workflow,
    pub reader: &'a str,
    pub name: String,
    pub lack: Lack<'a>,
    /// The first of [`Way::ALL`] that leads there.
    pub way: Way,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lack<'a> {
    Unset,
    /// The variable's schema refuses its value, for this reason.
    Retyped(&'a str),
}

/// What a run may do on its way to a read. Each allows what those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Way {
    Direct,
    Failure,
    Teleport,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Direct, Self::Failure, Self::Teleport];
}

/// A name for which the frame has no fitting value, and the nodes that need one.
struct Lacking<'a> {
    lack: Lack<'a>,
    watched: Watched,
    readers: BTreeSet<usize>,
}

impl Bindings for Position<'_, '_> {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        self.variable(name).map(Variable::found)
    }
}

impl<'a> Position<'a, '_> {
    /// `outputs` are the paths that the calling frame takes from this one when it ends. `retyped` are the variables
    /// whose values count as unfit, each with the reason.
    pub fn look_ahead<'m>(&self, outputs: &[&Path], retyped: &'m [(&str, String)]) -> Outlook<'a, 'm>
    where
        'a: 'm,
    {
        let workflow = self.workflow;
        let reads = reads::of(self.catalog, workflow);
        let writes = Writes::new(workflow);
        let mut needs = needs::possible(self.catalog, workflow, &reads, &writes, self);
        for (node, _) in workflow.nodes.iter().enumerate().filter(|(_, node)| node.is_end()) {
            needs.extend(outputs.iter().map(|path| Need { node, path: Cow::Borrowed(*path), read: None }));
        }
        let lacking = self.lacking(&needs, &writes, retyped);
        let routes = Routes::of(workflow, &writes);
        let mut misses = self.reachable_reads(&lacking, &routes);
        misses.extend(self.unmapped_inputs(&routes));

        let mappings = match &workflow.nodes[self.node].kind {
            Kind::Subgraph(call) => call.outputs.as_slice(),
            _ => &[],
        };
        let relied_on =
            |name: &str| needs.iter().any(|need| need.path.root == name && self.unset_name(&need.path).is_some());
        let awaited = mappings.iter().filter(|mapping| relied_on(&mapping.to.root));
        Outlook { misses, awaited_outputs: awaited.map(|mapping| &mapping.from).collect() }
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        self.frame.variables.get(name).or(self.workflow.defaults.get(name))
    }

    /// The start of the path at which the frame's values end, if they do. A null prints as undefined, so it is no value.
    fn unset_name(&self, path: &Path) -> Option<Path> {
        if is_built_in(path) {
            return None;
        }
        // A node's results are a value only field by field.
        let fewest = usize::from(self.workflow.node(&path.root).is_some()).min(path.fixed_segments());
        let is_unset =
            |segments: &usize| path.resolve_segments(self, *segments).is_none_or(|found| found.value.is_null());
        let segments = (fewest..=path.fixed_segments()).find(is_unset)?;
        Some(Path { root: path.root.clone(), segments: path.segments[..segments].to_vec() })
    }

    fn lacking<'m>(
        &self,
        needs: &[Need<'_>],
        writes: &Writes<'_>,
        retyped: &'m [(&str, String)],
    ) -> Vec<(String, Lacking<'m>)> {
        let mut lacking = BTreeMap::new();
        for Need { node, path, .. } in needs {
            let (name, lack) = match (retyped.iter().find(|(name, _)| *name == path.root), self.unset_name(path)) {
                (Some((name, why)), _) => (name.to_string(), Lack::Retyped(why)),
                (None, Some(unset)) => (unset.to_string(), Lack::Unset),
                (None, None) => continue,
            };
            let new = || {
                let watched = Watched::new(self.workflow, writes, &path.root, path.field());
                Lacking { lack, watched, readers: BTreeSet::new() }
            };
            lacking.entry(name).or_insert_with(new).readers.insert(*node);
        }
        lacking.into_iter().collect()
    }

    /// The readers that the run can get to before anything sets what they lack.
    fn reachable_reads<'m>(&self, lacking: &[(String, Lacking<'m>)], routes: &Routes<'_>) -> Vec<Miss<'m>>
    where
        'a: 'm,
    {
        let workflow = self.workflow;
        let entries = || [self.node].into_iter().chain(workflow.teleports.iter().copied());
        let ranks = Graph::of(workflow).ranks(entries());
        let mut misses = Vec::new();
        for batch in lacking.chunks(unset::BATCH) {
            let watched = batch.iter().map(|(_, lacking)| &lacking.watched);
            let unset = unset::on_arrival(workflow, &ranks, watched, entries(), |_, _| true);
            for (position, (name, Lacking { lack, watched, readers })) in batch.iter().enumerate() {
                let mut suspects: Vec<usize> =
                    readers.iter().copied().filter(|node| unset.contains(*node, position)).collect();
                // Tests of an unset variable have known results. This matches no path if the name is a field's.
                let given =
                    (*lack == Lack::Unset).then(|| (name.as_str(), self.variable(name).map(|null| &*null.value)));
                for way in Way::ALL {
                    if suspects.is_empty() {
                        break;
                    }
                    let reached = self.search(routes, way, given, |from, edge| !watched.is_set_along(from, edge));
                    for node in suspects.extract_if(.., |node| reached.has(*node)) {
                        let reader = &workflow.nodes[node].id;
                        misses.push(Miss { workflow, reader, name: name.clone(), lack: *lack, way });
                    }
                }
            }
        }
        misses
    }

    /// The reads, in subgraphs that the run can still call, of names that only an `inputMapping` could set and none does.
    fn unmapped_inputs(&self, routes: &Routes<'_>) -> Vec<Miss<'a>> {
        let mut misses = Vec::new();
        let mut seen = HashSet::new();
        for way in Way::ALL {
            let reached = self.search(routes, way, None, |_, _| true);
            let mut pending: Vec<_> = calls(self.workflow)
                .filter(|(node, _)| reached.has(*node))
                .map(|(_, call)| (self.workflow, call))
                .collect();
            while let Some((caller, call)) = pending.pop() {
                let Some(child) = self.catalog.workflow(&call.child) else { continue };
                if !seen.insert((&caller.name, &call.child.at)) {
                    continue;
                }
                for (node, name) in unmapped_reads(self.catalog, child, call) {
                    misses.push(Miss { workflow: child, reader: &child.nodes[node].id, name, lack: Lack::Unset, way });
                }
                pending.extend(calls(child).map(|(_, inner)| (&**child, inner)));
            }
        }
        misses
    }

    fn search(
        &self,
        routes: &Routes<'_>,
        way: Way,
        given: Option<Given<'_>>,
        follows: impl Fn(usize, &Edge) -> bool,
    ) -> Reached {
        let nodes = &self.workflow.nodes;
        let follows = |from, edge: &Edge| (way >= Way::Failure || !edge.is_error()) && follows(from, edge);
        // A pause inside a subgraph offers the teleports of its callers too.
        let is_pause = |node: usize| can_teleport(&nodes[node]) || matches!(nodes[node].kind, Kind::Subgraph(_));
        routes.resume(self.node, self, given, follows, |node| way == Way::Teleport && is_pause(node))
    }
}

fn is_built_in(path: &Path) -> bool {
    path.is_all_variables() || BUILT_IN_NAMES.contains(&path.root.as_str())
}

fn calls(workflow: &Workflow) -> impl Iterator<Item = (usize, &Call)> {
    workflow.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, node.call()?)))
}

/// The nodes of a subgraph that need a name which it doesn't set and this call doesn't pass, each with the name.
fn unmapped_reads(catalog: &Catalog, child: &Workflow, call: &Call) -> Vec<(usize, String)> {
    let Some(start) = child.start else { return Vec::new() };
    let frame = Frame::at(&child.name, &child.nodes[start].id);
    let fresh = Position { catalog, workflow: child, node: start, frame: &frame };
    let reads = reads::of(catalog, child);
    let writes = Writes::new(child);
    let has_source = |path: &Path| {
        is_built_in(path)
            || child.defaults.get(&path.root).is_some_and(|default| !default.value.is_null())
            || call.inputs.iter().any(|input| input.to.root == path.root)
            || Watched::new(child, &writes, &path.root, None).has_writers()
    };
    // A condition on an input is an option that is off unless the caller turns it on.
    let needs = needs::possible(catalog, child, &reads, &writes, &fresh).into_iter();
    let unmapped = needs.filter(|need| !need.is_of_condition() && !has_source(&need.path));
    unmapped.map(|need| (need.node, need.path.root.clone())).collect()
}
