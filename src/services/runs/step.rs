//! `start`, `step`, and the current step again.

use serde_json::json;

use super::turn::{Change, Turn, WAIT, issued_at};
use super::world::{LEASE_MARGIN, Outbox, World};
use super::{Runs, ensure_running, header};
use crate::adapters::store::{Run, RunStatus, StartKey, What};
use crate::model::engine::{self, Input, Outcome, OutputFile, Refusal, State};
use crate::model::workflow::value::{self, Object};
use crate::model::{limits, words};
use crate::services::access::Caller;
use crate::services::error::{Error, Result};
use crate::services::system;

#[derive(Default)]
pub struct Start {
    /// `<id>` or `<id>@<pin>`.
    pub workflow: String,
    pub note: Option<String>,
    pub parent: Option<String>,
    pub variables: Object,
    /// Overrides what the pin implies.
    pub live_playbooks: Option<bool>,
    pub idempotency_key: Option<String>,
}

/// The text of a step, or of the refusal of one.
pub struct Reply {
    pub text: String,
    pub refused: bool,
}

impl From<String> for Reply {
    fn from(text: String) -> Self {
        Self { text, refused: false }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::Unavailable(_) => {
                Self::unavailable(message).hint("nothing was changed; repeat the same call later")
            }
            Refusal::Invalid { .. } => Self::invalid(format!("VALIDATION ERROR: {message}")),
            Refusal::Locked | Refusal::Pin { .. } => {
                Self::refused(message).hint("tell the user, and wait for them to approve")
            }
            Refusal::Denied(_) => Self::refused(message),
            Refusal::Failed { .. } => Self::refused(message).hint(
                "the step was not taken; if no other answer avoids this, tell the user that the workflow needs a fix",
            ),
        }
    }
}

const RECOVER: &str = "call `session` with action `current_step` to get the current step and its attempt id";

impl Runs {
    pub async fn start(&self, caller: &Caller, request: &Start) -> Result<String> {
        let hash = request.idempotency_key.as_ref().map(|key| value::digest(&json!([caller.name, key])));
        let id = uuid::Uuid::now_v7().to_string();
        let mut turn = self.turn(hash.as_ref().unwrap_or(&id)).await;
        let Some(hash) = hash else { return self.create(&mut turn, caller, request, id).await };
        let digest =
            value::digest(&json!([request.workflow, request.parent, request.variables, request.live_playbooks]));
        loop {
            let claim = self.store.start_key(&hash).await?;
            if let Some(claim) = &claim {
                match self.reply_at(&claim.run, 0).await? {
                    Some(reply) if claim.request == digest => return Ok(reply),
                    Some(_) => {
                        let message = format!("this idempotencyKey started run {} with other arguments", claim.run);
                        return Err(Error::refused(message).hint("use a new key for a new run"));
                    }
                    None if claim.busy_until > system::now() => {
                        tokio::time::sleep(WAIT).await;
                        continue;
                    }
                    None => {}
                }
            }
            let (run, previous) = claim.map_or((id.clone(), 0), |claim| (claim.run, claim.busy_until));
            let key = StartKey { run: run.clone(), request: digest.clone(), busy_until: system::after(LEASE_MARGIN) };
            if !self.store.claim_start_key(&hash, &key, previous).await? {
                continue;
            }
            turn.outbox().claim = Some((hash.clone(), key));
            let result = self.create(&mut turn, caller, request, run).await;
            if let (Err(_), Some((_, key))) = (&result, turn.outbox().claim.take()) {
                self.store.claim_start_key(&hash, &StartKey { busy_until: 0, ..key.clone() }, key.busy_until).await?;
            }
            return result;
        }
    }

    async fn create(&self, turn: &mut Turn<'_>, caller: &Caller, request: &Start, id: String) -> Result<String> {
        let resolved = self.deployer.resolve(&*self.deployer.live().await, &request.workflow, caller).await?;
        let parent = match &request.parent {
            Some(parent) => Some(self.load(caller, parent).await?.id),
            None => None,
        };
        self.deployer.pin(resolved.commit).await?;
        let run = Run {
            id,
            owner: caller.name.clone(),
            workflow: resolved.workflow.name.to_string(),
            version: resolved.version.clone(),
            commit: resolved.commit.to_string(),
            live_playbooks: request.live_playbooks.unwrap_or(!resolved.pinned),
            preview: resolved.preview,
            status: RunStatus::Running,
            seq: -1,
            attempt: String::new(),
            settled_at: None,
            note: request.note.as_deref().map(|note| words::clip(note, limits::RUN_NOTE_CHARS)),
            parent,
            created_at: system::now(),
            updated_at: 0,
            remind_at: None,
            sent: Vec::new(),
            busy_until: 0,
            state: State::default(),
        };
        let setting = self.setting(&run).await?;
        loop {
            let advance = setting.context.start(&request.variables, &mut turn.world(&run)).await?;
            let what = What::Started {
                variables: request.variables.clone(),
                version: run.version.clone(),
                commit: run.commit.clone(),
            };
            let mut change = Change::advanced(run.clone(), what, advance, &setting, resolved.notice.clone())?;
            if turn.commit(&mut change).await? {
                // `runs prune` may have let go of the pin while no run was on it.
                self.deployer.pin(resolved.commit).await?;
                return Ok(change.event.reply.unwrap_or_default());
            }
            // Either a note changed under the step, or a process with the same key has stored the run.
            if let Some(reply) = self.reply_at(&run.id, 0).await? {
                return Ok(reply);
            }
        }
    }

    pub async fn step(&self, caller: &Caller, id: &str, input: &Input, attempt: Option<&str>) -> Result<Reply> {
        let mut turn = self.turn(id).await;
        let mut recalled = attempt.and_then(|attempt| turn.recall(caller, attempt));
        loop {
            let run = match recalled.take() {
                Some(run) => run,
                None => turn.load(caller).await?,
            };
            if let Some(attempt) = attempt.filter(|attempt| *attempt != run.attempt) {
                return self.stored_reply(&run, attempt, input).await.map(Reply::from);
            }
            ensure_running(&run)?;
            let setting = self.setting(&run).await?;
            // An answer to a lock may hold the PIN, so the history doesn't keep it.
            let at_lock = setting.context.is_locked(&run.state);
            let result = setting.context.step(&run.state, input, &mut turn.world(&run)).await;
            let (mut change, reply) = match result {
                _ if turn.outbox().overtaken => continue,
                Ok(advance) => {
                    let what = if at_lock { What::Unlocked } else { What::Stepped { input: input.clone() } };
                    (Change::advanced(run, what, advance, &setting, None)?, None)
                }
                Err(refusal @ (Refusal::Unavailable(_) | Refusal::Locked)) => return Err(refusal.into()),
                Err(refusal) => {
                    let (change, text) = refused(run, (!at_lock).then_some(input), refusal);
                    (change, Some(Reply { text, refused: true }))
                }
            };
            if turn.commit(&mut change).await? {
                return Ok(reply.unwrap_or_else(|| change.event.reply.unwrap_or_default().into()));
            }
        }
    }

    async fn reply_at(&self, run: &str, seq: i64) -> Result<Option<String>> {
        Ok(self.store.events(run, seq, 1).await?.pop().and_then(|event| event.reply))
    }

    async fn stored_reply(&self, run: &Run, attempt: &str, input: &Input) -> Result<String> {
        let issued = issued_at(attempt);
        let shown = words::clip(attempt, 60);
        let Some(event) = self.store.event_of_attempt(&run.id, issued, attempt).await? else {
            return Err(Error::refused(format!("`{shown}` is not the current attempt id of this run")).hint(RECOVER));
        };
        let same = match (&event.what, input) {
            (What::Stepped { input: Input::Answer(was) }, Input::Answer(is)) => value::same(was, is),
            (What::Stepped { input: was }, is) => was == is,
            (What::Unlocked, Input::Answer(is)) => {
                is.as_object().is_some_and(|fields| fields.keys().all(|key| key == "pin"))
            }
            _ => false,
        };
        let reused = || Error::refused(format!("attempt `{shown}` has been used with another input")).hint(RECOVER);
        event.reply.filter(|_| same).ok_or_else(reused)
    }

    /// The step that the run waits at, or the last reply of a finished run.
    pub async fn current_step(&self, caller: &Caller, id: &str) -> Result<String> {
        let run = self.load(caller, id).await?;
        if run.status == RunStatus::Completed {
            return Ok(self.reply_at(&run.id, issued_at(&run.attempt)).await?.unwrap_or_default());
        }
        ensure_running(&run)?;
        let context = self.setting(&run).await?.context;
        let prompt = context.show(&run.state, &mut World::new(self, &run, &mut Outbox::default())).await?;
        Ok(header(&run).step(&[], &Outcome::Paused(prompt)))
    }

    pub async fn files(&self, caller: &Caller, id: &str) -> Result<Vec<OutputFile>> {
        let run = self.load(caller, id).await?;
        ensure_running(&run)?;
        let context = self.setting(&run).await?.context;
        Ok(context.files(&run.state, &mut World::new(self, &run, &mut Outbox::default())).await?)
    }
}

/// The record of a refused step, which leaves the run and its attempt id as they were, and the text for the agent.
fn refused(mut run: Run, input: Option<&Input>, refusal: Refusal) -> (Change, String) {
    let fits = |input: &&Input| !matches!(input, Input::Answer(answer) if engine::within_limits(answer).is_err());
    let (mut errors, mut sent, mut text) = (vec![refusal.to_string()], Vec::new(), None);
    match &refusal {
        Refusal::Invalid { mismatches, schema } => {
            errors = mismatches.iter().map(ToString::to_string).collect();
            text = Some(header(&run).rejection(mismatches, schema.as_deref()));
        }
        Refusal::Pin { lock, .. } => run.state.lock = Some(lock.clone()),
        Refusal::Failed { sent: before_it, .. } => sent.clone_from(before_it),
        Refusal::Locked | Refusal::Denied(_) | Refusal::Unavailable(_) => {}
    }
    if !sent.is_empty() {
        run.sent.clone_from(&sent);
    }
    let mut change = Change::new(run, What::Rejected { input: input.filter(fits).cloned(), errors });
    change.event.trail.sent = sent;
    (change, text.unwrap_or_else(|| Error::from(refusal).to_string()))
}
