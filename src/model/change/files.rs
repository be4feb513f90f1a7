//! The changed files that have no version: scenarios, `flowpin.toml`, and links or submodules in the place of a folder.

use std::collections::BTreeMap;

use serde_json::json;

use super::detail::Detail;
use super::{Change, Status};
use crate::model::workflow::file::{Role, stem};
use crate::model::workflow::value::same;
use crate::model::workflow::{Catalog, File, Workflow};

/// `is_wanted` is asked about either version of a file.
pub fn changed(before: &Catalog, after: &Catalog, is_wanted: impl Fn(&File) -> bool) -> Vec<Change> {
    let mut pairs: BTreeMap<(bool, &str), [Option<&File>; 2]> = BTreeMap::new();
    for (side, catalog) in [before, after].into_iter().enumerate() {
        for file in catalog.files().iter().filter(|file| is_unversioned(file.role)) {
            // A scenario is known by its name, whatever its extension.
            let is_scenario = file.role == Role::Scenario;
            let name = if is_scenario { stem(&file.path) } else { &file.path };
            let key = if pairs.get(&(is_scenario, name)).is_some_and(|pair| pair[side].is_some()) {
                &file.path
            } else {
                name
            };
            pairs.entry((is_scenario, key)).or_default()[side] = Some(file);
        }
    }
    let pairs = pairs.into_values().filter(|pair| pair.iter().flatten().any(|file| is_wanted(file)));
    pairs.filter_map(|[old, new]| change(old, new)).collect()
}

/// Those that bear on one workflow: its scenarios, and the settings if they change its default reminder.
pub fn changed_about(before: (&Catalog, Option<&Workflow>), after: (&Catalog, Option<&Workflow>)) -> Vec<Change> {
    let [old_reminder, new_reminder] = [before, after].map(|(catalog, it)| it.map(|it| catalog.default_reminder(it)));
    let is_reminded_otherwise = old_reminder.zip(new_reminder).is_some_and(|(old, new)| old != new);
    changed(before.0, after.0, |file| match file.scenario() {
        Some(scenario) => [before.1, after.1].iter().flatten().any(|workflow| workflow.answers_to(&scenario.workflow)),
        None => file.role == Role::Config && is_reminded_otherwise,
    })
}

pub(super) fn is_unversioned(role: Role) -> bool {
    !matches!(role, Role::Workflow | Role::Playbook | Role::Skill | Role::Foreign)
}

fn change(old: Option<&File>, new: Option<&File>) -> Option<Change> {
    if let (Some(old), Some(new)) = (old, new)
        && (old.text == new.text
            || old.scenario().zip(new.scenario()).is_some_and(|(a, b)| same(&a.document, &b.document)))
    {
        return None;
    }
    let [was, is] = [old, new].map(|file| file.map(|file| file.text.replace("\r\n", "\n").trim_end().to_owned()));
    Some(Change {
        changes: json!({"before": was, "after": is}),
        detail: Detail::of_texts(was.as_deref(), is.as_deref()),
        ..Change::new(&new.or(old)?.path, Status::between(old, new), None, None, Vec::new())
    })
}
