//! The `manage` tool.

use super::prelude::*;
use super::{reading, writing};
use crate::adapters::threads::heavy;
use crate::doors::mcp::args::with_nulls;
use crate::doors::times;
use crate::model::change::{Change, Comparison, report};
use crate::model::edit::playbook::PlaybookEdit;
use crate::model::edit::scenario::ScenarioEdit;
use crate::model::edit::workflow::{Position, Revision, WorkflowEdit};
use crate::model::edit::{Destination, Edit};
use crate::model::figures::VersionFigures;
use crate::model::pin::Target;
use crate::model::workflow::Workflow;
use crate::services::api::{
    DiffWorkflows, GetStats, ListReleases, ReadScenarios, ReadWorkflow, Resolved, Validate, Validation,
};

pub static TOOL: Definition = Definition {
    name: "manage",
    scope: Scope::Author,
    effect: Effect::Destroys,
    description: "Read and write workflows. Every write is checked, versioned and committed to git. \
                      Read `help` topic `writing` first. Most actions take workflowId, and writes take scenarios and playbooks.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(heavy(handle(call, slots))),
};

actions! {
    Create = writes("create") {
        workflow: Object = "A whole workflow; its id names the file", overwrite: bool = "Replace a workflow of that id";
        workflow_id: Option<WorkflowId> = "<id>, or for reads <id>@<pin>", companions: Companions, to: Destination
    }
    Edit = writes("edit") {
        changes: Option<MayBeEmpty<Object>> = "metadata, removeNodes, updateNodes: [{nodeId, changes}], addNodes, \
            removeConnections: [{nodeId, connectionKey}], or a top-level key to replace. null deletes";
        editing: Editing
    }
    Validate = reads("validate", "check without saving") {
        workflow: Option<Object>, changes: Option<Object>, companions: Companions;
        workflow_id: Option<WorkflowSpec>, branch: Option<String>, page: Page
    }
    Get = reads("get", "the file, its nodes paged") { ; from: Source, page: Page }
    GetStructure = reads("get-structure", "the graph without its texts") { ; from: Source, page: Page }
    GetNode = reads("get-node") { node_id: String = "A node's id"; from: Source }
    GetNodes = reads("get-nodes") { node_ids: Vec<String> = "Node ids"; from: Source, page: Page }
    GetScenarios = reads("get-scenarios", "its tests, which every edit must pass") { ; from: Source, page: Page }
    ListNodes = reads("list-nodes") { type_filter: Option<String> = "Only nodes of this type"; from: Source, page: Page }
    SearchNodes = reads("search-nodes") { query: String = "Text to find, in any case"; from: Source, page: Page }
    ListVariables = reads("list-variables", "declarations and defaults") { ; from: Source, page: Page }
    GetVariable = reads("get-variable") { variable_name: String = "A variable's name"; from: Source }
    SetVariable = writes("set-variable", "set a default") {
        variable_name: String, variable_value: Value = "Its default; JSON text for anything but a string"; editing: Editing
    }
    DeleteVariable = writes("delete-variable") { variable_name: String; editing: Editing }
    Rename = writes("rename", "a node or variable in every file, but not in prose") {
        old_name: String = "A node's id or a variable's name", new_name: String = "Its new name, or the title of the copy";
        editing: Editing
    }
    Copy = writes("copy") {
        new_id: Option<String> = "The id of the copy", new_name: Option<String>;
        workflow_id: WorkflowSpec, companions: Companions, to: Destination
    }
    CloneNode = writes("clone-node") { node_id: String, new_id: Option<String>; editing: Editing }
    MoveNode = writes("move-node", "reorder in the file") {
        node_id: String,
        target_index: Option<MayBeEmpty<usize>> = "The new position, from 0",
        after_node_id: Option<String> = "The node to put it after";
        editing: Editing
    }
    Diff = reads("diff", "from workflowId to another, or another pin") {
        compare_workflow_id: Option<WorkflowSpec> = "<id> or <id>@<pin>; default: the deployed one";
        from: Source, offset: Option<usize>
    }
    History = reads("history", "its releases") { ; workflow_id: WorkflowId, page: Page }
    GetRevision = reads("get-revision") { revision: usize = "A number from `history`"; workflow_id: WorkflowId, page: Page }
    CompareRevisions = reads("compare-revisions") {
        from_revision: usize = "The older one", to_revision: usize = "The newer one";
        workflow_id: WorkflowId, offset: Option<usize>
    }
    Stats = reads("stats", "how real runs fare; a pin pages one version's nodes") {
        since: Option<String> = "An age such as 30d, or a date"; workflow_id: WorkflowSpec, page: Page
    }
    Rollback = writes("rollback", "admin only") {
        version: Option<Pin> = "The version or commit to restore",
        revision: Option<usize>,
        confirm: bool = "Agree to what else it changes";
        workflow_id: WorkflowSpec, to: Destination
    }
}

group! {
    struct Source { workflow_id: WorkflowSpec, branch: Option<String> }
}

group! {
    struct Editing { workflow_id: WorkflowId, companions: Companions, to: Destination }
}

group! {
    /// The scenarios and playbooks that come with an edit of a workflow.
    struct Companions {
        scenarios: Option<Object> = "Name to scenario, saved in the same commit; null deletes",
        playbooks: Option<Object> = "Name to text, likewise",
    }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let reply = match Action::of(call, slots)? {
        Action::Create { workflow, overwrite, workflow_id: id, companions, to } => {
            commit(call, WorkflowEdit::Put { id, document: workflow.into(), overwrite }, companions, to).await
        }
        Action::Edit { changes, editing } => match changes.map(|changes| changes.0) {
            changes if changes.as_ref().is_none_or(Object::is_empty) && editing.companions.has_any() => {
                writing::commit(call, Edit::Together(editing.companions.of(&editing.workflow_id)?), editing.to).await
            }
            changes => {
                revise(call, editing, Revision::Changes(as_changes(changes.ok_or_else(|| missing("changes"))?))).await
            }
        },
        Action::Validate { workflow: Some(_), changes: Some(_), .. } => Err(not_both("workflow", "changes")),
        Action::Validate { workflow: Some(document), workflow_id, companions, branch: proposal, page, .. } => {
            let id = workflow_id.map(unpinned).transpose()?;
            let edit = WorkflowEdit::Put { id, document: document.into(), overwrite: true };
            validate(call, Validate::Document { companions: companions.of(&edit.id()?)?, edit, proposal }, page).await
        }
        Action::Validate { workflow: None, workflow_id, changes, companions, branch: proposal, page } => {
            let workflow = ReadWorkflow { spec: workflow_id.ok_or_else(|| missing("workflowId"))?, proposal };
            let (changes, companions) = (changes.map(as_changes), companions.of(&workflow.spec.id)?);
            validate(call, Validate::Existing { workflow, changes, companions }, page).await
        }
        Action::Get { from, page } => read(call, from, |it| Ok(reading::whole(it, page))).await,
        Action::GetStructure { from, page } => read(call, from, |it| Ok(reading::structure(it, page))).await,
        Action::GetNode { node_id, from } => read(call, from, |it| reading::node(it, &node_id)).await,
        Action::GetNodes { node_ids, from, page } => read(call, from, |it| reading::nodes(it, &node_ids, page)).await,
        Action::GetScenarios { from, page } => scenarios(call, from, page).await,
        Action::ListNodes { type_filter, from, page } => {
            read(call, from, |it| Ok(reading::node_list(it, type_filter, page))).await
        }
        Action::SearchNodes { query, from, page } => read(call, from, |it| Ok(reading::search(it, &query, page))).await,
        Action::ListVariables { from, page } => read(call, from, |it| Ok(reading::variable_list(it, page))).await,
        Action::GetVariable { variable_name: name, from } => read(call, from, |it| reading::variable(it, &name)).await,
        Action::SetVariable { variable_name: name, variable_value: value, editing } => {
            revise(call, editing, Revision::SetVariable { name, value }).await
        }
        Action::DeleteVariable { variable_name: name, editing } => {
            revise(call, editing, Revision::DeleteVariable { name }).await
        }
        Action::Rename { editing, .. } if editing.companions.has_any() => {
            Err(Error::invalid("`rename` changes scenarios and playbooks by itself").hint("save yours with `edit`"))
        }
        Action::Rename { old_name: old, new_name: new, editing: Editing { workflow_id: id, companions, to } } => {
            commit(call, WorkflowEdit::Rename { id, old, new }, companions, to).await
        }
        Action::Copy { new_id, new_name: title, workflow_id: spec, companions, to } => {
            // Beside a pin, the branch only says where the copy goes.
            let proposal = to.branch.clone().filter(|_| spec.pin.is_none());
            let original = call.ask(ReadWorkflow { spec, proposal }).await?.workflow;
            commit(call, WorkflowEdit::Copy { original, new_id: new_id.map(Into::into), title }, companions, to).await
        }
        Action::CloneNode { node_id: node, new_id, editing } => {
            revise(call, editing, Revision::CloneNode { node, new_id }).await
        }
        Action::MoveNode { node_id: node, target_index, after_node_id, editing } => {
            let to = match (target_index, after_node_id) {
                (Some(MayBeEmpty(index)), None) => Position::Index(index),
                // Beside a node to follow, a 0 is a filler.
                (None | Some(MayBeEmpty(0)), after) => Position::After(after.ok_or_else(|| missing("afterNodeId"))?),
                (Some(_), Some(_)) => return Err(not_both("targetIndex", "afterNodeId")),
            };
            revise(call, editing, Revision::MoveNode { node, to }).await
        }
        Action::Diff { compare_workflow_id: after, from, offset } => {
            diff(call, DiffWorkflows { before: from.into(), after }, offset).await
        }
        Action::GetRevision { revision, workflow_id: id, page } => {
            let from = Source { workflow_id: release(call, &id, revision).await?, branch: None };
            read(call, from, |it| Ok(reading::whole(it, page))).await
        }
        Action::CompareRevisions { from_revision, to_revision, workflow_id: id, offset } => {
            let before = ReadWorkflow { spec: release(call, &id, from_revision).await?, proposal: None };
            diff(call, DiffWorkflows { before, after: Some(release(call, &id, to_revision).await?) }, offset).await
        }
        Action::History { workflow_id, page } => writing::history(call, workflow_id.to_string(), page).await,
        Action::Stats { since, workflow_id: workflow, page } => {
            stats(call, GetStats { workflow, since: times::since(since)?, compare: None, by_client: false }, page).await
        }
        Action::Rollback { version, revision, confirm, workflow_id, to } => {
            writing::roll_back(call, target(call, workflow_id, version, revision).await?, confirm, to).await
        }
    };
    reply.map(Reply::from)
}

impl From<Source> for ReadWorkflow {
    fn from(Source { workflow_id: spec, branch: proposal }: Source) -> Self {
        Self { spec, proposal }
    }
}

impl Companions {
    fn has_any(&self) -> bool {
        self.scenarios.is_some() || self.playbooks.is_some()
    }

    fn of(self, workflow: &WorkflowId) -> Result<Vec<Edit>> {
        let scenario = |(name, given): (String, Value)| {
            let document = if given.is_null() { None } else { Some(Object::from_json(&name, given)?) };
            Ok(Edit::Scenario(ScenarioEdit { name, document, workflow: workflow.clone() }))
        };
        let playbook = |(name, given): (String, Value)| {
            Ok(Edit::Playbook(match given {
                Value::Null => PlaybookEdit::Delete { name },
                _ => PlaybookEdit::Save { content: String::from_json(&name, given)?, name, description: None },
            }))
        };
        let playbooks = self.playbooks.into_iter().flat_map(with_nulls).map(playbook);
        self.scenarios.into_iter().flat_map(with_nulls).map(scenario).chain(playbooks).collect()
    }
}

/// Null deletes a key of the file, of its `metadata` or of a node, however the client has to write it.
fn as_changes(given: Object) -> Value {
    let clean = |part: Option<&mut Value>| {
        if let Some(Value::Object(fields)) = part {
            *fields = with_nulls(std::mem::take(fields));
        }
    };
    let mut changes = with_nulls(given);
    clean(changes.get_mut("metadata"));
    let updates = changes.get_mut("updateNodes").and_then(Value::as_array_mut).into_iter().flatten();
    updates.for_each(|update| clean(update.get_mut("changes")));
    changes.into()
}

/// The release that has one of Moira's numbers for the states of a workflow.
async fn release(call: &Call<'_>, id: &WorkflowId, revision: usize) -> Result<WorkflowSpec> {
    let releases = call.ask(ListReleases { id: Some(id.to_string()), limit: None }).await?;
    let found = releases.numbered().find(|(number, _)| *number == revision);
    found.map(|(_, release)| WorkflowSpec::release(id, &release.version)).ok_or_else(|| {
        Error::not_found(format!("`{id}` has the revisions from 1 to {}", releases.releases.len()))
            .hint("the action `history` lists them")
    })
}

/// A rollback may name its version in three ways, which have to agree.
async fn target(call: &Call<'_>, spec: WorkflowSpec, version: Option<Pin>, revision: Option<usize>) -> Result<Target> {
    let by_revision = match revision {
        Some(revision) => release(call, &spec.id, revision).await?.pin,
        None => None,
    };
    let mut pins = [spec.pin, version, by_revision].into_iter().flatten();
    let pin = pins.next().ok_or_else(|| missing("version"))?;
    match pins.find(|other| *other != pin) {
        None => Ok(Target { name: Some(spec.id.to_string()), pin }),
        Some(_) => Err(Error::invalid("this names two versions to roll back to, so nothing was done")
            .hint("send only one of `version`, `revision` and a pin in `workflowId`")),
    }
}

async fn read(call: &Call<'_>, from: Source, view: impl FnOnce(&Workflow) -> Result<Value>) -> Result<Value> {
    let Resolved { workflow, version, revision, commit, .. } = call.ask(ReadWorkflow::from(from)).await?;
    let origin = json!({"workflowId": workflow.name, "version": version, "revision": revision, "commit": commit});
    Ok(joined(view(&workflow)?, origin))
}

async fn scenarios(call: &Call<'_>, from: Source, page: Page) -> Result<Value> {
    let (commit, files) = call.ask(ReadScenarios(from.into())).await?;
    let scenarios = files.iter().filter_map(|file| {
        let scenario = file.scenario()?;
        Some(json!({"name": scenario.name, "scenario": scenario.document}))
    });
    Ok(joined(page.or_limit(100).of_all("scenarios", scenarios), json!({"commit": commit})))
}

async fn commit(call: &Call<'_>, edit: WorkflowEdit, companions: Companions, to: Destination) -> Result<Value> {
    let companions = companions.of(&edit.id()?)?;
    writing::commit(call, Edit::Together(std::iter::once(Edit::Workflow(edit)).chain(companions).collect()), to).await
}

async fn revise(call: &Call<'_>, editing: Editing, revision: Revision) -> Result<Value> {
    commit(call, WorkflowEdit::Revise { id: editing.workflow_id, revision }, editing.companions, editing.to).await
}

async fn validate(call: &Call<'_>, operation: Validate, page: Page) -> Result<Value> {
    let is_document = matches!(operation, Validate::Document { .. });
    let Validation { valid, diagnostics, replaces } = call.ask(operation).await?;
    let verdict = if is_document { json!({"valid": valid, "replaces": replaces}) } else { json!({"valid": valid}) };
    Ok(joined(page.or_limit(200).of_all("diagnostics", diagnostics), verdict))
}

async fn diff(call: &Call<'_>, operation: DiffWorkflows, offset: Option<usize>) -> Result<Value> {
    const LISTED: usize = 20;
    let comparison = call.ask(operation).await?;
    let text = long_text(&report::text(&comparison, false), offset);
    let whole = joined(&comparison, json!({"text": text}));
    if whole.to_string().len() <= limits::PAGE_BYTES {
        return Ok(whole);
    }
    // The text is paged and the `changes` objects can't be, so those give way.
    let brief = |changes: &[Change]| -> Value {
        changes
            .iter()
            .take(LISTED)
            .map(|it| json!({"id": it.id, "bump": it.bump, "from": it.from, "to": it.to}))
            .collect()
    };
    let Comparison { workflows, playbooks, files, .. } = &comparison;
    Ok(json!({"workflows": brief(workflows), "playbooks": brief(playbooks), "files": brief(files), "text": text}))
}

/// Without a pin the versions are paged, each with its most troubled nodes. With one, the version's nodes are.
async fn stats(call: &Call<'_>, operation: GetStats, page: Page) -> Result<Value> {
    const NODES_OF_EACH: usize = 20;
    let is_pinned = operation.workflow.pin.is_some();
    let stats = call.ask(operation).await?;
    let with_nodes =
        |it: &VersionFigures, nodes: Value| joined(it, json!({"nodes": nodes, "totalNodes": it.nodes.len()}));
    let versions = match stats.versions.as_slice() {
        [only] if is_pinned => {
            let mut page = page.or_limit(200).of_all("versions", &only.nodes);
            page["versions"] = json!([with_nodes(only, page["versions"].take())]);
            page
        }
        all => {
            let brief = |it: &VersionFigures| with_nodes(it, json!(it.nodes[..it.nodes.len().min(NODES_OF_EACH)]));
            page.or_limit(10).of_all("versions", all.iter().map(brief))
        }
    };
    Ok(joined(versions, json!({"id": stats.id, "comparison": stats.comparison})))
}
