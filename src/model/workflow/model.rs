//! The typed model of a workflow. One model covers all three generations of the format.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;
use std::time::Duration;

use indexmap::IndexMap;
use semver::Version;
use serde_json::Value;

use super::checks::{Command, Event};
use super::condition::Condition;
use super::condition::slots::Origins;
use super::declaration::Declaration;
use super::expression::Statement;
use super::fault::{Located, Pointer};
use super::path::{Path, is_name};
use super::schema::Schema;
use super::template::{SkillTag, Template};
use super::value::{self, Variable};
use crate::model::evidence::Evidence;
use crate::model::ids::WorkflowId;
use crate::model::words;

pub type Text = Located<Template>;

/// Connections that the format accepts on any node, also where no run takes them.
pub const IDLE_CONNECTIONS: [&str; 2] = ["timeout", "maxRetriesExceeded"];
/// Names that every run has.
pub const BUILT_IN_NAMES: [&str; 3] = ["executionId", "workflowId", "runUrl"];

#[derive(Debug)]
pub struct Workflow {
    /// The name that is shown and tagged: the `slug`, or else the file's stem.
    pub name: WorkflowId,
    /// Every name that it answers to, `name` first.
    pub names: Vec<Located<String>>,
    pub title: String,
    pub description: String,
    /// `metadata.version`, which a release may outgrow.
    pub declared: Version,
    /// The file's value, with each condition as a tree.
    pub document: Value,
    pub origins: Origins,
    pub nodes: Vec<Node>,
    pub(super) index: HashMap<String, usize>,
    pub start: Option<usize>,
    pub teleports: Vec<usize>,
    pub registry: IndexMap<String, Schema>,
    /// Those of the registry, then those of `initialData`.
    pub declarations: Vec<Declaration>,
    /// The value that each variable starts with, where it has one.
    pub defaults: IndexMap<String, Variable>,
    pub reminder: Option<String>,
    pub policy: Policy,
    /// Defaults and string literals that hold tags, by their text.
    pub authored: IndexMap<String, Text>,
    /// The playbooks that its own texts name.
    pub playbooks: BTreeSet<String>,
    /// The skills that its own texts and nodes name.
    pub skills: BTreeSet<String>,
    /// What each name in it starts with, since it is imported. It is empty for one of ours.
    pub prefix: String,
    /// The `graphId` of each subgraph and delegate node.
    pub calls: BTreeSet<String>,
    pub(super) digest: OnceLock<String>,
    pub(super) defined: OnceLock<BTreeSet<String>>,
}

/// What may be done to a run from outside its graph.
#[derive(Debug)]
pub struct Policy {
    /// What `session set-variable` may change, and at which nodes (none listed: at any).
    pub writable: IndexMap<String, Option<Vec<String>>>,
    /// The variables that the caller of `start` may set. Without the list, those that have no value from the author.
    pub start_variables: Option<Vec<String>>,
    pub agent_rewinds: bool,
    /// It runs only as another workflow's child.
    pub is_internal: bool,
    /// While this version is deployed, no earlier release starts.
    pub oldest_version: Option<Version>,
    /// How long a run may wait for its agent before it counts as gone wrong.
    pub abandon_after: Option<Duration>,
}

#[derive(Debug)]
pub struct Node {
    pub id: String,
    /// Its position in the file's `nodes`.
    pub position: usize,
    pub type_name: String,
    pub kind: Kind,
    pub edges: Vec<Edge>,
    pub routing: Routing,
    /// How long a run waits here before it takes the connection `timeout`.
    pub timeout: Option<Duration>,
    /// For a note node with `scope: workflow`.
    pub has_workflow_notes: bool,
    /// The [weight](super::weight) of its source.
    pub weight: usize,
    /// Every template of the node, for analysis.
    pub texts: Vec<Text>,
}

#[derive(Debug)]
pub struct Edge {
    pub key: String,
    pub to: String,
    pub target: Option<usize>,
}

/// What a node does after its own work: assign, then take the first true case.
#[derive(Debug, Default)]
pub struct Routing {
    pub expressions: Vec<Located<Statement>>,
    pub cases: Vec<Case>,
    /// The connection to take when no case is true. Empty for an `end`.
    pub otherwise: &'static str,
}

#[derive(Debug)]
pub struct Case {
    pub when: Condition,
    pub output: Located<String>,
}

#[derive(Debug)]
pub enum Kind {
    Start,
    End {
        ending: Ending,
        output: Vec<Located<String>>,
    },
    /// An `agent-directive` or a `teleport`.
    Directive(Box<Directive>),
    /// A `condition` or an `expression`, which is all [`Routing`].
    Route,
    Subgraph(Call),
    Delegate(Box<Delegate>),
    Lock {
        reason: Text,
        /// The names of the only tokens that may decide. Empty for any that may approve.
        approvers: Vec<String>,
        /// How many different people have to approve.
        quorum: usize,
    },
    Command(Box<Command>),
    Wait(Event),
    ReadNote {
        output: String,
        filter: NoteQuery,
        single: bool,
    },
    WriteNote {
        key: Text,
        source: Text,
        tags: Vec<Text>,
    },
    WriteNotes {
        source: Located<Path>,
    },
    UpsertNote {
        key: Text,
        value: Text,
        search: NoteQuery,
        tags: Vec<Text>,
        output: Option<String>,
    },
    Notify(Notify),
    Materialize {
        base: Text,
        files: Vec<FileSpec>,
        skills: Vec<SkillSpec>,
    },
    /// A node that `check` refuses.
    Invalid,
}

#[derive(Debug)]
pub struct Directive {
    pub task: Text,
    pub criteria: Option<Text>,
    pub schema: Schema,
    pub has_schema: bool,
    pub globals: Vec<String>,
    pub gate: Option<HumanGate>,
    /// Set on a teleport, and only there.
    pub hint: Option<String>,
}

#[derive(Debug)]
pub struct HumanGate {
    pub label: Option<Text>,
    pub when: Option<Condition>,
    pub notify: bool,
    pub remind_after: Option<Duration>,
}

/// Which other workflow a node runs, and what passes between the two.
#[derive(Debug)]
pub struct Call {
    pub child: Located<String>,
    pub inputs: Vec<Mapping>,
    pub outputs: Vec<Mapping>,
}

#[derive(Debug)]
pub struct Delegate {
    /// It has no outputs. With `has_each`, its last input is the entry of `each`, and comes from the whole list.
    pub call: Call,
    pub has_each: bool,
    /// How many children may be open at a time.
    pub limit: Option<usize>,
    /// The tokens that may claim a child, besides the parent's owner.
    pub workers: Vec<String>,
    pub is_independent: bool,
}

#[derive(Debug)]
pub struct Mapping {
    pub at: Pointer,
    pub from: Path,
    pub to: Path,
}

#[derive(Debug, Default)]
pub struct NoteQuery {
    pub tag: Option<Text>,
    /// Substrings that the key must all hold.
    pub key_parts: Vec<Text>,
}

#[derive(Debug)]
pub struct Notify {
    pub message: Text,
    pub markup: Markup,
    pub silent: bool,
    pub plan_list: PlanList,
    /// Set where the node speaks to Telegram alone.
    pub telegram: Option<TelegramOptions>,
}

/// How much of the run's plan a `user-notification` shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlanList {
    None,
    /// One line that says how much is done.
    Progress,
    Full,
}

#[derive(Debug)]
pub struct TelegramOptions {
    pub chat: Option<Text>,
    pub reply_markup: Option<Value>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    Plain,
    Markdown,
    Html,
}

#[derive(Debug)]
pub struct FileSpec {
    pub path: Text,
    /// The registry variable whose default is the body. Without one the file is empty.
    pub from: Option<Located<String>>,
}

#[derive(Debug)]
pub struct SkillSpec {
    pub name: Located<String>,
    /// Its folder, which by default has its name.
    pub path: Option<Text>,
}

impl Delegate {
    pub fn each(&self) -> Option<&Mapping> {
        self.call.inputs.last().filter(|_| self.has_each)
    }

    /// Its `inputMapping`.
    pub fn shared_inputs(&self) -> &[Mapping] {
        self.call.inputs.split_last().filter(|_| self.has_each).map_or(&self.call.inputs, |(_, others)| others)
    }
}

impl Policy {
    /// Why a variable can't be set from outside while a run is at a node, if it can't.
    pub fn against_writing(&self, name: &str, node: &str) -> Option<String> {
        match self.writable.get(name) {
            None => Some("`runtimePolicy.externalVariableWrites` doesn't list it".to_owned()),
            Some(Some(nodes)) if !nodes.iter().any(|it| it == node) => {
                Some(format!("that is allowed only at {}", words::listed(nodes, 10)))
            }
            Some(_) => None,
        }
    }
}

impl Workflow {
    /// Of its nodes.
    pub fn weight(&self) -> usize {
        self.nodes.iter().map(|node| node.weight).sum()
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.index.get(id).copied()
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.position(id).map(|index| &self.nodes[index])
    }

    /// The node, or a message that offers the nearest id.
    pub fn require(&self, id: &str) -> Result<&Node, String> {
        self.node(id).ok_or_else(|| {
            let hint = words::suggest(id, self.nodes.iter().map(|node| node.id.as_str()), "`list-nodes` shows them");
            format!("`{}` has no node `{}`; {hint}", self.name, words::clip(id, 100))
        })
    }

    /// The node as the file has it.
    pub fn source(&self, node: &Node) -> &Value {
        &self.document["nodes"][node.position]
    }

    pub fn declarations_of(&self, name: &str) -> impl Iterator<Item = &Declaration> {
        self.declarations.iter().filter(move |declaration| declaration.name == name)
    }

    /// An authored string as a template. One that a run brought along from another commit is parsed now.
    pub fn template_of(&self, text: &str) -> Template {
        self.authored.get(text).map_or_else(|| Template::parse_in(&self.prefix, text).0, |parsed| parsed.inner.clone())
    }

    /// Its subgraph and delegate nodes.
    pub fn calling_nodes(&self) -> impl Iterator<Item = (&Node, &Call)> {
        self.nodes.iter().filter_map(|node| Some((node, node.call()?)))
    }

    /// What `connectionLabels` calls one of a node's connections.
    pub fn edge_label(&self, node: &Node, key: &str) -> Option<&str> {
        let given = &self.source(node)["connectionLabels"][key];
        given.as_str().or(given["label"].as_str())
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.inner == name)
    }

    /// Whether a field that a node stores also becomes a global.
    pub fn becomes_global(&self, node: &Node, field: &str) -> bool {
        node.directive().is_some_and(|directive| directive.globals.iter().any(|name| name == field))
            || (!node.has_own_results() || node.error_field() == Some(field))
                && !self.registry.contains_key(field)
                && !self.index.contains_key(field)
    }

    pub fn declares(&self, name: &str) -> bool {
        self.registry.contains_key(name) || self.defaults.contains_key(name)
    }

    /// Whether `start` takes a variable of this name, as far as the declarations go. Without a registry it takes any.
    pub fn takes_at_start(&self, name: &str) -> bool {
        self.declares(name) || self.registry.is_empty() && is_name(name) && self.node(name).is_none()
    }

    /// Whether the caller of `start` may choose a variable's first value.
    pub fn lets_caller_set(&self, name: &str) -> bool {
        self.takes_at_start(name)
            && match &self.policy.start_variables {
                Some(listed) => listed.iter().any(|it| it == name),
                None => self.defaults.get(name).is_none_or(|default| default.value.is_null()),
            }
    }

    pub fn directives(&self) -> impl Iterator<Item = (&Node, &Directive)> {
        self.nodes.iter().filter_map(|node| Some((node, node.directive()?)))
    }

    /// Every template: those of the nodes, then those inside defaults and string literals.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        self.nodes.iter().flat_map(|node| &node.texts).chain(self.authored.values())
    }

    /// Identifies the file's meaning: not its layout, its node order or its `metadata.version`.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| {
            let mut normal = normalized(&self.document);
            if let Some(metadata) = normal.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.shift_remove("version");
            }
            value::digest(&normal)
        })
    }
}

/// The document with its nodes in id order and its null fields left out.
pub fn normalized(document: &Value) -> Value {
    let drop_nulls = |value: &mut Value| {
        if let Value::Object(fields) = value {
            fields.retain(|_, value| !value.is_null());
        }
    };
    let mut normal = document.clone();
    drop_nulls(&mut normal);
    normal.get_mut("metadata").map(drop_nulls);
    if let Some(Value::Array(nodes)) = normal.get_mut("nodes") {
        nodes.iter_mut().for_each(drop_nulls);
        nodes.sort_by(|a, b| a["id"].as_str().cmp(&b["id"].as_str()));
    }
    normal
}

impl Edge {
    pub fn is_error(&self) -> bool {
        self.key == "error"
    }

    pub fn is_timeout(&self) -> bool {
        self.key == "timeout"
    }
}

impl Node {
    pub fn at(&self) -> Pointer {
        Pointer::to("/nodes").index(self.position)
    }

    pub fn directive(&self) -> Option<&Directive> {
        match &self.kind {
            Kind::Directive(directive) => Some(directive),
            _ => None,
        }
    }

    pub fn is_teleport(&self) -> bool {
        self.type_name == "teleport"
    }

    pub fn is_end(&self) -> bool {
        matches!(self.kind, Kind::End { .. })
    }

    pub fn is_lock(&self) -> bool {
        matches!(self.kind, Kind::Lock { .. })
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.kind {
            Kind::Command(command) => Some(command),
            _ => None,
        }
    }

    pub fn materialized_skills(&self) -> impl Iterator<Item = &Located<String>> + Clone {
        let specs = if let Kind::Materialize { skills, .. } = &self.kind { skills.as_slice() } else { &[] };
        specs.iter().map(|spec| &spec.name)
    }

    /// The files of skills that its command names.
    pub fn skill_words(&self) -> impl Iterator<Item = &SkillTag> {
        self.command().into_iter().flat_map(|command| &command.words).filter_map(|word| word.sole_skill())
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            Kind::Subgraph(call) => Some(call),
            Kind::Delegate(delegate) => Some(&delegate.call),
            _ => None,
        }
    }

    pub fn delegate(&self) -> Option<&Delegate> {
        match &self.kind {
            Kind::Delegate(delegate) => Some(delegate),
            _ => None,
        }
    }

    pub fn is_independent(&self) -> bool {
        self.delegate().is_some_and(|delegate| delegate.is_independent)
    }

    /// Whether a run passes it only on the word of someone other than its own agent.
    pub fn asks_another(&self) -> bool {
        self.is_lock() || self.is_independent()
    }

    /// Its name where it stands in a run's way, as in ``lock `ship` ``.
    pub fn as_gate(&self) -> String {
        format!("{} `{}`", if self.is_independent() { "independent child" } else { "lock" }, self.id)
    }

    /// Whether a run may leave it by `success` without any run of its child, which is so for an empty list.
    pub fn may_skip_its_child(&self) -> bool {
        self.delegate().is_some_and(|delegate| delegate.has_each)
    }

    pub fn is_wait(&self) -> bool {
        matches!(self.kind, Kind::Wait(_))
    }

    /// What a run has to show for itself once this node has passed. Only the nodes that check something have any.
    pub fn evidence(&self) -> Option<Evidence> {
        match self.kind {
            Kind::Command(_) => Some(Evidence::Checked),
            Kind::Wait(Event::Status { .. } | Event::Signal { .. }) => Some(Evidence::Confirmed),
            _ => None,
        }
    }

    /// Whether flowpin names its fields. Those stay under its id, and don't become globals.
    pub fn has_own_results(&self) -> bool {
        matches!(self.kind, Kind::Lock { .. } | Kind::Command(_) | Kind::Wait(_) | Kind::Delegate(_))
    }

    pub fn pauses(&self) -> bool {
        self.has_own_results() || matches!(self.kind, Kind::Directive(_) | Kind::Materialize { .. })
    }

    /// The connections that it takes on something other than its cases, `error` and its ordinary way on.
    pub fn other_ways(&self) -> impl Iterator<Item = &'static str> + Clone {
        let ways = [
            ("declined", self.is_lock()),
            ("failed", self.evidence().is_some() || self.delegate().is_some()),
            ("timeout", self.timeout.is_some() && self.routing.otherwise != "timeout"),
        ];
        ways.into_iter().filter(|(_, has_it)| *has_it).map(|(key, _)| key)
    }

    pub fn edge(&self, key: &str) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.key == key)
    }

    /// Whether the node's type and cases give this connection a meaning.
    pub fn can_take(&self, key: &str) -> bool {
        let can_fail = !matches!(
            self.kind,
            Kind::Start | Kind::End { .. } | Kind::Lock { .. } | Kind::Wait(Event::Signal { .. } | Event::Time)
        );
        key == self.routing.otherwise
            || key == "error" && can_fail
            || self.other_ways().any(|way| way == key)
            || self.routing.cases.iter().any(|case| case.output.inner == key)
            || matches!(self.kind, Kind::Invalid)
    }

    /// The edges that a run can take, with the index of the node that each leads to.
    pub fn exits(&self) -> impl Iterator<Item = (&Edge, usize)> {
        self.edges.iter().filter(|edge| self.can_take(&edge.key)).filter_map(|edge| Some((edge, edge.target?)))
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let gate = self.directive().and_then(|directive| directive.gate.as_ref()?.when.as_ref());
        self.routing.cases.iter().map(|case| &case.when).chain(gate)
    }

    /// The field in which a failure leaves its cause, when the node takes `error`.
    pub fn error_field(&self) -> Option<&'static str> {
        match self.kind {
            Kind::ReadNote { .. } => Some("readNoteError"),
            Kind::WriteNote { .. } | Kind::WriteNotes { .. } => Some("writeNoteError"),
            Kind::UpsertNote { .. } => Some("upsertNoteError"),
            Kind::Subgraph(_) => Some("subgraphError"),
            Kind::Delegate(_) => Some("delegateError"),
            Kind::Materialize { .. } => Some("materializeError"),
            Kind::Command(_) => Some("commandError"),
            Kind::Wait(Event::Status { .. }) => Some("statusError"),
            _ => (!self.routing.expressions.is_empty()).then_some("expressionError"),
        }
    }

    /// The fields that the node stores when it succeeds, and whether each is certain.
    pub fn fields(&self) -> Vec<(&str, bool)> {
        match &self.kind {
            Kind::Directive(directive) => {
                let schema = &directive.schema;
                schema.properties().map(|(name, _)| (name.as_str(), schema.requires(name))).collect()
            }
            Kind::Command(command) => command.fields().into_iter().map(|name| (name, true)).collect(),
            Kind::Wait(event) => event.fields().into_iter().map(|name| (name, true)).collect(),
            Kind::Delegate(_) => vec![("results", true)],
            Kind::ReadNote { output, .. } => vec![(output, true)],
            Kind::WriteNote { .. } | Kind::WriteNotes { .. } => vec![("writeNoteResults", true)],
            Kind::UpsertNote { output, .. } => {
                std::iter::once("upsertNoteResult").chain(output.as_deref()).map(|name| (name, true)).collect()
            }
            Kind::Notify(Notify { telegram: None, .. }) => vec![("userNotificationStatus", true)],
            _ => Vec::new(),
        }
    }
}

/// Why a path can't be a file that `materialize` hands out, if it can't.
pub fn unsafe_path(path: &str) -> Option<&'static str> {
    let drive = path.as_bytes().get(1) == Some(&b':');
    if path.trim().is_empty() {
        Some("is empty")
    } else if path.starts_with(['/', '\\', '~']) || drive {
        Some("is not relative")
    } else if path.split(['/', '\\']).any(|part| part == "..") {
        Some("holds `..`")
    } else if path.split(['/', '\\']).any(|part| part.eq_ignore_ascii_case(".git")) {
        Some("leads into `.git`")
    } else if path.contains(char::is_control) {
        Some("holds a control character")
    } else {
        None
    }
}

/// What reaching an `end` node means, which its `outcome` says. This is a stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Success,
    Failure,
}

impl Ending {
    pub const NAMES: [(&str, Self); 2] = [("success", Self::Success), ("failure", Self::Failure)];
}
