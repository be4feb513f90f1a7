//! Renaming a node or a variable in every file that uses it, or in none.

mod document;
mod guards;
mod text;

use std::sync::Arc;

use super::{FileChange, edited, ensure_ours};
use crate::model::check::{Diagnostic, Locator};
use crate::model::error::{Error, Result};
use crate::model::symbols::{Doubt, Index, Mention, Scope, Symbol, Usage};
use crate::model::words;
use crate::model::workflow::file::{Role, decode, with_mark_of};
use crate::model::workflow::{Catalog, File, InMemory, Inventory, Item, Workflow};

pub struct Renamed {
    /// `node`, `variable`, or both where they had one name.
    pub what: &'static str,
    /// Each changed file's path, and how many places in it changed.
    pub places: Vec<(String, usize)>,
    /// The files afterwards.
    pub catalog: Arc<Catalog>,
    /// The paths and lines where the old name still stands as a word, such as in prose or a comment.
    pub remaining: Vec<(String, usize)>,
    /// The paths and lines where it was renamed inside an `#each`, and may have been a field of the item.
    pub in_loops: Vec<(String, usize)>,
    /// Those that the new name brings.
    pub warnings: Vec<Diagnostic>,
}

impl Renamed {
    pub fn files(&self) -> impl Iterator<Item = &Arc<File>> {
        self.places.iter().filter_map(|(path, _)| self.catalog.file(path))
    }

    /// `stored` gives a file's present bytes, whose byte order mark and line ends are kept.
    pub fn changes(&self, stored: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Vec<FileChange>> {
        let change = |file: &Arc<File>| {
            let old = stored(&file.path)?;
            let text = match file.role {
                Role::Playbook => text::with_line_ends_of(&decode(&old).0, &file.text),
                _ => file.text.clone(),
            };
            Ok(FileChange { path: file.path.clone(), content: Some(with_mark_of(&old, &text)) })
        };
        self.files().map(change).collect()
    }
}

/// The items that a rename in a workflow has to load: those that lead to it or to its playbooks, and those that don't parse.
pub fn related<'a>(inventory: &'a Inventory, workflow: &str) -> impl Iterator<Item = &'a Item> {
    let owner = inventory.workflow_outline(workflow);
    let own_playbooks = owner.map(|owner| inventory.names_reached(owner).1).unwrap_or_default();
    let is_owner = move |name: &str| inventory.workflow_outline(name).map(|it| &it.name) == owner.map(|it| &it.name);
    inventory.items().filter(move |item| {
        let Some(outline) = &item.outline else { return true };
        let (mut workflows, mut playbooks) = inventory.names_reached(outline);
        workflows.extend(outline.names.iter().map(String::as_str));
        playbooks.extend(item.outline_as(Role::Playbook).map(|it| it.name.as_str()));
        workflows.into_iter().any(is_owner) || !playbooks.is_disjoint(&own_playbooks)
    })
}

/// Renames the node of this name, or else the variable.
pub fn by_name(catalog: &Catalog, workflow: &Workflow, old: &str, new: &str) -> Result<Renamed> {
    let scope = Scope::new(workflow);
    rename(catalog, &if workflow.node(old).is_some() { scope.node(old) } else { scope.variable(old) }, new)
}

pub fn rename(catalog: &Catalog, symbol: &Symbol, new: &str) -> Result<Renamed> {
    let found = symbol.in_workflow().and_then(|(workflow, old)| Some((catalog.workflow(workflow)?, old)));
    let (workflow, old) = found.ok_or_else(|| {
        Error::invalid("only a node or a variable can be renamed").hint("a workflow or a playbook is named by its file")
    })?;
    let scope = Scope::new(workflow);
    // A node's results and a global of its name are one entry of a run's variables, so neither can move alone.
    let is_both = workflow.node(old).is_some() && scope.is_global(old);
    let is_node = matches!(symbol, Symbol::Node(..));
    let what = match (is_both, is_node) {
        (true, _) => "node and variable",
        (_, true) => "node",
        (_, false) => "variable",
    };
    let symbols = |name: &str| -> Vec<Symbol> {
        let node = (is_both || is_node).then(|| scope.node(name));
        node.into_iter().chain((is_both || !is_node).then(|| scope.variable(name))).collect()
    };
    let index = Index::new(catalog);
    guards::readable(&index, symbol, old)?;
    let mentions = index.mentions(&symbols(old));
    mentions.iter().try_for_each(|mention| ensure_ours(&mention.file.path))?;
    guards::defined(&scope, &mentions, old)?;
    guards::valid(&scope, old, new, is_node && !is_both)?;
    guards::free(&index, &scope, new, is_node && !is_both)?;
    guards::unshared(&index, workflow, &mentions, old)?;

    let mut changes = Vec::new();
    let mut places = Vec::new();
    for of_file in mentions.chunk_by(|a, b| a.file.path == b.file.path) {
        let path = &of_file[0].file.path;
        changes.push(FileChange { path: path.clone(), content: Some(text::renamed(of_file, old, new)?.into_bytes()) });
        places.push((path.clone(), of_file.len()));
    }
    let after = edited(catalog, &changes);
    let after = after.load(catalog.files().iter().filter_map(|file| after.item(&file.path)), &InMemory)?;
    guards::same_meaning(&mentions, &Index::new(&after).mentions(&symbols(new)), old, new)?;
    if !is_node || is_both {
        guards::not_copied(&index, &scope, &after, old)?;
    }
    let warnings = guards::no_new_error(catalog, &after)?;
    let related = catalog.files().iter().filter(|file| index.may_mention(file, symbol));
    let related = related.filter(|file| file.workflow().is_none_or(|it| it.name == workflow.name));
    let remaining = related
        .filter_map(|file| after.file(&file.path))
        .flat_map(|file| text::lines_with_word(&file.text, old).map(|line| (file.path.clone(), line)))
        .collect();
    let in_loops = mentions.iter().filter(|mention| mention.doubt == Some(Doubt::InLoop)).map(line_of).collect();
    Ok(Renamed { what, places, remaining, in_loops, warnings, catalog: after })
}

fn line_of(mention: &Mention<'_>) -> (String, usize) {
    let (path, text) = (&mention.file.path, &mention.file.text);
    let start = mention.locate(&Locator::new(mention.file)).start;
    (path.clone(), text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1)
}

fn is_definition(mention: &Mention<'_>) -> bool {
    mention.usage != Usage::Reads
}

fn quoted(name: &str) -> String {
    format!("`{}`", words::clip(name, 100))
}
