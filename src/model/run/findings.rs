//! What a run's commands, statuses, signals and children have found, gathered from its history.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Event, EventKind};
use crate::model::evidence::command::{self, Report};
use crate::model::evidence::status::Check;
use crate::model::evidence::{Concluded, Conclusion};
use crate::model::ids::NodeRef;
use crate::model::words;

/// How one node came out the last time. A subgraph's node has one for each node that calls that.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(flatten)]
    concluded: Concluded,
    /// The subgraph nodes that it was inside of, outermost first.
    within: Vec<String>,
    time: String,
    #[serde(flatten)]
    source: Source,
    /// How often the node had not passed before.
    earlier_misses: usize,
    /// The agent may have changed its work in each of these.
    steps_since: usize,
    /// The version that the run was on, if it has been moved since.
    former_version: Option<String>,
}

/// What the history has of a node before it comes out.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    command: Option<String>,
    /// The words of the command that no author has written.
    from_agent: Vec<String>,
    report: Option<Box<Report>>,
    checks: Vec<Check>,
    /// What the checks are about.
    query: Option<String>,
}

#[derive(Default)]
pub struct Findings {
    by_place: IndexMap<Vec<String>, Finding>,
    /// The node that the run has entered last, after the subgraph nodes that it is inside of.
    place: Vec<String>,
    /// Of that node.
    source: Source,
}

impl Findings {
    /// Takes the next of the events that no rewind has undone.
    pub fn add(&mut self, event: Event) {
        match event.kind {
            EventKind::Executed { words, report } => {
                let command = Some(command::shell_line(words.iter().map(|word| word.text.as_str())));
                let from_agent = words.into_iter().filter(|word| word.from_agent).map(|word| word.text).collect();
                self.source = Source { command, from_agent, report: Some(report), ..Source::default() };
            }
            EventKind::Polled { query, checks, trouble: None } => {
                self.source = Source { checks, query: Some(query.to_string()), ..Source::default() };
            }
            EventKind::Stepped { .. } => self.by_place.values_mut().for_each(|finding| finding.steps_since += 1),
            EventKind::Migrated { from_version, .. } => {
                for finding in self.by_place.values_mut() {
                    finding.former_version.get_or_insert_with(|| from_version.clone());
                }
            }
            _ => {}
        }
        // A node comes out where the run stood, or on its way, as with a signal that came early.
        let mut visited = event.trail.visited.into_iter();
        for concluded in event.trail.conclusions {
            while self.place.last() != Some(&concluded.node) {
                self.enter(visited.next().unwrap_or_else(|| concluded.node.clone()));
            }
            self.conclude(concluded, event.at);
        }
        visited.for_each(|node| self.enter(node));
    }

    fn enter(&mut self, node: String) {
        let subgraph = NodeRef::parse(&node).subgraph;
        let depth = self.place.iter().position(|outer| NodeRef::parse(outer).subgraph == subgraph);
        self.place.truncate(depth.unwrap_or(self.place.len()));
        self.place.push(node);
        self.source = Source::default();
    }

    fn conclude(&mut self, concluded: Concluded, at: i64) {
        let earlier_misses = self
            .by_place
            .shift_remove(&self.place)
            .map_or(0, |last| last.earlier_misses + usize::from(last.concluded.conclusion != Conclusion::Passed));
        let finding = Finding {
            concluded,
            within: self.place.split_last().map(|(_, callers)| callers.to_vec()).unwrap_or_default(),
            time: words::timestamp(at),
            source: std::mem::take(&mut self.source),
            earlier_misses,
            steps_since: 0,
            former_version: None,
        };
        self.by_place.insert(self.place.clone(), finding);
    }

    pub fn newest_first(self) -> Vec<Finding> {
        self.by_place.into_values().rev().collect()
    }
}
