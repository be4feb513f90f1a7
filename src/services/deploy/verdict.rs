//! The one verdict that `check`, the hooks, the daemon and `manage` all reach.

use std::sync::Arc;

use super::ledger::{Action, Release, UnitKind};
use crate::model::change::Bump;
use crate::model::check::{self, Diagnostic, Options};
use crate::model::rehearse::{Coverage, scenario};
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::{Flaw, Place, Pointer};
use crate::model::workflow::{Catalog, File};
use crate::services::error::{Error, Result};

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.level == Level::Error)
}

/// The rules, and then the scenarios. `passed` is a catalog without errors, whose unchanged parts need no second look.
pub fn examine(catalog: &Arc<Catalog>, floor: Level, passed: Option<&Catalog>) -> Vec<Diagnostic> {
    let mut diagnostics = check::run(catalog, Options { floor, passed });
    // A broken workflow fails its scenarios for the reason that has just been given.
    if !has_errors(&diagnostics) {
        let files = passed.map_or_else(|| catalog.files().iter().collect(), |passed| catalog.affected(passed));
        diagnostics.extend(files.into_iter().filter_map(|file| {
            let difference = scenario::run(catalog, file.scenario()?, &mut Coverage::default()).err()?;
            Some(scenario_failure(file, difference))
        }));
    }
    diagnostics
}

/// The JSON of a workflow file, whatever else is wrong with it. A duplicate key would be lost in an edit.
pub fn document(file: &Arc<File>) -> Result<&serde_json::Value> {
    match file.workflow().filter(|_| file.faults.iter().all(|fault| fault.flaw != Flaw::DuplicateKey)) {
        Some(workflow) => Ok(&workflow.document),
        None => {
            let diagnostics =
                check::run(&Catalog::new(vec![file.clone()]), Options { floor: Level::Error, passed: None });
            Err(Error::invalid(format!("`{}` can't be read as a workflow", file.path)).with(diagnostics))
        }
    }
}

/// The warnings and the advice on one file.
pub fn remarks(catalog: &Catalog, path: &str) -> Vec<Diagnostic> {
    let others = Catalog::new(catalog.files().iter().filter(|file| file.path != path).cloned().collect());
    let mut diagnostics = check::run(catalog, Options { floor: Level::Advice, passed: Some(&others) });
    diagnostics.retain(|diagnostic| diagnostic.path == path && diagnostic.level != Level::Error);
    diagnostics
}

pub fn scenario_failure(file: &File, difference: scenario::Difference) -> Diagnostic {
    let hint = "fix the workflow, or update the scenario if the change is meant";
    Diagnostic::new("scenario-failed", Level::Error, file, &Place::Value(difference.at), difference.message, hint)
}

/// The major changes that the author hasn't owned up to. `messages` is None where there is no commit message yet.
pub fn undeclared(
    catalog: &Catalog,
    before: &Catalog,
    releases: &[Arc<Release>],
    commit: &str,
    messages: impl Fn() -> Option<String>,
) -> Vec<Diagnostic> {
    const RULE: &str = "undeclared-breaking-change";
    let breaking = releases.iter().filter(|it| it.unit.kind == UnitKind::Workflow && it.bump == Some(Bump::Major));
    let diagnostic = |release: &Arc<Release>| {
        let id = &release.unit.id;
        if release.action == Action::Deleted {
            let level = match messages() {
                Some(messages) if names(&messages, id) => return None,
                Some(_) => Level::Error,
                None => Level::Warning,
            };
            let (message, hint) =
                (format!("deleting `{id}` is a breaking change"), format!("name `{id}` in the commit message"));
            return Some(Diagnostic::about(RULE, level, &before.workflow_file(id)?.path, message, hint));
        }
        let is_return = release.action == Action::Restored || release.origin.commit != commit;
        if is_return || release.origin.declared == release.version {
            return None;
        }
        let message = format!("this is a breaking change: {}", release.reasons.first()?);
        let hint = format!("if it is meant, set `metadata.version` to {}", release.version);
        let place = Place::Value(Pointer::to("/metadata/version"));
        Some(Diagnostic::new(RULE, Level::Error, catalog.workflow_file(id)?, &place, message, hint))
    };
    breaking.filter_map(diagnostic).collect()
}

/// Whether the text holds the name as a whole word.
fn names(text: &str, name: &str) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(in_name) && !text[at + name.len()..].starts_with(in_name))
}

/// The diagnostics that `after` has and `before` hasn't, wherever in its file each has moved to.
pub fn new_diagnostics(before: &[Diagnostic], mut after: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let key = |it: &Diagnostic| (it.rule.clone(), it.path.clone(), it.node_id.clone(), it.message.clone());
    let known: std::collections::HashSet<_> = before.iter().map(key).collect();
    after.retain(|diagnostic| diagnostic.level == Level::Error || !known.contains(&key(diagnostic)));
    after
}
