//! Slots in rows, the links between them, and the strands that they form.
//!
//! Odd rows hold the nodes, and even rows the labels. An edge has a slot in each row that it passes. Edges with one
//! target share those slots, as a trunk, once they are past their labels.

use std::collections::HashMap;

use super::rank::Ranking;
use crate::model::graph::Picture;
use crate::model::graph::face::{self, Face};
use crate::model::graph::geometry::Size;
use crate::model::graph::parts::{Delta, Edge, Role};

/// The rows that all edges together may pass. The longest edges beyond that go round the outside, at no cost per row.
const PASSAGES: usize = 60_000;

pub struct Grid {
    /// The nodes come first, under their own indices.
    pub slots: Vec<Slot>,
    pub rows: usize,
    /// Of each edge.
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
    pub way: Way,
    /// In the edge's direction, without its nodes. Never empty.
    pub slots: Vec<usize>,
    pub label: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// From the row below the source to the row above the target.
    Down,
    /// From beside the source to beside the target.
    Up,
    /// To the row below the source, and from there by a lane at the right of everything.
    Outside { target: usize },
}

/// The claim of a link to be vertical, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Spine,
    Trunk,
    /// From an edge's own slot to its target or its trunk.
    Onward(Role),
    /// From a trunk to its target.
    Arrival,
    /// From a node to an edge's own slot, the shortest edge first.
    Exit(Role, usize),
}

/// Edges may share a trunk if they agree in target, direction and looks.
type Trunk = (usize, bool, Option<Delta>, bool);

#[derive(Default)]
struct Builder {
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
        let mut builder = Builder::default();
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

impl Builder {
    fn slot(&mut self, row: usize, size: Option<Size>, back: bool) -> usize {
        self.slots.push(Slot { row, size: size.unwrap_or_default(), back, ..Slot::default() });
        self.slots.len() - 1
    }

    fn trunk(&mut self, edge: &Edge, row: usize, back: bool) -> usize {
        let key = ((edge.to, back, edge.delta, edge.role == Role::Idle), row);
        if let Some(slot) = self.trunks.get(&key) {
            return *slot;
        }
        let slot = self.slot(row, None, back);
        self.trunks.insert(key, slot);
        slot
    }

    fn down(&mut self, edge: &Edge, on_spine: bool) -> Course {
        let (first, end) = (self.slots[edge.from].row + 1, self.slots[edge.to].row);
        let label = face::label_size(&edge.label);
        let own = self.slot(first, label, false);
        let slots: Vec<usize> =
            [own].into_iter().chain((first + 1..end).map(|row| self.trunk(edge, row, false))).collect();

        let claim = |claim| Some(if on_spine { Claim::Spine } else { claim });
        self.links.push((edge.from, own, claim(Claim::Exit(edge.role, slots.len()))));
        for (&upper, &lower) in slots.iter().zip(slots[1..].iter().chain([&edge.to])) {
            let plain = if lower == edge.to { Claim::Arrival } else { Claim::Trunk };
            self.links.push((upper, lower, claim(if upper == own { Claim::Onward(edge.role) } else { plain })));
        }
        Course { way: Way::Down, slots, label: label.map(|_| own) }
    }

    /// The strand reaches a row past each end, where a link to the node stands for the turn and keeps the two close.
    fn up(&mut self, edge: &Edge) -> Course {
        let (source, target) = (self.slots[edge.from].row, self.slots[edge.to].row);
        let size = face::label_size(&edge.label);
        let label_row = if source == target { source } else { source - 1 };
        let slot = |row: usize| match size {
            Some(_) if row >= label_row => self.slot(row, size.filter(|_| row == label_row), true),
            _ => self.trunk(edge, row, true),
        };
        let slots: Vec<usize> = (target - 1..=source + 1).rev().map(slot).collect();
        let label = size.map(|_| slots[source + 1 - label_row]);
        for pair in slots.windows(2) {
            let claim = if Some(pair[0]) == label { Claim::Onward(edge.role) } else { Claim::Trunk };
            self.links.push((pair[1], pair[0], Some(claim)));
        }
        let last = slots.len() - 1;
        self.links.extend([(edge.from, slots[0], None), (slots[last], edge.to, None)]);
        Course { way: Way::Up, slots: slots[1..last].to_vec(), label }
    }

    fn outside(&mut self, edge: &Edge) -> Course {
        let label = face::label_size(&edge.label);
        let own = self.slot(self.slots[edge.from].row + 1, label, false);
        self.links.push((edge.from, own, Some(Claim::Exit(edge.role, usize::MAX))));
        Course { way: Way::Outside { target: edge.to }, slots: vec![own], label: label.map(|_| own) }
    }

    /// Records each link once, and grants the claims in order, to one link above and one below each slot.
    fn tie(&mut self, start: Option<usize>) -> Vec<Vec<usize>> {
        self.links.sort_unstable();
        self.links.dedup_by_key(|(upper, lower, _)| (*upper, *lower));
        self.links.sort_by_key(|(_, _, claim)| *claim);
        let (mut above, mut below) = (vec![None; self.slots.len()], vec![None; self.slots.len()]);
        for &(upper, lower, claim) in &self.links {
            self.slots[lower].links[0].push(upper);
            self.slots[upper].links[1].push(lower);
            if claim.is_some() && below[upper].is_none() && above[lower].is_none() && Some(lower) != start {
                (below[upper], above[lower]) = (Some(lower), Some(upper));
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
