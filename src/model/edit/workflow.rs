//! What each kind of edit does to a workflow's file.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{FileChange, Plan, Tree, rename, replace, variables};
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::WorkflowId;
use crate::model::release::verdict;
use crate::model::workflow::file::{Content, Role, decode};
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::{File, Workflow, names, template};
use crate::model::{change, words};

/// The keys by which a workflow answers to a name. A copy must not take them along.
const IDENTITY_KEYS: [&str; 3] = ["id", "slug", "previousSlugs"];

pub enum WorkflowEdit {
    /// A whole workflow, under `id` or else the name that it gives itself.
    Put {
        id: Option<WorkflowId>,
        document: Value,
        overwrite: bool,
    },
    /// A file that replaces the workflow `id`, or else is a new one.
    Upload {
        id: Option<WorkflowId>,
        file: Arc<File>,
    },
    Copy {
        original: Arc<Workflow>,
        new_id: Option<WorkflowId>,
        title: Option<String>,
    },
    Revise {
        id: WorkflowId,
        revision: Revision,
    },
    /// Of a node or a variable, in every file that uses it.
    Rename {
        id: WorkflowId,
        old: String,
        new: String,
    },
}

/// A change within a workflow that exists.
pub enum Revision {
    /// A `changes` object, as [`change::apply`] takes it.
    Changes(Value),
    SetVariable {
        name: String,
        value: Value,
    },
    DeleteVariable {
        name: String,
    },
    CloneNode {
        node: String,
        new_id: Option<String>,
    },
    MoveNode {
        node: String,
        to: Position,
    },
}

pub enum Position {
    Index(usize),
    After(String),
}

impl WorkflowEdit {
    pub fn upload(id: Option<WorkflowId>, bytes: &[u8]) -> Result<Self> {
        let path = format!("upload.{}", Syntax::of_text(&decode(bytes).0).extension());
        let file = Arc::new(File::read(&path, Role::Workflow, Content::Bytes(bytes)));
        verdict::document(&file)?;
        Ok(Self::Upload { id, file })
    }

    /// The workflow that is written.
    pub fn id(&self) -> Result<WorkflowId> {
        match self {
            Self::Put { id, document, .. } => id.clone().map_or_else(|| name_of(document), Ok),
            Self::Upload { id, file } => id.clone().map_or_else(|| name_of(verdict::document(file)?), Ok),
            Self::Copy { original, new_id, title } => {
                let id = new_id.clone().or_else(|| title.as_deref().map(slug));
                Ok(id.unwrap_or_else(|| format!("{}-copy", original.name).into()))
            }
            Self::Revise { id, .. } | Self::Rename { id, .. } => Ok(id.clone()),
        }
    }

    pub(super) fn plan(&self, base: &dyn Tree) -> Result<Plan> {
        let syntax = base.inventory().config().syntax;
        match self {
            Self::Put { document, overwrite, .. } => put(base, &self.id()?, document, *overwrite, syntax),
            Self::Upload { id, file } => {
                let is_yaml = Syntax::of(&file.path) == Syntax::Yaml;
                let syntax = if is_yaml { Syntax::Yaml } else { syntax };
                let mut plan = put(base, &self.id()?, verdict::document(file)?, id.is_some(), syntax)?;
                // Its comments and its layout are part of what the author sent.
                for change in plan.changes.iter_mut().filter(|it| is_yaml && Syntax::of(&it.path) == Syntax::Yaml) {
                    *change = replace(base, &change.path, &file.text)?;
                }
                Ok(plan)
            }
            Self::Copy { original, title, .. } => {
                let id = self.id()?;
                add(base, &id, &copy(original, &id, title.as_deref())?, false, syntax)
            }
            Self::Revise { id, revision } => {
                let (file, workflow) = require(base, id)?;
                let mut plan = rewrite(base, &file, &workflow, &revision.apply(&workflow)?)?;
                // The order of nodes is no part of the content, so no reason would say what happened.
                if let Revision::MoveNode { node, .. } = revision {
                    plan.subject = Some(format!("Edit {}: move `{node}`", plan.id));
                }
                Ok(plan)
            }
            Self::Rename { id, old, new } => {
                let (_, workflow) = require(base, id)?;
                let catalog = base.inventory().load(rename::related(base.inventory(), &workflow.name), base.blobs())?;
                let renamed = rename::by_name(&catalog, &workflow, old, new)?;
                Ok(Plan {
                    changes: renamed.changes(|path| Ok(base.bytes(path)?.unwrap_or_default()))?,
                    id: workflow.name.to_string(),
                    subject: Some(format!("Edit {}: rename `{old}` to `{new}`", workflow.name)),
                })
            }
        }
    }
}

impl Revision {
    fn apply(&self, workflow: &Workflow) -> Result<Value> {
        match self {
            Self::Changes(changes) => apply(&workflow.document, changes),
            Self::SetVariable { name, value } => Ok(variables::set(workflow, name, value)),
            Self::DeleteVariable { name } => variables::delete(workflow, name).ok_or_else(|| {
                Error::not_found(format!("`{}` declares no variable `{}`", workflow.name, words::clip(name, 100)))
            }),
            Self::CloneNode { node, new_id } => {
                let mut clone = workflow.document["nodes"][position(workflow, node)?].clone();
                clone["id"] = new_id.clone().unwrap_or_else(|| format!("{node}-copy")).into();
                apply(&workflow.document, &json!({"addNodes": [clone]}))
            }
            Self::MoveNode { node, to } => move_node(workflow, node, to),
        }
    }
}

/// The id that a workflow gives itself.
fn name_of(document: &Value) -> Result<WorkflowId> {
    let own = document["slug"].as_str().or(document["id"].as_str()).map(WorkflowId::from);
    own.or_else(|| document["metadata"]["name"].as_str().map(slug)).ok_or_else(|| {
        Error::invalid("the workflow has no name").hint("give it an `id`, or a `metadata.name` to make one from")
    })
}

/// An id made from a title.
fn slug(title: &str) -> WorkflowId {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(8).map(str::to_lowercase).collect::<Vec<_>>().join("-").into()
}

fn find(base: &dyn Tree, id: &WorkflowId) -> Result<Option<(Arc<File>, Arc<Workflow>)>> {
    // `moira/review` finds `review`, and `../review` must not.
    let is_name = !id.contains('/') || id.split('/').all(names::is_valid);
    let Some(item) = base.inventory().find_workflow(id)?.filter(|_| is_name) else { return Ok(None) };
    let file = item.load(base.blobs())?;
    Ok(file.workflow().cloned().map(|workflow| (file, workflow)))
}

fn require(base: &dyn Tree, id: &WorkflowId) -> Result<(Arc<File>, Arc<Workflow>)> {
    find(base, id)?.ok_or_else(|| {
        Error::not_found(format!("there is no workflow `{}`", words::clip(id, 100)))
            .code(Code::WorkflowNotFound)
            .hint(words::suggest_or_list(id, base.inventory().workflow_names()))
    })
}

fn rewrite(base: &dyn Tree, file: &File, workflow: &Workflow, document: &Value) -> Result<Plan> {
    Ok(Plan {
        changes: vec![replace(base, &file.path, &change::rewrite(Syntax::of(&file.path), &file.text, document))?],
        id: document["slug"].as_str().unwrap_or(&workflow.name).to_owned(),
        subject: None,
    })
}

/// `syntax` is for a new file. One that exists keeps its own.
fn put(base: &dyn Tree, id: &WorkflowId, document: &Value, overwrite: bool, syntax: Syntax) -> Result<Plan> {
    match find(base, id)? {
        Some((file, workflow)) if overwrite => rewrite(base, &file, &workflow, document),
        _ => add(base, id, document, overwrite, syntax),
    }
}

fn add(base: &dyn Tree, id: &WorkflowId, document: &Value, overwrite: bool, syntax: Syntax) -> Result<Plan> {
    if !names::is_valid(id) {
        let message = format!("`{}` can't be the id of a workflow", words::clip(id, 100));
        return Err(Error::invalid(message).hint(names::RULE));
    }
    let path_with = |extension: &str| format!("workflows/{id}.{extension}");
    let mut namesakes = Syntax::EXTENSIONS.into_iter().filter_map(|it| base.inventory().item(&path_with(it)));
    let unreadable = namesakes.find(|file| !file.is_foreign());
    let path = unreadable.map_or_else(|| path_with(syntax.extension()), |file| file.path.clone());
    if base.inventory().item(&path).is_some_and(|file| file.is_foreign()) {
        return Err(Error::refused(format!("`{path}` exists, and is no workflow"))
            .code(Code::NameTaken)
            .hint("take another id"));
    }
    if base.inventory().workflow_item(id).is_some() || unreadable.is_some() && !overwrite {
        return Err(Error::refused(format!("a workflow `{id}` exists")).code(Code::NameTaken).next(Next::Overwrite));
    }
    let id = document["slug"].as_str().unwrap_or(id).to_owned();
    let text = change::rewrite(Syntax::of(&path), "", document);
    let changes = vec![FileChange { path, content: Some(text.into_bytes()) }];
    Ok(Plan { changes, subject: Some(format!("Add {id}")), id })
}

fn copy(original: &Workflow, id: &WorkflowId, title: Option<&str>) -> Result<Value> {
    let mut document = with_full_names(original);
    if let Some(fields) = document.as_object_mut() {
        fields.retain(|key, _| !IDENTITY_KEYS.contains(&key.as_str()));
    }
    let as_a_copy = || format!("{} (copy)", document["metadata"]["name"].as_str().unwrap_or(id));
    let title = title.map_or_else(as_a_copy, str::to_owned);
    apply(&document, &json!({"metadata": {"name": title, "version": "1.0.0"}}))
}

/// The document with each name as it is written outside the workflow's import, so that a copy means the same files.
fn with_full_names(workflow: &Workflow) -> Value {
    fn qualify(value: &mut Value, prefix: &str) {
        match value {
            Value::String(text) => *text = template::with_prefix(prefix, text),
            Value::Array(items) => items.iter_mut().for_each(|item| qualify(item, prefix)),
            Value::Object(fields) => fields.values_mut().for_each(|field| qualify(field, prefix)),
            _ => {}
        }
    }
    let (mut document, prefix) = (workflow.document.clone(), &workflow.prefix);
    if prefix.is_empty() {
        return document;
    }
    qualify(&mut document, prefix);
    for node in document["nodes"].as_array_mut().into_iter().flatten() {
        if let Some(Value::String(child)) = node.get_mut("graphId") {
            child.insert_str(0, prefix);
        }
        for file in node.get_mut("files").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(Value::String(skill)) = file.get_mut("skill") {
                *skill = format!("@{prefix}{}", names::playbook(skill));
            }
        }
    }
    document
}

fn move_node(workflow: &Workflow, node: &str, to: &Position) -> Result<Value> {
    let from = position(workflow, node)?;
    let to = match to {
        Position::Index(index) => *index,
        Position::After(other) => {
            position(workflow, other).map(|other| if other < from { other + 1 } else { other })?
        }
    };
    let mut document = workflow.document.clone();
    if let Some(nodes) = document["nodes"].as_array_mut() {
        let moved = nodes.remove(from);
        nodes.insert(to.min(nodes.len()), moved);
    }
    Ok(document)
}

fn apply(document: &Value, changes: &Value) -> Result<Value> {
    change::apply(document, changes).map_err(Error::invalid)
}

fn position(workflow: &Workflow, node: &str) -> Result<usize> {
    workflow.require(node).map(|node| node.position).map_err(Error::not_found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::edit::edited;
    use crate::model::workflow::{Catalog, InMemory};

    fn base() -> Catalog {
        let nodes = ["a", "b", "c"].map(|id| json!({"id": id, "type": "end"}));
        Catalog::of(&[("workflows/w.json", json!({"slug": "w", "metadata": {"name": "W"}, "nodes": nodes}))])
    }

    fn after(plan: &Plan) -> Arc<Catalog> {
        let inventory = edited(&base(), &plan.changes);
        inventory.load(inventory.items(), &InMemory).unwrap()
    }

    #[test]
    fn a_node_moves_after_another_in_either_direction() {
        for (node, other, order) in [("a", "b", "bac"), ("c", "a", "acb"), ("b", "b", "abc")] {
            let revision = Revision::MoveNode { node: node.into(), to: Position::After(other.into()) };
            let plan = WorkflowEdit::Revise { id: "w".into(), revision }.plan(&base()).unwrap();
            let after = after(&plan);
            assert_eq!(after.workflow("w").unwrap().nodes.iter().map(|it| it.id.as_str()).collect::<String>(), order);
        }
    }

    #[test]
    fn a_copy_answers_to_none_of_the_originals_names() {
        let original = base().workflow("w").unwrap().clone();
        let plan = WorkflowEdit::Copy { original, new_id: None, title: Some("My Copy!".into()) }.plan(&base()).unwrap();
        assert!(!after(&plan).workflow("my-copy").unwrap().answers_to("w"));
    }

    #[test]
    fn an_id_is_never_a_path() {
        let put = WorkflowEdit::Put { id: Some("../w".into()), document: json!({}), overwrite: true };
        assert_eq!(put.plan(&base()).err().unwrap().message, "`../w` can't be the id of a workflow");
    }
}
