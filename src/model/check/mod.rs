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

use std::collections::HashSet;
use std::sync::Arc;

pub use self::diagnostic::{Diagnostic, Locator};
use self::facts::{Facts, Project};
use self::findings::Findings;
use self::rule::Finder;
pub use self::rule::Rule;
pub use self::rules::RULES;
use crate::model::workflow::basis::Bases;
use crate::model::workflow::config::{Config, Level};
use crate::model::workflow::{Blobs, Catalog, File, Inventory, Unreadable};

pub fn rule(id: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.id == id)
}

/// Nobody reads more, and a commit could otherwise have millions. Past the first, only errors are looked for.
const MOST_DIAGNOSTICS: usize = 50_000;
const MOST_ERRORS: usize = 2_000;

/// The diagnostics of the files that a catalog was asked for, by path and position. Rules below `floor` are not run.
pub fn run(catalog: &Catalog, floor: Level) -> Vec<Diagnostic> {
    let levels = RULES.iter().map(|rule| (*rule, level(rule, catalog.config())));
    let mut rules: Vec<_> = levels.filter(|(_, level)| *level != Level::Off && *level >= floor).collect();
    let (mut diagnostics, mut errors) = (Vec::new(), 0);
    for (file, basis) in catalog.each_on_its_basis() {
        let found = check_file(&Project::new(&basis, catalog), file, &rules);
        errors += found.iter().filter(|it| it.level == Level::Error).count();
        diagnostics.extend(found);
        if errors > MOST_ERRORS {
            break;
        }
        rules.retain(|(_, level)| *level == Level::Error || diagnostics.len() <= MOST_DIAGNOSTICS);
    }
    diagnostics
}

pub fn level(rule: &Rule, config: &Config) -> Level {
    match config.rules.get(rule.id) {
        Some(level) if rule.is_adjustable() => *level,
        _ => rule.level,
    }
}

/// Loads the files that may have an error although `passed` has none.
pub fn in_doubt(inventory: &Arc<Inventory>, passed: &Inventory, blobs: &dyn Blobs) -> Result<Arc<Catalog>, Unreadable> {
    let changed: HashSet<_> = inventory.differences(passed).map(|item| item.path.as_str()).collect();
    let (now, before) = (Bases::of(inventory), Bases::of(passed));
    let in_doubt = inventory.items().filter(|item| {
        let basis = now.paths(&item.path);
        basis.iter().flatten().any(|path| changed.contains(path)) || basis != before.paths(&item.path)
    });
    inventory.load(in_doubt, blobs)
}

fn check_file<'a>(project: &'a Project<'a>, file: &'a File, rules: &[(&'static Rule, Level)]) -> Vec<Diagnostic> {
    let facts = file.workflow().map(|workflow| Facts::new(project, workflow));
    let locator = Locator::new(file);
    let mut diagnostics = Vec::new();
    // Nobody here can act on a warning about an imported file.
    for &(rule, level) in rules.iter().filter(|(rule, _)| rule.level == Level::Error || !file.is_imported()) {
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
