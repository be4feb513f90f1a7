//! The mentions inside one string: a path, or a template.

use std::ops::Range;

use super::scope::{Scope, is_fixed_field};
use super::{Doubt, Holder, Mention, Symbol, Usage};
use crate::model::workflow::flow::writes;
use crate::model::workflow::path::{Hyphen, Path};
use crate::model::workflow::template::Template;
use crate::model::workflow::{File, Node, names};

pub struct Collector<'a> {
    pub file: &'a File,
    pub mentions: Vec<Mention<'a>>,
}

/// A string, and how the paths in it are read.
#[derive(Clone, Copy)]
pub struct Reading<'r> {
    pub scope: &'r Scope<'r>,
    pub holder: &'r Holder,
    pub text: &'r str,
    /// Where the text starts in the holder.
    pub shift: usize,
    pub usage: Usage,
    /// The node whose answer is read by bare name, in its own expressions and cases.
    pub answer: Option<&'r Node>,
    /// The lists of the `#each` blocks around it.
    pub lists: &'r [&'r Path],
}

impl<'r> Reading<'r> {
    pub fn of(scope: &'r Scope<'r>, holder: &'r Holder, text: &'r str) -> Self {
        Self { scope, holder, text, shift: 0, usage: Usage::Reads, answer: None, lists: &[] }
    }
}

impl<'a> Collector<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, mentions: Vec::new() }
    }

    pub fn add(&mut self, symbol: Symbol, usage: Usage, holder: &Holder, span: Range<usize>) -> &mut Mention<'a> {
        let holder = holder.clone();
        self.mentions.push_mut(Mention { symbol, usage, file: self.file, holder, span, doubt: None, field_of: None })
    }

    /// A node's id or a variable's name that fills its holder.
    pub fn name(&mut self, symbol: Symbol, usage: Usage, holder: Holder) -> &mut Mention<'a> {
        let length = symbol.in_workflow().map_or(0, |(_, name)| name.len());
        self.add(symbol, usage, &holder, 0..length)
    }

    /// The path that starts at this offset of the text.
    pub fn path(&mut self, reading: Reading<'_>, start: usize) {
        let rest = reading.text.get(start..).unwrap_or_default();
        let Some((path, _)) = Path::prefix(rest, Hyphen::InName) else { return };
        for chain in path.chains(reading.text, start) {
            let name = |index: usize| chain.get(index).map(|span| &reading.text[span.clone()]);
            if (name(0), name(1)) == (Some("context"), Some("variables")) {
                self.chain(Reading { answer: None, lists: &[], ..reading }, &chain[2..]);
            } else {
                self.chain(reading, &chain);
            }
        }
    }

    fn chain(&mut self, reading: Reading<'_>, chain: &[Range<usize>]) {
        let Reading { scope, holder, text, shift, usage, answer, lists } = reading;
        let shifted = |span: &Range<usize>| span.start + shift..span.end + shift;
        let Some(first) = chain.first() else { return };
        let root = &text[first.clone()];
        if lists.iter().any(|list| root == "this" || scope.items_have(list, root)) {
            return;
        }
        let stores = |node: &Node, name: &str| writes::fields(node).iter().any(|(field, _)| *field == name);
        if let Some(node) = answer.filter(|node| stores(node, root)) {
            let mention = self.add(scope.variable(root), usage, holder, shifted(first));
            mention.field_of = (!scope.workflow.declares(root)).then_some(node.position);
            return;
        }
        let Some(node) = scope.workflow.node(root) else {
            let mention = self.add(scope.variable(root), usage, holder, shifted(first));
            mention.doubt = lists.iter().any(|list| !scope.knows_items(list)).then_some(Doubt::InLoop);
            return;
        };
        // A global that is named like a node takes the place of the node's results.
        let field = chain.get(1).filter(|it| !scope.is_global(root) || stores(node, &text[(*it).clone()]));
        let symbol = if field.is_none() && scope.is_global(root) { scope.variable(root) } else { scope.node(root) };
        self.add(symbol, usage, holder, shifted(first)).doubt = (chain.len() == 1).then_some(Doubt::Copied);
        if let Some(span) = field.filter(|it| !is_fixed_field(node, &text[(*it).clone()])) {
            self.add(scope.variable(&text[span.clone()]), usage, holder, shifted(span)).field_of = Some(node.position);
        }
    }

    /// A template that starts at `shift` in its holder.
    pub fn template(&mut self, scope: &Scope<'_>, holder: &Holder, template: &Template, shift: usize) {
        self.included_names(holder, template, shift);
        self.value_tags(scope, holder, template, shift);
    }

    /// Its playbooks and skills.
    pub fn included_names(&mut self, holder: &Holder, template: &Template, shift: usize) {
        let playbooks = template
            .playbooks()
            .map(|(name, tag)| (Symbol::Playbook(names::playbook(name).to_owned()), "{{playbook:", tag));
        let skills = template.skills().map(|(skill, tag)| (Symbol::Skill(skill.name.clone()), "{{skill:", tag));
        for (symbol, opening, tag) in playbooks.chain(skills) {
            self.add(symbol, Usage::Reads, holder, shift + tag.start + opening.len()..shift + tag.end - "}}".len());
        }
    }

    pub fn value_tags(&mut self, scope: &Scope<'_>, holder: &Holder, template: &Template, shift: usize) {
        let text = template.source();
        let mut loops: Vec<&Path> = Vec::new();
        for references in template.references().chunk_by(|a, b| a.span == b.span) {
            let first = &references[0];
            let is_loop = |guard: &&Path| loops.iter().any(|list| std::ptr::eq(*list, *guard));
            let lists: Vec<&Path> = first.guards.iter().copied().filter(is_loop).collect();
            let tag = &text[first.span.clone()];
            for start in path_starts(tag) {
                let reading = Reading { shift, lists: &lists, ..Reading::of(scope, holder, text) };
                self.path(reading, first.span.start + start);
            }
            if tag.starts_with("{{#each") {
                loops.push(first.path);
            }
        }
    }
}

/// Where the paths of a well-formed tag start.
fn path_starts(tag: &str) -> Vec<usize> {
    if tag.starts_with("{{#") {
        let argument = tag.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        return vec![tag.len() - argument.len()];
    }
    let skipped = usize::from(tag.starts_with("{{note:"));
    tag.match_indices("{{").skip(skipped).map(|(at, braces)| at + braces.len()).collect()
}
