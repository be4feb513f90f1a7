//! What has come of the children of a `delegate` node.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Conclusion, Evidence};
use crate::model::ids::RunId;
use crate::model::words;

/// One item of the node's `results`. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildResult {
    pub outcome: ChildOutcome,
    /// The `finalOutput` of the end that it has reached.
    pub output: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution_id: Option<RunId>,
    /// The token that had it last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// Only a success has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// Where a worker has kept its changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Why it has no output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChildOutcome {
    Success,
    Failure,
    Stopped,
    /// It had not ended when the node's `timeout` was over.
    Timeout,
}

/// How the children of one node came out. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joined {
    pub results: Vec<ChildResult>,
    #[serde(rename = "independent", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_independent: bool,
}

impl ChildOutcome {
    pub const NAMES: [(&str, Self); 4] = [
        ("success", Self::Success),
        ("failure", Self::Failure),
        ("stopped", Self::Stopped),
        ("timeout", Self::Timeout),
    ];
}

impl From<ChildOutcome> for ChildResult {
    fn from(outcome: ChildOutcome) -> Self {
        Self { outcome, output: Map::new(), execution_id: None, by: None, evidence: None, branch: None, reason: None }
    }
}

impl Joined {
    fn count(&self, outcome: ChildOutcome) -> usize {
        self.results.iter().filter(|result| result.outcome == outcome).count()
    }

    pub fn conclusion(&self) -> Conclusion {
        match self.count(ChildOutcome::Timeout) {
            0 => Conclusion::of(self.count(ChildOutcome::Success) == self.results.len()),
            _ => Conclusion::TimedOut,
        }
    }

    pub fn summary(&self) -> String {
        format!("{} of {} succeeded", self.count(ChildOutcome::Success), words::count(self.results.len(), "child run"))
    }
}
