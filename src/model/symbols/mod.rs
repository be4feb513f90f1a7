//! Where each name is declared and used, across the files of a catalog. Renaming and the editor both read this.

mod collect;
pub mod complete;
mod describe;
mod scenario;
mod scope;
mod trial;
mod workflow;

use std::collections::HashMap;
use std::ops::Range;

use self::collect::Collector;
pub use self::describe::describe;
pub use self::scope::Scope;
use super::check::Locator;
use super::ids::WorkflowId;
use super::workflow::fault::{Place, Pointer};
use super::workflow::file::Body;
use super::workflow::{Catalog, File, Workflow};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Symbol {
    Node(WorkflowId, String),
    /// A global, together with every field of that name that the workflow's nodes store.
    Variable(WorkflowId, String),
    Playbook(String),
    Skill(String),
    Workflow(WorkflowId),
}

/// In the order in which they count as a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Declares,
    Sets,
    Reads,
}

/// The text that a name stands in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Value(Pointer),
    Key(Pointer),
    File,
}

/// What the files don't show about a mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// A node's results are taken whole, so its fields may be read under another name.
    Copied,
    /// Inside an `#each` over a list of unknown items, the name may be a field of the item.
    InLoop,
}

/// One place where a name is written.
#[derive(Clone, Debug)]
pub struct Mention<'a> {
    pub symbol: Symbol,
    pub usage: Usage,
    pub file: &'a File,
    pub holder: Holder,
    /// The name's bytes within the holder.
    pub span: Range<usize>,
    pub doubt: Option<Doubt>,
    /// The node whose field this is, by its position in the file.
    field_of: Option<usize>,
}

pub struct Index<'a> {
    pub catalog: &'a Catalog,
    /// The workflows whose own texts lead to each playbook.
    users: HashMap<&'a str, Vec<&'a Workflow>>,
}

impl Symbol {
    /// The workflow and the name of a node or a variable.
    pub fn in_workflow(&self) -> Option<(&WorkflowId, &str)> {
        match self {
            Self::Node(workflow, name) | Self::Variable(workflow, name) => Some((workflow, name)),
            Self::Playbook(_) | Self::Skill(_) | Self::Workflow(_) => None,
        }
    }
}

impl Mention<'_> {
    /// The name's bytes in the file's text. The locator must be that of the same file.
    pub fn locate(&self, locator: &Locator<'_>) -> Range<usize> {
        match &self.holder {
            Holder::File => self.span.clone(),
            Holder::Value(at) => locator.span(&Place::Within(at.clone(), self.span.clone())),
            Holder::Key(at) => {
                let token = locator.span(&Place::Key(at.clone()));
                let key = at.segments().last().unwrap_or_default();
                match self.file.text.get(token.clone()).and_then(|written| written.find(&key)) {
                    Some(start) => token.start + start + self.span.start..token.start + start + self.span.end,
                    // It is written with escapes, so all that is between its quotes stands for the name.
                    None if token.len() > 2 => token.start + 1..token.end - 1,
                    None => token,
                }
            }
        }
    }
}

impl<'a> Index<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let mut users: HashMap<&str, Vec<&Workflow>> = HashMap::new();
        for workflow in catalog.workflows() {
            for playbook in catalog.playbooks_from(workflow.playbooks.iter().map(String::as_str).collect()) {
                users.entry(playbook).or_default().push(workflow);
            }
        }
        Self { catalog, users }
    }

    /// The workflows whose variables a playbook sees.
    pub fn users_of(&self, playbook: &str) -> &[&'a Workflow] {
        self.users.get(playbook).map_or(&[], Vec::as_slice)
    }

    /// A tag of a playbook is a mention for each workflow that uses the playbook.
    pub fn in_file(&self, file: &'a File) -> Vec<Mention<'a>> {
        let mut found = Collector::new(file);
        match &file.body {
            Body::Workflow(it) => workflow::collect(self.catalog, it, &mut found),
            Body::Scenario(it) => scenario::collect(self.catalog, it, &mut found),
            Body::Trial(it) => trial::collect(self.catalog, it, &mut found),
            Body::Skill(skill) => {
                found.add(Symbol::Skill(skill.name.clone()), Usage::Declares, &Holder::File, 0..0);
            }
            Body::Playbook(playbook) => {
                found.add(Symbol::Playbook(playbook.name.clone()), Usage::Declares, &Holder::File, 0..0);
                let start = playbook.in_file(0..0).start;
                found.included_names(&Holder::File, &playbook.body, start);
                for user in self.users_of(&playbook.name) {
                    let mut own = Collector::new(file);
                    own.value_tags(&Scope::new(user), &Holder::File, &playbook.body, start);
                    // Go's `{{end}}` is not the node of that name.
                    let is_foreign = |it: &Mention<'_>| matches!(&it.symbol, Symbol::Node(_, id) if !user.defined_names().contains(id));
                    found.mentions.extend(own.mentions.into_iter().filter(|it| !is_foreign(it)));
                }
            }
            _ => {}
        }
        found.mentions
    }

    /// The mentions of any of the symbols, file by file.
    pub fn mentions(&self, symbols: &[Symbol]) -> Vec<Mention<'a>> {
        let files = self.catalog.files().iter().filter(|file| symbols.iter().any(|it| self.may_mention(file, it)));
        files.flat_map(|file| self.in_file(file)).filter(|mention| symbols.contains(&mention.symbol)).collect()
    }

    /// Whether the file is one that can use the symbol at all.
    pub fn may_mention(&self, file: &File, symbol: &Symbol) -> bool {
        let Some((owner, _)) = symbol.in_workflow() else { return true };
        let is_owner = |name: &str| self.catalog.workflow(name).is_some_and(|it| it.name == *owner);
        let leads_to_owner = |name: &str| {
            let reaches = |tested: &Workflow| self.catalog.reach(tested).workflows.contains_key(owner.as_str());
            is_owner(name) || self.catalog.workflow(name).is_some_and(|tested| reaches(tested))
        };
        match &file.body {
            Body::Workflow(it) => it.name == *owner || it.calls.iter().any(|name| is_owner(name)),
            Body::Playbook(it) => self.users_of(&it.name).iter().any(|user| user.name == *owner),
            Body::Scenario(it) => leads_to_owner(&it.workflow),
            Body::Trial(it) => leads_to_owner(&it.workflow),
            _ => false,
        }
    }

    /// The mentions that touch an offset of the file's text, each with its bytes.
    pub fn at(&self, file: &'a File, offset: usize) -> Vec<(Mention<'a>, Range<usize>)> {
        let locator = Locator::new(file);
        let located = self.in_file(file).into_iter().map(|mention| (mention.locate(&locator), mention));
        let touching = located.filter(|(span, _)| !span.is_empty() && (span.start..=span.end).contains(&offset));
        touching.map(|(span, mention)| (mention, span)).collect()
    }

    /// Where the name is declared, or else where it is set. `node.field` leads to that node's field.
    pub fn definitions(&self, of: &Mention<'_>) -> Vec<Mention<'a>> {
        let mut found = self.mentions(std::slice::from_ref(&of.symbol));
        found.retain(|it| it.usage != Usage::Reads);
        if of.usage == Usage::Reads && of.field_of.is_some() && found.iter().any(|it| it.field_of == of.field_of) {
            found.retain(|it| it.field_of == of.field_of);
        }
        let best = found.iter().map(|it| it.usage).min();
        found.retain(|it| Some(it.usage) == best);
        found
    }
}
