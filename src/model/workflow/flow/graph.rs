//! The edges that a run can take. Nothing here recurses, so a long chain can't overflow the stack.

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::model::workflow::{Kind, Node, Workflow};

pub struct Graph {
    pub next: Vec<Vec<usize>>,
    pub previous: Vec<Vec<usize>>,
    /// Whether a run can get to the node, from a start or a teleport.
    pub live: Vec<bool>,
}

/// Whether the agent may jump to a teleport while the run is at this node.
pub fn can_teleport(node: &Node) -> bool {
    node.pauses() && !node.is_lock() && !node.is_wait() && node.delegate().is_none()
}

/// The connections that a node must have.
pub fn required_keys(node: &Node) -> impl Iterator<Item = &str> {
    let routing = match node.kind {
        Kind::End { .. } | Kind::Invalid => None,
        _ => Some(&node.routing),
    };
    let routed =
        routing.into_iter().flat_map(|it| it.cases.iter().map(|case| case.output.as_str()).chain([it.otherwise]));
    routed.chain(node.other_ways().filter(|key| *key != "declined").map(|key| key as &str))
}

/// Whether it is unknown where the node leads, because of a fault that has its own report.
pub fn is_broken(node: &Node) -> bool {
    matches!(node.kind, Kind::Invalid)
        || node.edges.iter().any(|edge| edge.target.is_none())
        || required_keys(node).any(|key| node.edge(key).is_none())
}

impl Graph {
    pub fn of(workflow: &Workflow) -> Self {
        let nodes = &workflow.nodes;
        let next = nodes.iter().map(|node| node.exits().map(|(_, to)| to).collect()).collect();
        let entries = (0..nodes.len()).filter(|it| matches!(nodes[*it].kind, Kind::Start) || nodes[*it].is_teleport());
        Self::new(next, entries)
    }

    pub fn new(next: Vec<Vec<usize>>, entries: impl IntoIterator<Item = usize>) -> Self {
        let mut previous = vec![Vec::new(); next.len()];
        for (from, targets) in next.iter().enumerate() {
            targets.iter().for_each(|to| previous[*to].push(from));
        }
        let live = Self::flood(next.len(), entries, |node| next[node].iter().copied());
        Self { next, previous, live }
    }

    /// Marks the seeds and every node that `step` leads to from a marked one.
    pub fn flood<I: IntoIterator<Item = usize>>(
        size: usize,
        seeds: impl IntoIterator<Item = usize>,
        mut step: impl FnMut(usize) -> I,
    ) -> Vec<bool> {
        let mut marked = vec![false; size];
        let mut pending: Vec<usize> = seeds.into_iter().collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut marked[node], true) {
                pending.extend(step(node));
            }
        }
        marked
    }

    /// The strongly connected components among the kept nodes, each sorted, with successors before predecessors.
    pub fn components(&self, keep: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<usize, ()>::new();
        let index: Vec<Option<NodeIndex>> =
            (0..self.next.len()).map(|it| keep(it).then(|| graph.add_node(it))).collect();
        for (from, targets) in self.next.iter().enumerate() {
            graph.extend_with_edges(targets.iter().filter_map(|to| index[from].zip(index[*to])));
        }
        let sorted = |component: Vec<NodeIndex>| {
            let mut nodes: Vec<usize> = component.into_iter().map(|node| graph[node]).collect();
            nodes.sort_unstable();
            nodes
        };
        kosaraju_scc(&graph).into_iter().map(sorted).collect()
    }

    /// The other nodes that every path from the entry to this one passes.
    pub fn dominators(&self, entry: usize, node: usize) -> Vec<usize> {
        let mut graph = DiGraph::<(), ()>::new();
        let index: Vec<NodeIndex> = self.next.iter().map(|_| graph.add_node(())).collect();
        for (from, targets) in self.next.iter().enumerate() {
            graph.extend_with_edges(targets.iter().map(|to| (index[from], index[*to])));
        }
        let all = dominators::simple_fast(&graph, index[entry]);
        all.strict_dominators(index[node]).into_iter().flatten().map(NodeIndex::index).collect()
    }

    /// For each node, the position of the group that it is in.
    pub fn group_of_each(&self, groups: &[Vec<usize>]) -> Vec<Option<usize>> {
        let mut numbers = vec![None; self.next.len()];
        for (number, group) in groups.iter().enumerate() {
            group.iter().for_each(|node| numbers[*node] = Some(number));
        }
        numbers
    }

    /// Each node's place in reverse postorder from these entries. Every edge leads to a higher rank, unless it closes a loop.
    pub fn ranks(&self, entries: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let size = self.next.len();
        let mut ranks = vec![0; size];
        let mut seen = vec![false; size];
        let mut rank = size;
        for entry in entries.into_iter().chain(0..size) {
            let is_new = !std::mem::replace(&mut seen[entry], true);
            let mut stack = Vec::from_iter(is_new.then(|| (entry, self.next[entry].iter())));
            while let Some((node, targets)) = stack.last_mut() {
                if let Some(&to) = targets.find(|to| !seen[**to]) {
                    seen[to] = true;
                    stack.push((to, self.next[to].iter()));
                } else {
                    rank -= 1;
                    ranks[*node] = rank;
                    stack.pop();
                }
            }
        }
        ranks
    }

    /// The components that hold a cycle.
    pub fn loops(&self, keep: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let mut components = self.components(keep);
        components.retain(|nodes| nodes.len() > 1 || self.next[nodes[0]].contains(&nodes[0]));
        components
    }
}
