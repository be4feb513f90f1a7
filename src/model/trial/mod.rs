//! What comes of [trials](super::workflow::trial): each graded run, and the comparison of a change's two sides.

mod draft;
mod paired;
mod partings;
mod summary;

use serde::{Deserialize, Serialize};

pub use self::draft::draft;
pub use self::summary::{Comparison, PostedTrial, Totals};
use super::run::{EventKind, HistoryEntry, RunSummary, Usage};
use super::workflow::model::Ending;

/// Where a path ends that was cut short.
const STOPPED: &str = "(stopped)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Base,
    Head,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Base, Self::Head];

    pub fn name(self) -> &'static str {
        match self {
            Self::Base => "base",
            Self::Head => "head",
        }
    }
}

/// What a run was worth, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    /// The run said success, and the grader said no.
    FalseSuccess,
    Failed,
    Passed,
}

impl Grade {
    pub fn of(has_passed: bool, ending: Option<Ending>) -> Self {
        match (has_passed, ending) {
            (true, _) => Self::Passed,
            (false, Some(Ending::Success)) => Self::FalseSuccess,
            (false, _) => Self::Failed,
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::FalseSuccess => "a false success",
            Self::Failed => "failed",
            Self::Passed => "passed",
        }
    }
}

/// One run of a trial that the grader has judged. Its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Graded {
    pub grade: Grade,
    /// What the run said of itself.
    pub ending: String,
    pub steps: usize,
    pub usage: Usage,
    pub seconds: f64,
    /// The nodes that the run has entered, and then those of each child.
    pub paths: Vec<Vec<String>>,
}

impl Graded {
    /// `runs` are the trial's own, and then its children.
    pub fn of(runs: &[(&RunSummary, &[HistoryEntry])], has_passed: bool, seconds: f64) -> Self {
        let events = || runs.iter().flat_map(|(_, history)| *history).map(|entry| &entry.event);
        let mut usage = Usage::default();
        events().filter_map(|event| event.usage.as_ref()).for_each(|used| usage.add(used));
        let own = runs.first().map(|(run, _)| run);
        Self {
            grade: Grade::of(has_passed, own.and_then(|run| run.outcome)),
            ending: own.map(|run| run.verdict()).unwrap_or_default(),
            steps: events()
                .filter(|it| matches!(it.kind, EventKind::Stepped { .. } | EventKind::Executed { .. }))
                .count(),
            usage,
            seconds,
            paths: runs.iter().map(|(run, history)| path(run, history)).collect(),
        }
    }
}

/// A node's name in a trial, where a child's nodes are written as a subgraph's are.
pub fn node_name(run: &RunSummary, node: &str) -> String {
    if run.parent_execution_id.is_some() && !node.contains('/') {
        format!("{}/{node}", run.workflow_id)
    } else {
        node.to_owned()
    }
}

fn path(run: &RunSummary, history: &[HistoryEntry]) -> Vec<String> {
    let visited = history.iter().flat_map(|entry| &entry.event.trail.visited).map(|node| node_name(run, node));
    visited.chain(run.stopped.as_ref().map(|_| STOPPED.to_owned())).collect()
}

/// All that one side has done at one trial.
#[derive(Default)]
pub struct Runs {
    pub graded: Vec<Graded>,
    /// Those that say nothing about the workflow, as when the agent has crashed.
    pub errors: usize,
    /// How many of the graded ones an earlier command has made.
    pub reused: usize,
}

/// How a trial's file and folders differ between the sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Unchanged,
    Added,
    Edited,
    Removed,
}

/// One trial, with the runs of the base and of the head.
pub struct Tried {
    pub name: String,
    pub origin: Origin,
    pub digest: String,
    pub sides: [Runs; 2],
}
