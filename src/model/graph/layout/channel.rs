//! The space between two rows, where edges run sideways, each on a track that no other is using there.

use std::collections::BTreeMap;

use crate::model::graph::geometry::Px;

/// How many of the nets before it a net may be moved past, which keeps a crowded channel linear.
const REACH: usize = 16;
/// The least gap between two nets on one track.
const CLEARANCE: Px = 10;

/// Where a line enters or leaves the channel.
#[derive(Clone, Copy)]
pub enum Terminal {
    Top(Px),
    Bottom(Px),
}

/// Lines that share a source or a target, and so may share a track.
#[derive(Default)]
pub struct Net {
    top: Vec<Px>,
    bottom: Vec<Px>,
    left: Px,
    right: Px,
}

impl Terminal {
    pub fn x(self) -> Px {
        match self {
            Self::Top(x) | Self::Bottom(x) => x,
        }
    }
}

impl Net {
    pub fn add(&mut self, terminal: Terminal) {
        if self.top.is_empty() && self.bottom.is_empty() {
            self.left = terminal.x();
            self.right = terminal.x();
        }
        self.left = self.left.min(terminal.x());
        self.right = self.right.max(terminal.x());
        match terminal {
            Terminal::Top(x) => self.top.push(x),
            Terminal::Bottom(x) => self.bottom.push(x),
        }
    }

    /// How many of these sorted terminals are within its span.
    fn spans(&self, terminals: &[Px]) -> i64 {
        (terminals.partition_point(|x| *x <= self.right) - terminals.partition_point(|x| *x < self.left)) as i64
    }

    /// The cost of running above the other net. Lines that coincide are far worse than lines that cross.
    fn cost_above(&self, other: &Self) -> i64 {
        let near =
            |x: &Px| other.top.get(other.top.partition_point(|top| *top < x - 4)).is_some_and(|top| *top <= x + 4);
        other.spans(&self.bottom) + self.spans(&other.top) + 10 * i64::from(self.bottom.iter().any(near))
    }
}

/// The track of each net, counted from the top.
pub fn tracks(nets: &mut [Net]) -> Vec<usize> {
    for terminals in nets.iter_mut().flat_map(|net| [&mut net.top, &mut net.bottom]) {
        terminals.sort_unstable();
        terminals.dedup();
    }
    let mut tracks = vec![0; nets.len()];
    // From each x on, the first track that is free.
    let mut skyline = BTreeMap::from([(Px::MIN, 0)]);
    for index in stacked(nets) {
        let left = nets[index].left;
        let end = nets[index].right + CLEARANCE;
        let free_at = |x: Px| skyline.range(..=x).next_back().map_or(0, |(_, free)| *free);
        let at_left = free_at(left);
        let at_end = free_at(end);
        tracks[index] = skyline.extract_if(left..end, |_, _| true).map(|(_, free)| free).fold(at_left, usize::max);
        skyline.extend([(left, tracks[index] + 1), (end, at_end)]);
    }
    tracks
}

/// The nets from top to bottom.
fn stacked(nets: &[Net]) -> Vec<usize> {
    // Of lines that run the same way side by side, the one in front turns first.
    let mut pending: Vec<usize> = (0..nets.len()).collect();
    pending.sort_by_key(|index| match &nets[*index] {
        net if net.top.first() == Some(&net.left) => (0, -net.left),
        net => (1, net.right),
    });
    let mut stack: Vec<usize> = Vec::with_capacity(nets.len());
    for index in pending {
        let mut cost = 0;
        let mut best = (0, stack.len());
        for (position, other) in stack.iter().enumerate().rev().take(REACH) {
            cost += nets[index].cost_above(&nets[*other]) - nets[*other].cost_above(&nets[index]);
            if cost < best.0 {
                best = (cost, position);
            }
        }
        stack.insert(best.1, index);
    }
    stack
}
