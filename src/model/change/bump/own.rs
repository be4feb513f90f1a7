//! The reasons that lie in a workflow's own file.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::{Bump, Reason, nodes, variables};
use crate::model::workflow::Workflow;
use crate::model::workflow::diff::keyed::changed_fields;
use crate::model::workflow::value::strings;

/// Empty exactly when the two digests are equal.
pub fn reasons(before: &Workflow, after: &Workflow) -> Vec<Reason> {
    if std::ptr::eq(before, after) || before.digest() == after.digest() {
        return Vec::new();
    }
    let mut reasons = nodes::reasons(before, after);
    reasons.extend(variables::reasons(before, after));
    reasons.extend(start_variables(before, after));
    let mut named = false;
    for (key, ..) in changed_fields(&before.document, &after.document) {
        match key {
            "nodes" | "variableRegistry" => {}
            "slug" | "id" | "previousSlugs" => named = true,
            "runtimePolicy" => reasons.extend(policy(before, after)),
            "metadata" => reasons.extend(
                changed_fields(&before.document[key], &after.document[key])
                    .filter(|(key, ..)| *key != "version")
                    .map(|(key, ..)| Bump::Patch.because(format!("changed `metadata.{key}`"))),
            ),
            // No other key affects the path of a run.
            _ => reasons.push(Bump::Patch.because(format!("changed `{key}`"))),
        }
    }
    if named {
        reasons.extend(names(before, after));
    }
    if reasons.is_empty() {
        reasons.push(Bump::Patch.because("changed in a way that no run can tell"));
    }
    reasons
}

/// The names that the file gives itself. Its stem is left out: that is no part of the content that a version names.
pub fn stated_names(workflow: &Workflow) -> BTreeSet<&str> {
    let document = &workflow.document;
    let current = ["slug", "id"].into_iter().filter_map(|key| document[key].as_str());
    current.chain(strings(&document["previousSlugs"])).collect()
}

fn names(before: &Workflow, after: &Workflow) -> Vec<Reason> {
    fn only<'a>(workflow: &'a Workflow, other: &Workflow) -> Vec<&'a str> {
        let known: BTreeSet<&str> = other.names.iter().map(|name| name.as_str()).collect();
        stated_names(workflow).into_iter().filter(|name| !known.contains(name)).collect()
    }
    let lost = only(before, after).into_iter().map(Reason::name_lost);
    let gained = only(after, before).into_iter().map(|name| Bump::Minor.because(format!("now answers to `{name}`")));
    or_else(lost.chain(gained).collect(), || Bump::Patch.because("restated its names"))
}

fn policy(before: &Workflow, after: &Workflow) -> Vec<Reason> {
    let covers = |wide: Option<&Option<Vec<String>>>, narrow: &Option<Vec<String>>| match (wide, narrow) {
        (Some(None), _) => true,
        (Some(Some(wide)), Some(narrow)) => BTreeSet::from_iter(narrow).is_subset(&wide.iter().collect()),
        _ => false,
    };
    let lost = before.policy.writable.iter().filter(|(name, nodes)| !covers(after.policy.writable.get(*name), nodes));
    let gained = after.policy.writable.iter().filter(|(name, nodes)| !covers(before.policy.writable.get(*name), nodes));
    let lost = lost.map(|(name, _)| Bump::Major.because(format!("`set-variable` can set `{name}` at fewer nodes")));
    let gained = gained.map(|(name, _)| Bump::Minor.because(format!("`set-variable` can set `{name}` at more nodes")));
    let mut reasons: Vec<Reason> = lost.chain(gained).collect();
    match (before.policy.agent_rewinds, after.policy.agent_rewinds) {
        (true, false) => reasons.push(Bump::Major.because("an agent may no longer rewind")),
        (false, true) => reasons.push(Bump::Minor.because("an agent may now rewind")),
        _ => {}
    }
    match (before.policy.is_internal, after.policy.is_internal) {
        (false, true) => reasons.push(Bump::Major.because("now runs only as a subgraph")),
        (true, false) => reasons.push(Bump::Minor.because("can now be started by itself")),
        _ => {}
    }
    match before.policy.oldest_version.cmp(&after.policy.oldest_version) {
        Ordering::Less => reasons.push(Bump::Major.because("`oldestVersion` retires more releases")),
        Ordering::Greater => reasons.push(Bump::Minor.because("`oldestVersion` retires fewer releases")),
        Ordering::Equal => {}
    }
    if before.policy.abandon_after != after.policy.abandon_after {
        reasons.push(Bump::Minor.because("changed `abandonAfter`"));
    }
    or_else(reasons, || Bump::Patch.because("restated `runtimePolicy`"))
}

/// A variable that is added or removed has a reason of its own.
fn start_variables(before: &Workflow, after: &Workflow) -> Option<Reason> {
    let only_in = |one: &Workflow, other: &Workflow| {
        let listed = one.policy.start_variables.iter().flatten();
        let mut names = [one, other].into_iter().flat_map(|it| &it.declarations).map(|it| &it.name).chain(listed);
        let takes_any = |it: &Workflow| it.registry.is_empty() && it.policy.start_variables.is_none();
        takes_any(one) && other.policy.start_variables.is_some()
            || names.any(|name| one.lets_caller_set(name) && other.takes_at_start(name) && !other.lets_caller_set(name))
    };
    if only_in(before, after) {
        return Some(Bump::Major.because("`start` can set fewer variables"));
    }
    only_in(after, before).then(|| Bump::Minor.because("`start` can set more variables"))
}

fn or_else(reasons: Vec<Reason>, fallback: impl FnOnce() -> Reason) -> Vec<Reason> {
    if reasons.is_empty() { vec![fallback()] } else { reasons }
}
