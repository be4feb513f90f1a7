//! The weakest evidence on which a workflow can succeed.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::graph::can_teleport;
use super::routes::{Knowledge, Routes, join};
use super::writes::Writes;
use crate::model::evidence::Evidence;
use crate::model::limits;
use crate::model::workflow::model::Ending;
use crate::model::workflow::{Catalog, Kind, Workflow};

/// What a run holds at some point. None is whatever it held when it entered the workflow.
type Held = Option<Evidence>;

/// What runs may hold in one workflow.
#[derive(Default)]
struct Summary {
    on_success: BTreeSet<Held>,
    /// Wherever it may be left early: by a failure, or by a teleport of its caller.
    anywhere: BTreeSet<Held>,
}

struct Analysis<'a> {
    catalog: &'a Catalog,
    /// None while a workflow is being worked out.
    summaries: HashMap<&'a str, Option<Summary>>,
}

/// The weakest evidence of a success, before a change and after it. Its JSON is public.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Weaker {
    from: Evidence,
    to: Evidence,
}

impl std::fmt::Display for Weaker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "can now succeed on weaker evidence: `{}`, where it took `{}`", self.to, self.from)
    }
}

pub fn weaker(before: (&Catalog, &Workflow), after: (&Catalog, &Workflow)) -> Option<Weaker> {
    let from = weakest(before.0, before.1).filter(|from| !from.is_claimed())?;
    weakest(after.0, after.1).filter(|to| *to < from).map(|to| Weaker { from, to })
}

/// Nothing where no run can succeed.
fn weakest(catalog: &Catalog, workflow: &Workflow) -> Option<Evidence> {
    let mut family = std::iter::once(workflow).chain(catalog.reach(workflow).workflows.into_values().map(|it| &**it));
    if !family.any(|it| it.nodes.iter().any(|node| node.evidence().is_some())) {
        return Some(Evidence::Claimed);
    }
    let summary = Analysis { catalog, summaries: HashMap::new() }.summarize(workflow, 0);
    summary.on_success.into_iter().map(Option::unwrap_or_default).min()
}

impl<'a> Analysis<'a> {
    /// What a run may hold as it leaves a subgraph, with success or otherwise. A recursion may leave it with nothing.
    fn after_child(&mut self, name: &str, has_succeeded: bool, held: Held, depth: usize) -> Vec<Held> {
        let Some(child) = self.catalog.workflow(name) else { return Vec::new() };
        if depth < limits::SUBGRAPH_DEPTH && !self.summaries.contains_key(child.name.as_str()) {
            self.summaries.insert(&child.name, None);
            let summary = self.summarize(child, depth + 1);
            self.summaries.insert(&child.name, Some(summary));
        }
        let Some(Some(summary)) = self.summaries.get(child.name.as_str()) else { return vec![Some(Evidence::Claimed)] };
        let within = if has_succeeded { &summary.on_success } else { &summary.anywhere };
        within.iter().map(|own| own.or(held)).collect()
    }

    /// Follows the values that conditions test, so that a task which successes share with failures blurs nothing.
    fn summarize(&mut self, workflow: &Workflow, depth: usize) -> Summary {
        let routes = Routes::of(workflow, &Writes::new(workflow));
        let mut pending = VecDeque::from_iter(workflow.start.map(|start| (start, None, routes.at_start())));
        let (mut seen, mut summary) = (HashMap::<(usize, Held), Knowledge>::new(), Summary::default());
        while let Some((index, held, arriving)) = pending.pop_front() {
            let joined = join(seen.get(&(index, held)).copied(), Some(arriving));
            let Some(known) = joined.filter(|known| seen.insert((index, held), *known) != joined) else { continue };
            let node = &workflow.nodes[index];
            let held = node.evidence().map(|_| Evidence::Claimed).or(held);
            let (on_success, otherwise) = match &node.kind {
                Kind::Subgraph(call) => [true, false].map(|it| self.after_child(&call.child, it, held, depth)).into(),
                _ => (vec![node.evidence().or(held)], vec![held]),
            };
            summary.anywhere.extend(&otherwise);
            if matches!(node.kind, Kind::End { ending: Ending::Success, .. }) {
                summary.on_success.insert(held);
            }
            for (edge, after) in routes.exits(index, known, None) {
                let leaving = if edge.key == node.routing.otherwise { &on_success } else { &otherwise };
                pending.extend(leaving.iter().filter_map(|held| Some((edge.target?, *held, after))));
            }
            if can_teleport(node) || matches!(node.kind, Kind::Subgraph(_)) {
                pending
                    .extend(workflow.teleports.iter().flat_map(|to| otherwise.iter().map(|held| (*to, *held, known))));
            }
        }
        summary
    }
}
