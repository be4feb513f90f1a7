//! The engine's effects, for real.

use std::time::Duration;

use super::Runs;
use crate::adapters::delivery;
use crate::adapters::store::{Run, StartKey};
use crate::model::engine::{Delivery, Effects, Lock, Note, NoteFilter, Notification, Unavailable};
use crate::model::limits;
use crate::services::error::{Error, Result};
use crate::services::grants::{self, Grant};
use crate::services::system;

/// On top of a notification's timeout, for committing the step.
pub const LEASE_MARGIN: Duration = Duration::from_secs(3);
const FILES_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// What one turn has sent. If the step has to be computed again, it is not sent again.
#[derive(Default)]
pub struct Outbox {
    sent: Vec<(Notification, Delivery)>,
    lock: Option<(Lock, Delivery)>,
    pub leased_until: i64,
    /// For a run that isn't stored yet, the claim on its `idempotencyKey` is the lease.
    pub claim: Option<(String, StartKey)>,
    /// Another process took the run first.
    pub overtaken: bool,
}

pub struct World<'a> {
    runs: &'a Runs,
    run: &'a Run,
    outbox: &'a mut Outbox,
    /// How many notifications this computation of the step has asked for.
    asked: usize,
    busy_until: i64,
}

impl From<Error> for Unavailable {
    fn from(error: Error) -> Self {
        Self(error.message)
    }
}

impl<'a> World<'a> {
    pub fn new(runs: &'a Runs, run: &'a Run, outbox: &'a mut Outbox) -> Self {
        outbox.overtaken = false;
        Self { runs, run, outbox, asked: 0, busy_until: run.busy_until }
    }

    /// Tells other processes to wait, so that a retry that reaches one of them sends nothing.
    async fn lease(&mut self, duration: Duration) -> Result<()> {
        let (store, until) = (&self.runs.store, system::after(duration + LEASE_MARGIN));
        let held = match &mut self.outbox.claim {
            Some((hash, key)) => {
                let previous = std::mem::replace(&mut key.busy_until, until);
                store.claim_start_key(hash, key, previous).await?
            }
            None => self.run.seq < 0 || store.lease(&self.run.id, self.run.seq, self.busy_until, until).await?,
        };
        (self.busy_until, self.outbox.leased_until, self.outbox.overtaken) = (until, until, !held);
        if held { Ok(()) } else { Err(Error::unavailable("another call is working on this run")) }
    }

    async fn deliver(&mut self, notification: &Notification) -> Result<Delivery> {
        if self.run.preview {
            return Ok(Delivery::Shown);
        }
        if self.runs.channels.can_send(notification) {
            self.lease(delivery::timeout(notification)).await?;
        }
        let delivery = self.runs.channels.send(notification).await;
        if let Delivery::AllFailed(cause) | Delivery::Partial(cause) = &delivery {
            tracing::warn!(run = self.run.id, cause, "a notification failed");
        }
        Ok(delivery)
    }
}

impl Effects for World<'_> {
    async fn note(&mut self, key: &str) -> std::result::Result<Option<Note>, Unavailable> {
        Ok(self.runs.store.note(&self.run.owner, key).await.map_err(Error::from)?)
    }

    async fn notes(&mut self, filter: &NoteFilter) -> std::result::Result<Vec<Note>, Unavailable> {
        let (mut notes, mut bytes) = (Vec::new(), 0);
        for key in self.runs.store.note_keys(&self.run.owner, filter).await.map_err(Error::from)? {
            // With this much the engine refuses the step, so there is no point in reading on.
            if bytes > limits::VARIABLES_BYTES {
                break;
            }
            let note = self.note(&key).await?.filter(|note| !note.deleted);
            bytes += note.as_ref().map_or(0, |note| note.value.len());
            notes.extend(note);
        }
        Ok(notes)
    }

    async fn notify(&mut self, notification: &Notification) -> std::result::Result<Delivery, Unavailable> {
        self.asked += 1;
        if let Some((_, delivery)) = self.outbox.sent.get(self.asked - 1).filter(|(sent, _)| sent == notification) {
            return Ok(delivery.clone());
        }
        let earlier =
            self.run.sent.get(self.asked - 1).filter(|sent| sent.is(notification) && sent.delivery.reached_someone());
        let delivery = match earlier {
            Some(sent) => sent.delivery.clone(),
            None => self.deliver(notification).await?,
        };
        self.outbox.sent.truncate(self.asked - 1);
        self.outbox.sent.push((notification.clone(), delivery.clone()));
        Ok(delivery)
    }

    async fn lock(&mut self, reason: String) -> std::result::Result<(Lock, Delivery), Unavailable> {
        if let Some(made) = self.outbox.lock.clone().filter(|(lock, _)| lock.reason == reason) {
            return Ok(made);
        }
        let pin = format!("{:06}", u64::from_le_bytes(system::random()?) % 1_000_000);
        let Run { workflow, id, .. } = self.run;
        let text = format!(
            "{workflow} needs your approval: {reason}\n\nPIN: {pin}\n\nGive the PIN to the agent, or approve at {}",
            self.runs.url(id)
        );
        // A channel's error could quote the message, and the agent reads the error.
        let delivery = match self.deliver(&Notification::plain(text)).await? {
            Delivery::Partial(cause) => Delivery::Partial(cause.replace(&pin, "[PIN]")),
            Delivery::AllFailed(cause) => Delivery::AllFailed(cause.replace(&pin, "[PIN]")),
            other => other,
        };
        let lock = Lock::new(hex::encode(system::random::<16>()?), reason, delivery.reached_someone().then_some(&pin));
        Ok(self.outbox.lock.insert((lock, delivery)).clone())
    }

    async fn files_url(&mut self) -> std::result::Result<Option<String>, Unavailable> {
        if !self.runs.serves_http {
            return Ok(None);
        }
        let (grant, base) = (Grant::Files { run: self.run.id.clone() }, &self.runs.deployer.settings().public_url);
        Ok(Some(grants::issue(&self.runs.store, base, &grant, FILES_LIFETIME).await?))
    }
}
