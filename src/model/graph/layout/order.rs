//! The order of the strands from left to right, by sifting: each in turn moves to where it causes fewest crossings.
//!
//! One order serves all rows, so strands never cross each other and can all be straight.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::grid::Grid;
use super::rank::positions;

const ROUNDS: usize = 8;
/// The pairs of links that may be compared. A graph too dense for that keeps more of its crossings.
const EFFORT: usize = 4_000_000;

pub struct Rows {
    pub strands: Vec<usize>,
    /// The slots of each row, from left to right.
    pub slots: Vec<Vec<usize>>,
}

struct Sifter<'a> {
    grid: &'a Grid,
    /// The slots of each row, in no order.
    rows: Vec<Vec<usize>>,
    order: Vec<usize>,
    position: Vec<usize>,
}

pub fn rows(grid: &Grid) -> Rows {
    let order = first_guess(grid);
    let mut sifter = Sifter { grid, rows: slots_by_row(grid, &order), position: positions(&order), order };
    let links = |slot: &usize| 1 + grid.slots[*slot].links.iter().map(Vec::len).sum::<usize>();
    let row_links: Vec<usize> = sifter.rows.iter().map(|row| row.iter().map(links).sum()).collect();

    let mut effort = EFFORT;
    for _ in 0..ROUNDS {
        let mut improved = false;
        for (strand, slots) in grid.strands.iter().enumerate().skip(1) {
            let pairs = slots.iter().map(|slot| links(slot).saturating_mul(row_links[grid.slots[*slot].row]));
            if let Some(rest) = effort.checked_sub(pairs.fold(grid.strands.len() / 8, usize::saturating_add)) {
                effort = rest;
                improved |= sifter.sift(strand);
            }
        }
        if !improved {
            break;
        }
    }
    Rows { slots: slots_by_row(grid, &sifter.order), strands: sifter.order }
}

fn slots_by_row(grid: &Grid, order: &[usize]) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); grid.rows];
    for &slot in order.iter().flat_map(|strand| &grid.strands[*strand]) {
        rows[grid.slots[slot].row].push(slot);
    }
    rows
}

/// Sifting moves one strand at a time and so can't carry a branch across the main path. Each branch therefore starts
/// out whole on one side: the side where it interleaves with fewer others, and for a loop the right if that is even.
fn first_guess(grid: &Grid) -> Vec<usize> {
    let mut branches = branches(grid);
    branches.sort_by_key(|branch| branch.bottom - branch.top);
    // For the left and the right: how many branches meet the main path in each row, and how many pass it.
    let mut sides = [0, 1].map(|_| (Vec::new(), vec![0_usize; grid.rows], vec![0_usize; grid.rows]));
    for Branch { mut strands, top, bottom, joints, back } in branches {
        let cost = |side: usize| {
            let (_, met, passed) = &sides[side];
            let crossings: usize = joints.iter().map(|row| passed[*row]).sum();
            let neighbours: usize = met[top..=bottom].iter().sum();
            (crossings, neighbours, (side == 1) != back)
        };
        let (order, met, passed) = &mut sides[usize::from(cost(1) < cost(0))];
        joints.iter().for_each(|row| met[*row] += 1);
        passed.iter_mut().take(bottom).skip(top + 1).for_each(|count| *count += 1);
        strands.sort_by_key(|strand| (grid.slots[grid.strands[*strand][0]].back, grid.strands[*strand].len()));
        order.extend(strands);
    }
    let [(left, ..), (right, ..)] = sides;
    left.into_iter().rev().chain((!grid.strands.is_empty()).then_some(0)).chain(right).collect()
}

/// Strands that hang together without the main path.
struct Branch {
    strands: Vec<usize>,
    top: usize,
    bottom: usize,
    /// The rows in which it is linked to the main path.
    joints: Vec<usize>,
    back: bool,
}

fn branches(grid: &Grid) -> Vec<Branch> {
    let aside = || grid.slots.iter().filter(|slot| slot.strand != 0);
    let mut sets = UnionFind::new(grid.strands.len());
    for slot in aside() {
        for other in slot.links[1].iter().map(|other| grid.slots[*other].strand).filter(|other| *other != 0) {
            sets.union(slot.strand, other);
        }
    }
    let mut branches = BTreeMap::new();
    for (strand, slots) in grid.strands.iter().enumerate().skip(1) {
        let empty = Branch { strands: Vec::new(), top: usize::MAX, bottom: 0, joints: Vec::new(), back: false };
        let branch = branches.entry(sets.find_mut(strand)).or_insert(empty);
        branch.strands.push(strand);
        for slot in slots.iter().map(|slot| &grid.slots[*slot]) {
            branch.top = branch.top.min(slot.row);
            branch.bottom = branch.bottom.max(slot.row);
            branch.back |= slot.back;
            if slot.links.iter().flatten().any(|other| grid.slots[*other].strand == 0) {
                branch.joints.push(slot.row);
            }
        }
    }
    branches.into_values().collect()
}

impl Sifter<'_> {
    /// Moves the strand to its best place, if that is better than where it is.
    fn sift(&mut self, strand: usize) -> bool {
        let here = self.position[strand];
        let mut cost = 0;
        let mut cost_here = 0;
        let mut gap = 0;
        // A gap is named by the position after it. Between two neighbours, the gap nearest to `here` will do.
        let mut best = (i64::MAX, 0, here);
        for (passed, change) in self.changes(strand).into_iter().chain([(self.order.len(), 0)]) {
            let nearest = here.clamp(gap, passed);
            best = best.min((cost, nearest.abs_diff(here), nearest));
            if nearest == here {
                cost_here = cost;
            }
            cost += change;
            gap = passed + 1;
        }
        let (least, _, gap) = best;
        if least >= cost_here {
            return false;
        }
        let moved = if gap < here { gap..here + 1 } else { here..gap };
        let stretch = &mut self.order[moved.clone()];
        if gap < here {
            stretch.rotate_right(1)
        } else {
            stretch.rotate_left(1)
        }
        moved.for_each(|position| self.position[self.order[position]] = position);
        true
    }

    /// For each strand that shares a row with this one, by position: the crossings gained by passing it rightwards.
    fn changes(&self, strand: usize) -> BTreeMap<usize, i64> {
        let slots = &self.grid.slots;
        let mut changes = BTreeMap::new();
        for own in self.grid.strands[strand].iter().map(|slot| &slots[*slot]) {
            for other in self.rows[own.row].iter().map(|slot| &slots[*slot]).filter(|slot| slot.strand != strand) {
                let passed = self.position[other.strand];
                // While they pass each other, the two strands are in the same place as seen from any third.
                let place =
                    |end: usize| if slots[end].strand == strand { passed } else { self.position[slots[end].strand] };
                let change = changes.entry(passed).or_insert(0);
                for (ours, theirs) in own.links.iter().zip(&other.links) {
                    for &their in theirs {
                        let weight = if other.strand == 0 && slots[their].strand == 0 { 3 } else { 1 };
                        *change += ours.iter().map(|our| weight * place(their).cmp(&place(*our)) as i64).sum::<i64>();
                    }
                }
            }
        }
        changes
    }
}
