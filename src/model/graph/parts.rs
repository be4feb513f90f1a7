//! What a picture is made of, and the words and signs that every format shares.

use super::face::{self, Face};
use super::shape::Shape;
use crate::model::workflow::config::Level;

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: String,
    pub shape: Shape,
    /// Its type, in a word or two.
    pub caption: &'static str,
    /// A condition's test, an assignment or the subgraph called, on one line. May be empty.
    pub detail: String,
    pub group: Option<usize>,
    pub reachable: bool,
    pub renamed_from: Option<String>,
    pub delta: Option<Delta>,
    /// The level of its gravest diagnostic.
    pub flag: Option<Level>,
    pub visits: usize,
    /// What has gone wrong here in real runs, each with its count.
    pub troubles: Vec<(i64, String)>,
    pub current: bool,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub key: String,
    /// As shown: clipped, and after the sign of its [`Delta`]. May be empty.
    pub label: String,
    pub likelihood: Likelihood,
    pub delta: Option<Delta>,
    pub taken: bool,
    /// How much of the traffic it carries, from 1 to 4. It is 0 where traffic isn't shown.
    pub weight: u8,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub id: String,
    pub label: String,
}

/// How likely a run is to take an edge, likeliest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    Main,
    Alternative,
    Failure,
    /// Accepted by the format and never taken.
    Idle,
}

/// How a comparison marks a node or an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Delta {
    Removed,
    Changed,
    Renamed,
    Added,
}

impl Delta {
    pub fn name(self) -> &'static str {
        match self {
            Self::Removed => "removed",
            Self::Changed => "changed",
            Self::Renamed => "renamed",
            Self::Added => "added",
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Removed => "−",
            Self::Changed => "Δ",
            Self::Renamed => "→",
            Self::Added => "+",
        }
    }

    /// For the formats that have no stylesheet. Each is legible on light and on dark.
    pub fn colour(self) -> &'static str {
        match self {
            Self::Removed => "#d1383d",
            Self::Changed | Self::Renamed => "#b97509",
            Self::Added => "#1f9254",
        }
    }
}

/// The colour of a run's path in the formats that have no stylesheet.
pub const PATH_COLOUR: &str = "#2f6feb";

impl Node {
    /// Its marks in words, for a reader who can't see colours and badges.
    pub fn marks(&self) -> Vec<String> {
        let earlier_id = self.renamed_from.as_ref().map(|id| format!(" from {id}")).unwrap_or_default();
        let marks = [
            self.delta.map(|delta| format!("{} {}{earlier_id}", delta.sign(), delta.name())),
            self.flag.map(|flag| flag.name().to_owned()),
            (self.visits > 0).then(|| crate::model::words::count(self.visits, "visit")),
            self.current.then(|| "current".to_owned()),
        ];
        marks.into_iter().flatten().chain(self.troubles.iter().map(|(_, words)| words.clone())).collect()
    }

    /// Whether something goes wrong in at least one visit of twenty. Any busy node has the odd mishap.
    pub fn is_troubled(&self) -> bool {
        let troubles: i64 = self.troubles.iter().map(|(count, _)| count).sum();
        troubles > 0 && troubles.saturating_mul(20) >= self.visits.try_into().unwrap_or(i64::MAX)
    }

    /// Its text for the formats that lay it out themselves.
    pub fn lines(&self) -> Vec<String> {
        let face = Face::of(self);
        let lines = [face.caption, face::clip(&self.id, 60), face.detail.join(" "), self.marks().join(", ")];
        lines.into_iter().filter(|line| !line.is_empty()).collect()
    }
}
