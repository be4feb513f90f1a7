//! The one verdict that `check`, the hooks, the daemon and `manage` all reach.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use semver::Version;

use super::record::{Action, Release};
use crate::model::change::Bump;
use crate::model::check::{self, Diagnostic, rules};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::rehearse::{Coverage, scenario};
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::{Flaw, Place, Pointer};
use crate::model::workflow::file::{CHANNELS_PATH, CONFIG_PATH};
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::{Blobs, Catalog, File, Inventory};
use crate::model::{limits, words};

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.level == Level::Error)
}

/// Files that are known to have no error.
#[derive(Clone)]
pub struct Passed {
    pub inventory: Arc<Inventory>,
    /// No less than what all its scenarios take together.
    pub work: usize,
}

pub struct Examined {
    pub diagnostics: Vec<Diagnostic>,
    /// As [`Passed`] has it.
    pub work: usize,
}

/// The rules, and then the scenarios, of the files that the catalog was asked for.
pub fn examine(catalog: &Catalog, floor: Level) -> Vec<Diagnostic> {
    examine_counting(catalog, floor).diagnostics
}

/// The same for all files. Where some have passed before, only what the changes bear on is looked at, to the same verdict.
pub fn examine_all(
    inventory: &Arc<Inventory>,
    passed: Option<&Passed>,
    floor: Level,
    blobs: &dyn Blobs,
) -> Result<Examined> {
    // Those files may have had warnings.
    if let Some(passed) = passed.filter(|_| floor == Level::Error) {
        let Examined { diagnostics, work } =
            examine_counting(&*check::in_doubt(inventory, &passed.inventory, blobs)?, floor);
        // This counts a scenario twice that has run again. So if it is too much, only running all of them can tell.
        let work = work + passed.work;
        if has_errors(&diagnostics) || work <= limits::COMMIT_WORK {
            return Ok(Examined { diagnostics, work });
        }
    }
    Ok(examine_counting(&*inventory.load(inventory.items(), blobs)?, floor))
}

fn examine_counting(catalog: &Catalog, floor: Level) -> Examined {
    let mut examined = Examined { diagnostics: check::run(catalog, floor), work: 0 };
    // A broken workflow fails its scenarios for the reason that has just been given.
    if !has_errors(&examined.diagnostics) && catalog.files().iter().any(|file| file.scenario().is_some()) {
        run_scenarios(catalog, &mut examined);
    }
    examined
}

fn run_scenarios(catalog: &Catalog, Examined { diagnostics, work }: &mut Examined) {
    // A copy of a scenario that has passed needn't run to be counted.
    let mut work_of_text = HashMap::new();
    for (file, basis) in catalog.each_on_its_basis() {
        let Some(scenario) = file.scenario() else { continue };
        let (meter, text) = (scenario::meter(), (Syntax::of(&file.path).extension(), file.text.as_str()));
        if let Some(known) = work_of_text.get(&text) {
            meter.afford(*known);
        } else if let Err(difference) = scenario::run(&Arc::new(basis), scenario, &mut Coverage::default(), &meter) {
            if meter.is_exhausted() {
                return diagnostics.push(too_much_work(file, difference.message));
            }
            diagnostics.push(scenario_failure(file, difference));
        } else {
            work_of_text.insert(text, meter.spent());
        }
        *work += meter.spent();
        if *work > limits::COMMIT_WORK {
            let most = limits::number(limits::COMMIT_WORK);
            return diagnostics.push(too_much_work(
                file,
                format!("with this one, the scenarios together pass the limit of {most} units of work"),
            ));
        }
    }
}

fn too_much_work(scenario: &File, message: String) -> Diagnostic {
    let hint = "take fewer steps, or fewer laps of a loop, for example by starting with a counter near its limit";
    Diagnostic::about(&rules::OVER_LIMIT, Level::Error, &scenario.path, message, hint)
}

/// The JSON of a workflow file, whatever else is wrong with it. A duplicate key would be lost in an edit.
pub fn document(file: &Arc<File>) -> Result<&serde_json::Value> {
    match file.workflow().filter(|_| file.faults.iter().all(|fault| fault.flaw != Flaw::DuplicateKey)) {
        Some(workflow) => Ok(&workflow.document),
        None => {
            let diagnostics = check::run(&Catalog::new(vec![file.clone()]), Level::Error);
            let error = Error::invalid(format!("`{}` can't be read as a workflow", file.path));
            // A skipped file has a warning, and no error.
            Err(match file.faults.first().filter(|_| file.is_foreign()) {
                Some(fault) => error.hint(format!("{}; {}", fault.message, fault.hint)),
                None => error.with_diagnostics(diagnostics),
            })
        }
    }
}

/// The warnings and the advice on one file.
pub fn remarks(inventory: &Arc<Inventory>, path: &str, blobs: &dyn Blobs) -> Result<Vec<Diagnostic>> {
    let mut diagnostics = check::run(&*inventory.load(inventory.item(path), blobs)?, Level::Advice);
    diagnostics.retain(|diagnostic| diagnostic.level != Level::Error);
    Ok(diagnostics)
}

pub fn scenario_failure(file: &File, difference: scenario::Difference) -> Diagnostic {
    let hint = "fix the workflow, or update the scenario if the change is meant";
    Diagnostic::new(&rules::SCENARIO_FAILED, Level::Error, file, &Place::Value(difference.at), difference.message, hint)
}

/// The breaking-change gate: the major changes that the author hasn't declared.
///
/// `after` has the released workflows.
pub fn undeclared(
    before: &Inventory,
    after: &Catalog,
    releases: &[Arc<Release>],
    commit: Option<CommitId>,
) -> Vec<Diagnostic> {
    let rule = &rules::UNDECLARED_BREAKING_CHANGE;
    let deletion = |id: &str| {
        let path = &before.workflow_item(id).filter(|_| !after.config().lets_go(id))?.path;
        let message = format!("deleting `{id}` is a breaking change");
        let hint = format!("if it is meant, add \"{id}\" to the list `deletedWorkflows` in {CONFIG_PATH}");
        Some(Diagnostic::about(rule, Level::Error, path, message, hint))
    };
    let change = |release: &Release| {
        let is_return = release.action == Action::Restored || release.origin.commit != commit;
        if is_return || release.origin.declared == release.version {
            return None;
        }
        let message = format!("this is a breaking change: {}", release.reasons.first()?);
        let hint = format!("if it is meant, set `metadata.version` to {}", release.version);
        let place = Place::Value(Pointer::to("/metadata/version"));
        Some(Diagnostic::new(rule, Level::Error, after.workflow_file(&release.unit.id)?, &place, message, hint))
    };
    let breaking = releases.iter().filter(|it| it.unit.is_workflow() && it.bump == Some(Bump::Major));
    // Nobody here can declare that of an imported workflow. Those of ours that call it have to.
    let breaking = breaking.filter(|it| before.import_of(&it.unit.id).is_none());
    breaking.filter_map(|it| if it.action == Action::Deleted { deletion(&it.unit.id) } else { change(it) }).collect()
}

/// A change that leaves no workflow is most often a slip, such as a moved folder, so it needs its author's consent.
pub fn emptied(before: &Inventory, after: &Inventory) -> Option<Diagnostic> {
    if after.workflow_names().next().is_some() || before.workflow_names().all(|name| after.config().lets_go(name)) {
        return None;
    }
    let message = match before.workflow_names().count() {
        1 => "this leaves no workflow, where there was one".to_owned(),
        count => format!("this leaves no workflow, where there were {count}"),
    };
    let hint =
        format!("flowpin reads only `workflows/`; if it is meant, put `deletedWorkflows = [\"*\"]` in {CONFIG_PATH}");
    Some(Diagnostic::about(&rules::EMPTIED_CATALOG, Level::Error, "workflows", message, hint))
}

/// The versions in `channels.toml` that don't exist. `released` gives those that a workflow has, by any of its names.
pub fn unknown_versions(
    inventory: &Inventory,
    mut released: impl FnMut(&str) -> Result<BTreeSet<Version>>,
) -> Result<Vec<Diagnostic>> {
    let Some(file) = inventory.unoutlined(CHANNELS_PATH) else { return Ok(Vec::new()) };
    let mut diagnostics = Vec::new();
    for (_, entry) in inventory.channels().entries() {
        let known = released(&entry.workflow)?;
        for stated in entry.versions().filter(|stated| !known.contains(&stated.number)) {
            let hint = match known.is_empty() {
                true => words::suggest_or_list(&entry.workflow, inventory.workflow_names()),
                false => format!("its releases are {}", words::listed(known.iter().rev().map(Version::to_string), 8)),
            };
            let message = format!("`{}` has no version {}", entry.workflow, stated.number);
            let place = Place::Bytes(stated.span.clone());
            diagnostics.push(Diagnostic::new(&rules::UNKNOWN_VERSION, Level::Error, file, &place, message, hint));
        }
    }
    Ok(diagnostics)
}

/// The warnings that a change brings. Only the files that it affects are checked.
pub fn new_warnings(before: &Arc<Inventory>, after: &Arc<Inventory>, blobs: &dyn Blobs) -> Result<Vec<Diagnostic>> {
    let of_changed = |own, other| check::in_doubt(own, other, blobs).map(|files| check::run(&files, Level::Warning));
    let mut warnings = brought(&of_changed(before, after)?, of_changed(after, before)?, after);
    warnings.retain(|diagnostic| diagnostic.level != Level::Error);
    Ok(warnings)
}

/// The diagnostics that a change brings: those of `after` that `before` lacks. One that has moved within its file, or
/// along with a renamed file, is not new. `files` are the files after the change.
pub fn brought(before: &[Diagnostic], mut after: Vec<Diagnostic>, files: &Inventory) -> Vec<Diagnostic> {
    let mut known: HashMap<_, Vec<&str>> = HashMap::new();
    for old in before {
        known.entry((old.rule.clone(), old.node_id.clone(), old.message.clone())).or_default().push(&old.path);
    }
    after.retain(|new| {
        let Some(paths) = known.get_mut(&(new.rule.clone(), new.node_id.clone(), new.message.clone())) else {
            return true;
        };
        let in_same_file = paths.iter().position(|path| *path == new.path);
        let twin = in_same_file.or_else(|| paths.iter().position(|path| files.item(path).is_none()));
        twin.map(|position| paths.swap_remove(position)).is_none()
    });
    after
}
