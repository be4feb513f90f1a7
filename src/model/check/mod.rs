//! Every rule, its explanation, and the formats of its diagnostics. Pure: a catalog in, diagnostics out.

mod diagnostic;
#[cfg(test)]
mod example;
pub mod facts;
mod findings;
pub mod format;
mod rule;
pub mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::diagnostic::{Diagnostic, Locator};
use self::facts::{Facts, Project};
use self::findings::Findings;
use self::rule::Finder;
pub use self::rule::Rule;
pub use self::rules::RULES;
use crate::model::workflow::config::{Config, Level};
use crate::model::workflow::file::Role;
use crate::model::workflow::{Blobs, Catalog, File, Inventory, Unreadable};

pub fn rule(id: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.id == id)
}

/// The diagnostics of the files that a catalog was asked for, by path and position. Rules below `floor` are not run.
pub fn run(catalog: &Catalog, floor: Level) -> Vec<Diagnostic> {
    let levels = RULES.iter().map(|rule| (*rule, level(rule, catalog.config())));
    let rules: Vec<_> = levels.filter(|(_, level)| *level != Level::Off && *level >= floor).collect();
    let project = Project::new(catalog);
    catalog.files().iter().flat_map(|file| check_file(&project, file, &rules)).collect()
}

fn level(rule: &Rule, config: &Config) -> Level {
    match config.rules.get(rule.id) {
        Some(level) if rule.is_adjustable() => *level,
        _ => rule.level,
    }
}

/// Loads the files that may have an error although `passed` has none.
pub fn in_doubt(inventory: &Arc<Inventory>, passed: &Inventory, blobs: &dyn Blobs) -> Result<Arc<Catalog>, Unreadable> {
    let affected = inventory.affected(passed);
    // A subgraph may rely on a name that only a caller's `inputMapping` supplied.
    let callers = affected.iter().copied().chain(passed.differing(inventory));
    let called = callers
        .filter_map(|item| item.outline_as(Role::Workflow))
        .flat_map(|caller| &caller.calls)
        .flat_map(|name| [inventory, passed].map(|either| either.workflow_item(name)))
        .filter_map(|item| inventory.item(&item?.path));
    // Two files with one name are reported on the later file, which may be the one that didn't change.
    let clashing = inventory.items().filter(|item| rules::duplicate_name::has_clash(inventory, item));
    inventory.load(affected.iter().copied().chain(called).chain(clashing), blobs)
}

fn check_file<'a>(project: &'a Project<'a>, file: &'a File, rules: &[(&'static Rule, Level)]) -> Vec<Diagnostic> {
    let facts = file.workflow().map(|workflow| Facts::new(project, workflow));
    let locator = Locator::new(file);
    let mut diagnostics = Vec::new();
    for &(rule, level) in rules {
        let mut findings = Findings::new(rule, level, &locator);
        for finder in rule.finders {
            match finder {
                Finder::Flaw(flaw) => {
                    for fault in file.faults.iter().filter(|fault| fault.flaw == *flaw) {
                        findings.add(fault.place.clone(), &fault.message, &fault.hint);
                    }
                }
                Finder::File(find) => find(project, file, &mut findings),
                Finder::Workflow(find) => facts.iter().for_each(|facts| find(facts, &mut findings)),
            }
        }
        diagnostics.extend(findings.into_diagnostics());
    }
    diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.column));
    diagnostics.dedup();
    diagnostics
}
