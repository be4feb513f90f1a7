//! Locks, and the PINs that open them.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::model::decision::{BY_PIN, Choice, Decision};
use crate::model::{limits, words};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lock {
    pub id: String,
    pub reason: String,
    /// Salted with the id. There is none where no PIN reached a person.
    pin_hash: Option<String>,
    wrong_tries: u8,
    pub opened_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    declined_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    remark: Option<String>,
    /// The names of the only tokens that may decide it. Such a lock has no PIN.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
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
    pub fn new(id: String, reason: String, pin: Option<&str>) -> Self {
        let pin_hash = pin.map(|pin| hash(&id, pin));
        Self {
            id,
            reason,
            pin_hash,
            wrong_tries: 0,
            opened_by: None,
            declined_by: None,
            remark: None,
            approvers: Vec::new(),
        }
    }

    pub fn for_approvers(self, approvers: &[String]) -> Self {
        Self { approvers: approvers.to_vec(), ..self }
    }

    pub fn excerpt(&self) -> String {
        words::clip(&self.reason, limits::LOCK_EXCERPT_CHARS)
    }

    pub fn decision(&self) -> Option<Decision> {
        let approved = self.opened_by.clone().map(|by| (by, Choice::Approved));
        let (by, choice) = self.declined_by.clone().map(|by| (by, Choice::Declined)).or(approved)?;
        Some(Decision { by, choice, remark: self.remark.clone() })
    }

    pub fn decide(&mut self, Decision { by, choice, remark }: &Decision) {
        match choice {
            Choice::Approved => self.opened_by = Some(by.clone()),
            Choice::Declined => self.declined_by = Some(by.clone()),
        }
        self.remark.clone_from(remark);
    }

    /// The page at which a person decides this lock, and no later one.
    pub fn url(&self, run_url: &str) -> String {
        format!("{run_url}/approve?lock={}", self.id)
    }

    /// Whether it still waits for a decision.
    pub fn is_closed(&self) -> bool {
        self.opened_by.is_none() && !self.is_declined()
    }

    pub fn is_declined(&self) -> bool {
        self.declined_by.is_some()
    }

    pub fn tries_left(&self) -> u8 {
        if self.pin_hash.is_some() { limits::PIN_TRIES.saturating_sub(self.wrong_tries) } else { 0 }
    }

    /// A wrong PIN changes the lock too, so the caller has to store it either way.
    pub fn try_pin(&mut self, pin: &str) -> Result<(), PinError> {
        let expected = self.pin_hash.as_ref().ok_or(PinError::NeverSent)?;
        if self.tries_left() == 0 {
            return Err(PinError::Exhausted);
        }
        if hash(&self.id, pin.trim()).as_bytes().ct_eq(expected.as_bytes()).into() {
            self.opened_by = Some(BY_PIN.to_owned());
            return Ok(());
        }
        self.wrong_tries += 1;
        Err(if self.tries_left() == 0 { PinError::Exhausted } else { PinError::Wrong(self.tries_left()) })
    }
}

fn hash(id: &str, pin: &str) -> String {
    hex::encode(Sha256::digest(format!("{id}:{pin}")))
}
