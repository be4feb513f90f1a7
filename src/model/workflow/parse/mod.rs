//! JSON to the typed model. Reading never stops at a fault: it reports all of them, and gives the best model it can.

mod calls;
pub mod checks;
mod condition;
pub mod fields;
mod node;
mod policy;
mod reader;

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use semver::Version;
use serde_json::Value;

pub use self::condition::condition;
use self::fields::{Faults, Fields};
pub use self::node::DISPLAY_KEYS;
use super::condition::slots;
use super::declaration::{self, Declaration};
use super::expression::Expr;
use super::fault::{Flaw, Located, Pointer, SyntaxError};
use super::model::{Kind, Node, Text, Workflow};
use super::names;
use super::schema::Schema;
use super::template::Template;
use super::value::{self, Variable, entries};
use crate::model::limits;

const SCHEMA_VERSION: usize = 1;

/// `prefix` is that of its import.
pub fn workflow(prefix: &str, stem: &str, mut document: Value, faults: &Faults) -> Option<Workflow> {
    let origins = slots::expand(&mut document);
    let workflow = read(prefix, stem, &Fields::of(&document, Pointer::root(), faults)?)?;
    Some(Workflow { document, origins, ..workflow })
}

/// A version as the format writes it: three numbers.
pub fn version(text: &str) -> Option<Version> {
    // Bounded, so that no later bump can overflow.
    let small = |version: &Version| [version.major, version.minor, version.patch].iter().all(|part| *part < 1 << 48);
    Version::parse(text).ok().filter(|version| version.pre.is_empty() && version.build.is_empty() && small(version))
}

fn read(prefix: &str, stem: &str, top: &Fields<'_>) -> Option<Workflow> {
    let faults = top.faults;
    let (title, description, declared) = top.object(top.need("metadata")).as_ref().map(metadata).unwrap_or_default();
    let registry = registry(top);
    let sources = top.items(top.need("nodes"));
    if sources.len() > limits::NODES {
        let message = format!("{} nodes are more than the limit of {}", sources.len(), limits::NODES);
        faults.add(Flaw::Limit, top.at.key("nodes"), message, "move a part into a subgraph");
        return None;
    }
    let read_node =
        |(position, (at, source))| node::read(&Fields::of(source, at, faults)?, position, &registry, prefix);
    let mut nodes: Vec<Node> = sources.into_iter().enumerate().filter_map(read_node).collect();
    let index = link(&mut nodes, faults);
    checks::link(&nodes, faults);
    let start = nodes.iter().position(|node| matches!(node.kind, Kind::Start));

    let initial = start.map(|start| declaration::in_initial_data(top.value, nodes[start].position));
    let declarations: Vec<_> = declaration::in_registry(top.value).chain(initial.unwrap_or_default()).collect();
    let defaults: IndexMap<&str, (&Declaration, &Variable)> =
        declarations.iter().filter_map(|it| Some((it.name.as_str(), (it, it.value.as_ref()?)))).collect();
    let authored = authored(
        prefix,
        defaults.values().map(|(it, default)| (it.value_at(), &*default.value)).collect(),
        &nodes,
        faults,
    );
    let texts = nodes.iter().flat_map(|node| &node.texts).chain(authored.values());
    let mut skills: BTreeSet<_> =
        texts.clone().flat_map(|text| text.skills()).map(|(tag, _)| tag.name.clone()).collect();
    skills.extend(nodes.iter().flat_map(Node::materialized_skills).map(|name| name.inner.clone()));
    let playbooks = texts.flat_map(|text| text.playbooks()).map(|(name, _)| names::playbook(name).to_owned()).collect();
    let calls = nodes.iter().filter_map(|node| Some(node.call()?.child.inner.clone()));
    let mut names = names(stem, top);
    names.iter_mut().for_each(|name| name.inner.insert_str(0, prefix));
    let workflow = Workflow {
        name: names[0].as_str().into(),
        names,
        title,
        description,
        declared: declared.unwrap_or(Version::new(1, 0, 0)),
        document: Value::Null,
        origins: <_>::default(),
        index,
        start,
        teleports: (0..nodes.len()).filter(|index| nodes[*index].is_teleport()).collect(),
        registry,
        defaults: defaults.into_iter().map(|(name, (_, default))| (name.to_owned(), default.clone())).collect(),
        policy: policy::read(top, &declarations),
        declarations,
        reminder: top.string("systemReminder").map(str::to_owned),
        authored,
        playbooks,
        skills,
        prefix: prefix.to_owned(),
        calls: calls.collect(),
        digest: <_>::default(),
        defined: <_>::default(),
        nodes,
    };
    top.object("progress");
    top.accept(&["$schema", "owner", "visibility"]);
    top.finish();
    Some(workflow)
}

fn metadata(fields: &Fields<'_>) -> (String, String, Option<Version>) {
    let text = |key| fields.string(key).unwrap_or_default().to_owned();
    let declared = fields.version(fields.need("version"));
    if let Some(newer) = fields.typed("schemaVersion", "a whole number", value::count).filter(|it| *it > SCHEMA_VERSION)
    {
        let message =
            format!("schemaVersion {newer} is newer than this flowpin reads, which is up to {SCHEMA_VERSION}");
        fields.wrong("schemaVersion", message, "upgrade flowpin");
    }
    if fields.get("description").is_none() {
        fields.need("description");
    }
    (text(fields.need("name")), text("description"), declared)
}

fn names(stem: &str, top: &Fields<'_>) -> Vec<Located<String>> {
    let stem = Located { at: Pointer::root(), inner: stem.to_owned() };
    let given =
        top.located("slug").into_iter().chain([stem]).chain(top.located("id")).chain(top.strings("previousSlugs"));
    let mut names: IndexMap<String, Located<String>> = IndexMap::new();
    for name in given {
        names.entry(name.inner.clone()).or_insert(name);
    }
    if let Some((name, first)) = names.first().filter(|(name, _)| !names::is_valid(name)) {
        top.faults.add(Flaw::Id, &first.at, format!("`{name}` can't be the name of a workflow"), names::RULE);
    }
    names.into_values().collect()
}

fn registry(top: &Fields<'_>) -> IndexMap<String, Schema> {
    let Some(registry) = top.object("variableRegistry") else { return IndexMap::new() };
    let entry = |(name, entry): (&String, &Value)| {
        Fields::of(entry, registry.at.key(name), top.faults)?;
        Some((name.clone(), Schema::new(entry.clone())))
    };
    entries(registry.value).filter_map(entry).collect()
}

/// Resolves every edge, and gives the position of each id.
fn link(nodes: &mut [Node], faults: &Faults) -> HashMap<String, usize> {
    let mut index = HashMap::with_capacity(nodes.len());
    for (position, node) in nodes.iter().enumerate() {
        if *index.entry(node.id.clone()).or_insert(position) != position {
            let message = format!("two nodes have the id `{}`", node.id);
            faults.add(Flaw::DuplicateId, node.at().key("id"), message, "rename one of them");
        }
    }
    for edge in nodes.iter_mut().flat_map(|node| &mut node.edges) {
        edge.target = index.get(&edge.to).copied();
    }
    index
}

/// The strings with tags in defaults and expression literals, parsed now so that a step parses nothing.
fn authored<'a>(
    prefix: &str,
    defaults: Vec<(Pointer, &'a Value)>,
    nodes: &'a [Node],
    faults: &Faults,
) -> IndexMap<String, Text> {
    let mut pending = defaults;
    let statements = || nodes.iter().flat_map(|node| &node.routing.expressions);
    for statement in statements() {
        pending.extend(statement.value.atoms().into_iter().filter_map(|atom| match atom {
            Expr::Literal(value) => Some((statement.at.clone(), value)),
            _ => None,
        }));
    }
    let mut texts = IndexMap::new();
    while let Some((at, value)) = pending.pop() {
        match value {
            Value::String(text) if text.contains("{{") => {
                let (template, errors) = Template::parse_in(prefix, text);
                // An error's span counts from the start of the literal, but is reported within the whole statement.
                let statement = statements().find(|it| !errors.is_empty() && it.at == at);
                let offset = statement.and_then(|statement| statement.source.find(text)).unwrap_or(0);
                for error in errors {
                    let span = offset + error.span.start..offset + error.span.end;
                    faults.push(SyntaxError { span, ..error }.within(Flaw::Template, &at));
                }
                texts.insert(text.clone(), Located { at, inner: template });
            }
            Value::Array(items) => {
                pending.extend(items.iter().enumerate().map(|(index, item)| (at.index(index), item)))
            }
            Value::Object(fields) => pending.extend(fields.iter().map(|(key, value)| (at.key(key), value))),
            _ => {}
        }
    }
    texts
}
