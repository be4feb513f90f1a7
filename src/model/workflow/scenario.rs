//! Scenarios: a workflow, the answers to give it, and what to expect.

use serde::Deserialize;
use serde_json::Value;

use super::fault::{Flaw, Located, Pointer};
use super::model::Ending;
use super::parse::fields::{Faults, Fields};
use super::value::{Object, entries};
use crate::model::decision::{Choice, Decision};
use crate::model::evidence::Evidence;
use crate::model::evidence::children::{ChildOutcome, ChildResult};
use crate::model::evidence::command::Report;
use crate::model::evidence::signal::Signal;
use crate::model::evidence::status::{Check, CheckState};

#[derive(Debug)]
pub struct Scenario {
    pub name: String,
    /// What the file says, apart from its layout.
    pub document: Value,
    pub workflow: Located<String>,
    pub variables: Object,
    /// Notes that exist before the run, as the format has them in a batch: `{key, value, tags?}`. One with
    /// `workflow` is that workflow's.
    pub notes: Vec<Value>,
    /// What becomes of every notification.
    pub channel: Channel,
    /// Without one, a wait for a status fails.
    pub has_forge: bool,
    pub script: Script,
}

/// What happens in one run: the scenario's own, or a child's.
#[derive(Debug)]
pub struct Script {
    /// Expected of the first step, before any answer.
    pub start: Expect,
    pub steps: Vec<ScenarioStep>,
    /// Expected of the run as a whole, after the last step.
    pub end: Expect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Delivers,
    Fails,
    Absent,
}

#[derive(Debug)]
pub struct ScenarioStep {
    pub at: Pointer,
    pub given: Given,
    pub expect: Expect,
}

#[derive(Debug)]
pub enum Given {
    Action(Action),
    /// Those of the delegate node that the run stands at, in order.
    Children(Vec<Child>),
}

#[derive(Debug)]
pub enum Child {
    Result(ChildResult),
    Script(Box<Script>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Answer(Value),
    Teleport(String),
    /// A person decides the lock, and the agent goes on.
    Decide(Decision),
    SetVariables(Object),
    /// The open command has run.
    Command(Box<Report>),
    /// The forge has these checks.
    Status(Vec<Check>),
    Signal(Signal),
    /// The children have ended.
    Children(Vec<ChildResult>),
    /// The open wait's deadline passes.
    Timeout,
}

#[derive(Debug, Default)]
pub struct Expect {
    pub at: Pointer,
    pub node: Option<String>,
    pub contains: Vec<String>,
    pub excludes: Vec<String>,
    pub rejected: bool,
    pub completed: Option<bool>,
    pub outcome: Option<Ending>,
    pub evidence: Option<Evidence>,
    pub stopped: Option<bool>,
    pub visited: Option<Vec<String>>,
    /// Path to value.
    pub variables: Object,
    /// A part of each notification, in order.
    pub notifications: Option<Vec<String>>,
}

impl Scenario {
    /// Gives nothing for a JSON file that isn't meant as a scenario.
    pub fn parse(name: &str, document: &Value, faults: &Faults) -> Option<Self> {
        document.get("workflow").or(document.get("expect")).or(document["steps"][0].get("expect"))?;
        let top = Fields::of(document, Pointer::root(), faults)?;
        let channels = [("delivers", Channel::Delivers), ("fails", Channel::Fails), ("absent", Channel::Absent)];
        let scenario = Self {
            name: name.to_owned(),
            document: document.clone(),
            workflow: top.located(top.need("workflow"))?,
            variables: object(&top, "variables"),
            notes: top.objects("notes").into_iter().map(|note| note.value.clone()).collect(),
            channel: top.choice("channel", &channels).unwrap_or(Channel::Delivers),
            has_forge: top.get("forge").is_none() || top.flag("forge"),
            script: script(&top),
        };
        top.accept(&["$schema", "description"]);
        // A misspelt expectation would pass without testing anything, so here an unknown key is an error.
        top.finish_as(Flaw::Shape);
        Some(scenario)
    }
}

pub(super) fn object(fields: &Fields<'_>, key: &'static str) -> Object {
    fields.typed(key, "an object", Value::as_object).cloned().unwrap_or_default()
}

fn script(fields: &Fields<'_>) -> Script {
    let steps = fields.objects("steps").iter().map(step).collect();
    Script { start: expect(fields, "start"), steps, end: expect(fields, "expect") }
}

fn child(fields: &Fields<'_>) -> Child {
    let child = if fields.get("steps").is_some() {
        Child::Script(Box::new(script(fields)))
    } else {
        let text = |key| fields.string(key).map(str::to_owned);
        Child::Result(ChildResult {
            outcome: fields.choice("outcome", &ChildOutcome::NAMES).unwrap_or(ChildOutcome::Success),
            output: object(fields, "output"),
            execution_id: text("executionId").map(Into::into),
            by: text("by"),
            evidence: fields.choice("evidence", &Evidence::NAMES),
            branch: text("branch"),
            reason: text("reason"),
        })
    };
    fields.finish_as(Flaw::Shape);
    child
}

fn step(fields: &Fields<'_>) -> ScenarioStep {
    let children =
        fields.get("children").map(|_| Given::Children(fields.objects("children").iter().map(child).collect()));
    let others = [
        fields.string("teleportTo").map(|id| Action::Teleport(id.to_owned())),
        fields.get("set").map(|_| Action::SetVariables(object(fields, "set"))),
        fields.object("command").map(|given| command(&given)),
        fields.object("status").map(|given| status(&given)),
        fields.flag("timeout").then_some(Action::Timeout),
    ];
    let mut actions = others.into_iter().flatten().chain(persons_actions(fields)).map(Given::Action).chain(children);
    let given = actions.next().unwrap_or(Given::Action(Action::Answer(Value::Null)));
    if actions.next().is_some() {
        let message = "a step takes only one of `input`, `teleportTo`, `approve`, `decline`, `set`, `command`, `status`, `signal`, `children` and `timeout`";
        fields.faults.add(Flaw::Shape, &fields.at, message, "make it two steps");
    }
    let step = ScenarioStep { at: fields.at.clone(), given, expect: expect(fields, "expect") };
    fields.finish_as(Flaw::Shape);
    step
}

/// Those of a step's actions that a person can take.
pub(super) fn persons_actions(step: &Fields<'_>) -> Vec<Action> {
    let actions = [
        step.get("input").cloned().map(Action::Answer),
        step.flag("approve").then(|| decision(step, Choice::Approved, step.string("comment"))),
        step.get("decline").map(|_| decision(step, Choice::Declined, step.string(step.need("decline")))),
        step.string("signal").map(|name| signal(step, name)),
    ];
    actions.into_iter().flatten().collect()
}

fn decision(step: &Fields<'_>, choice: Choice, remark: Option<&str>) -> Action {
    let unsigned = Decision::rehearsed(choice, remark.map(str::to_owned));
    Action::Decide(Decision { by: step.string("by").map_or(unsigned.by, str::to_owned), ..unsigned })
}

/// Gives what a report leaves out the values of a command that passes.
fn command(given: &Fields<'_>) -> Action {
    given.accept(&[
        "exitCode",
        "problem",
        "output",
        "seconds",
        "commit",
        "tree",
        "folder",
        "uncommitted",
        "data",
        "changed",
    ]);
    given.finish_as(Flaw::Shape);
    let mut report = Report::deserialize(given.value).unwrap_or_else(|error| {
        let hint = "`exitCode` is a number, `commit` a full hash, and `changed` a list of paths";
        given.faults.add(Flaw::Shape, &given.at, format!("this is no result of a command: {error}"), hint);
        Report::default()
    });
    report.exit_code = report.exit_code.or(report.problem.is_none().then_some(0));
    Action::Command(Box::new(report))
}

fn status(given: &Fields<'_>) -> Action {
    let check = |(name, state): (&String, &Value)| {
        let known = CheckState::deserialize(state).inspect_err(|_| {
            given.wrong(
                name,
                format!("{state} is no state of a check"),
                "use `passed`, `failed`, `skipped` or `pending`",
            );
        });
        Some(Check { name: name.clone(), state: known.ok()?, url: None })
    };
    Action::Status(entries(given.value).filter_map(check).collect())
}

fn signal(step: &Fields<'_>, name: &str) -> Action {
    let (by, data) = (step.string("by").unwrap_or(Decision::SOMEONE).to_owned(), step.get("data").cloned());
    Action::Signal(Signal {
        name: name.to_owned(),
        by,
        groups: Vec::new(),
        failed: step.flag("failed"),
        data: data.unwrap_or_default(),
    })
}

fn expect(parent: &Fields<'_>, key: &'static str) -> Expect {
    let Some(fields) = parent.object(key) else { return Expect { at: parent.at.clone(), ..Expect::default() } };
    let texts = |key| {
        fields.get(key).map(|given| match given {
            Value::String(text) => vec![text.clone()],
            _ => fields.strings(key).into_iter().map(|text| text.inner).collect(),
        })
    };
    let expect = Expect {
        at: fields.at.clone(),
        node: fields.string("node").map(str::to_owned),
        contains: texts("contains").unwrap_or_default(),
        excludes: texts("excludes").unwrap_or_default(),
        rejected: fields.flag("rejected"),
        completed: fields.get("completed").map(|_| fields.flag("completed")),
        outcome: fields.choice("outcome", &Ending::NAMES),
        evidence: fields.choice("evidence", &Evidence::NAMES),
        stopped: fields.get("stopped").map(|_| fields.flag("stopped")),
        visited: texts("visited"),
        variables: object(&fields, "variables"),
        notifications: texts("notifications"),
    };
    fields.finish_as(Flaw::Shape);
    expect
}
