//! Which node of one workflow is which node of another, also across a change of id.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::model::workflow::value::{self, Object, entries};
use crate::model::workflow::{Node, Workflow};

/// The share of words that two texts must have in common to count as one text, edited.
pub const ALIKE: f64 = 0.5;
/// How many of the edges that led to a removed node are followed in search of its new id.
const MOST_LEADS: usize = 4;

/// The distinct words of a text.
#[derive(Default)]
pub struct Vocabulary<'a>(HashSet<&'a str>);

impl<'a> Vocabulary<'a> {
    pub fn of(text: &'a str) -> Self {
        Self(text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect())
    }

    /// From 0, nothing shared, to 1. It costs as much as the smaller of the two.
    pub fn likeness(&self, other: &Self) -> f64 {
        2.0 * self.0.intersection(&other.0).count() as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }

    fn add(&mut self, value: &'a Value) {
        match value {
            Value::String(text) => self.0.extend(Self::of(text).0),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.add(field)),
            _ => {}
        }
    }
}

pub struct Pairing<'a> {
    pub before: &'a Workflow,
    pub after: &'a Workflow,
    /// Old id to new id, and the reverse, for renamed nodes.
    forward: HashMap<&'a str, &'a str>,
    backward: HashMap<&'a str, &'a str>,
}

/// A connection that was added, removed or pointed elsewhere.
pub struct Reroute<'a> {
    pub key: &'a str,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

impl<'a> Pairing<'a> {
    pub fn new(before: &'a Workflow, after: &'a Workflow) -> Self {
        let mut pairing = Self { before, after, forward: HashMap::new(), backward: HashMap::new() };
        pairing.pair_by_body();
        pairing.pair_by_place();
        pairing
    }

    pub fn new_id(&self, old: &'a str) -> &'a str {
        self.forward.get(old).unwrap_or(&old)
    }

    pub fn old_node(&self, new: &Node) -> Option<&'a Node> {
        self.before.node(self.backward.get(new.id.as_str()).copied().unwrap_or(&new.id))
    }

    pub fn removed(&self) -> impl Iterator<Item = &'a Node> {
        self.before.nodes.iter().filter(|old| self.after.node(self.new_id(&old.id)).is_none())
    }

    fn added(&self) -> impl Iterator<Item = &'a Node> {
        self.after.nodes.iter().filter(|new| self.old_node(new).is_none())
    }

    /// An edge that only follows its target to a new id is not among these.
    pub fn reroutes(&self, old: Option<&'a Node>, new: Option<&'a Node>) -> Vec<Reroute<'a>> {
        let edges = |node: Option<&'a Node>| node.into_iter().flat_map(|node| &node.edges);
        let targets = |node| edges(node).map(|edge| (edge.key.as_str(), edge.to.as_str())).collect::<HashMap<_, _>>();
        let from = targets(old);
        let to = targets(new);
        let keys = edges(new).chain(edges(old).filter(|edge| !to.contains_key(edge.key.as_str())));
        keys.map(|edge| edge.key.as_str())
            .map(|key| Reroute { key, from: from.get(key).copied(), to: to.get(key).copied() })
            .filter(|route| route.from.map(|id| self.new_id(id)) != route.to)
            .collect()
    }

    fn pair(&mut self, old: &'a Node, new: &'a Node) {
        self.forward.insert(&old.id, &new.id);
        self.backward.insert(&new.id, &old.id);
    }

    /// One node went and one came that says exactly the same.
    fn pair_by_body(&mut self) {
        let digest = |workflow, node: &Node| {
            let fields: Object = body(workflow, node).map(|(key, value)| (key.clone(), value.clone())).collect();
            (node.type_name.clone(), value::digest(&fields.into()))
        };
        let mut groups: HashMap<_, (Vec<&Node>, Vec<&Node>)> = HashMap::new();
        self.removed().for_each(|old| groups.entry(digest(self.before, old)).or_default().0.push(old));
        self.added().for_each(|new| groups.entry(digest(self.after, new)).or_default().1.push(new));
        for (old, new) in groups.values() {
            if let ([old], [new]) = (old.as_slice(), new.as_slice()) {
                self.pair(old, new);
            }
        }
    }

    /// An edge that led to a removed node now leads to an added one of the same type that says much the same.
    fn pair_by_place(&mut self) {
        let vocabulary = |workflow, node| {
            let mut words = Vocabulary::default();
            body(workflow, node).for_each(|(_, value)| words.add(value));
            words
        };
        let mut added: HashMap<&str, _> =
            self.added().map(|new| (new.id.as_str(), (new, vocabulary(self.after, new)))).collect();
        let mut leads: HashMap<&str, Vec<&str>> = HashMap::new();
        for route in self.after.nodes.iter().flat_map(|new| self.reroutes(self.old_node(new), Some(new))) {
            if let (Some(from), Some(to)) = (route.from, route.to) {
                leads.entry(from).or_default().push(to);
            }
        }
        for old in self.removed().collect::<Vec<_>>() {
            let words = vocabulary(self.before, old);
            let candidates = leads.get(old.id.as_str()).into_iter().flatten().take(MOST_LEADS);
            let found = candidates
                .filter_map(|id| added.get(id))
                .find(|(new, theirs)| new.type_name == old.type_name && words.likeness(theirs) > ALIKE);
            if let Some(&(new, _)) = found {
                added.remove(new.id.as_str());
                self.pair(old, new);
            }
        }
    }
}

/// What a node says, apart from what it is and where it stands in the graph.
fn body<'a>(workflow: &'a Workflow, node: &Node) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    entries(workflow.source(node))
        .filter(|(key, value)| !value.is_null() && !matches!(key.as_str(), "id" | "type" | "connections"))
}
