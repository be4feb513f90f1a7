//! The outlines that tell node types apart.
//!
//! Each touches its box at the middle of both sides and along the middle of the top and bottom, where edges meet it.

use super::geometry::{Px, Rect};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    Start,
    End,
    Directive,
    Teleport,
    Condition,
    Expression,
    Subgraph,
    Lock,
    /// A command, or a wait.
    Check,
    /// Notes and files.
    Data,
    Notification,
    /// A node that is invalid, or that an edge names and the file lacks.
    #[default]
    Broken,
}

/// The depth of a point, or of a cut corner.
const CUT: Px = 14;

impl Shape {
    pub fn class(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::End => "end",
            Self::Directive => "directive",
            Self::Teleport => "teleport",
            Self::Condition => "condition",
            Self::Expression => "expression",
            Self::Subgraph => "subgraph",
            Self::Lock => "lock",
            Self::Check => "check",
            Self::Data => "data",
            Self::Notification => "notification",
            Self::Broken => "broken",
        }
    }

    /// The room between the text and each side.
    pub fn inset(self) -> Px {
        match self {
            Self::Directive | Self::Expression | Self::Broken => 14,
            _ => 22,
        }
    }

    /// SVG path data.
    pub fn outline(self, rect: Rect) -> String {
        let Rect { left, top, right, bottom } = rect;
        let middle = rect.centre().y;
        let inner_left = left + CUT;
        let inner_right = right - CUT;
        let inner_top = top + CUT;
        let inner_bottom = bottom - CUT;
        match self {
            Self::Start | Self::End => rounded(rect, (rect.size().height / 2).min(24)),
            Self::Directive => rounded(rect, 9),
            Self::Expression | Self::Broken => rounded(rect, 0),
            Self::Subgraph => format!("{}M{} {top}V{bottom}M{} {top}V{bottom}", rounded(rect, 3), left + 8, right - 8),
            Self::Condition => format!(
                "M{inner_left} {top}H{inner_right}L{right} {middle}L{inner_right} {bottom}H{inner_left}L{left} {middle}Z"
            ),
            Self::Teleport => format!("M{inner_left} {top}H{right}V{bottom}H{inner_left}L{left} {middle}Z"),
            Self::Notification => {
                format!("M{left} {top}H{inner_right}L{right} {middle}L{inner_right} {bottom}H{left}Z")
            }
            Self::Lock => format!(
                "M{inner_left} {top}H{inner_right}L{right} {inner_top}V{inner_bottom}L{inner_right} {bottom}\
                 H{inner_left}L{left} {inner_bottom}V{inner_top}Z"
            ),
            Self::Check => {
                format!("M{inner_left} {top}H{right}V{inner_bottom}L{inner_right} {bottom}H{left}V{inner_top}Z")
            }
            Self::Data => format!(
                "M{left} {top}H{inner_right}L{right} {inner_top}V{bottom}H{left}Z\
                 M{right} {inner_top}H{inner_right}V{top}"
            ),
        }
    }
}

pub fn rounded(Rect { left, top, right, bottom }: Rect, radius: Px) -> String {
    let arc = |x: Px, y: Px| format!("a{radius} {radius} 0 0 1 {} {}", x * radius, y * radius);
    let first = left + radius;
    let last = right - radius;
    let upper = top + radius;
    let lower = bottom - radius;
    format!("M{first} {top}H{last}{}V{lower}{}H{first}{}V{upper}{}Z", arc(1, 1), arc(-1, 1), arc(-1, -1), arc(1, -1))
}
