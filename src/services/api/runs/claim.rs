//! Takes a child of a delegate node, and gives its task. An unclaimed child becomes a run here.

use std::time::Duration;

use super::start::{ensure_room_for_a_run, key_hash};
use crate::adapters::store::{Availability, Offered, Store};
use crate::adapters::system;
use crate::model::agent::client_name;
use crate::model::engine::{Cause, Delegation, Frame, Inputs, Refusal};
use crate::model::error::ErrorKind;
use crate::model::release::Unit;
use crate::model::run::{Childhood, Claim, EventKind, Run, Stop};
use crate::services::api::prelude::*;
use crate::services::deploy::keep;
use crate::services::runs::{Change, Computed, FetchOpenTask, PendingEvent, Telling, Transition};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimChild {
    /// A child. Without one, the next that is free.
    pub id: Option<RunId>,
    /// Only a child of this run.
    pub parent: Option<RunId>,
    /// A repeat with the same key gives the same child, for as long as that is open and the caller's.
    pub idempotency_key: Option<String>,
    /// For a caller who gives signs of life: after how long a silence the child may go to another.
    pub patience_seconds: Option<u64>,
    /// Silent children that the caller has no use for.
    pub except: Vec<RunId>,
    /// The program that will do the work.
    pub client: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claimed {
    pub execution_id: RunId,
    /// The text of its task, or of its end if it has no task.
    pub step: String,
}

impl Remote for ClaimChild {
    const NAME: &'static str = "claim";
}

impl Operation for ClaimChild {
    type Output = Claimed;
    const ACTION: &'static str = "claiming a child run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Claimed> {
        let client = self.client.as_deref().and_then(client_name).or(caller.client.clone());
        let claim = Claim {
            seq: 0,
            key: self.idempotency_key.as_ref().map(|key| key_hash(caller, key)),
            patience: self.patience_seconds.map(Duration::from_secs),
        };
        let claimer = Claimer {
            app,
            caller: &Caller { client, ..caller.clone() },
            claim,
            is_named: self.id.is_some() || self.parent.is_some(),
        };
        let taken = match &self.id {
            Some(id) if app.store.offered(id).await?.is_some() => claimer.take(id).await,
            // A run that is no child can only be meant as the parent.
            id => claimer.take_next(id.as_ref().or(self.parent.as_ref()), &self.except).await,
        };
        // An earlier call with the same key may have been first, also one that was under way beside this.
        match (taken, &claimer.claim.key) {
            (Err(error), Some(key)) if error.kind == ErrorKind::Refused => {
                let Some(held) = app.store.claimed_with(key).await? else { return Err(error) };
                let parent = app.runs.find(caller, &held).await?.parent;
                if [&self.id, &self.parent].into_iter().flatten().any(|id| *id != held && Some(id) != parent.as_ref()) {
                    return Err(Error::refused(format!("this idempotencyKey has claimed another child, {held}"))
                        .code(Code::KeyReused)
                        .hint("use a new key for a new child"));
                }
                claimer.open_task(held).await
            }
            (taken, _) => taken,
        }
    }
}

fn nothing_to_claim(why: impl Into<String>) -> Error {
    Error::refused(why).code(Code::NothingToClaim)
}

/// Fails unless the child is just so available, and the claim's key has no child yet.
async fn ensure_available(store: &Store, child: &RunId, expected: Availability, claim: &Claim) -> Result<()> {
    if let Some(key) = &claim.key
        && store.claimed_with(key).await?.is_some_and(|held| held != *child)
    {
        return Err(Error::refused("this idempotencyKey has claimed another child").code(Code::KeyReused));
    }
    match store.offered(child).await?.map_or(Availability::Gone, |offered| offered.availability) {
        availability if availability == expected => Ok(()),
        Availability::AtLimit => Err(nothing_to_claim("as many of its siblings are open as the node's `limit` allows")
            .hint("claim it once one of them has ended")),
        Availability::Gone => Err(nothing_to_claim(format!("the child {child} has ended, or is no longer waited for"))),
        Availability::Unclaimed | Availability::Silent | Availability::Held => {
            Err(nothing_to_claim(format!("the child {child} has been claimed already")).hint("leave it to its agent"))
        }
    }
}

struct Claimer<'a> {
    app: &'a App,
    caller: &'a Caller,
    claim: Claim,
    /// Whether the caller has named a run.
    is_named: bool,
}

impl Claimer<'_> {
    async fn take_next(&self, parent: Option<&RunId>, except: &[RunId]) -> Result<Claimed> {
        let (store, mut passed) = (&self.app.store, String::new());
        while let Some(vacancy) = store.vacancy(&self.caller.principal.name, parent, &passed).await? {
            let Some(child) = store.next_child(&vacancy, except).await? else {
                passed = vacancy.delegation;
                continue;
            };
            match self.take(&child).await {
                // Someone else was first, or the child has failed to start. Either way it is no longer the next.
                Err(error) if [Code::NothingToClaim, Code::StepFailed].contains(&error.code) => {}
                Err(error) if error.code == Code::NotAWorker && parent.is_none() => passed = vacancy.delegation,
                taken => return taken,
            }
        }
        if let Some(parent) = parent {
            let parent = self.parent(parent, parent).await?;
            if parent.delegation().is_none() {
                return Err(nothing_to_claim(format!("run {} waits for no children", parent.id)));
            }
            parent.ensure_children_may_go_to(self.caller, true)?;
        }
        Err(nothing_to_claim("no child run is free for this token just now")
            .hint("all are taken, or wait for room under their `limit`; don't do their work without a claim"))
    }

    /// To whoever has nothing to do with the parent, the run that they have `asked` for doesn't exist.
    async fn parent(&self, id: &RunId, asked: &RunId) -> Result<Run> {
        let name = self.caller.principal.name.as_str();
        let is_known =
            |run: &Run| run.is_visible_to(self.caller) || run.was_owned_by(name) || run.claimants().contains(&name);
        let missing = || Error::not_found(format!("there is no run `{}` to claim", words::clip(asked, 100)));
        self.app.store.run(id).await?.filter(is_known).ok_or_else(|| missing().code(Code::RunNotFound))
    }

    async fn take(&self, child: &RunId) -> Result<Claimed> {
        let (app, gone) = (self.app, || nothing_to_claim(format!("the child {child} is no longer waited for")));
        let Offered { parent, delegation, availability } = app.store.offered(child).await?.ok_or_else(gone)?;
        let parent = match self.parent(&parent, child).await {
            Err(error) if error.code == Code::RunNotFound && !self.is_named => return Err(gone()),
            found => found?,
        };
        let delegation = parent.delegation().filter(|it| it.id == delegation).ok_or_else(gone)?;
        parent.ensure_children_may_go_to(self.caller, self.is_named)?;
        ensure_room_for_a_run(app, self.caller).await?;
        if availability == Availability::Silent {
            app.runs.change(self.caller, child, &TakeOver(&self.claim)).await?;
            return self.open_task(child.clone()).await;
        }
        ensure_available(&app.store, child, Availability::Unclaimed, &self.claim).await?;
        let inputs = app.store.inputs_of(child).await?.ok_or_else(gone)?;
        let mut run = self.new_child(child, &parent, delegation).await?;
        run.learn_about(&inputs.variables);
        let step = app.runs.create(self.caller, &run, None, &FirstStep { inputs: &inputs, claim: &self.claim }).await?;
        Ok(Claimed { execution_id: run.id, step })
    }

    async fn new_child(&self, id: &RunId, parent: &Run, delegation: &Delegation) -> Result<Run> {
        let (deploy, name, commit) = (&self.app.deploy, &delegation.workflow, parent.commit);
        let catalog = deploy.site.catalogs.workflow(commit, name).await?;
        let workflow =
            catalog.workflow(name).ok_or_else(|| Error::bug(format!("the parent's commit lacks `{name}`")))?;
        let version = deploy.reconciler.recorded().await?.label(&Unit::workflow(name), commit, &catalog);
        keep::keep(&deploy.site, commit).await?;
        Ok(Run {
            preview: parent.preview,
            live_playbooks: parent.live_playbooks,
            channel: parent.channel.clone(),
            parent: Some(parent.id.clone()),
            childhood: Some(Childhood::new(parent, delegation, self.claim.clone())),
            ..Run::new(id.clone(), self.caller, workflow, version, commit, system::now())
        })
    }

    async fn open_task(&self, child: RunId) -> Result<Claimed> {
        let step = self.app.runs.change(self.caller, &child, &FetchOpenTask { notice: None }).await?.output;
        Ok(Claimed { execution_id: child, step })
    }
}

struct FirstStep<'a> {
    inputs: &'a Inputs,
    claim: &'a Claim,
}

impl Change for FirstStep<'_> {
    type Output = String;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        ensure_available(&transition.runs.store, &run.id, Availability::Unclaimed, self.claim).await?;
        let (context, by) = (transition.context(run).await?, &transition.caller.principal.name);
        let variables = self.inputs.variables.clone();
        let kind = EventKind::Started { variables, version: run.version.clone(), commit: run.commit, note: None };
        let refusal = match transition.advance(run, &context, Cause::Claim(self.inputs)).await {
            Ok(advance) => {
                return Ok(PendingEvent::advanced(run, kind, by, advance, &context, Telling::default())?.replying());
            }
            Err(refusal @ Refusal::Unavailable(_)) => return Err(refusal.into()),
            Err(refusal) => refusal,
        };
        // No other claim would get further, and the parent must not wait for ever.
        let workflow = context.engine.catalog.workflow(&run.workflow);
        let start = workflow.and_then(|it| Some(it.nodes[it.start?].id.as_str())).unwrap_or_default();
        run.state.frames = vec![Frame::at(&run.workflow, start)];
        run.stop(Stop { by: Caller::flowpin().principal.name, reason: Some(refusal.to_string()), declined: false });
        let sent = if let Refusal::Failed { sent, .. } = &refusal { sent.clone() } else { Vec::new() };
        let error = Error::refused(format!("the child {} has failed to start, and is stopped: {refusal}", run.id));
        Ok(Computed {
            event: Some(PendingEvent::new(run, kind, by).having_sent(sent)),
            result: Err(error.code(Code::StepFailed).hint("its parent learns of that; the workflow may need a fix")),
        })
    }
}

/// Its new attempt id is what tells the old holder.
struct TakeOver<'a>(&'a Claim);

impl Change for TakeOver<'_> {
    type Output = ();
    const TAKES_ANY_RUN: bool = true;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<()>> {
        ensure_available(&transition.runs.store, &run.id, Availability::Silent, self.0).await?;
        let by = &transition.caller.principal.name;
        let kind = run.claim_again(by, self.0.clone(), system::secret()?);
        Ok(Computed::stored(PendingEvent::with_new_attempt(run, kind, by)?, ()))
    }
}
