//! One run's part in the figures.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tally::{Measure, Tally};
use super::{DAY_MILLIS, HOUR_MILLIS};
use crate::model::evidence::{Concluded, Conclusion, Evidence};
use crate::model::ids::NodeRef;
use crate::model::run::{Arm, Event, EventKind, Run, RunStatus};

/// Stands for every field that the node's schema doesn't have. An agent made those names up, so they are part of its answer.
const OTHER_FIELDS: &str = "(other)";

/// What has been counted of a run so far. This is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunCount {
    /// How many of its events.
    pub events: i64,
    /// The time of the last, and where the run stood after it.
    at: i64,
    node: String,
    /// The last node outside any subgraph.
    own_node: String,
    steps: i64,
    /// What its events add up to, which only grows.
    past: Tally,
    /// How it stands, which any event may change.
    present: Tally,
    /// The sums that it is part of.
    pub buckets: Vec<Bucket>,
}

/// One sum. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bucket {
    /// A workflow's name; `rollout` and a rollout's id; or `clients` and a workflow's name.
    pub subject: String,
    /// For a rollout, `canary` or `stable`, and after a space the runs' first owner. For clients, the version, and after a
    /// space the client.
    pub version: String,
    /// When the runs started, in days since 1970.
    pub day: i64,
}

impl RunCount {
    /// Counts the run's next event.
    pub fn count(&mut self, event: &Event) {
        let here = std::mem::replace(&mut self.node, event.node.clone());
        // A run that had ended was waiting for nobody until its rewind.
        let was_open = self.events > 0 && !matches!(event.kind, EventKind::Rewound { .. });
        if was_open {
            self.past.node(&here).counts.add(Measure::Millis, event.at.saturating_sub(self.at).max(0));
        }
        self.events = event.seq + 1;
        self.at = event.at;
        event.usage.iter().for_each(|usage| self.past.node(&here).add_usage(usage));
        for Concluded { node, conclusion, .. } in &event.trail.conclusions {
            match conclusion {
                Conclusion::Failed => self.past.node(node).counts.add(Measure::Failures, 1),
                Conclusion::TimedOut => self.past.node(node).counts.add(Measure::Timeouts, 1),
                Conclusion::Passed | Conclusion::NotChecked => {}
            }
        }
        match &event.kind {
            EventKind::Stepped { .. } | EventKind::Unlocked { .. } | EventKind::Resumed => self.steps += 1,
            EventKind::Rejected { mismatches, reason, .. } => {
                let node = self.past.node(&here);
                node.counts.add(Measure::Rejections, 1);
                let fields = mismatches.iter().map(|it| it.property.as_deref().unwrap_or(OTHER_FIELDS));
                let fields: BTreeSet<&str> = fields.chain(reason.iter().map(|_| OTHER_FIELDS)).collect();
                fields.into_iter().for_each(|field| node.fields.add(field.to_owned(), 1));
            }
            EventKind::Declined { .. } => self.past.node(&here).counts.add(Measure::Declines, 1),
            EventKind::Rewound { .. } => {
                self.past.node(&event.node).counts.add(Measure::Rewinds, 1);
                // Within a subgraph, the node that called it isn't known, and no edge is counted from there.
                self.own_node =
                    if NodeRef::parse(&event.node).subgraph.is_some() { String::new() } else { event.node.clone() };
                return;
            }
            _ => {}
        }
        event.trail.visited.iter().for_each(|node| self.visit(node));
    }

    fn visit(&mut self, id: &str) {
        let counts = &mut self.past.node(id).counts;
        counts.add(Measure::Laps, i64::from(counts.get(&Measure::Visits) > 0));
        counts.add(Measure::Visits, 1);
        if NodeRef::parse(id).subgraph.is_none() {
            let from = std::mem::replace(&mut self.own_node, id.to_owned());
            if !from.is_empty() {
                self.past.node(&from).next.add(id.to_owned(), 1);
            }
        }
    }

    /// Takes note of how the run stands, once all its events are counted.
    pub fn conclude(&mut self, run: &Run) {
        let mut present = Tally { runs: 1, ..Tally::default() };
        match run.status {
            RunStatus::Running => present.node(&self.node).open.add(self.at / HOUR_MILLIS, 1),
            RunStatus::Stopped => {
                present.stopped = 1;
                present.node(&self.node).counts.add(Measure::Stopped, 1);
            }
            RunStatus::Completed if run.has_failed => {
                present.failed = 1;
                present.node(&self.node).counts.add(Measure::Failed, 1);
            }
            RunStatus::Completed => present.succeeded = 1,
        }
        present.checked = (run.evidence() == Some(Evidence::Checked)).into();
        present.confirmed = (run.evidence() == Some(Evidence::Confirmed)).into();
        if run.waits_for_agent() {
            present.abandoned_at.add(abandoned_at(self.at, run.abandon_after), 1);
        }
        if run.status == RunStatus::Completed {
            // A label or a handover may come long after the end, and time at an `end` node is no part of the run.
            let working = self.past.nodes.iter().filter(|(id, _)| **id != self.node);
            present.millis.add(two_digits(working.map(|(_, node)| node.counts.get(&Measure::Millis)).sum()), 1);
            present.steps.add(two_digits(self.steps), 1);
        }
        self.present = present;

        let own = Bucket {
            subject: run.workflow.to_string(),
            version: run.version.clone(),
            day: run.created_at / DAY_MILLIS,
        };
        let of_rollout = run.arm.as_ref().map(|arm| Bucket::of_arm(arm, run.first_owner()));
        let of_client = run.client.as_ref().map(|client| Bucket {
            subject: Bucket::subject_of_clients(&run.workflow),
            version: format!("{} {client}", run.version),
            day: own.day,
        });
        self.buckets = [Some(own), of_rollout, of_client].into_iter().flatten().filter(|_| !run.preview).collect();
    }

    pub fn tally(&self) -> Tally {
        let mut whole = self.past.clone();
        whole.add(&self.present);
        whole
    }

    /// What a list of runs can be narrowed by, such as `rejections at inspect`. This is a stored format.
    pub fn marks(&self) -> BTreeSet<String> {
        let mut marks = BTreeSet::new();
        if self.buckets.is_empty() {
            return marks;
        }
        let troubles = [
            (Measure::Laps, "laps"),
            (Measure::Rejections, "rejections"),
            (Measure::Declines, "declines"),
            (Measure::Failures, "failures"),
            (Measure::Timeouts, "timeouts"),
            (Measure::Rewinds, "rewinds"),
            (Measure::Stopped, "stopped"),
            (Measure::Failed, "failed"),
        ];
        for (id, node) in self.past.nodes.iter().chain(&self.present.nodes) {
            let met = troubles.iter().filter(|(measure, _)| node.counts.get(measure) > 0).map(|(_, name)| *name);
            marks.extend(met.chain((!node.open.is_empty()).then_some("open")).map(|name| format!("{name} at {id}")));
        }
        marks
    }
}

impl Bucket {
    /// No workflow's name has a space.
    pub fn subject_of(rollout: &str) -> String {
        format!("rollout {rollout}")
    }

    pub fn subject_of_clients(workflow: &str) -> String {
        format!("clients {workflow}")
    }

    fn of_arm(Arm { rollout, is_canary }: &Arm, owner: &str) -> Self {
        let version = format!("{} {owner}", if *is_canary { "canary" } else { "stable" });
        Self { subject: Self::subject_of(rollout), version, day: 0 }
    }

    /// Whether a rollout's sum with this `version` is the canary's, and whose runs it has, where that is known.
    pub fn arm_and_owner(version: &str) -> (bool, &str) {
        let (arm, owner) = version.split_once(' ').unwrap_or((version, ""));
        (arm == "canary", owner)
    }
}

/// Rounded up to a fiftieth of the patience, which bounds how many different times a sum holds.
fn abandoned_at(last_event: i64, patience: Option<Duration>) -> i64 {
    let patience = patience.map_or(DAY_MILLIS, |it| it.as_millis().try_into().unwrap_or(i64::MAX));
    let unit = (patience / 50).max(1);
    last_event.saturating_add(patience).saturating_add(unit - 1) / unit * unit
}

/// This bounds how many different values a sum holds.
fn two_digits(number: i64) -> i64 {
    let unit = 10_i64.pow(number.max(1).ilog10().saturating_sub(1));
    number.saturating_add(unit / 2) / unit * unit
}
