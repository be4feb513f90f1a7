//! Text that a workflow has from other files: its subgraphs, its playbooks and the default reminder.
//!
//! A change can bring such a text to agents without touching its file, so that no other part of a report has it.

use std::collections::HashSet;

use serde::Serialize;

use super::report::outline;
use super::{Change, Comparison, Status};
use crate::model::workflow::file::Role;
use crate::model::workflow::{Catalog, Inventory, Workflow};

#[derive(Clone, Debug, Serialize)]
pub struct Inherited {
    /// Such as `playbook review-standard`.
    pub name: String,
    pub before: Option<String>,
    pub after: String,
}

const REMINDER: &str = "the default systemReminder";

impl Change {
    fn inherit(&mut self, name: String, before: Option<String>, after: Option<String>) {
        if let Some(after) = after.filter(|after| before.as_ref() != Some(after)) {
            self.detail.add_text(&name, before.as_deref(), &after);
            self.inherited.push(Inherited { name, before, after });
        }
    }

    fn inherit_playbook(&mut self, catalog: &Catalog, name: &str) {
        let text = catalog.playbook(name).map(|playbook| playbook.body.source().to_owned());
        self.inherit(format!("playbook {name}"), None, text);
    }

    /// For two versions of one workflow. The playbooks that both use have changes of their own.
    pub(super) fn inherit_between(
        &mut self,
        (before, old): (&Catalog, &Workflow),
        (after, new): (&Catalog, &Workflow),
    ) {
        let (had, has) = (before.reach(old), after.reach(new));
        for (name, child) in has.workflows {
            let was = had.workflows.get(name).map(|child| as_text(child));
            self.inherit(format!("subgraph {name}"), was, Some(as_text(child)));
        }
        has.playbooks.difference(&had.playbooks).for_each(|name| self.inherit_playbook(after, name));
        let [was, is] = [(before, old), (after, new)].map(|(catalog, it)| catalog.default_reminder(it).map(Into::into));
        self.inherit(REMINDER.to_owned(), was, is);
    }
}

/// For two commits: what lay unused in the first, and reaches agents in the second. Each text is given once.
pub(super) fn add_newly_used(comparison: &mut Comparison, before: &Catalog, after: &Catalog) {
    if comparison.workflows.is_empty() {
        return;
    }
    let (mut workflows, mut playbooks) = in_use(before);
    let added = |changes: &[Change]| {
        changes.iter().filter(|it| it.status == Status::Added).map(|it| it.id.clone()).collect::<Vec<_>>()
    };
    workflows.extend(added(&comparison.workflows));
    playbooks.extend(added(&comparison.playbooks));
    for change in &mut comparison.workflows {
        let Some(new) = after.workflow(&change.id).filter(|new| !new.policy.is_internal) else { continue };
        let old = before.workflow(change.renamed_from.as_ref().unwrap_or(&change.id));
        let reach = after.reach(new);
        for workflow in
            old.filter(|old| old.policy.is_internal).map(|_| new).into_iter().chain(reach.workflows.into_values())
        {
            let is_known = workflow.names.iter().any(|name| workflows.contains(name.as_str()));
            if !is_known && workflows.insert(workflow.name.to_string()) {
                change.inherit(format!("workflow {}", workflow.name), None, Some(as_text(workflow)));
            }
        }
        for name in reach.playbooks.into_iter().filter(|name| playbooks.insert((*name).to_owned())) {
            change.inherit_playbook(after, name);
        }
        if old.is_some_and(|old| old.reminder.is_some()) {
            change.inherit(REMINDER.to_owned(), None, after.default_reminder(new).map(Into::into));
        }
    }
}

/// The names of the workflows and of the playbooks that a run can come to.
fn in_use(files: &Inventory) -> (HashSet<String>, HashSet<String>) {
    let mut pending: Vec<_> = files.outlines(Role::Workflow).filter(|it| !it.is_internal).collect();
    let (mut workflows, mut playbooks) = (HashSet::new(), Vec::new());
    while let Some(next) = pending.pop() {
        if workflows.insert(next.name.clone()) {
            playbooks.extend(next.playbooks.iter().map(String::as_str));
            pending.extend(next.calls.iter().filter_map(|name| files.workflow_outline(name)));
        }
    }
    (workflows, files.playbooks_from(playbooks).into_iter().map(Into::into).collect())
}

fn as_text(workflow: &Workflow) -> String {
    outline(&workflow.document.to_string())
}
