//! A run on the real engine whose effects are captured: nothing is sent, and nothing is stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use futures_util::FutureExt;

use crate::model::decision::Decision;
use crate::model::engine::{Advance, Cause, Context, Delivery, Effects, Identity, Input, Lock, Note, NoteFilter};
use crate::model::engine::{Awaited, Inputs, Offer, Wait};
use crate::model::engine::{LockRequest, Notification, Outcome, Refusal, State, Trail, Unavailable};
use crate::model::evidence::children::{ChildOutcome, ChildResult};
use crate::model::evidence::command::{self, Fingerprint, Order, Report};
use crate::model::evidence::{Observation, status};
use crate::model::ids::CommitId;
use crate::model::output_file::OutputFile;
use crate::model::workflow::Catalog;
use crate::model::workflow::model::Ending;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::value::Object;
use crate::model::workflow::work::{self, Meter};
use crate::model::{limits, words};

/// Notes that stay in memory, and channels that send nothing and answer as they were told to.
#[derive(Clone)]
pub struct CapturedEffects {
    /// By their addresses.
    pub notes: BTreeMap<String, Note>,
    /// What becomes of the next notifications, one each, and then of all the rest.
    pub deliveries: VecDeque<Delivery>,
    pub delivery: Delivery,
    pub has_forge: bool,
    /// For the work of all steps together.
    pub meter: Meter,
}

impl CapturedEffects {
    pub fn new(delivery: Delivery) -> Self {
        Self {
            notes: BTreeMap::new(),
            deliveries: VecDeque::new(),
            delivery,
            has_forge: true,
            meter: Meter::new(usize::MAX),
        }
    }

    pub fn remember(&mut self, notes: &[Note]) {
        self.notes.extend(notes.iter().map(|note| (note.address(), note.clone())));
    }

    fn deliver(&mut self) -> Delivery {
        self.deliveries.pop_front().unwrap_or_else(|| self.delivery.clone())
    }
}

impl Effects for CapturedEffects {
    async fn note(&mut self, address: &str) -> Result<Option<Note>, Unavailable> {
        Ok(self.notes.get(address).cloned())
    }

    async fn note_as_of(&mut self, address: &str, version: u32) -> Result<Option<Note>, Unavailable> {
        Ok(self.notes.get(address).filter(|note| note.version <= version).cloned())
    }

    async fn notes(&mut self, filter: &NoteFilter) -> Result<Vec<Note>, Unavailable> {
        self.meter.afford(self.notes.len() * (4 + filter.key_parts.len()));
        Ok(self
            .notes
            .values()
            .filter(|note| !note.deleted && filter.matches(&note.address(), &note.tags))
            .cloned()
            .collect())
    }

    async fn note_bytes(&mut self, _: Option<&str>) -> Result<usize, Unavailable> {
        Ok(0)
    }

    async fn notify(&mut self, _: &Notification) -> Result<Delivery, Unavailable> {
        Ok(self.deliver())
    }

    async fn lock(&mut self, request: LockRequest) -> Result<(Lock, Delivery), Unavailable> {
        Ok((Lock::new("lock".to_owned(), request), self.deliver()))
    }

    async fn files_url(&mut self) -> Result<Option<String>, Unavailable> {
        Ok(None)
    }

    fn secret(&mut self) -> Result<String, Unavailable> {
        Ok(String::new())
    }

    fn delegation_id(&mut self) -> String {
        "child-".to_owned()
    }

    fn exec_url(&self, _: &str) -> String {
        "URL".to_owned()
    }

    fn meter(&self) -> Meter {
        self.meter.part(limits::STEP_WORK)
    }

    fn has_forge(&self) -> bool {
        self.has_forge
    }
}

/// The `commit` of a rehearsed command that names none, so that a wait for its status has one to ask about.
const SOME_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Clone)]
pub struct Sandbox {
    pub context: Context,
    pub effects: CapturedEffects,
    pub state: State,
    pub outcome: Outcome,
    /// The trail of the last step that was accepted.
    pub trail: Trail,
    /// The decline that has stopped the run.
    pub stopped: Option<Decision>,
    /// The inputs of the children that were offered last.
    pub offer: Option<Offer>,
}

/// [`CapturedEffects`] never make the engine wait, so the engine's futures are done when first polled.
fn without_waiting<T>(future: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    future.now_or_never().unwrap_or_else(|| Err(Refusal::Unavailable(Unavailable("the engine waited".into()))))
}

fn context(catalog: &Arc<Catalog>, workflow: &str, id: &str, depth: usize) -> Context {
    let workflow = catalog.workflow(workflow).map_or(workflow, |found| &found.name).to_owned();
    let run =
        Identity { id: id.to_owned(), workflow, url: format!("/runs/{id}"), depth, task_title: None, label: None };
    Context { catalog: catalog.clone(), playbooks: catalog.clone(), run: Arc::new(run), now: 0 }
}

fn not_at(what: &str) -> Refusal {
    Refusal::Denied(format!("the run is not at {what}"))
}

impl Sandbox {
    /// `cause` is a start or a claim.
    pub fn start(
        catalog: &Arc<Catalog>,
        workflow: &str,
        id: &str,
        cause: Cause<'_>,
        effects: CapturedEffects,
    ) -> Result<Self, Refusal> {
        Self::start_in(context(catalog, workflow, id, 0), cause, effects)
    }

    pub fn start_in(context: Context, cause: Cause<'_>, mut effects: CapturedEffects) -> Result<Self, Refusal> {
        let Advance { state, outcome, mut trail, notes } =
            without_waiting(context.advance(&State::default(), cause, &mut effects))?;
        effects.remember(&notes);
        Ok(Self { context, effects, state, outcome, offer: trail.offer.take(), trail, stopped: None })
    }

    /// Starts one of the children that the run waits for, with the notes as the run has them.
    pub fn child(&self, position: usize) -> Result<Self, Refusal> {
        let delegation = self.state.wait.as_ref().and_then(Wait::delegation);
        let (delegation, offer) = delegation.zip(self.offer.as_ref()).ok_or_else(|| not_at("a delegate node"))?;
        let own =
            offer.own.get(position).ok_or_else(|| Refusal::Denied(format!("the run waits for only {delegation}")))?;
        let notes = self.effects.notes.values().map(|note| 16 + work::to_scan(note.value.len()));
        self.effects
            .meter
            .afford(notes.sum::<usize>() + offer.shared.variables.values().map(work::to_read).sum::<usize>());
        let inputs: Inputs = offer.shared.clone().with(own.clone());
        let (catalog, depth) = (&self.context.catalog, self.context.run.depth + 1);
        let context = context(catalog, &delegation.workflow, &delegation.child(position), depth);
        Self::start_in(context, Cause::Claim(&inputs), self.effects.clone())
    }

    /// What a parent would get from this run as it stands.
    pub fn result(&self) -> ChildResult {
        let (outcome, output) = match &self.outcome {
            Outcome::Finished(Ending::Success, output) => (ChildOutcome::Success, output.clone()),
            Outcome::Finished(Ending::Failure, output) => (ChildOutcome::Failure, output.clone()),
            Outcome::Paused(_) if self.stopped.is_some() => (ChildOutcome::Stopped, Object::new()),
            Outcome::Paused(_) => (ChildOutcome::Timeout, Object::new()),
        };
        let evidence = (outcome == ChildOutcome::Success).then(|| self.state.evidence());
        ChildResult { output, evidence, execution_id: Some(self.context.run.id.as_str().into()), ..outcome.into() }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.outcome, Outcome::Finished(..))
    }

    pub fn files(&mut self) -> Result<Vec<OutputFile>, Refusal> {
        without_waiting(self.context.files(&self.state, &mut self.effects))
    }

    pub fn order(&mut self) -> Result<Order, Refusal> {
        without_waiting(self.context.order(&self.state, &mut self.effects))
    }

    pub fn act(&mut self, action: &Action) -> Result<(), Refusal> {
        if self.is_finished() || self.stopped.is_some() {
            return Err(Refusal::Denied("the run has finished".to_owned()));
        }
        let input = match action {
            Action::Answer(answer) => Some(Input::answer(answer.clone())),
            Action::Teleport(id) => Some(Input::Teleport(id.clone())),
            _ => None,
        };
        let state = self.changed_by(action)?;
        let decline = state.lock().and_then(|lock| lock.decision.clone()).filter(Decision::is_decline);
        if decline.is_some() && self.context.stops_on_decline(&state) {
            (self.state, self.stopped, self.trail) = (state, decline, Trail::default());
        } else if input.is_some() || state.is_released() {
            let cause = input.as_ref().map_or(Cause::Resume, Cause::Input);
            let Advance { state, outcome, mut trail, notes } =
                without_waiting(self.context.advance(&state, cause, &mut self.effects))?;
            self.effects.remember(&notes);
            self.offer = trail.offer.take();
            (self.state, self.outcome, self.trail) = (state, outcome, trail);
        } else {
            let (prompt, _) = without_waiting(self.context.show(&state, &mut self.effects))?;
            (self.state, self.outcome, self.trail) = (state, Outcome::Paused(prompt), Trail::default());
        }
        Ok(())
    }

    /// The state with what the action brings from outside, before any node runs.
    fn changed_by(&mut self, action: &Action) -> Result<State, Refusal> {
        let mut state = self.state.clone();
        match (action, state.wait.as_mut()) {
            (Action::Answer(_) | Action::Teleport(_), _) => {}
            (Action::SetVariables(variables), _) => {
                return self.context.set_variables(&state, variables, &self.effects.meter());
            }
            (Action::Decide(decision), _) => {
                let lock =
                    state.closed_lock_mut().ok_or_else(|| Refusal::Denied("the run is not locked".to_owned()))?;
                lock.hear(decision.clone());
            }
            (Action::Signal(signal), _) => {
                self.effects.meter.afford(self.context.catalog.workflows().map(|it| 16 + it.nodes.len()).sum());
                let senders = self.context.senders_of(&signal.name).map_err(Refusal::Denied)?;
                let mut signal = signal.clone();
                if let Some(first) = senders.first().filter(|_| signal.by == Decision::SOMEONE) {
                    signal.by.clone_from(first);
                }
                if !signal.is_from(&senders) {
                    return Err(Refusal::Denied(format!("`{}` is not among the signal's `senders`", signal.by)));
                }
                state.receive(signal, self.context.now);
            }
            (Action::Command(given), Some(wait @ Wait { awaited: Awaited::Command { .. }, .. })) => {
                let mut watched = given.watched.clone();
                if watched.is_empty() {
                    let blank = |patterns: &Vec<_>| Fingerprint::new(command::texts(patterns), &BTreeMap::new());
                    watched.extend(self.order()?.watch.iter().map(blank));
                }
                let commit = given.commit.or(CommitId::parse(SOME_COMMIT));
                wait.observed =
                    Some(Observation::Command(Box::new(Report { watched, commit, ..Report::clone(given) })));
            }
            (Action::Status(found), Some(Wait { awaited: Awaited::Status { query, checks, .. }, observed, .. })) => {
                *checks = query.pick(found);
                *observed = status::conclusion(checks).map(|_| Observation::Status(checks.clone()));
            }
            (
                Action::Children(results),
                Some(Wait { awaited: Awaited::Children(delegation), deadline, observed, .. }),
            ) => {
                if results.len() != delegation.children {
                    let given = words::count(results.len(), "result");
                    return Err(Refusal::Denied(format!("the run waits for {delegation}, and got {given}")));
                }
                let is_open = |result: &ChildResult| result.outcome == ChildOutcome::Timeout;
                if let Some(open) = results.iter().position(is_open).filter(|_| deadline.is_none()) {
                    return Err(Refusal::Denied(format!(
                        "child {} has not ended, and the node has no `timeout`",
                        open + 1
                    )));
                }
                *observed = Some(Observation::Children(results.clone()));
            }
            (Action::Timeout, Some(wait @ Wait { deadline: Some(_), .. })) => wait.expire(i64::MAX),
            (Action::Command(_), _) => return Err(not_at("a command")),
            (Action::Status(_), _) => return Err(not_at("a wait for a status")),
            (Action::Children(_), _) => return Err(not_at("a delegate node")),
            (Action::Timeout, _) => return Err(not_at("a node with a `timeout` connection")),
        }
        Ok(state)
    }
}
