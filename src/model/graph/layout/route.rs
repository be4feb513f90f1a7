//! The edges as lines, and the y of every row, which depends on how many tracks each channel needs.

use std::collections::HashMap;

use super::channel::{self, Net, Terminal};
use super::grid::{Course, Direction, Grid, row_of};
use super::place::Columns;
use super::rank::{Band, Ranking};
use super::{FRAME_PADDING, Layout, MARGIN, Route};
use crate::model::graph::Picture;
use crate::model::graph::geometry::{Point, Px, Rect, Size};
use crate::model::graph::parts::Edge;

/// The distance between two tracks.
const PITCH: Px = 10;
/// How far from the middle of a node's top or bottom a loop meets it, clear of the edges that lead down.
const LOOP_PORT: Px = 22;

/// The height of a row, with that of the channel below it.
struct Height {
    top: Px,
    bottom: Px,
    first_track: Px,
    channel_end: Px,
}

/// An edge before any y is known.
struct Plan {
    exit: Port,
    jogs: Vec<Jog>,
    entry: Port,
}

#[derive(Clone, Copy)]
enum Port {
    Top(Px),
    Bottom(Px),
    /// Whichever side faces the line at this x.
    Side(Px),
}

/// A sideways stretch in the channel below a row.
struct Jog {
    row: usize,
    net: usize,
    from: Px,
    to: Px,
}

/// What the lines of a net have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum CommonEnd {
    Source(usize),
    Destination(usize),
    Lane(Px),
}

struct Router<'a> {
    grid: &'a Grid,
    columns: &'a Columns,
    /// The place of each slot in its row.
    place: Vec<usize>,
    channels: Vec<Vec<Net>>,
    nets: HashMap<(usize, CommonEnd), usize>,
}

pub fn draw(picture: &Picture, ranking: &Ranking, grid: &Grid, rows: &[Vec<usize>], columns: &Columns) -> Layout {
    let mut place = vec![0; grid.slots.len()];
    rows.iter().flat_map(|row| row.iter().enumerate()).for_each(|(index, slot)| place[*slot] = index);
    let channels = rows.iter().map(|_| Vec::new()).collect();
    let mut router = Router { grid, columns, place, channels, nets: HashMap::new() };
    let courses = || picture.edges.iter().zip(&grid.courses);
    let plans: Vec<Plan> = courses().map(|(edge, course)| router.plan(edge, course)).collect();

    let tracks: Vec<Vec<usize>> = router.channels.iter_mut().map(|nets| channel::tracks(nets)).collect();
    let heights = heights(grid, ranking, rows, &tracks);
    let rect = |slot: usize| {
        let row = &heights[grid.slots[slot].row];
        Rect::around(Point { x: columns.x[slot], y: row.top.midpoint(row.bottom) }, grid.slots[slot].size)
    };
    let route = |((edge, course), plan): ((&Edge, &Course), Plan)| {
        let mut points = plan.exit.points(rect(edge.from));
        for jog in plan.jogs {
            let y = heights[jog.row].first_track + PITCH * tracks[jog.row][jog.net] as Px;
            points.extend([Point { x: jog.from, y }, Point { x: jog.to, y }]);
        }
        points.extend(plan.entry.points(rect(edge.to)).into_iter().rev());
        Route { points, label: course.label.map(rect), back: ranking.leads_back(edge) }
    };
    let right = columns.right + if ranking.bands.is_empty() { 0 } else { FRAME_PADDING };
    // A frame takes in the channels above and below its layers.
    let frame = |Band { group, layers }: &Band| {
        let top = heights[row_of(*layers.start()) - 1].bottom;
        (*group, Rect { left: MARGIN, top, right, bottom: heights[row_of(*layers.end())].channel_end })
    };
    Layout {
        size: Size { width: right + MARGIN, height: heights.last().map_or(0, |last| last.channel_end) },
        nodes: (0..picture.nodes.len()).map(rect).collect(),
        edges: courses().zip(plans).map(route).collect(),
        frames: ranking.bands.iter().map(frame).collect(),
    }
}

impl Port {
    /// From the node's outline to the first vertical line.
    fn points(self, node: Rect) -> Vec<Point> {
        match self {
            Self::Top(x) => vec![Point { x, y: node.top }],
            Self::Bottom(x) => vec![Point { x, y: node.bottom }],
            Self::Side(x) => [x.clamp(node.left, node.right), x].map(|x| Point { x, y: node.centre().y }).to_vec(),
        }
    }
}

impl Router<'_> {
    fn plan(&mut self, edge: &Edge, course: &Course) -> Plan {
        let x = &self.columns.x;
        let slots = &self.grid.slots;
        let first = course.slots[0];
        let last = course.slots[course.slots.len() - 1];
        let source_row = slots[edge.from].row;
        let above_target = slots[edge.to].row - 1;
        let mut plan = Plan { exit: Port::Bottom(x[edge.from]), jogs: Vec::new(), entry: Port::Top(x[edge.to]) };
        let mut jogs = Vec::new();
        let mut jog = |row, shared, from, to| jogs.push((row, shared, from, to));

        if course.way == Direction::Up {
            // A loop uses a node's side where nothing is in between, and else turns in the channel.
            let beside =
                |node: usize, slot: usize| edge.from != edge.to && self.place[node].abs_diff(self.place[slot]) == 1;
            let port = |node: usize, slot: usize| x[node] + LOOP_PORT * (x[slot] - x[node]).signum();
            let exit = port(edge.from, first);
            let entry = port(edge.to, last);
            if beside(edge.from, first) {
                plan.exit = Port::Side(x[first]);
            } else {
                plan.exit = Port::Bottom(exit);
                jog(source_row, CommonEnd::Destination(first), Terminal::Top(exit), Terminal::Top(x[first]));
            }
            for &[lower, upper] in course.slots.array_windows() {
                let shared = CommonEnd::Destination(upper);
                jog(slots[upper].row, shared, Terminal::Bottom(x[lower]), Terminal::Top(x[upper]));
            }
            if beside(edge.to, last) {
                plan.entry = Port::Side(x[last]);
            } else {
                plan.entry = Port::Top(entry);
                jog(above_target, CommonEnd::Source(last), Terminal::Bottom(x[last]), Terminal::Bottom(entry));
            }
        } else {
            jog(source_row, CommonEnd::Source(edge.from), Terminal::Top(x[edge.from]), Terminal::Bottom(x[first]));
            for &[upper, lower] in course.slots.array_windows() {
                let shared = CommonEnd::Destination(lower);
                jog(slots[upper].row, shared, Terminal::Top(x[upper]), Terminal::Bottom(x[lower]));
            }
            let mut arrival = Terminal::Top(x[last]);
            if let Direction::Outside { target } = course.way {
                let lane = self.columns.lanes[&target];
                let top = Terminal::Top(lane);
                let bottom = Terminal::Bottom(lane);
                let (into, out_of) = if above_target > source_row { (bottom, top) } else { (top, bottom) };
                jog(source_row + 1, CommonEnd::Lane(lane), arrival, into);
                arrival = out_of;
            }
            jog(above_target, CommonEnd::Destination(edge.to), arrival, Terminal::Bottom(x[edge.to]));
        }

        let sideways = jogs.into_iter().filter(|(_, _, from, to)| from.x() != to.x());
        plan.jogs = sideways.map(|(row, shared, from, to)| self.jog(row, shared, from, to)).collect();
        plan
    }

    fn jog(&mut self, row: usize, shared: CommonEnd, from: Terminal, to: Terminal) -> Jog {
        let channel = &mut self.channels[row];
        let net = *self.nets.entry((row, shared)).or_insert_with(|| {
            channel.push(Net::default());
            channel.len() - 1
        });
        channel[net].add(from);
        channel[net].add(to);
        Jog { row, net, from: from.x(), to: to.x() }
    }
}

fn heights(grid: &Grid, ranking: &Ranking, rows: &[Vec<usize>], tracks: &[Vec<usize>]) -> Vec<Height> {
    // The rows between frames keep them apart, and clear of the labels there.
    let mut padding = vec![0; rows.len()];
    for band in &ranking.bands {
        padding[row_of(*band.layers.start()) - 1] = 12;
        padding[row_of(*band.layers.end()) + 1] = 12;
    }
    let mut top = MARGIN / 2;
    let height = |(row, slots): (usize, &Vec<usize>)| {
        let bottom = top + padding[row] + slots.iter().map(|slot| grid.slots[*slot].size.height).max().unwrap_or(0);
        // Above a row of nodes there must be room for a corner and an arrowhead.
        let (before, after) = if row % 2 == 0 { (10, 20) } else { (16, 10) };
        let used = tracks[row].iter().max().map_or(16, |last| before + PITCH * *last as Px + after);
        let height = Height { top, bottom, first_track: bottom + before, channel_end: bottom + used };
        top = height.channel_end;
        height
    };
    rows.iter().enumerate().map(height).collect()
}
