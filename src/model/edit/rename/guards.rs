//! The reasons to refuse a renaming.

use std::collections::HashMap;
use std::sync::Arc;

use super::{is_definition, quoted, text};
use crate::model::check::{self, Diagnostic};
use crate::model::error::{Error, Result};
use crate::model::release::verdict;
use crate::model::symbols::{Doubt, Index, Mention, Scope, Symbol};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::Flaw;
use crate::model::workflow::file::Body;
use crate::model::workflow::flow::writes;
use crate::model::workflow::path::{Hyphen, Path, is_name, name_length};
use crate::model::workflow::{Catalog, File, InMemory, Node, Workflow};

/// A part of a file that doesn't parse may use the name unseen.
pub fn readable(index: &Index<'_>, symbol: &Symbol, old: &str) -> Result<()> {
    let hides_names = |file: &&Arc<File>| {
        let is_unknown = matches!(file.body, Body::Nothing) && file.role.is_document();
        (is_unknown || index.may_mention(file, symbol))
            && file.faults.iter().any(|fault| !matches!(fault.flaw, Flaw::UnknownKey | Flaw::Id))
            && text::lines_with_word(&file.text, old).next().is_some()
    };
    let suspects: Vec<&str> = index.catalog.files().iter().filter(hides_names).map(|it| it.path.as_str()).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let mut errors = check::run(index.catalog, Level::Error);
    errors.retain(|error| suspects.contains(&error.path.as_str()));
    let Some(first) = errors.first() else { return Ok(()) };
    let message = format!("`{}` has errors, which may hide a use of {}", first.path, quoted(old));
    Err(Error::refused(message).hint("fix them first").with_diagnostics(errors))
}

pub fn defined(scope: &Scope<'_>, mentions: &[Mention<'_>], old: &str) -> Result<()> {
    let workflow = scope.workflow;
    if scope.is_reserved(old) && workflow.node(old).is_none() {
        return Err(Error::refused(format!("flowpin gives {} its name, so it can't be renamed", quoted(old))));
    }
    if mentions.iter().any(is_definition) {
        return Ok(());
    }
    let nodes = workflow.nodes.iter().map(|node| node.id.as_str());
    let fields = workflow.nodes.iter().flat_map(writes::fields).map(|(name, _)| name);
    let declared = workflow.declarations.iter().map(|it| it.name.as_str());
    let known = nodes.chain(declared).chain(fields).chain(scope.writes.names().map(|name| name as &str));
    Err(Error::not_found(format!("`{}` has no node or variable {}", workflow.name, quoted(old)))
        .hint(words::suggest_or_list(old, known)))
}

pub fn valid(scope: &Scope<'_>, old: &str, new: &str, is_node: bool) -> Result<()> {
    let refuse = |why: &str, hint: &str| Err(Error::invalid(format!("{} {why}", quoted(new))).hint(hint));
    if !is_name(new) || !is_node && Path::parse(new).is_none() {
        return refuse("can't be a name", "use letters, digits, `-` and `_`, with at least one letter");
    }
    if scope.is_reserved(new) {
        return refuse("has a meaning of its own in flowpin", "choose another name");
    }
    let mut statements = scope.workflow.nodes.iter().flat_map(|node| &node.routing.expressions);
    if new.contains('-') && statements.any(|statement| statement.target.as_deref() == Some(old)) {
        return refuse("can't be assigned by an expression, where a hyphen is a minus", "use `_` instead");
    }
    Ok(())
}

/// A node may be named like a field, as long as nothing reads that field as a global.
pub fn free(index: &Index<'_>, scope: &Scope<'_>, new: &str, is_node: bool) -> Result<()> {
    let workflow = scope.workflow;
    let owner = if workflow.node(new).is_some() {
        "a node"
    } else if workflow.declares(new) || !is_node && index.mentions(&[scope.variable(new)]).iter().any(is_definition) {
        "a variable"
    } else {
        return Ok(());
    };
    Err(Error::refused(format!("`{}` already has {owner} {}", workflow.name, quoted(new))).hint("choose another name"))
}

pub fn unshared(index: &Index<'_>, workflow: &Workflow, mentions: &[Mention<'_>], old: &str) -> Result<()> {
    let mut shared = Vec::new();
    for (file, playbook) in mentions.iter().filter_map(|it| Some((it.file, it.file.playbook()?))) {
        let others = index.users_of(&playbook.name).iter().filter(|user| user.name != workflow.name);
        let others = words::listed(others.map(|user| user.name.as_str()), 5);
        if !others.is_empty() {
            shared.push(format!("`{}` reads {}, and is shared with {others}", file.path, quoted(old)));
        }
    }
    shared.dedup();
    if shared.is_empty() {
        return Ok(());
    }
    let hint = format!("give `{}` a copy of its own, or rename by hand in each workflow", workflow.name);
    Err(Error::refused(shared.join("; ")).hint(hint))
}

/// The new name must stand in just the places of the old. More would capture another name, and fewer would lose one.
pub fn same_meaning(before: &[Mention<'_>], after: &[Mention<'_>], old: &str, new: &str) -> Result<()> {
    let count = |mentions: &[Mention<'_>], file: &File| mentions.iter().filter(|it| it.file.path == file.path).count();
    let files = [before, after].into_iter().flat_map(|all| all.chunk_by(|a, b| a.file.path == b.file.path));
    for file in files.map(|of_file| of_file[0].file) {
        let message = match count(after, file).cmp(&count(before, file)) {
            std::cmp::Ordering::Equal => continue,
            std::cmp::Ordering::Greater => format!("`{}` already uses {} for something else", file.path, quoted(new)),
            std::cmp::Ordering::Less => {
                format!("in `{}`, {} wouldn't mean what {} does", file.path, quoted(new), quoted(old))
            }
        };
        return Err(Error::refused(message).hint("choose another name"));
    }
    Ok(())
}

/// Where a node's results are copied whole, a read of the copy's field would be left behind.
pub fn not_copied(index: &Index<'_>, scope: &Scope<'_>, after: &Catalog, field: &str) -> Result<()> {
    let stores = |node: &&Node| writes::fields(node).iter().any(|(name, _)| *name == field);
    let nodes: Vec<Symbol> = scope.workflow.nodes.iter().filter(stores).map(|node| scope.node(&node.id)).collect();
    let access = format!(".{field}");
    for copy in index.mentions(&nodes).iter().filter(|mention| mention.doubt == Some(Doubt::Copied)) {
        let Some(file) = after.file(&copy.file.path) else { continue };
        let mut reads = file.text.match_indices(&access).map(|(at, _)| &file.text[at + access.len()..]);
        if let Some((_, node)) = copy.symbol.in_workflow()
            && reads.any(|rest| name_length(rest, Hyphen::InName) == 0)
        {
            let message = format!("`{}` takes all that `{node}` stores, and reads some {}", file.path, quoted(&access));
            return Err(Error::refused(message).hint(format!("take `{node}{access}` by itself instead")));
        }
    }
    Ok(())
}

/// Gives the new warnings. A scenario may expect the old name in a step's text, and some rules go by how a name sounds.
pub fn no_new_error(before: &Catalog, after: &Catalog) -> Result<Vec<Diagnostic>> {
    let examine = |own: &Catalog, other: &Catalog| {
        check::in_doubt(&own.inventory, other, &InMemory).map(|files| verdict::examine(&files, Level::Warning))
    };
    let (old, mut found) = (examine(before, after)?, examine(after, before)?);
    // A message may hold the name, so a diagnostic is new only where its file has more of its rule than before.
    let key = |it: &Diagnostic| (it.path.clone(), it.rule.clone());
    let mut balance: HashMap<_, isize> = HashMap::new();
    found.iter().for_each(|it| *balance.entry(key(it)).or_default() += 1);
    old.iter().for_each(|it| *balance.entry(key(it)).or_default() -= 1);
    found.retain(|it| balance[&key(it)] > 0);
    let brought = verdict::brought(&old, found, after);
    if !verdict::has_errors(&brought) {
        return Ok(brought);
    }
    Err(Error::refused("the new name would bring errors, so nothing was renamed")
        .hint("change these places first, or choose another name")
        .with_diagnostics(brought))
}
