//! A layered layout, top to bottom, with right-angled edges.
//!
//! 1. [`rank`] gives each node a layer, and finds the loops and the main path.
//! 2. [`grid`] gives nodes, labels and passing edges a slot in each row that they occupy, and ties slots into
//!    strands, which stay vertical.
//! 3. [`order`] sorts the strands from left to right so that few edges cross.
//! 4. [`place`] gives each strand its x.
//! 5. [`route`] draws the edges, turning only in the [`channel`]s between rows, and so settles every y.
//!
//! Nothing overlaps because slots never do, and nothing but edges is in a channel. A group is a band of whole layers.

mod channel;
mod grid;
mod order;
mod place;
mod rank;
mod route;
#[cfg(test)]
mod tests;

pub use self::rank::Ranking;
use super::geometry::{Point, Px, Rect, Size};
use super::{Picture, face};

const MARGIN: Px = 20;
/// The gap between a group's frame and what it holds.
pub const FRAME_PADDING: Px = 16;

#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: Size,
    pub nodes: Vec<Rect>,
    pub edges: Vec<Route>,
    /// Each group that has nodes, with its frame.
    pub frames: Vec<(usize, Rect)>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Route {
    /// From the source's outline to the target's, by every corner.
    pub points: Vec<Point>,
    pub label: Option<Rect>,
    pub back: bool,
}

impl Layout {
    pub fn of(picture: &Picture) -> Self {
        let ranking = Ranking::of(picture);
        let grid = grid::Grid::of(picture, &ranking);
        let rows = order::rows(&grid);

        // Headings have a column to themselves, where no edge can cross them.
        let headings = ranking.bands.iter().map(|band| face::heading_width(&picture.groups[band.group])).max();
        let gutter = headings.map_or(0, |width| width + 2 * FRAME_PADDING);
        let columns = place::columns(&grid, &rows, MARGIN + gutter);
        route::draw(picture, &ranking, &grid, &rows.slots, &columns)
    }
}
