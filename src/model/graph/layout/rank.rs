//! Layers: which node is above which, which edges lead back, and which path is the main one.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use crate::model::graph::Picture;
use crate::model::graph::parts::{Delta, Edge, Likelihood};
use crate::model::graph::shape::Shape;
use crate::model::workflow::flow::graph::Graph;

pub struct Ranking {
    /// The layer of each node. The two ends of an edge share a layer only if they are one node.
    pub layers: Vec<usize>,
    /// For each edge, whether it is on the main path.
    pub spine: Vec<bool>,
    pub bands: Vec<Band>,
}

/// The layers that a group has to itself.
pub struct Band {
    pub group: usize,
    pub layers: RangeInclusive<usize>,
}

/// A stretch of layers: the band of a group, or the space above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LayerSpan {
    group: usize,
    within: bool,
}

struct Ranker<'a> {
    picture: &'a Picture,
    /// The edges out of each node, likeliest first.
    exits: Vec<Vec<(usize, &'a Edge)>>,
    /// Its live nodes are those that the start leads to.
    graph: Graph,
}

impl Ranking {
    pub fn of(picture: &Picture) -> Self {
        let mut exits: Vec<Vec<(usize, &Edge)>> = vec![Vec::new(); picture.nodes.len()];
        for (index, edge) in picture.edges.iter().enumerate() {
            exits[edge.from].push((index, edge));
        }
        let next = exits.iter().map(|edges| edges.iter().map(|(_, edge)| edge.to).collect()).collect();
        let flow = Ranker { picture, exits, graph: Graph::new(next, picture.start) };
        let mut order = flow.order();
        let sections = flow.sections(&order);
        order.sort_by_key(|node| sections[*node]);
        let (layers, bands) = flow.layers(&order, &sections);
        Self { spine: flow.spine(&order, &layers), layers, bands }
    }

    pub fn leads_back(&self, edge: &Edge) -> bool {
        self.layers[edge.to] <= self.layers[edge.from]
    }
}

impl Ranker<'_> {
    /// The nodes, ordered so that only edges that close a loop lead back.
    fn order(&self) -> Vec<usize> {
        let sources = (0..self.exits.len()).filter(|node| self.graph.previous[*node].is_empty());
        positions(&self.graph.ranks(self.picture.start.into_iter().chain(sources)))
    }

    /// A node of no group goes between the bands, unless it is on a way from a group back into it or above it.
    fn sections(&self, order: &[usize]) -> Vec<LayerSpan> {
        let own: Vec<Option<usize>> = self.picture.nodes.iter().map(|node| node.group).collect();
        let mut follows = own.clone();
        let mut precedes = own.clone();
        let position = positions(order);
        for &node in order {
            for &next in
                self.graph.next[node].iter().filter(|to| own[**to].is_none() && position[**to] > position[node])
            {
                follows[next] = follows[next].max(follows[node]);
            }
        }
        for &node in order.iter().rev().filter(|node| own[**node].is_none()) {
            precedes[node] = self.graph.next[node].iter().filter_map(|next| precedes[*next]).min();
        }
        let grouped = own.iter().any(Option::is_some);
        let above = |group| LayerSpan { group, within: false };
        let section = |node: usize| match (follows[node], precedes[node]) {
            (Some(group), Some(next)) if next <= group => LayerSpan { group, within: true },
            (Some(last), _) => above(last + 1),
            _ if self.graph.live[node] || !grouped => above(0),
            (None, next) => above(next.unwrap_or(usize::MAX)),
        };
        (0..order.len()).map(section).collect()
    }

    fn layers(&self, order: &[usize], sections: &[LayerSpan]) -> (Vec<usize>, Vec<Band>) {
        let position = positions(order);
        let mut lower = vec![Vec::new(); order.len()];
        for edge in self.picture.edges.iter().filter(|edge| edge.from != edge.to) {
            let downwards = position[edge.from] < position[edge.to];
            let (upper, other) = if downwards { (edge.from, edge.to) } else { (edge.to, edge.from) };
            lower[upper].push(other);
        }

        let mut layers = vec![0; order.len()];
        let mut bands = Vec::new();
        let mut first = 0;
        for members in order.chunk_by(|a, b| sections[*a] == sections[*b]) {
            let mut last = first;
            for &node in members {
                layers[node] = layers[node].max(first);
                last = last.max(layers[node]);
                for &other in &lower[node] {
                    layers[other] = layers[other].max(layers[node] + 1);
                }
            }
            // A teleport, or any other way in from the side, sinks to just above the node that it leads to.
            for &node in members.iter().rev().filter(|node| !self.graph.live[**node]) {
                if let Some(next) = lower[node].iter().map(|other| layers[*other]).min() {
                    layers[node] = (next - 1).min(last);
                }
            }
            if let LayerSpan { group, within: true } = sections[members[0]] {
                bands.push(Band { group, layers: first..=last });
            }
            first = last + 1;
        }
        (layers, bands)
    }

    /// The way down from the start that reaches an end if any does, by many nodes and few unlikely edges.
    fn spine(&self, order: &[usize], layers: &[usize]) -> Vec<bool> {
        let worth = |edge: &Edge| match edge.likelihood {
            _ if edge.delta == Some(Delta::Removed) => -10_000,
            Likelihood::Main => 1,
            Likelihood::Alternative => -2,
            Likelihood::Failure | Likelihood::Idle => -10_000_i64,
        };
        let mut score: Vec<(bool, i64)> = self.picture.nodes.iter().map(|node| (node.shape == Shape::End, 0)).collect();
        let mut onward = vec![None; order.len()];
        for &node in order.iter().rev() {
            let downwards = self.exits[node].iter().filter(|(_, edge)| layers[edge.to] > layers[node]);
            let scored =
                downwards.map(|(index, edge)| ((score[edge.to].0, score[edge.to].1 + worth(edge)), Reverse(*index)));
            if let Some((best, Reverse(index))) = scored.max() {
                score[node] = best;
                onward[node] = Some(index);
            }
        }
        let first = self.picture.start.and_then(|start| onward[start]);
        let mut spine = vec![false; self.picture.edges.len()];
        std::iter::successors(first, |index| onward[self.picture.edges[*index].to])
            .for_each(|index| spine[index] = true);
        spine
    }
}

/// Where each item is in an order of all of them.
pub fn positions(order: &[usize]) -> Vec<usize> {
    let mut positions = vec![0; order.len()];
    for (position, item) in order.iter().enumerate() {
        positions[*item] = position;
    }
    positions
}
