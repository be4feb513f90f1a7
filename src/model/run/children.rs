//! A run as a parent and as a child: who may claim, who holds a child, and what the parent gets back.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{EventKind, Run, RunStatus, Standing};
use crate::model::access::{Caller, Scope};
use crate::model::engine::Delegation;
use crate::model::error::{Code, Error, ErrorKind, Next, Result};
use crate::model::evidence::children::{ChildOutcome, ChildResult};
use crate::model::ids::{RunId, WorkflowId};
use crate::model::workflow::value::{self, Object};
use crate::model::{limits, words};

/// How long a child waits for an agent that makes no call, unless its workflow has `abandonAfter`.
const PATIENCE: Duration = Duration::from_hours(1);
const TAKEN_OVER: &str = "this child run was begun by an agent that has gone silent. Its earlier tasks are done, and a \
                          part of this one may be, so look at how things stand first";

/// What a child run has that other runs don't. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Childhood {
    /// The id of its [`Delegation`].
    pub delegation: String,
    pub depth: usize,
    /// Its share of [`limits::RESULTS_BYTES`].
    most_output_bytes: usize,
    /// When its parent stops waiting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<i64>,
    pub claim: Claim,
    /// Where a worker keeps its changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// The hold of one agent on a child. Subagents share a token, so the owner's name doesn't tell them apart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Claim {
    /// The number of the event with which it began.
    pub seq: i64,
    /// The hash of the `idempotencyKey` that came with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// A worker gives signs of life, and so can be given up on sooner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patience: Option<Duration>,
}

/// One child, as its parent lists it. Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChildSummary {
    pub execution_id: RunId,
    pub workflow_id: WorkflowId,
    /// The parent's delegate node.
    pub node: String,
    /// The start of its item of the list.
    pub about: Option<String>,
    pub standing: ChildStanding,
    pub owner: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChildStanding {
    Unclaimed,
    /// Its agent has made no call for so long that it can be claimed again.
    Silent,
    #[serde(untagged)]
    AsARun(Standing),
}

impl ChildStanding {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unclaimed => "unclaimed",
            Self::Silent => "silent",
            Self::AsARun(standing) => standing.name(),
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Unclaimed | Self::Silent | Self::AsARun(Standing::Running | Standing::Waiting))
    }
}

impl Childhood {
    pub fn new(parent: &Run, delegation: &Delegation, claim: Claim) -> Self {
        Self {
            delegation: delegation.id.clone(),
            depth: parent.depth() + 1,
            most_output_bytes: limits::RESULTS_BYTES / delegation.children.max(1),
            deadline: parent.state.wait.as_ref().and_then(|wait| wait.deadline),
            claim,
            branch: None,
        }
    }
}

fn not_a_worker(message: String) -> Error {
    Error::new(ErrorKind::Forbidden, message).code(Code::NotAWorker)
}

/// As a parent.
impl Run {
    /// The children that it waits for, if it does.
    pub fn delegation(&self) -> Option<&Delegation> {
        self.state.wait.as_ref()?.delegation()
    }

    /// The names of the tokens that the delegate node lets claim those.
    pub fn claimants(&self) -> Vec<&str> {
        let Some(Delegation { workers, is_independent, .. }) = self.delegation() else { return Vec::new() };
        let names = workers.iter().chain([&self.owner]).map(String::as_str);
        names.filter(|name| !(*is_independent && self.was_owned_by(name))).collect()
    }

    /// `is_named` says that the caller has asked for this run or its child, and not just for any work.
    pub fn ensure_children_may_go_to(&self, caller: &Caller, is_named: bool) -> Result<()> {
        self.ensure_independent_of(&caller.principal.name)?;
        if !self.claimants().contains(&caller.principal.name.as_str()) {
            return Err(match &self.claimants()[..] {
                [] => not_a_worker(
                    "each of the node's `workers` has owned the parent, so nobody may claim its children".into(),
                )
                .hint("stop the run, and start it with another token"),
                names => not_a_worker(format!("only {} may claim these children", words::listed(names, 10)))
                    .hint("use the token of one of them"),
            });
        }
        if caller.principal.name == self.owner {
            return Ok(());
        }
        // Otherwise any author could have an unattended worker follow a commit that nobody has reviewed.
        if self.preview && !(is_named && caller.has(Scope::Author)) {
            let message = "the parent runs a commit that was never deployed".to_owned();
            return Err(
                not_a_worker(message).hint("claim the child by its id, with a token that has the scope `author`")
            );
        }
        match caller.channel.as_ref().filter(|bound| self.channel.as_ref() != Some(bound)) {
            Some(bound) => Err(not_a_worker(format!("this token runs only what the channel `{bound}` gives"))
                .hint("start the parent on that channel, or leave its children to another worker")),
            None => Ok(()),
        }
    }

    /// Refuses to let one of its open children go to a token for which it would not be independent.
    pub fn ensure_independent_of(&self, name: &str) -> Result<()> {
        let Some(delegation) = self.delegation().filter(|it| it.is_independent && self.was_owned_by(name)) else {
            return Ok(());
        };
        Err(not_a_worker(format!("the child is independent, and `{name}` owns or has owned its parent"))
            .hint(format!("leave it to another token among {}", words::listed(&delegation.workers, 10))))
    }
}

/// As a child.
impl Run {
    pub fn depth(&self) -> usize {
        self.childhood.as_ref().map_or(0, |childhood| childhood.depth)
    }

    /// How long its agent may make no call before it is offered again.
    pub fn patience(&self) -> Duration {
        let of_claim = self.childhood.as_ref().and_then(|childhood| childhood.claim.patience);
        self.abandon_after.into_iter().chain(of_claim).min().unwrap_or(PATIENCE)
    }

    /// Gives a silent child to another agent. `secret` is for the URL of an open command.
    pub fn claim_again(&mut self, by: &str, claim: Claim, secret: String) -> EventKind {
        let from = self.owner.clone();
        self.hand_over(by, secret);
        self.childhood.iter_mut().for_each(|it| it.claim = Claim { seq: self.seq + 1, ..claim.clone() });
        for wait in self.state.wait.iter_mut().filter(|wait| !wait.notices.iter().any(|it| it == TAKEN_OVER)) {
            wait.notices.push(TAKEN_OVER.to_owned());
        }
        EventKind::Claimed { from }
    }

    /// Tells an agent that last heard of the run at this event, if the run has gone to another since.
    pub fn ensure_not_claimed_since(&self, seq: i64) -> Result<()> {
        if self.childhood.as_ref().is_none_or(|childhood| childhood.claim.seq <= seq) {
            return Ok(());
        }
        let message = format!("run {} is no longer yours: another agent has claimed it while you were silent", self.id);
        Err(Error::refused(message).code(Code::RunReassigned).next(Next::LeaveToNewOwner))
    }

    /// An admin's token sees every run, and may be the one that the child has to be independent of.
    pub fn ensure_child_is_held_by(&self, caller: &Caller) -> Result<()> {
        if self.childhood.is_none() || self.owner == caller.principal.name {
            return Ok(());
        }
        Err(not_a_worker(format!("this child run is held by {}", self.owner)).hint("leave it to that agent"))
    }

    /// What its parent gets, once it has ended with this output.
    pub fn result(&self, output: &Object) -> Option<ChildResult> {
        let childhood = self.childhood.as_ref()?;
        let most = childhood.most_output_bytes;
        let is_too_large = output.iter().map(|(name, it)| name.len() + value::size(it)).sum::<usize>() > most;
        let (outcome, reason) = match self.status {
            RunStatus::Running => return None,
            RunStatus::Stopped => (ChildOutcome::Stopped, self.stopped.as_ref().map(ToString::to_string)),
            RunStatus::Completed if is_too_large => {
                (ChildOutcome::Failure, Some(format!("its output passes its share of {}", limits::bytes(most))))
            }
            RunStatus::Completed if self.has_failed => (ChildOutcome::Failure, None),
            RunStatus::Completed => (ChildOutcome::Success, None),
        };
        Some(ChildResult {
            outcome,
            output: if is_too_large { Object::new() } else { output.clone() },
            execution_id: Some(self.id.clone()),
            by: Some(self.owner.clone()),
            evidence: self.evidence().filter(|_| !is_too_large),
            branch: childhood.branch.clone(),
            reason: reason.map(|reason| words::clip(&reason, limits::RUN_NOTE_CHARS)),
        })
    }
}
