//! Slots in rows, the links between them, and the strands that they form.
//!
//! Odd rows hold the nodes, and even rows the labels. An edge has a slot in each row that it passes. Edges with one
//! target share those slots, as a trunk, once they are past their labels.

use std::collections::HashMap;

use super::rank::Ranking;
use crate::model::graph::Picture;
use crate::model::graph::face::{self, Face};
use crate::model::graph::geometry::Size;
use crate::model::graph::parts::{Delta, Edge, Likelihood};

/// The rows that all edges together may pass. The longest edges beyond that go round the outside, at no cost per row.
const PASSAGES: usize = 60_000;

pub struct Grid {
    /// The nodes come first, under their own indices.
    pub slots: Vec<Slot>,
    pub rows: usize,
    /// The course of each edge, in the picture's order.
    pub courses: Vec<Course>,
    /// Slots, one below the other, that share an x. The first strand holds the start and the main path.
    pub strands: Vec<Vec<usize>>,
}

#[derive(Default)]
pub struct Slot {
    pub row: usize,
    /// Zero where a line only passes.
    pub size: Size,
    pub strand: usize,
    /// The slots that it is linked to in the row above, and in the row below.
    pub links: [Vec<usize>; 2],
    /// Whether it is part of an edge that leads back.
    pub back: bool,
}

pub struct Course {
    pub way: Direction,
    /// In the edge's direction, without its nodes. Never empty.
    pub slots: Vec<usize>,
    pub label: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// From the row below the source to the row above the target.
    Down,
    /// From beside the source to beside the target.
    Up,
    /// To the row below the source, and from there by a lane at the right of everything.
    Outside { target: usize },
}

/// Why a link should be drawn vertical, strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Spine,
    Trunk,
    /// From an edge's own slot to its target or its trunk.
    Onward(Likelihood),
    /// From a trunk to its target.
    Arrival,
    /// From a node to an edge's own slot, the shortest edge first.
    Exit(Likelihood, usize),
}

/// Edges may share a trunk if they agree in target, direction and looks.
type Trunk = (usize, bool, Option<Delta>, bool);

#[derive(Default)]
struct GridBuilder {
    slots: Vec<Slot>,
    trunks: HashMap<(Trunk, usize), usize>,
    /// The links, upper slot first, each with its claim if it has one.
    links: Vec<(usize, usize, Option<Claim>)>,
}

pub fn row_of(layer: usize) -> usize {
    2 * layer + 1
}

impl Grid {
    pub fn of(picture: &Picture, ranking: &Ranking) -> Self {
        let mut builder = GridBuilder::default();
        for (node, layer) in picture.nodes.iter().zip(&ranking.layers) {
            builder.slot(row_of(*layer), Some(Face::of(node).size), false);
        }
        let span = |edge: &Edge| 2 * ranking.layers[edge.from].abs_diff(ranking.layers[edge.to]);
        let longest = longest_affordable(picture.edges.iter().map(span).collect());
        let course = |(edge, on_spine): (&Edge, bool)| match ranking.leads_back(edge) {
            _ if span(edge) > longest && !on_spine => builder.outside(edge),
            true => builder.up(edge),
            false => builder.down(edge, on_spine),
        };
        let courses = picture.edges.iter().zip(ranking.spine.iter().copied()).map(course).collect();
        let strands = builder.tie(picture.start);
        let rows = ranking.layers.iter().max().map_or(1, |last| row_of(*last) + 2);
        Self { slots: builder.slots, rows, courses, strands }
    }
}

/// The greatest span up to which all edges fit into [`PASSAGES`]. An edge to the next layer always does.
fn longest_affordable(mut spans: Vec<usize>) -> usize {
    spans.sort_unstable();
    let mut total = 0;
    let too_long = spans.into_iter().find(|span| {
        total += span;
        total > PASSAGES
    });
    too_long.map_or(usize::MAX, |span| span.saturating_sub(1).max(2))
}

impl GridBuilder {
    fn slot(&mut self, row: usize, size: Option<Size>, back: bool) -> usize {
        self.slots.push(Slot { row, size: size.unwrap_or_default(), back, ..Slot::default() });
        self.slots.len() - 1
    }

    fn trunk(&mut self, edge: &Edge, row: usize, back: bool) -> usize {
        let key = ((edge.to, back, edge.delta, edge.likelihood == Likelihood::Idle), row);
        if let Some(slot) = self.trunks.get(&key) {
            return *slot;
        }
        let slot = self.slot(row, None, back);
        self.trunks.insert(key, slot);
        slot
    }

    fn down(&mut self, edge: &Edge, on_spine: bool) -> Course {
        let first = self.slots[edge.from].row + 1;
        let end = self.slots[edge.to].row;
        let label = face::label_size(&edge.label);
        let own = self.slot(first, label, false);
        let slots: Vec<usize> =
            [own].into_iter().chain((first + 1..end).map(|row| self.trunk(edge, row, false))).collect();

        let claim = |claim| Some(if on_spine { Claim::Spine } else { claim });
        self.links.push((edge.from, own, claim(Claim::Exit(edge.likelihood, slots.len()))));
        for (&upper, &lower) in slots.iter().zip(slots[1..].iter().chain([&edge.to])) {
            let plain = if lower == edge.to { Claim::Arrival } else { Claim::Trunk };
            self.links.push((upper, lower, claim(if upper == own { Claim::Onward(edge.likelihood) } else { plain })));
        }
        Course { way: Direction::Down, slots, label: label.map(|_| own) }
    }

    /// The course of an edge that leads back. It runs one row past each of its nodes and is linked to the node there,
    /// which keeps it close to both.
    fn up(&mut self, edge: &Edge) -> Course {
        let source = self.slots[edge.from].row;
        let target = self.slots[edge.to].row;
        let size = face::label_size(&edge.label);
        let label_row = if source == target { source } else { source - 1 };
        let slot = |row: usize| match size {
            Some(_) if row == label_row => self.slot(row, size, true),
            Some(_) if row > label_row => self.slot(row, None, true),
            _ => self.trunk(edge, row, true),
        };
        let slots: Vec<usize> = (target - 1..=source + 1).rev().map(slot).collect();
        let label = size.map(|_| slots[source + 1 - label_row]);
        for pair in slots.windows(2) {
            let claim = if Some(pair[0]) == label { Claim::Onward(edge.likelihood) } else { Claim::Trunk };
            self.links.push((pair[1], pair[0], Some(claim)));
        }
        let last = slots.len() - 1;
        self.links.extend([(edge.from, slots[0], None), (slots[last], edge.to, None)]);
        Course { way: Direction::Up, slots: slots[1..last].to_vec(), label }
    }

    fn outside(&mut self, edge: &Edge) -> Course {
        let label = face::label_size(&edge.label);
        let own = self.slot(self.slots[edge.from].row + 1, label, false);
        self.links.push((edge.from, own, Some(Claim::Exit(edge.likelihood, usize::MAX))));
        Course { way: Direction::Outside { target: edge.to }, slots: vec![own], label: label.map(|_| own) }
    }

    /// Records each link once, and grants the claims in order, to one link above and one below each slot.
    fn tie(&mut self, start: Option<usize>) -> Vec<Vec<usize>> {
        self.links.sort_unstable();
        self.links.dedup_by_key(|(upper, lower, _)| (*upper, *lower));
        self.links.sort_by_key(|(_, _, claim)| *claim);
        let mut above = vec![None; self.slots.len()];
        let mut below = vec![None; self.slots.len()];
        for &(upper, lower, claim) in &self.links {
            self.slots[lower].links[0].push(upper);
            self.slots[upper].links[1].push(lower);
            if claim.is_some() && below[upper].is_none() && above[lower].is_none() && Some(lower) != start {
                below[upper] = Some(lower);
                above[lower] = Some(upper);
            }
        }
        let others = (0..self.slots.len()).filter(|slot| above[*slot].is_none() && Some(*slot) != start);
        let strand = |top: usize| std::iter::successors(Some(top), |slot| below[*slot]).collect();
        let strands: Vec<Vec<usize>> = start.into_iter().chain(others).map(strand).collect();
        for (index, strand) in strands.iter().enumerate() {
            strand.iter().for_each(|slot| self.slots[*slot].strand = index);
        }
        strands
    }
}
