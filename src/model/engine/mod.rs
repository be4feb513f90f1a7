//! The engine: a compiled workflow, a state and an input give the next state.
//!
//! It does no I/O and reads no clock. It is `async` only so that its caller's [`Effects`] may be.

mod bindings;
mod command;
mod delegate;
mod effects;
mod events;
mod lock;
mod machine;
mod notes;
mod pause;
mod playbooks;
mod progress;
mod seal;
mod skills;
mod state;
#[cfg(test)]
mod tests;
mod text;
mod wait;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::delegate::{Delegation, Inputs, Offer};
pub use self::effects::{Delivery, Effects, Notification, Unavailable};
pub use self::lock::{Lock, LockRequest, PinError};
use self::machine::Machine;
pub use self::notes::{Draft, Note, NoteFilter, NoteRead};
pub use self::progress::Progress;
pub use self::seal::Seal;
pub use self::skills::SkillOffer;
pub use self::state::{Frame, FrameChange, State};
pub use self::text::Header;
pub use self::wait::{Awaited, Question, Wait};
use crate::model::decision::Decision;
use crate::model::evidence::Concluded;
use crate::model::evidence::command::{Order, Report};
use crate::model::output_file::OutputFile;
use crate::model::workflow::model::Ending;
use crate::model::workflow::path::Path;
use crate::model::workflow::schema::Mismatch;
use crate::model::workflow::template::Gap;
use crate::model::workflow::value::{self, Object, Variable};
use crate::model::workflow::work::Meter;
use crate::model::workflow::{Catalog, Kind, Node, Workflow};
use crate::model::{limits, words};

/// What doesn't change during a step.
#[derive(Clone)]
pub struct Context {
    /// The run's commit.
    pub catalog: Arc<Catalog>,
    /// Where playbooks come from, which for a live run is the deployed commit.
    pub playbooks: Arc<Catalog>,
    pub run: Arc<Identity>,
    /// Milliseconds since 1970.
    pub now: i64,
}

pub struct Identity {
    pub id: String,
    pub workflow: String,
    pub url: String,
    /// How many delegations lie between it and a run that someone has started.
    pub depth: usize,
    /// What an agent has called the run's task, and the run's label. Only notifications show them.
    pub task_title: Option<String>,
    pub label: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Input {
    Answer(Value),
    Teleport(String),
}

/// What moves a run.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Start(&'a Object),
    /// A child starts with what its parent has handed it.
    Claim(&'a Inputs),
    Input(&'a Input),
    /// The agent locks its own task, for this reason.
    Lock(&'a str),
    /// What the run waited for has come, and is in its state.
    Resume,
    /// The run comes anew to the task of this earlier state, so a lock there needs a new decision.
    Rewind(&'a State),
}

/// A step that happened. The caller commits all of it, or none.
pub struct Advance {
    pub state: State,
    pub outcome: Outcome,
    pub trail: Trail,
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Paused(Prompt),
    Finished(Ending, Object),
}

/// Its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub task: String,
    pub criteria: Option<String>,
    /// Milliseconds until the node's `timeout` is over.
    pub time_left: Option<i64>,
    pub takes_answer: bool,
    pub schema: Option<String>,
    pub reminder: Option<String>,
    /// Id and hint.
    pub teleports: Vec<(String, String)>,
    /// Those in the task that have files besides their `SKILL.md`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<SkillOffer>,
}

/// What a step did on its way. The history stores the serialized part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Trail {
    /// The nodes entered, those of a subgraph as `workflow/node`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub visited: Vec<String>,
    #[serde(rename = "notifications", skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<Sent>,
    #[serde(rename = "missing", skip_serializing_if = "BTreeSet::is_empty")]
    pub gaps: BTreeSet<Gap>,
    /// Failures that an `error` connection took.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<String>,
    /// Of the commands, statuses, signals, children and deadlines that the step has acted on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conclusions: Vec<Concluded>,
    /// The step came to a wait for a status, and there was no forge to ask.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacked_forge: bool,
    /// A note's address to its version, which may be that of a deletion.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub notes_read: BTreeMap<String, u32>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub notes_saved: BTreeSet<String>,
    /// The live playbooks whose text came from the run's own commit instead, each with the reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub playbook_fallbacks: BTreeMap<String, String>,
    /// That of the `end` at which the run has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Ending>,
    #[serde(skip)]
    pub playbooks: BTreeSet<String>,
    /// Each connection taken: the workflow, the node's position and the key.
    #[serde(skip)]
    pub taken: Vec<(Arc<Workflow>, usize, String)>,
    /// The decision on a lock that the step has acted on.
    #[serde(skip)]
    pub decision: Option<Decision>,
    /// The children that the run now waits for.
    #[serde(skip)]
    pub offer: Option<Offer>,
    /// What `progress` calls the run afterwards. Rehearsals go without.
    #[serde(skip)]
    pub progress_title: Option<String>,
    /// The run's new label.
    #[serde(skip)]
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sent {
    pub node: String,
    pub text: String,
    #[serde(flatten)]
    pub delivery: Delivery,
}

/// Why a step didn't happen. The run stays where it was.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", .mismatches.iter().map(Mismatch::to_string).collect::<Vec<_>>().join("; "))]
    Invalid { mismatches: Vec<Mismatch>, schema: Option<String> },
    #[error("the run is locked until a person approves it")]
    Locked,
    #[error("the run waits for {0}, which nothing of the agent's replaces")]
    Waiting(String),
    #[error("`{node}` could not check: {cause}")]
    NotChecked { node: String, cause: String },
    #[error("{error}")]
    Pin { error: PinError },
    #[error("{0}")]
    Denied(String),
    #[error("node `{node}` failed: {cause}")]
    Failed { node: String, cause: String, sent: Vec<Sent> },
    #[error(transparent)]
    Unavailable(Unavailable),
}

impl Sent {
    const KEPT_CHARS: usize = 8_192;

    fn new(node: String, text: &str, delivery: Delivery) -> Self {
        Self { node, text: words::clip(text, Self::KEPT_CHARS), delivery }
    }

    pub fn is(&self, notification: &Notification) -> bool {
        self.text == words::clip(&notification.text(), Self::KEPT_CHARS)
    }
}

impl Input {
    /// Whether it is `{}` or a PIN, which is how an agent answers a lock.
    pub fn is_for_a_lock(&self) -> bool {
        matches!(self, Self::Answer(Value::Object(fields)) if fields.keys().all(|key| key == "pin"))
    }

    pub fn pin(&self) -> Option<String> {
        let Self::Answer(answer) = self else { return None };
        match answer.get("pin").filter(|pin| self.is_for_a_lock() && !value::says_nothing(pin))? {
            Value::String(pin) if !pin.trim().is_empty() => Some(pin.clone()),
            Value::Number(pin) => Some(pin.to_string()),
            _ => None,
        }
    }

    /// An answer as a client sends it: perhaps as JSON text, and absent, null or blank for `{}`.
    pub fn answer(given: Value) -> Self {
        Self::Answer(match given {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => match serde_json::from_str(&text) {
                Ok(Value::Null) => json!({}),
                Ok(parsed) => parsed,
                Err(_) => Value::String(text),
            },
            other => other,
        })
    }
}

impl Trail {
    pub fn notices(&self) -> Vec<String> {
        self.notices_of_events().chain(self.fallback_notices()).collect()
    }

    /// Those that showing the task again wouldn't bring up.
    pub fn notices_of_events(&self) -> impl Iterator<Item = String> {
        let decision = self.decision.iter().map(|decision| format!("the request was {decision}"));
        decision
            .chain(self.conclusions.iter().map(Concluded::to_string))
            .chain(self.sent.iter().filter_map(Sent::notice))
    }

    pub fn fallback_notices(&self) -> impl Iterator<Item = String> {
        let fallbacks = self.playbook_fallbacks.iter();
        fallbacks.map(|(name, reason)| format!("the playbook `{name}` is given as in this run's own commit: {reason}"))
    }
}

/// Refuses a value that is past the limits for one answer.
pub fn within_limits(given: &Value) -> Result<(), Refusal> {
    if value::size(given) > limits::ANSWER_BYTES {
        return Err(Refusal::Denied(format!(
            "the answer is larger than the limit of {}; save the content to a file and answer with its path",
            limits::bytes(limits::ANSWER_BYTES)
        )));
    }
    if value::depth(given) > limits::NESTING {
        return Err(Refusal::Denied(format!("the answer is nested deeper than the limit of {}", limits::NESTING)));
    }
    Ok(())
}

/// Refuses values from a caller that the workflow doesn't declare, or that don't fit what it declares.
fn check_variables(workflow: &Workflow, variables: &Object, meter: &Meter) -> Result<(), Refusal> {
    within_limits(&Value::Object(variables.clone()))?;
    let declared = || workflow.registry.keys().chain(workflow.defaults.keys()).map(String::as_str);
    let mismatches = variables.iter().flat_map(|(name, value)| match workflow.registry.get(name) {
        Some(schema) => {
            let within = |miss: Mismatch| [name.as_str(), &miss.field].join(".").trim_end_matches('.').to_owned();
            schema
                .mismatches_within(value, meter)
                .into_iter()
                .map(|miss| Mismatch { field: within(miss.clone()), ..miss })
                .collect()
        }
        None if workflow.takes_at_start(name) => Vec::new(),
        None => {
            let hint = words::suggest(name, declared(), &format!("it has {}", words::listed(declared(), 12)));
            vec![Mismatch {
                field: words::clip(name, 100),
                message: format!("is not a variable of this workflow; {hint}"),
            }]
        }
    });
    let mismatches: Vec<_> = mismatches.take(50).collect();
    if mismatches.is_empty() { Ok(()) } else { Err(Refusal::Invalid { mismatches, schema: None }) }
}

/// Refuses the variables that the caller of `start` may not set. A rehearsal may set any.
pub fn check_start_policy(workflow: &Workflow, variables: &Object) -> Result<(), Refusal> {
    check_variables(workflow, variables, &Meter::new(limits::STEP_WORK))?;
    let why = match workflow.policy.start_variables.as_deref() {
        None => "the workflow gives it a value, and doesn't list it in `runtimePolicy.startVariables`".to_owned(),
        Some([]) => "`runtimePolicy.startVariables` allows none".to_owned(),
        Some(allowed) => format!("`runtimePolicy.startVariables` allows only {}", words::listed(allowed, 12)),
    };
    let refused = variables.keys().filter(|name| !workflow.lets_caller_set(name)).take(50);
    let mismatch =
        |name| Mismatch { field: words::clip(name, 100), message: format!("can't be set by the caller; {why}") };
    let mismatches: Vec<_> = refused.map(|name| mismatch(name)).collect();
    if mismatches.is_empty() { Ok(()) } else { Err(Refusal::Invalid { mismatches, schema: None }) }
}

fn ensure_agents_turn(state: &State) -> Result<(), Refusal> {
    state.wait.as_ref().map_or(Ok(()), Wait::ensure_agents_turn)
}

impl Context {
    /// Runs nodes until one pauses or the workflow ends.
    pub async fn advance(
        &self,
        state: &State,
        cause: Cause<'_>,
        effects: &mut impl Effects,
    ) -> Result<Advance, Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        let first = match cause {
            Cause::Start(variables) => {
                check_variables(self.own_workflow()?, variables, &machine.meter)?;
                machine.start(self.own_workflow()?, variables, &[])
            }
            Cause::Claim(Inputs { variables, sealed }) => machine.start(self.own_workflow()?, variables, sealed),
            Cause::Input(_) | Cause::Lock(_) if let Err(refusal) = ensure_agents_turn(state) => return Err(refusal),
            Cause::Input(Input::Teleport(id)) => Ok(machine.teleport(id)?),
            Cause::Input(Input::Answer(answer)) => {
                within_limits(answer)?;
                let answer = machine.check(answer).await?;
                machine.accept(&answer)
            }
            Cause::Lock(reason) if reason.len() > limits::ANSWER_BYTES => {
                let most = limits::bytes(limits::ANSWER_BYTES);
                return Err(Refusal::Denied(format!("the reason is larger than the limit of {most}")));
            }
            Cause::Lock(reason) => machine.lock_task(reason).await,
            Cause::Resume => machine.resume().await,
            Cause::Rewind(earlier) => {
                machine.state = State { frames: earlier.frames.clone(), wait: None, signals: state.signals.clone() };
                machine.pause().await
            }
        };
        match machine.drive(first).await {
            Ok(outcome) => Ok(Advance { state: machine.state, outcome, trail: machine.trail, notes: machine.written }),
            Err(interruption) => Err(machine.refusal(interruption)),
        }
    }

    fn own_workflow(&self) -> Result<&Workflow, Refusal> {
        let name = &self.run.workflow;
        Ok(self.catalog.workflow(name).ok_or_else(|| Refusal::Denied(format!("there is no workflow `{name}`")))?)
    }

    fn after(&self, duration: Duration) -> i64 {
        self.now.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }

    fn node(&self, state: &State) -> Option<&Node> {
        state.frames.last().and_then(|frame| self.catalog.workflow(&frame.workflow)?.node(&frame.node))
    }

    /// The names of the fields that the open task has in its answer.
    pub fn asked_fields(&self, state: &State) -> impl Iterator<Item = &str> {
        let directive = self.node(state).and_then(Node::directive);
        directive.into_iter().flat_map(|directive| directive.schema.properties()).map(|(name, _)| name.as_str())
    }

    pub fn hands_out_files(&self, state: &State) -> bool {
        self.node(state).is_some_and(|node| matches!(node.kind, Kind::Materialize { .. }))
    }

    /// Whether the run is at a lock node that has no `declined` connection.
    pub fn stops_on_decline(&self, state: &State) -> bool {
        self.node(state).is_some_and(|node| node.is_lock() && node.edge("declined").is_none())
    }

    /// The current step again, with today's playbooks, notes and variables.
    pub async fn show(&self, state: &State, effects: &mut impl Effects) -> Result<(Prompt, Trail), Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        let prompt = machine.prompt().await.map_err(|it| machine.refusal(it))?;
        Ok((prompt, machine.trail))
    }

    /// The label of the `humanGate` that holds where the run stands, if one does.
    pub async fn gate_label(&self, state: &State, effects: &mut impl Effects) -> Result<Option<String>, Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        machine.gate_label().await.map_err(|it| machine.refusal(it))
    }

    /// The files of the `materialize` node that the run stands at.
    pub async fn files(&self, state: &State, effects: &mut impl Effects) -> Result<Vec<OutputFile>, Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        match machine.here().map(|(_, node)| &node.kind) {
            _ if let Err(refusal) = ensure_agents_turn(state) => Err(refusal),
            Ok(Kind::Materialize { base, files, skills }) => {
                machine.files(base, files, skills).await.map_err(|it| machine.refusal(it))
            }
            _ => Err(Refusal::Denied(format!("the run is at `{}`, which hands out no files", state.node()))),
        }
    }

    /// What the command node that the run stands at asks for.
    pub async fn order(&self, state: &State, effects: &mut impl Effects) -> Result<Order, Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        machine.order().await.map_err(|it| machine.refusal(it))
    }

    /// What a report would come to at that node.
    pub fn judge(&self, state: &State, report: &Report, effects: &mut impl Effects) -> Result<Concluded, Refusal> {
        let mut machine = Machine::new(self, effects, state.clone());
        machine.judge(report).map_err(|it| machine.refusal(it))
    }

    /// Changes variables from outside the graph, as far as the workflow's `runtimePolicy` allows.
    pub fn set_variables(&self, state: &State, variables: &Object, meter: &Meter) -> Result<State, Refusal> {
        ensure_agents_turn(state)?;
        let mut state = state.clone();
        let frame = state.frames.last_mut().and_then(|frame| Some((self.catalog.workflow(&frame.workflow)?, frame)));
        let (workflow, frame) = frame.ok_or_else(|| Refusal::Denied("the run has no workflow".to_owned()))?;
        for (name, value) in variables {
            if let Some(why) = frame.against_writing(workflow, name) {
                return Err(Refusal::Denied(format!("`{}` can't be set: {why}", words::clip(name, 100))));
            }
            frame.variables.set(name, Variable::data(value.clone()));
        }
        check_variables(workflow, variables, meter)?;
        if state.bytes() > limits::VARIABLES_BYTES {
            return Err(Refusal::Denied(machine::variables_too_large()));
        }
        Ok(state)
    }

    /// The `finalOutput` of a state that stands at an end. Templates in defaults stay as they are written.
    pub fn output(&self, state: &State) -> Object {
        let (Some(frame), Some(Node { kind: Kind::End { output, .. }, .. })) = (state.frames.last(), self.node(state))
        else {
            return Object::new();
        };
        let Some(workflow) = self.catalog.workflow(&frame.workflow) else { return Object::new() };
        let meter = &Meter::new(usize::MAX);
        let view = bindings::View { run: &self.run, workflow, variables: &frame.variables, answer: None, meter };
        let value = |name: &str| Some((name.to_owned(), Path::parse(name)?.resolve(&view)?.value.into_owned()));
        output.iter().filter_map(|name| value(name)).collect()
    }

    /// Every variable of a frame, defaults included.
    pub fn variables(&self, frame: &Frame) -> Object {
        self.catalog
            .workflow(&frame.workflow)
            .map(|workflow| bindings::all(workflow, &frame.variables))
            .unwrap_or_default()
    }
}
