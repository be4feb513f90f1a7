//! The x of every strand: packed towards the main path, then drawn towards whatever it is linked to.

use std::collections::HashMap;

use super::grid::{Direction, Grid, Slot};
use super::order::Rows;
use crate::model::graph::geometry::Px;

const SWEEPS: usize = 4;
const NODE_GAP: Px = 28;
const LINE_GAP: Px = 16;

pub struct Columns {
    /// The centre of each slot.
    pub x: Vec<Px>,
    /// The x of the lane for the edges that reach a node round the outside, by that node.
    pub lanes: HashMap<usize, Px>,
    /// The right edge of the rightmost slot or lane.
    pub right: Px,
}

/// The strands beside one, each with the least distance between their centres.
#[derive(Clone, Default)]
struct Neighbours {
    left: Vec<(usize, Px)>,
    right: Vec<(usize, Px)>,
}

impl Neighbours {
    fn least(&self, x: &[Px]) -> Option<Px> {
        self.left.iter().map(|(other, distance)| x[*other] + distance).max()
    }

    fn most(&self, x: &[Px]) -> Option<Px> {
        self.right.iter().map(|(other, distance)| x[*other] - distance).min()
    }
}

pub fn columns(grid: &Grid, rows: &Rows, left: Px) -> Columns {
    let mut neighbours = vec![Neighbours::default(); grid.strands.len()];
    for pair in rows.slots.iter().flat_map(|row| row.windows(2)) {
        let a = &grid.slots[pair[0]];
        let b = &grid.slots[pair[1]];
        neighbours[a.strand].right.push((b.strand, distance(a, b)));
        neighbours[b.strand].left.push((a.strand, distance(a, b)));
    }

    // Outwards from the main path, at zero. The left side comes second, and gives way to all that is placed by then.
    let mut x = vec![0; grid.strands.len()];
    let spine = rows.strands.iter().position(|strand| *strand == 0).unwrap_or(0);
    let (leftwards, rightwards) = rows.strands.split_at(spine);
    for &strand in rightwards.iter().skip(1) {
        x[strand] = neighbours[strand].least(&x).unwrap_or(0);
    }
    for &strand in leftwards.iter().rev() {
        x[strand] = neighbours[strand].most(&x).unwrap_or(0);
    }

    for _ in 0..SWEEPS {
        for &strand in leftwards.iter().chain(rightwards.iter().skip(1).rev()) {
            let ends = grid.strands[strand].iter().flat_map(|slot| grid.slots[*slot].links.iter().flatten());
            let others = ends.map(|end| grid.slots[*end].strand).filter(|other| *other != strand);
            let wanted = median(others.map(|other| x[other]).collect(), x[strand]);
            let room = &neighbours[strand];
            x[strand] = wanted.max(room.least(&x).unwrap_or(Px::MIN)).min(room.most(&x).unwrap_or(Px::MAX));
        }
    }

    let shift = left - grid.slots.iter().map(|slot| x[slot.strand] - slot.size.width / 2).min().unwrap_or(0);
    let right = grid.slots.iter().map(|slot| x[slot.strand] + slot.size.width / 2).max().unwrap_or(0);
    let mut right = right + shift;
    let mut lanes = HashMap::new();
    for course in &grid.courses {
        if let Direction::Outside { target } = course.way {
            lanes.entry(target).or_insert_with(|| {
                right += LINE_GAP;
                right
            });
        }
    }
    Columns { x: grid.slots.iter().map(|slot| x[slot.strand] + shift).collect(), lanes, right }
}

fn distance(a: &Slot, b: &Slot) -> Px {
    let is_node = |slot: &Slot| slot.row % 2 == 1 && slot.size.width > 0;
    let gap = if is_node(a) || is_node(b) { NODE_GAP } else { LINE_GAP };
    (a.size.width + b.size.width) / 2 + gap
}

/// The median. Of two middle values it takes the one nearer to `current`, since their mean would straighten no link.
fn median(mut values: Vec<Px>, current: Px) -> Px {
    values.sort_unstable();
    let middle = [values.len().saturating_sub(1) / 2, values.len() / 2];
    let candidates = middle.into_iter().filter_map(|index| values.get(index).copied());
    candidates.min_by_key(|value| value.abs_diff(current)).unwrap_or(current)
}
