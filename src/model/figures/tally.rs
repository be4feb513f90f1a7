//! Counts that can be added and taken away. This is a stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How often each key occurred. A key that didn't is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts<K: Ord>(pub BTreeMap<K, i64>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub runs: i64,
    pub succeeded: i64,
    /// Of the successes, by their evidence. The rest are claimed.
    pub checked: i64,
    pub confirmed: i64,
    pub failed: i64,
    pub stopped: i64,
    /// The open runs that wait for their agent, by the time from which they count as abandoned.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub abandoned_at: Counts<i64>,
    /// Of the runs that reached an end, each rounded to two digits.
    pub steps: Counts<i64>,
    pub millis: Counts<i64>,
    /// Those of a subgraph are `workflow/node`.
    pub nodes: BTreeMap<String, NodeTally>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeTally {
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub counts: Counts<Measure>,
    /// The fields of the rejected answers.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub fields: Counts<String>,
    /// The nodes that runs went on to.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub next: Counts<String>,
    /// The open runs that stand here, by the hour of their last event.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub open: Counts<i64>,
    /// The models that workers have reported, each with its number of answers.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub models: Counts<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    #[default]
    Visits,
    /// Visits by a run that had been here before.
    Laps,
    Rejections,
    Declines,
    /// Of a command, a status or a signal.
    Failures,
    Timeouts,
    /// Rewinds to this node.
    Rewinds,
    Stopped,
    /// Runs that ended in failure here.
    Failed,
    /// From each event of a run that stood here to its next.
    Millis,
    InputTokens,
    CachedTokens,
    OutputTokens,
    /// Millionths of a US dollar.
    Cost,
}

impl<K: Ord + Clone> Counts<K> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &K) -> i64 {
        self.0.get(key).copied().unwrap_or(0)
    }

    pub fn total(&self) -> i64 {
        self.0.values().sum()
    }

    pub fn add(&mut self, key: K, amount: i64) {
        match self.get(&key).saturating_add(amount) {
            0 => self.0.remove(&key),
            sum => self.0.insert(key, sum),
        };
    }

    pub(super) fn merge(&mut self, other: &Self, sign: i64) {
        other.0.iter().for_each(|(key, count)| self.add(key.clone(), sign * count));
    }
}

impl Tally {
    pub fn abandoned(&self, now: i64) -> i64 {
        self.abandoned_at.0.range(..=now).map(|(_, runs)| runs).sum()
    }

    pub fn add(&mut self, other: &Self) {
        self.merge(other, 1);
    }

    pub fn take_away(&mut self, other: &Self) {
        self.merge(other, -1);
    }

    fn merge(&mut self, other: &Self, sign: i64) {
        self.runs += sign * other.runs;
        self.succeeded += sign * other.succeeded;
        self.checked += sign * other.checked;
        self.confirmed += sign * other.confirmed;
        self.failed += sign * other.failed;
        self.stopped += sign * other.stopped;
        self.abandoned_at.merge(&other.abandoned_at, sign);
        self.steps.merge(&other.steps, sign);
        self.millis.merge(&other.millis, sign);
        for (id, theirs) in &other.nodes {
            let ours = self.node(id);
            ours.counts.merge(&theirs.counts, sign);
            ours.fields.merge(&theirs.fields, sign);
            ours.next.merge(&theirs.next, sign);
            ours.open.merge(&theirs.open, sign);
            ours.models.merge(&theirs.models, sign);
            if *ours == NodeTally::default() {
                self.nodes.remove(id);
            }
        }
    }

    pub(super) fn node(&mut self, id: &str) -> &mut NodeTally {
        self.nodes.entry(id.to_owned()).or_default()
    }
}
