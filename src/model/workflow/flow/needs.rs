//! The values that a run must already hold when it arrives at a node.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::reads::{Read, Site};
use super::writes::{self, Writes, Written};
use crate::model::workflow::expression::Expr;
use crate::model::workflow::path::{Bindings, Path};
use crate::model::workflow::template::{Reference, Template};
use crate::model::workflow::{Catalog, Kind, Node, Workflow};

/// How many reads inside one default [`certain`] follows. It keeps a long default that many nodes print linear.
const READS_PER_DEFAULT: usize = 200;

pub struct Need<'a> {
    pub node: usize,
    pub path: Cow<'a, Path>,
    /// The node's own read that leads to it. A playbook or a file that the node includes has none.
    pub read: Option<&'a Read<'a>>,
}

impl Need<'_> {
    /// Whether only a comparison looks at the value, so that nothing prints or fails without it.
    pub fn is_of_condition(&self) -> bool {
        self.read.is_some_and(|read| matches!(read.site, Site::Case | Site::HumanGate))
    }
}

/// What the file alone proves a node to need: its own reads, and those of a default that it prints and nothing replaces.
pub fn certain<'a>(workflow: &Workflow, reads: &'a [Read<'a>], writes: &Writes<'_>) -> Vec<Need<'a>> {
    let required = || reads.iter().filter(|read| read.is_required());
    let mut inside_defaults: HashMap<&str, Vec<&Path>> = HashMap::new();
    for read in required() {
        if let Site::Authored(text) = read.site {
            inside_defaults.entry(text).or_default().push(&read.path);
        }
    }
    let mut needs = Vec::new();
    for read in required() {
        let Some(node) = read.node else { continue };
        needs.extend(direct(workflow, read));
        if read.site == Site::Template && writes.of(&read.path.root).is_empty() {
            let default = workflow.defaults.get(&read.path.root).and_then(|default| default.value.as_str());
            let paths = default.and_then(|text| inside_defaults.get(text)).into_iter().flatten();
            let need = |path: &&'a Path| Need { node, path: Cow::Borrowed(*path), read: Some(read) };
            needs.extend(paths.take(READS_PER_DEFAULT).map(need));
        }
    }
    needs
}

/// What a node may need in a run that holds these values: its own reads, and those of every playbook, default and
/// string literal that its rendering may include, at any depth.
pub fn possible<'a>(
    catalog: &Catalog,
    workflow: &Workflow,
    reads: &'a [Read<'a>],
    writes: &Writes<'_>,
    held: &dyn Bindings,
) -> Vec<Need<'a>> {
    let mut needs: Vec<_> = reads.iter().filter_map(|read| direct(workflow, read)).collect();
    let mut rendered: HashMap<usize, Vec<&Path>> = HashMap::new();
    for read in reads.iter().filter(|read| read.site.expands_templates()) {
        if let Some(node) = read.node {
            rendered.entry(node).or_default().push(&read.path);
        }
    }
    for (index, node) in workflow.nodes.iter().enumerate() {
        let mut included = Included { catalog, workflow, writes, held, seen: HashSet::new(), pending: Vec::new() };
        included.add_of_node(node);
        rendered.get(&index).into_iter().flatten().for_each(|path| included.add_values_of(path));
        let paths = included.paths(|reference| !reference.is_guarded() && !reference.in_each).into_iter();
        needs.extend(paths.map(|path| Need { node: index, path: Cow::Owned(path), read: None }));
    }
    needs
}

/// Every path that a text may print or test in a run that holds these values, also in what it includes.
pub fn printed(
    catalog: &Catalog,
    workflow: &Workflow,
    text: &Template,
    writes: &Writes<'_>,
    held: &dyn Bindings,
) -> Vec<Path> {
    let mut included = Included { catalog, workflow, writes, held, seen: HashSet::new(), pending: Vec::new() };
    included.add(text.clone());
    included.paths(|_| true)
}

fn direct<'a>(workflow: &Workflow, read: &'a Read<'a>) -> Option<Need<'a>> {
    let node = read.node?;
    let is_needed = read.is_required() && !is_set_by_reader(&workflow.nodes[node], read);
    is_needed.then(|| Need { node, path: Cow::Borrowed(&*read.path), read: Some(read) })
}

/// Whether the node's own answer or an earlier statement sets the name before this read.
fn is_set_by_reader(node: &Node, read: &Read<'_>) -> bool {
    let statements = match read.site {
        Site::Expression(position) => &node.routing.expressions[..position],
        Site::Case => &node.routing.expressions,
        _ => return false,
    };
    let name = read.path.root.as_str();
    node.id == name
        || writes::fields(node).iter().any(|(field, _)| *field == name)
        || statements.iter().any(|statement| statement.target.as_deref() == Some(name))
}

/// The templates that one node's rendering includes.
struct Included<'a> {
    catalog: &'a Catalog,
    workflow: &'a Workflow,
    writes: &'a Writes<'a>,
    held: &'a dyn Bindings,
    /// The sources of the templates that were added, since they may include each other.
    seen: HashSet<String>,
    pending: Vec<Template>,
}

impl Included<'_> {
    fn paths(mut self, is_wanted: impl Fn(&Reference<'_>) -> bool) -> Vec<Path> {
        let mut paths = Vec::new();
        while let Some(template) = self.pending.pop() {
            self.add_playbooks_of(&template);
            for reference in template.references() {
                self.add_values_of(reference.path);
                let is_foreign = template.is_playbook() && !self.workflow.defines(reference.path);
                if is_wanted(&reference) && !is_foreign {
                    paths.push(reference.path.clone());
                }
            }
        }
        paths
    }

    fn add(&mut self, template: Template) {
        if self.seen.insert(template.source().to_owned()) {
            self.pending.push(template);
        }
    }

    fn add_of_node(&mut self, node: &Node) {
        node.texts.iter().for_each(|text| self.add_playbooks_of(text));
        if let Kind::Materialize { files, .. } = &node.kind {
            let registry = &self.workflow.registry;
            let bodies = files.iter().filter_map(|file| registry.get(file.from.as_ref()?.as_str()));
            bodies.filter_map(|entry| entry.shown.get("default")).for_each(|body| self.add_strings_of(body));
        }
    }

    fn add_playbooks_of(&mut self, template: &Template) {
        for playbook in template.playbooks().filter_map(|(name, _)| self.catalog.used_playbook(name)) {
            self.add(playbook.body.clone());
        }
    }

    /// Adds the authored texts that the path may stand for: its value now, and what expressions may assign to it.
    fn add_values_of(&mut self, path: &Path) {
        let mut sources = vec![path];
        let mut followed = HashSet::new();
        while let Some(path) = sources.pop() {
            if let Some(found) = path.resolve_segments(self.held, path.fixed_segments()).filter(|found| found.authored)
            {
                self.add_strings_of(&found.value);
            }
            if !followed.insert(&path.root) {
                continue;
            }
            for write in self.writes.of(&path.root) {
                let Written::Expression(expression) = write.value else { continue };
                for atom in expression.atoms() {
                    match atom {
                        Expr::Literal(value) => self.add_strings_of(value),
                        Expr::Path(copied, _) => sources.push(copied),
                        _ => {}
                    }
                }
            }
        }
    }

    fn add_strings_of(&mut self, value: &Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) if text.contains("{{") => self.add(self.workflow.template_of(text)),
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values()),
                _ => {}
            }
        }
    }
}
