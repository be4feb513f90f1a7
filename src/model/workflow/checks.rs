//! The nodes that find out what happened, instead of asking the agent: `command` and `wait`.

use std::time::Duration;

use super::diff::pairing::Pairing;
use super::fault::Located;
use super::schema::Schema;
use super::template::Template;
use super::value::same;
use super::{Catalog, Kind, Node, Workflow};

#[derive(Debug)]
pub struct Command {
    pub words: Vec<Located<Template>>,
    pub timeout: Duration,
    /// Of its standard output, as JSON.
    pub output: Option<Schema>,
    pub unchanged: Option<Unchanged>,
}

#[derive(Debug)]
pub struct Unchanged {
    pub paths: Vec<Located<Template>>,
    /// The id of an earlier command node.
    pub since: Located<String>,
}

/// What a `wait` node waits for.
#[derive(Debug)]
pub enum Event {
    Status {
        repository: Option<String>,
        commit: Located<Template>,
        names: Vec<String>,
    },
    Signal {
        name: String,
        /// The names of the only tokens that may send it. Empty for any that may approve.
        senders: Vec<String>,
    },
    /// Nothing but its `timeout`.
    Time,
}

impl Command {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);

    pub fn fields(&self) -> Vec<&'static str> {
        let mut fields = vec!["exitCode", "output", "seconds", "commit", "tree", "folder", "uncommitted"];
        fields.extend(self.output.as_ref().map(|_| "data"));
        fields.extend(self.unchanged.as_ref().map(|_| "changed"));
        fields
    }

    /// Its words as the file has them, for people.
    pub fn source(&self) -> String {
        self.words.iter().map(|word| word.source()).collect::<Vec<_>>().join(" ")
    }
}

impl Event {
    /// What is waited for, in a word or two.
    pub fn subject(&self, timeout: Option<Duration>) -> String {
        match self {
            Self::Status { names, .. } => names.join(", "),
            Self::Signal { name, .. } => name.clone(),
            Self::Time => humantime::format_duration(timeout.unwrap_or_default()).to_string(),
        }
    }

    pub fn fields(&self) -> Vec<&'static str> {
        match self {
            Self::Status { .. } => vec!["commit", "checks"],
            Self::Signal { .. } => vec!["by", "data"],
            Self::Time => Vec::new(),
        }
    }
}

/// The keys of a node that say what it checks.
const TERMS: [&str; 11] = [
    "run",
    "unchanged",
    "outputSchema",
    "status",
    "signal",
    "senders",
    "graphId",
    "each",
    "inputMapping",
    "workers",
    "independent",
];

fn is_check(node: &Node) -> bool {
    node.evidence().is_some() || node.is_independent()
}

/// Each check of one version and of its subgraphs, with its workflow and with the same two in the other version.
fn twins<'a>(
    (catalog, workflow): (&'a Catalog, &'a Workflow),
    other: (&'a Catalog, &'a Workflow),
) -> impl Iterator<Item = (Placed<'a>, Option<Placed<'a>>)> {
    let theirs = other.0.reach(other.1).workflows;
    let children = catalog.reach(workflow).workflows.into_values().map(move |child| {
        (&**child, theirs.values().find(|it| child.names.iter().any(|name| it.answers_to(name))).map(|it| &***it))
    });
    std::iter::once((workflow, Some(other.1))).chain(children).flat_map(|(ours, theirs)| {
        let checks: Vec<&Node> = ours.nodes.iter().filter(|node| is_check(node)).collect();
        let pairing = theirs.filter(|_| !checks.is_empty()).map(|theirs| Pairing::new(ours, theirs));
        checks.into_iter().map(move |node| {
            ((ours, node), pairing.as_ref().and_then(|it| Some((it.after, it.after.node(it.new_id(&node.id))?))))
        })
    })
}

type Placed<'a> = (&'a Workflow, &'a Node);

/// A check of one version that the other lacks, or has on other terms. Nothing can tell whether those ask for less.
pub fn altered<'a>(own: (&'a Catalog, &'a Workflow), other: (&'a Catalog, &'a Workflow)) -> Option<&'a Node> {
    let is_same = |(ours, node): Placed<'_>, (theirs, twin): Placed<'_>| {
        let mut names = node.texts.iter().flat_map(|text| text.references()).map(|it| &it.path.root);
        let mut playbooks = node.texts.iter().flat_map(|text| text.playbooks()).map(|(name, _)| name);
        let digest = |catalog: &'a Catalog, name| catalog.used_playbook(name).map(|playbook| &playbook.digest);
        TERMS.iter().all(|key| same(&ours.source(node)[key], &theirs.source(twin)[key]))
            && names.all(|name| ours.defaults.get(name) == theirs.defaults.get(name))
            && playbooks.all(|name| digest(own.0, name) == digest(other.0, name))
            && node
                .skill_words()
                .all(|tag| own.0.skill(&tag.name).map(|it| &it.digest) == other.0.skill(&tag.name).map(|it| &it.digest))
    };
    twins(own, other).find(|(check, twin)| !twin.is_some_and(|twin| is_same(*check, twin))).map(|((_, node), _)| node)
}

/// A wait of the standard version whose signal the other takes from further senders.
pub fn with_other_senders<'a>(
    standard: (&'a Catalog, &'a Workflow),
    other: (&'a Catalog, &'a Workflow),
) -> Option<&'a Node> {
    twins(standard, other).find_map(|((_, node), twin)| match (&node.kind, &twin?.1.kind) {
        (Kind::Wait(Event::Signal { senders: named, .. }), Kind::Wait(Event::Signal { senders, .. })) => {
            let takes_others = senders.is_empty() || senders.iter().any(|name| !named.contains(name));
            (takes_others && !named.is_empty()).then_some(node)
        }
        _ => None,
    })
}
