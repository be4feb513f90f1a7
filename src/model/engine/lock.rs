//! Locks, and the PINs that open them.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::model::decision::Decision;
use crate::model::{limits, words};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lock {
    pub id: String,
    pub reason: String,
    /// Salted with the id. There is none where no PIN reached a person.
    pin_hash: Option<String>,
    wrong_tries: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The only principals and groups that may decide it. Such a lock has no PIN.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    /// How many different people have to approve. With several, it has no PIN either.
    #[serde(default = "one")]
    pub quorum: usize,
    /// Those that came before the decision, and weren't enough by themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Decision>,
    /// Tells the person that the same owner was turned down at this lock not long ago.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recent_decline: Option<String>,
}

/// What a run asks a person for.
#[derive(Clone, PartialEq)]
pub struct LockRequest {
    /// The lock's [place](super::State::place).
    pub place: String,
    pub reason: String,
    pub approvers: Vec<String>,
    pub quorum: usize,
}

fn one() -> usize {
    1
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum PinError {
    #[error("that is not the PIN; tries left: {0}")]
    Wrong(u8),
    #[error("the limit of {} wrong PINs is reached, so only an approval opens this lock", limits::PIN_TRIES)]
    Exhausted,
    #[error("no PIN was sent for this lock, so only an approval opens it")]
    NeverSent,
}

impl Lock {
    pub fn new(id: String, LockRequest { reason, approvers, quorum, .. }: LockRequest) -> Self {
        Self {
            id,
            reason,
            pin_hash: None,
            wrong_tries: 0,
            decision: None,
            approvers,
            quorum,
            approvals: Vec::new(),
            recent_decline: None,
        }
    }

    /// Whether it matters who decides. A PIN doesn't show that.
    pub fn needs_names(&self) -> bool {
        !self.approvers.is_empty() || self.quorum > 1
    }

    /// `a person`, `ops or qa`, `2 of ops, qa, security`.
    pub fn deciders(&self) -> String {
        match (&self.approvers[..], self.quorum) {
            ([], 1) => "a person".to_owned(),
            ([], quorum) => format!("{quorum} different people"),
            (names, 1) => names.join(" or "),
            (names, quorum) => format!("{quorum} of {}", names.join(", ")),
        }
    }

    pub fn is_approved_by(&self, name: &str) -> bool {
        name != Decision::SOMEONE && self.approvals.iter().any(|approval| approval.by == name)
    }

    /// One decline decides it, and so does the approval that meets its quorum. Nobody's approval counts twice.
    pub fn hear(&mut self, decision: Decision) {
        match decision.is_decline() {
            false if self.is_approved_by(&decision.by) => {}
            false if self.approvals.len() + 1 < self.quorum => self.approvals.push(decision),
            _ => self.decision = Some(decision),
        }
    }

    pub fn opened_by(self, pin: &str) -> Self {
        Self { pin_hash: Some(hash(&self.id, pin)), ..self }
    }

    pub fn excerpt(&self) -> String {
        words::clip(&self.reason, limits::LOCK_EXCERPT_CHARS)
    }

    /// The page at which a person decides this lock, and no later one.
    pub fn url(&self, run_url: &str) -> String {
        format!("{run_url}/approve?lock={}", self.id)
    }

    /// Whether it still waits for a decision.
    pub fn is_closed(&self) -> bool {
        self.decision.is_none()
    }

    pub fn tries_left(&self) -> u8 {
        if self.pin_hash.is_some() { limits::PIN_TRIES.saturating_sub(self.wrong_tries) } else { 0 }
    }

    /// A wrong PIN changes the lock, which the caller has to store.
    pub fn try_pin(&mut self, pin: &str) -> Result<(), PinError> {
        let expected = self.pin_hash.as_ref().ok_or(PinError::NeverSent)?;
        if self.tries_left() == 0 {
            return Err(PinError::Exhausted);
        }
        if hash(&self.id, pin.trim()).as_bytes().ct_eq(expected.as_bytes()).into() {
            return Ok(());
        }
        self.wrong_tries += 1;
        Err(if self.tries_left() == 0 { PinError::Exhausted } else { PinError::Wrong(self.tries_left()) })
    }
}

fn hash(id: &str, pin: &str) -> String {
    hex::encode(Sha256::digest(format!("{id}:{pin}")))
}
