//! Every path that a workflow reads, with its place.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use crate::model::workflow::condition::Condition;
use crate::model::workflow::fault::{Located, Place, Pointer};
use crate::model::workflow::model::{Notify, Text};
use crate::model::workflow::path::Path;
use crate::model::workflow::template::Template;
use crate::model::workflow::{Catalog, Kind, Node, Workflow, names};

pub struct Read<'a> {
    pub path: Cow<'a, Path>,
    pub site: Site<'a>,
    /// The node that reads it, where the path is written in that node's own fields.
    pub node: Option<usize>,
    /// The path is only tested, or stands behind a test, so it may be unset.
    pub guarded: bool,
    /// Inside `#each`, the name may be a field of the item.
    pub in_each: bool,
    /// The list of the `{{list[{i}]}}` that this is part of. Without that list the tag is plain text.
    pub list: Option<&'a Path>,
    at: &'a Pointer,
    span: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Site<'a> {
    Template,
    /// A `chatId`. The agent never sees it, and a notification that fails stops no run.
    Chat,
    /// The statement at this position of the node's `expressions`.
    Expression(usize),
    Case,
    HumanGate,
    /// An `inputMapping`, an `each`, or the source of a batch of notes.
    Source,
    FinalOutput,
    /// A default, `initialData` or a string literal, with this text.
    Authored(&'a str),
    /// The playbook of this name. The place is the tag that leads to it.
    Playbook(&'a str),
}

impl Site<'_> {
    /// Whether the tags inside an authored value are rendered when it is read here. Expressions and tests take it as it is.
    pub fn expands_templates(self) -> bool {
        !matches!(self, Self::Expression(_) | Self::Case | Self::HumanGate)
    }

    /// Says which playbook a message is about, since its place is only the tag that leads there.
    pub fn qualify(self, message: String) -> String {
        match self {
            Self::Playbook(name) => format!("in the playbook `{name}`, {message}"),
            _ => message,
        }
    }
}

impl<'a> Read<'a> {
    fn new(path: &'a Path, site: Site<'a>, node: Option<usize>, at: &'a Pointer) -> Self {
        Self { path: Cow::Borrowed(path), site, node, guarded: false, in_each: false, list: None, at, span: None }
    }

    /// Whether the read goes wrong without a value.
    pub fn is_required(&self) -> bool {
        !self.guarded && !self.in_each
    }

    /// Whether this may be a read of a field of a node's answer, under the node's id or by its bare name.
    pub fn is_of(&self, node: &Node, field: &str) -> bool {
        self.path.root == field || self.path.root == node.id && self.path.field() == Some(field)
    }

    pub fn place(&self) -> Place {
        self.span.clone().map_or_else(|| self.at.into(), |span| Place::Within(self.at.clone(), span))
    }
}

pub fn of<'a>(catalog: &'a Catalog, workflow: &'a Workflow) -> Vec<Read<'a>> {
    let mut reads = Vec::new();
    for (index, node) in workflow.nodes.iter().enumerate() {
        of_node(node, Some(index), &mut reads);
    }
    for text in workflow.authored.values() {
        let site = Site::Authored(text.source());
        reads.extend(of_template(text, site, None, &text.at, |span| span_in_file(workflow, text, span)));
    }
    let mut seen = HashSet::new();
    for text in workflow.texts() {
        for (name, tag) in text.playbooks() {
            let mut pending = vec![names::playbook(name)];
            while let Some(name) = pending.pop() {
                let Some(playbook) = seen.insert(name).then(|| catalog.playbook(name)).flatten() else { continue };
                let tag = span_in_file(workflow, text, tag.clone());
                reads.extend(of_template(&playbook.body, Site::Playbook(name), None, &text.at, |_| tag.clone()));
                pending.extend(playbook.body.playbooks().map(|(name, _)| names::playbook(name)));
            }
        }
    }
    reads
}

/// A span of a text as a span of the JSON string that holds it. They differ for a literal in an expression.
pub fn span_in_file(workflow: &Workflow, text: &Text, span: Range<usize>) -> Range<usize> {
    let holder = workflow.document.pointer(&text.at.to_string()).and_then(|value| value.as_str());
    let shifted = holder.filter(|holder| holder.len() != text.source().len());
    let offset = shifted.and_then(|holder| holder.find(text.source())).unwrap_or(0);
    span.start + offset..span.end + offset
}

fn of_node<'a>(node: &'a Node, index: Option<usize>, reads: &mut Vec<Read<'a>>) {
    let all = |path: &'a Path, site, at| path.with_indexes().into_iter().map(move |it| Read::new(it, site, index, at));
    let chat = match &node.kind {
        Kind::Notify(Notify { telegram: Some(telegram), .. }) => telegram.chat.as_ref().map(|chat| &chat.at),
        _ => None,
    };
    for text in &node.texts {
        let site = if chat == Some(&text.at) { Site::Chat } else { Site::Template };
        reads.extend(of_template(text, site, index, &text.at, |span| span));
    }
    for (position, statement) in node.routing.expressions.iter().enumerate() {
        for (path, span) in statement.value.paths() {
            let paths = all(path, Site::Expression(position), &statement.at);
            reads.extend(paths.map(|read| Read { span: Some(span.clone()), ..read }));
        }
    }
    let probes = node.conditions().flat_map(Condition::paths).filter(|(_, probed)| *probed);
    let probed: HashSet<&str> = probes.map(|(path, _)| path.root.as_str()).collect();
    for (position, condition) in node.conditions().enumerate() {
        let site = if position < node.routing.cases.len() { Site::Case } else { Site::HumanGate };
        // `and` and `or` stop early, so each test guards those after it.
        for (rank, leaf) in condition.leaves().into_iter().enumerate() {
            let paths = leaf.paths().flat_map(|(path, _)| all(path, site, &path.at));
            reads.extend(paths.map(|read| Read { guarded: rank > 0 || probed.contains(&*read.path.root), ..read }));
        }
    }
    match &node.kind {
        _ if let Some(call) = node.call() => {
            reads.extend(call.inputs.iter().flat_map(|it| all(&it.from, Site::Source, &it.at)))
        }
        Kind::WriteNotes { source } => reads.extend(all(source, Site::Source, &source.at)),
        Kind::End { output, .. } => reads.extend(output.iter().map(|Located { at, inner }| {
            let path = Path::parse(inner).unwrap_or_else(|| Path { root: inner.clone(), segments: Vec::new() });
            let path = Cow::Owned(path);
            let site = Site::FinalOutput;
            Read { path, site, node: index, guarded: true, in_each: false, list: None, at, span: None }
        })),
        _ => {}
    }
}

fn of_template<'a>(
    template: &'a Template,
    site: Site<'a>,
    node: Option<usize>,
    at: &'a Pointer,
    place: impl Fn(Range<usize>) -> Range<usize>,
) -> Vec<Read<'a>> {
    let mut reads = Vec::new();
    // The references of one tag share its span, and its own path comes before its indexes.
    for tag in template.references().chunk_by(|a, b| a.span == b.span) {
        reads.extend(tag.iter().map(|reference| Read {
            guarded: reference.is_guarded(),
            in_each: reference.in_each,
            list: reference.optional.then_some(tag[0].path),
            span: Some(place(reference.span.clone())),
            ..Read::new(reference.path, site, node, at)
        }));
    }
    reads
}
