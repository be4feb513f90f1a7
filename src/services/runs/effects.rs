//! The engine's effects, for real.

use std::collections::BTreeSet;
use std::time::Duration;

use super::turn::LEASE_MARGIN;
use super::{Runs, Task};
use crate::adapters::store::StartKey;
use crate::adapters::{delivery, system};
use crate::model::engine::{Delivery, Effects, Lock, Note, NoteFilter, Notification, OutputFile, Prompt};
use crate::model::engine::{Trail, Unavailable};
use crate::model::error::{Error, Result};
use crate::model::limits;
use crate::model::run::{Footprint, NoteRead, Run};
use crate::services::auth::grants::Grant;

const FILES_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// What one turn has sent. If the step has to be computed again, it is not sent again.
#[derive(Default)]
pub struct Outbox {
    sent: Vec<(Notification, Delivery)>,
    lock: Option<(Lock, Delivery)>,
    pub leased_until: i64,
    /// The hash of an `idempotencyKey`, and the claim on it.
    pub start_claim: Option<(String, StartKey)>,
    /// Another process took the run first.
    pub overtaken: bool,
    /// What the last computation saw of the notes.
    pub reads: BTreeSet<NoteRead>,
    /// The notes that the whole step is going to touch. Until that is known, nothing is sent.
    pub plan: Option<Footprint>,
    pub has_claimed_notes: bool,
    pub redo: Option<Redo>,
}

/// Why the last computation of a step can't be committed.
#[derive(Clone, Copy, PartialEq)]
pub enum Redo {
    /// It only pretended to send, to find out which notes to claim. Claiming them one by one as the step goes on could
    /// leave two steps that have both sent something waiting for each other.
    Rehearsed,
    NotesChanged,
}

impl Outbox {
    pub fn has_sent(&self) -> bool {
        !self.sent.is_empty() || self.lock.is_some()
    }
}

pub struct RealEffects<'a> {
    runs: &'a Runs,
    run: &'a Run,
    outbox: &'a mut Outbox,
    /// How many notifications this computation of the step has asked for.
    asked: usize,
    /// The end of the run's lease, as the store has it.
    busy_until: i64,
}

impl Runs {
    /// The task that the run waits at, with today's playbooks, notes and variables. This changes no run.
    pub async fn prompt(&self, run: &Run) -> Result<(Prompt, Trail)> {
        let engine = self.step_context(run).await?.engine;
        let mut outbox = Outbox::default();
        let mut effects = RealEffects::new(self, run, &mut outbox);
        Ok(self.pace.compute(run, Task::Show, 0, engine.show(&run.state, &mut effects)).await?)
    }

    /// The files of the `materialize` node that the run stands at.
    pub async fn files(&self, run: &Run) -> Result<Vec<OutputFile>> {
        run.ensure_running()?;
        let engine = self.step_context(run).await?.engine;
        Ok(engine.files(&run.state, &mut RealEffects::new(self, run, &mut Outbox::default())).await?)
    }
}

impl<'a> RealEffects<'a> {
    pub(super) fn new(runs: &'a Runs, run: &'a Run, outbox: &'a mut Outbox) -> Self {
        outbox.overtaken = false;
        outbox.redo = None;
        outbox.reads.clear();
        Self { runs, run, outbox, asked: 0, busy_until: run.busy_until }
    }

    fn is_rehearsing(&self) -> bool {
        self.outbox.redo == Some(Redo::Rehearsed)
    }

    /// Whether a notification has to wait for the next computation, since this one is a rehearsal from here on.
    fn holds_back(&mut self, notification: &Notification) -> bool {
        if self.outbox.plan.is_none() && self.would_send(notification) {
            self.outbox.redo = Some(Redo::Rehearsed);
        }
        self.is_rehearsing()
    }

    fn would_send(&self, notification: &Notification) -> bool {
        !self.run.preview && self.runs.channels.can_send(notification)
    }

    async fn claim_notes(&mut self, duration: Duration) -> Result<()> {
        let mut footprint = self.outbox.plan.clone().unwrap_or_default();
        footprint.reads.extend(self.outbox.reads.iter().cloned());
        if footprint.is_empty() {
            return Ok(());
        }
        if self.runs.claim_notes(self.run, footprint, duration + LEASE_MARGIN).await? {
            self.outbox.has_claimed_notes = true;
            return Ok(());
        }
        self.outbox.redo = Some(Redo::NotesChanged);
        Err(Error::unavailable("another step has changed the notes"))
    }

    /// Tells other processes to wait, so that a retry that reaches one of them sends nothing.
    async fn lease(&mut self, duration: Duration) -> Result<()> {
        let store = &self.runs.store;
        let until = system::after(duration + LEASE_MARGIN);
        let is_held = match &mut self.outbox.start_claim {
            Some((hash, key)) => {
                let previous = std::mem::replace(&mut key.busy_until, until);
                store.claim_start_key(hash, key, previous).await?
            }
            // Nobody else knows of the run yet.
            None if self.run.seq == Run::NOT_STORED => true,
            None => store.lease(&self.run.id, self.run.seq, self.busy_until, until).await?,
        };
        self.busy_until = until;
        self.outbox.leased_until = until;
        self.outbox.overtaken = !is_held;
        if is_held { Ok(()) } else { Err(Error::unavailable("another call is working on this run")) }
    }

    pub(super) async fn deliver(&mut self, notification: &Notification) -> Result<Delivery> {
        if self.run.preview {
            return Ok(Delivery::Shown);
        }
        if self.would_send(notification) {
            self.claim_notes(delivery::timeout(notification)).await?;
            self.lease(delivery::timeout(notification)).await?;
        }
        let delivery = self.runs.channels.send(notification).await;
        if let Delivery::AllFailed(cause) | Delivery::Partial(cause) = &delivery {
            tracing::warn!(run = self.run.id.as_str(), cause, "a notification failed");
        }
        Ok(delivery)
    }
}

type Effect<T> = std::result::Result<T, Unavailable>;

impl Effects for RealEffects<'_> {
    async fn note(&mut self, key: &str) -> Effect<Option<Note>> {
        let note = self.runs.store.note(self.run.notes_owner(), key).await.map_err(Error::from)?;
        let version = note.as_ref().map_or(0, |note| note.version);
        self.outbox.reads.insert(NoteRead::Key { key: key.to_owned(), version });
        Ok(note)
    }

    async fn notes(&mut self, filter: &NoteFilter) -> Effect<Vec<Note>> {
        let (store, owner) = (&self.runs.store, self.run.notes_owner());
        let matching_versions = store.matching_note_versions(owner, filter).await.map_err(Error::from)?;
        self.outbox.reads.insert(NoteRead::Search { filter: filter.clone(), matching_versions });
        let mut notes = Vec::new();
        let mut bytes = 0;
        for key in store.note_keys(owner, filter).await.map_err(Error::from)? {
            // With this much the engine refuses the step, so there is no point in reading on.
            if bytes > limits::VARIABLES_BYTES {
                break;
            }
            let note = self.note(&key).await?.filter(|note| !note.deleted && filter.matches(&key, &note.tags));
            bytes += note.as_ref().map_or(0, |note| note.value.len());
            notes.extend(note);
        }
        Ok(notes)
    }

    async fn notify(&mut self, notification: &Notification) -> Effect<Delivery> {
        let position = self.asked;
        self.asked += 1;
        if let Some((_, delivery)) = self.outbox.sent.get(position).filter(|(sent, _)| sent == notification) {
            return Ok(delivery.clone());
        }
        // An earlier try of this step may have sent it, and then failed at a later node.
        let earlier = self.run.sent.get(position).filter(|it| it.is(notification) && it.delivery.reached_someone());
        let delivery = match earlier {
            Some(sent) => sent.delivery.clone(),
            None if self.holds_back(notification) => return Ok(Delivery::Delivered),
            None => self.deliver(notification).await?,
        };
        self.outbox.sent.truncate(position);
        self.outbox.sent.push((notification.clone(), delivery.clone()));
        Ok(delivery)
    }

    async fn lock(&mut self, reason: String, approvers: &[String]) -> Effect<(Lock, Delivery)> {
        if let Some(made) =
            self.outbox.lock.clone().filter(|(lock, _)| lock.reason == reason && lock.approvers == approvers)
        {
            return Ok(made);
        }
        let lock = Lock::new(hex::encode(system::random::<16>()?), reason, None).for_approvers(approvers);
        let pin = format!("{:06}", u64::from_le_bytes(system::random()?) % 1_000_000);
        let (workflow, request, url) = (&self.run.workflow, lock.excerpt(), lock.url(&self.runs.url(&self.run.id)));
        let request = if request == lock.reason { request } else { format!("{request} (the link has the rest)") };
        let notification = Notification::plain(match approvers {
            [] => format!(
                "{workflow} needs your approval: {request}\n\nPIN: {pin}\n\nGive the PIN to the agent, or decide at {url}"
            ),
            names => format!("{workflow} needs the approval of {}: {request}\n\nDecide at {url}", names.join(" or ")),
        });
        if self.holds_back(&notification) {
            return Ok((lock, Delivery::Delivered));
        }
        // A channel's error could quote the message, and the agent reads the error.
        let delivery = match self.deliver(&notification).await? {
            Delivery::Partial(cause) => Delivery::Partial(cause.replace(&pin, "[PIN]")),
            Delivery::AllFailed(cause) => Delivery::AllFailed(cause.replace(&pin, "[PIN]")),
            other => other,
        };
        let lock = if approvers.is_empty() && delivery.reached_someone() {
            Lock::new(lock.id, lock.reason, Some(&pin))
        } else {
            lock
        };
        Ok(self.outbox.lock.insert((lock, delivery)).clone())
    }

    async fn files_url(&mut self) -> Effect<Option<String>> {
        if !self.runs.serves_http || self.is_rehearsing() {
            return Ok(None);
        }
        let grant = Grant::Files { run: self.run.id.clone() };
        Ok(Some(grant.issue(&self.runs.store, &self.runs.settings.public_url, FILES_LIFETIME).await?))
    }
}
