//! Where a run stands, what it has set and what it waits for. This is a stored format.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Awaited, Lock, Seal, Wait};
use crate::model::evidence::signal::{Inbox, Signal};
use crate::model::evidence::{Evidence, Observation};
use crate::model::workflow::Workflow;
use crate::model::workflow::template::Template;
use crate::model::workflow::value::{self, Variable};

/// Shared names and values make a copy cheap.
type Map = IndexMap<Arc<str>, Variable>;

const MOST_RECENT_VARIABLES: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// The workflow that was started, then each subgraph that is open.
    pub frames: Vec<Frame>,
    /// None while the run moves, and once it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
    /// A rewind leaves these as they are.
    #[serde(default, skip_serializing_if = "Inbox::is_empty")]
    pub signals: Inbox,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    pub workflow: String,
    pub node: String,
    /// These are stored as [`FrameChange`]s.
    #[serde(skip)]
    pub variables: Variables,
    #[serde(default, skip_serializing_if = "Seal::is_empty")]
    pub seal: Seal,
    /// It belongs to the whole run, so only the outermost frame has it.
    #[serde(default, skip_serializing_if = "Evidence::is_claimed")]
    evidence: Evidence,
}

/// Variables in two layers, so that a step copies and compares only the few recent ones, however many the run has.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    older: Arc<Map>,
    recent: Arc<Map>,
    bytes: usize,
    /// Whether an author's text was ever copied into one. Most runs have none, and are never searched for them.
    has_authored: bool,
}

/// One frame of a state, as it differs from the frame that an earlier state had at the same depth.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrameChange {
    workflow: String,
    node: String,
    /// It has none of the earlier frame's variables.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_new: bool,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    set: Map,
    #[serde(default, skip_serializing_if = "Seal::is_empty")]
    seal: Seal,
    #[serde(default, skip_serializing_if = "Evidence::is_claimed")]
    evidence: Evidence,
}

fn weight(name: &str, variable: &Variable) -> usize {
    name.len() + value::size(&variable.value)
}

impl Frame {
    /// One that has set nothing yet.
    pub fn at(workflow: &str, node: &str) -> Self {
        Self {
            workflow: workflow.to_owned(),
            node: node.to_owned(),
            variables: <_>::default(),
            seal: <_>::default(),
            evidence: <_>::default(),
        }
    }

    /// Why a variable can't be set from outside just now, if it can't.
    pub fn against_writing(&self, workflow: &Workflow, name: &str) -> Option<String> {
        let approved =
            || "a person has approved a request that showed it, or an independent child has passed it".to_owned();
        self.seal.variables.contains(name).then(approved).or_else(|| workflow.policy.against_writing(name, &self.node))
    }
}

impl FrameChange {
    pub fn bytes(&self) -> usize {
        self.set.iter().map(|(name, variable)| weight(name, variable)).sum()
    }

    pub fn changes_variables(&self) -> bool {
        self.is_new || !self.set.is_empty()
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.recent.get(name).or_else(|| self.older.get(name))
    }

    pub fn set(&mut self, name: &str, variable: Variable) {
        let replaced = self.get(name).map_or(0, |earlier| weight(name, earlier));
        self.bytes = self.bytes.saturating_sub(replaced) + weight(name, &variable);
        self.has_authored |= variable.authored;
        Arc::make_mut(&mut self.recent).insert(name.into(), variable);
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many a copy has to duplicate before it sets one.
    pub fn recent(&self) -> usize {
        self.recent.len()
    }

    /// In the order that they were first set. A name may come twice, and then the later value holds.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Variable)> {
        self.older.iter().chain(self.recent.iter()).map(|(name, variable)| (&**name, variable))
    }

    /// What has been set since these were a copy of `earlier`. Nothing if they never were.
    fn set_since(&self, earlier: &Self) -> Option<Map> {
        let is_kept =
            |name: &str, now: &Variable| earlier.get(name).is_some_and(|it| Arc::ptr_eq(&it.value, &now.value));
        let set = self.recent.iter().filter(|(name, variable)| !is_kept(name, variable));
        Arc::ptr_eq(&self.older, &earlier.older).then(|| set.map(|(name, it)| (name.clone(), it.clone())).collect())
    }
}

impl State {
    pub fn bytes(&self) -> usize {
        self.frames.iter().map(|frame| frame.variables.bytes).sum()
    }

    /// The node that the run stands at, as the history names it. [`NodeRef`](crate::model::ids::NodeRef) reads that.
    pub fn node(&self) -> String {
        match self.frames.as_slice() {
            [] => String::new(),
            [only] => only.node.clone(),
            [.., child] => format!("{}/{}", child.workflow, child.node),
        }
    }

    /// The node that the run stands at, by a name that is the same in every run that comes to it.
    pub fn place(&self) -> String {
        self.frames.last().map(|frame| format!("{}/{}", frame.workflow, frame.node)).unwrap_or_default()
    }

    /// The playbooks that the templates in its variables include.
    pub fn playbooks_in_variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        for frame in self.frames.iter().filter(|it| it.variables.has_authored) {
            let prefix = frame.workflow.trim_end_matches(|c| c != '/');
            let mut values: Vec<&Value> =
                frame.variables.iter().filter(|(_, it)| it.authored).map(|(_, it)| &*it.value).collect();
            while let Some(value) = values.pop() {
                if let Some(text) = value.as_str().filter(|text| text.contains("playbook:")) {
                    names.extend(Template::parse_in(prefix, text).0.playbooks().map(|(name, _)| name.to_owned()));
                }
                values.extend(value::items(value).iter().chain(value::entries(value).map(|(_, field)| field)));
            }
        }
        names
    }

    /// What the run would rest on, if it succeeded now.
    pub fn evidence(&self) -> Evidence {
        self.frames.first().map(|frame| frame.evidence).unwrap_or_default()
    }

    pub fn rest_on(&mut self, evidence: Evidence) {
        self.frames.first_mut().into_iter().for_each(|frame| frame.evidence = evidence);
    }

    /// Keeps a signal, and ends the wait if that is for it.
    pub fn receive(&mut self, signal: Signal, now: i64) {
        self.signals.add(signal);
        if let Some(wait) = self.wait.as_mut().filter(|wait| !wait.is_over())
            && let Awaited::Signal { name, senders } = &wait.awaited
            && let Some(signal) = self.signals.take(name, senders)
        {
            wait.end(Some(Observation::Signal(signal)), now);
        }
    }

    /// Whether the run has only to move on from its wait.
    pub fn is_released(&self) -> bool {
        self.wait.as_ref().is_some_and(Wait::is_over)
    }

    /// The lock that holds the run. It does so until the run has moved on, even once it is decided, but not past its deadline.
    pub fn lock(&self) -> Option<&Lock> {
        match &self.wait.as_ref().filter(|wait| wait.observed.is_none())?.awaited {
            Awaited::Decision { lock, .. } => Some(lock),
            _ => None,
        }
    }

    pub fn closed_lock(&self) -> Option<&Lock> {
        self.lock().filter(|lock| lock.is_closed())
    }

    pub fn closed_lock_mut(&mut self) -> Option<&mut Lock> {
        match &mut self.wait.as_mut().filter(|wait| !wait.is_over())?.awaited {
            Awaited::Decision { lock, .. } => Some(lock),
            _ => None,
        }
    }

    /// Whether it has the other's frames, and in them every variable of the other's with the same value.
    pub fn has_variables_of(&self, other: &Self) -> bool {
        let has = |(own, other): (&Frame, &Frame)| {
            other.variables.iter().all(|(name, _)| own.variables.get(name) == other.variables.get(name))
        };
        self.frames.len() == other.frames.len() && self.frames.iter().zip(&other.frames).all(has)
    }

    /// One for each frame. Since the default state, they hold this one whole.
    pub fn changes_since(&self, earlier: &Self) -> Vec<FrameChange> {
        let change = |(depth, Frame { workflow, node, variables, seal, evidence }): (usize, &Frame)| {
            let set = earlier.frames.get(depth).and_then(|frame| variables.set_since(&frame.variables));
            let all = || variables.iter().map(|(name, variable)| (name.into(), variable.clone())).collect();
            FrameChange {
                workflow: workflow.clone(),
                node: node.clone(),
                is_new: set.is_none(),
                set: set.unwrap_or_else(all),
                seal: seal.clone(),
                evidence: *evidence,
            }
        };
        self.frames.iter().enumerate().map(change).collect()
    }

    pub fn apply(&mut self, changes: Vec<FrameChange>) {
        let mut earlier = std::mem::take(&mut self.frames).into_iter();
        for FrameChange { workflow, node, is_new, set, seal, evidence } in changes {
            let mut variables = earlier.next().filter(|_| !is_new).map(|frame| frame.variables).unwrap_or_default();
            set.into_iter().for_each(|(name, variable)| variables.set(&name, variable));
            self.frames.push(Frame { workflow, node, variables, seal, evidence });
        }
        self.compact();
    }

    /// Keeps the recent variables few. Afterwards, [`changes_since`](Self::changes_since) an earlier copy may be whole.
    pub fn compact(&mut self) {
        for Frame { variables, .. } in &mut self.frames {
            if variables.recent.len() > MOST_RECENT_VARIABLES {
                Arc::make_mut(&mut variables.older).extend(Arc::unwrap_or_clone(std::mem::take(&mut variables.recent)));
            }
        }
    }
}
