//! What a run's commands, statuses, signals and children have found, gathered from its history.

use indexmap::IndexMap;
use serde::Serialize;

use super::{Event, EventKind};
use crate::model::evidence::Concluded;
use crate::model::evidence::command::{self, Report};
use crate::model::evidence::status::Check;
use crate::model::words;

/// How one node came out the last time.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(flatten)]
    concluded: Concluded,
    time: String,
    #[serde(flatten)]
    source: Source,
    /// How often the node has come out before, in any way.
    earlier: usize,
    /// The agent may have changed its work in each of these.
    steps_since: usize,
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
    by_node: IndexMap<String, Finding>,
    /// With its node.
    source: Option<(String, Source)>,
}

impl Findings {
    /// Takes the next of the events that no rewind has undone.
    pub fn add(&mut self, event: Event) {
        match event.kind {
            EventKind::Executed { words, report } => {
                let command = Some(command::shell_line(words.iter().map(|word| word.text.as_str())));
                let from_agent = words.into_iter().filter(|word| word.from_agent).map(|word| word.text).collect();
                self.source =
                    Some((event.node, Source { command, from_agent, report: Some(report), ..<_>::default() }));
            }
            EventKind::Polled { query, checks, trouble: None } => {
                self.source = Some((event.node, Source { checks, query: Some(query.to_string()), ..<_>::default() }));
            }
            EventKind::Stepped { .. } => self.by_node.values_mut().for_each(|finding| finding.steps_since += 1),
            _ => {}
        }
        for concluded in event.trail.conclusions {
            let source = self.source.take().filter(|(node, _)| *node == concluded.node).unwrap_or_default().1;
            let earlier = self.by_node.shift_remove(&concluded.node).map_or(0, |last| last.earlier + 1);
            let finding = Finding { concluded, time: words::timestamp(event.at), source, earlier, steps_since: 0 };
            self.by_node.insert(finding.concluded.node.clone(), finding);
        }
    }

    pub fn newest_first(self) -> Vec<Finding> {
        self.by_node.into_values().rev().collect()
    }
}
