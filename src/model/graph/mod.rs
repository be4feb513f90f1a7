//! A workflow as a picture: SVG, Mermaid or DOT. Pure: no I/O and no clock.
//!
//! A [`Picture`] says what there is to show. Only the SVG needs coordinates, which [`layout`] gives.

mod compare;
mod dot;
mod face;
pub mod flowchart;
mod geometry;
mod layout;
mod mermaid;
mod parts;
mod read;
mod shape;
mod svg;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use self::parts::{Delta, Edge, Group, Likelihood, Node};
use crate::model::workflow::Workflow;
use crate::model::workflow::config::Level;

/// The stylesheet that [`Picture::inline_svg`] needs. Every rule is scoped to `.flowpin-graph`.
pub const STYLES: &str = include_str!("styles.css");

#[derive(Clone, Debug)]
pub struct Picture {
    title: String,
    /// In id order, so that the order in the file has no effect.
    nodes: Vec<Node>,
    /// By source, then likeliest first.
    edges: Vec<Edge>,
    /// The `progress` blocks, in the author's order.
    groups: Vec<Group>,
    start: Option<usize>,
}

/// What real runs have done at one node.
pub struct Usage<'a> {
    pub visits: i64,
    /// How often they went on to each other node.
    pub next: &'a BTreeMap<String, i64>,
    /// What has gone wrong, each with its count.
    pub troubles: Vec<(i64, String)>,
}

impl Picture {
    pub fn of(workflow: &Workflow) -> Self {
        read::Sketch::of(workflow).finish()
    }

    /// Both versions in one graph, in which a renamed node is one node. A connection that leads elsewhere now is one removed edge and one added.
    pub fn comparing(before: &Workflow, after: &Workflow) -> Self {
        compare::sketch(before, after).finish()
    }

    /// A comparison with nothing before it.
    pub fn added(workflow: &Workflow) -> Self {
        Self::of(workflow).all_marked(Delta::Added)
    }

    /// A comparison with nothing after it.
    pub fn removed(workflow: &Workflow) -> Self {
        Self::of(workflow).all_marked(Delta::Removed)
    }

    fn all_marked(mut self, delta: Delta) -> Self {
        self.nodes.iter_mut().for_each(|node| node.delta = Some(delta));
        self.edges.iter_mut().for_each(|edge| edge.delta = Some(delta));
        self
    }

    /// Marks a run, given the ids of its nodes in the order run. `visited` may end with `current` or just before it.
    ///
    /// Ids don't say which of two parallel edges was taken, so both are marked. Unknown ids are ignored.
    #[must_use]
    pub fn with_path(mut self, visited: &[&str], current: Option<&str>) -> Self {
        let arrival = current.filter(|id| visited.last() != Some(id));
        let path: Vec<Option<usize>> = visited.iter().copied().chain(arrival).map(|id| self.position(id)).collect();
        let steps: HashSet<(usize, usize)> = path.windows(2).filter_map(|pair| pair[0].zip(pair[1])).collect();
        for node in &mut self.nodes {
            node.visits = 0;
            node.current = current == Some(&node.id);
        }
        for index in path.into_iter().flatten() {
            self.nodes[index].visits += 1;
        }
        for edge in &mut self.edges {
            let possible = edge.likelihood != Likelihood::Idle && edge.delta != Some(Delta::Removed);
            edge.taken = possible && steps.contains(&(edge.from, edge.to));
        }
        self
    }

    /// Marks the traffic of so many real runs on the edges, and their visits and troubles on the nodes.
    ///
    /// The history doesn't say which of two parallel edges was taken, so each has the sum as its most.
    #[must_use]
    pub fn with_usage(mut self, runs: i64, by_id: &HashMap<&str, Usage<'_>>) -> Self {
        let mut between: HashMap<(usize, usize), usize> = HashMap::new();
        for edge in self.edges.iter().filter(|edge| edge.likelihood != Likelihood::Idle) {
            *between.entry((edge.from, edge.to)).or_default() += 1;
        }
        for edge in self.edges.iter_mut().filter(|edge| edge.likelihood != Likelihood::Idle) {
            let from = by_id.get(self.nodes[edge.from].id.as_str());
            let Some(traffic) = from.and_then(|from| from.next.get(&self.nodes[edge.to].id)) else { continue };
            edge.taken = true;
            edge.weight = 1 + [10, 35, 70].iter().map(|percent| u8::from(traffic * 100 >= percent * runs)).sum::<u8>();
            let is_shared = between.get(&(edge.from, edge.to)).is_some_and(|edges| *edges > 1);
            let count = if is_shared { format!("at most {traffic}") } else { traffic.to_string() };
            edge.label = if edge.label.is_empty() { count } else { format!("{} · {count}", edge.label) };
        }
        for node in &mut self.nodes {
            if let Some(usage) = by_id.get(node.id.as_str()) {
                node.visits = usage.visits.try_into().unwrap_or(0);
                node.troubles = usage.troubles.clone();
            }
        }
        self
    }

    /// Marks the nodes that have a warning or an error, each with its gravest. Unknown ids are ignored.
    #[must_use]
    pub fn with_flags<'a>(mut self, flags: impl IntoIterator<Item = (&'a str, Level)>) -> Self {
        for (id, flag) in flags.into_iter().filter(|(_, level)| *level >= Level::Warning) {
            if let Some(index) = self.position(id) {
                self.nodes[index].flag = self.nodes[index].flag.max(Some(flag));
            }
        }
        self
    }

    /// A file that stands alone, light or dark as the viewer prefers.
    pub fn svg(&self) -> String {
        fmt::from_fn(|f| svg::write(f, self, Some(STYLES))).to_string()
    }

    /// An element for a page that serves [`STYLES`] itself. It holds no style, script or id.
    pub fn inline_svg(&self) -> String {
        fmt::from_fn(|f| svg::write(f, self, None)).to_string()
    }

    pub fn mermaid(&self) -> String {
        mermaid::of(self)
    }

    pub fn dot(&self) -> String {
        fmt::from_fn(|f| dot::write(f, self)).to_string()
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.nodes.binary_search_by(|node| node.id.as_str().cmp(id)).ok()
    }

    /// The nodes of each group that has any, after those of no group.
    fn by_group(&self) -> impl Iterator<Item = (Option<usize>, Vec<usize>)> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for (index, node) in self.nodes.iter().enumerate() {
            members.entry(node.group).or_default().push(index);
        }
        members.into_iter()
    }
}
