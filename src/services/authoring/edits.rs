//! What each kind of edit does to the files.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Base, Plan};
use crate::adapters::git::FileChange;
use crate::model::edit::variables;
use crate::model::workflow::catalog::playbook_path;
use crate::model::workflow::file::{Content, Role, decode, with_mark_of};
use crate::model::workflow::{File, Workflow, names, playbook};
use crate::model::{change, words};
use crate::services::deploy::verdict;
use crate::services::error::{Error, Result};

/// The keys by which a workflow answers to a name. A copy must not take them along.
const IDENTITY_KEYS: [&str; 3] = ["id", "slug", "previousSlugs"];

pub enum Edit {
    /// A whole workflow, under `id` or else its own name.
    Put {
        id: Option<String>,
        document: Value,
        overwrite: bool,
    },
    Change {
        id: String,
        changes: Value,
    },
    SetVariable {
        id: String,
        name: String,
        value: Value,
    },
    DeleteVariable {
        id: String,
        name: String,
    },
    Copy {
        document: Value,
        new_id: String,
        title: Option<String>,
    },
    CloneNode {
        id: String,
        node: String,
        new_id: Option<String>,
    },
    MoveNode {
        id: String,
        node: String,
        to: Position,
    },
    SavePlaybook {
        name: String,
        content: String,
        description: Option<String>,
    },
    DeletePlaybook {
        name: String,
    },
}

pub enum Position {
    Index(usize),
    After(String),
}

impl Base<'_> {
    fn workflow(&self, id: &str) -> Result<(&Arc<File>, &Arc<Workflow>)> {
        if id.contains('@') {
            return Err(
                Error::invalid("an edit takes no pin").hint("name the workflow alone, and a proposal in `branch`")
            );
        }
        let found = self.catalog.workflow_file(id).and_then(|file| Some((file, file.workflow()?)));
        found.filter(|_| id.split('/').all(names::is_valid) || !id.contains('/')).ok_or_else(|| {
            let names = self.catalog.workflows().map(|(_, workflow)| workflow.name.as_str());
            Error::not_found(format!("there is no workflow `{}`", words::clip(id, 100)))
                .hint(words::suggest_or_list(id, names))
        })
    }

    fn replace(&self, path: &str, text: &str) -> Result<FileChange> {
        Ok(FileChange {
            path: path.to_owned(),
            content: Some(with_mark_of(&self.bytes(path)?.unwrap_or_default(), text)),
        })
    }

    fn revise(&self, id: &str, subject: Option<&str>, revise: impl FnOnce(&Workflow) -> Result<Value>) -> Result<Plan> {
        let (file, workflow) = self.workflow(id)?;
        let document = revise(workflow)?;
        let id = document["slug"].as_str().unwrap_or(&workflow.name).to_owned();
        let changes = vec![self.replace(&file.path, &change::rewrite(&file.text, &document))?];
        Ok(Plan { changes, subject: subject.map(|what| format!("Edit {id}: {what}")), id, only_its_own: false })
    }

    fn add(&self, id: &str, document: &Value, overwrite: bool) -> Result<Plan> {
        if !names::is_valid(id) {
            return Err(
                Error::invalid(format!("`{}` can't be the id of a workflow", words::clip(id, 100))).hint(names::RULE)
            );
        }
        let path = format!("workflows/{id}.json");
        if self.catalog.workflow(id).is_some() || self.catalog.file(&path).is_some() && !overwrite {
            return Err(Error::refused(format!("a workflow `{id}` exists"))
                .hint("edit it, pass `overwrite: true`, or take another id"));
        }
        let id = document["slug"].as_str().unwrap_or(id).to_owned();
        let changes = vec![FileChange { path, content: Some(change::rewrite("", document).into_bytes()) }];
        Ok(Plan { changes, subject: Some(format!("Add {id}")), id, only_its_own: false })
    }
}

impl Edit {
    pub(super) fn plan(&self, base: &Base<'_>) -> Result<Plan> {
        match self {
            Self::Put { id, document, overwrite } => {
                let id = id.clone().or_else(|| Self::name_of(document)).ok_or_else(|| {
                    Error::invalid("the workflow has no name")
                        .hint("give it an `id`, or a `metadata.name` to make one from")
                })?;
                match base.workflow(&id) {
                    Ok(_) if *overwrite => base.revise(&id, None, |_| Ok(document.clone())),
                    _ => base.add(&id, document, *overwrite),
                }
            }
            Self::Change { id, changes } => base.revise(id, None, |workflow| apply(workflow, changes)),
            Self::SetVariable { id, name, value } => {
                base.revise(id, None, |workflow| Ok(variables::set(workflow, name, value)))
            }
            Self::DeleteVariable { id, name } => base.revise(id, None, |workflow| {
                variables::delete(workflow, name).ok_or_else(|| {
                    Error::not_found(format!("`{}` declares no variable `{}`", workflow.name, words::clip(name, 100)))
                })
            }),
            Self::Copy { document, new_id, title } => {
                let mut copy = document.clone();
                copy.as_object_mut()
                    .into_iter()
                    .for_each(|fields| fields.retain(|key, _| !IDENTITY_KEYS.contains(&key.as_str())));
                let title = title
                    .clone()
                    .unwrap_or_else(|| format!("{} (copy)", document["metadata"]["name"].as_str().unwrap_or(new_id)));
                let copy = change::apply(&copy, &json!({"metadata": {"name": title, "version": "1.0.0"}}));
                base.add(new_id, &copy.map_err(|error| Error::invalid(error.to_string()))?, false)
            }
            Self::CloneNode { id, node, new_id } => base.revise(id, None, |workflow| {
                let mut clone = workflow.document["nodes"][position(workflow, node)?].clone();
                clone["id"] = new_id.clone().unwrap_or_else(|| format!("{node}-copy")).into();
                apply(workflow, &json!({"addNodes": [clone]}))
            }),
            Self::MoveNode { id, node, to } => base.revise(id, Some(&format!("move `{node}`")), |workflow| {
                let (mut document, from) = (workflow.document.clone(), position(workflow, node)?);
                let to = match to {
                    Position::Index(index) => *index,
                    Position::After(other) => {
                        position(workflow, other).map(|other| other + usize::from(other < from))?
                    }
                };
                if let Some(nodes) = document["nodes"].as_array_mut() {
                    let moved = nodes.remove(from);
                    nodes.insert(to.min(nodes.len()), moved);
                }
                Ok(document)
            }),
            Self::SavePlaybook { name, content, description } => {
                let (name, path) = playbook_name(name)?;
                let old = base.bytes(&path)?.map(|bytes| decode(&bytes).0);
                let text = playbook_text(old.as_deref(), content, description.as_deref());
                let subject = Some(format!("{} playbook {name}", if old.is_some() { "Edit" } else { "Add" }));
                Ok(Plan { changes: vec![base.replace(&path, &text)?], id: name, subject, only_its_own: false })
            }
            Self::DeletePlaybook { name } => {
                let (name, path) = playbook_name(name)?;
                base.catalog.file(&path).ok_or_else(|| Error::not_found(format!("there is no playbook `{name}`")))?;
                let subject = Some(format!("Delete playbook {name}"));
                Ok(Plan { changes: vec![FileChange { path, content: None }], id: name, subject, only_its_own: false })
            }
        }
    }

    /// An uploaded file, which replaces the workflow `id` or else is a new one.
    pub fn upload(id: Option<String>, bytes: &[u8]) -> Result<Self> {
        let file = Arc::new(File::read("upload.json", Role::Workflow, Content::Bytes(bytes)));
        Ok(Self::Put { overwrite: id.is_some(), id, document: verdict::document(&file)?.clone() })
    }

    /// An id made from a title.
    pub fn slug(title: &str) -> String {
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.take(8).map(str::to_lowercase).collect::<Vec<_>>().join("-")
    }

    /// The id that a workflow gives itself.
    pub fn name_of(document: &Value) -> Option<String> {
        let own = document["slug"].as_str().or(document["id"].as_str()).map(str::to_owned);
        own.or_else(|| document["metadata"]["name"].as_str().map(Self::slug))
    }
}

fn apply(workflow: &Workflow, changes: &Value) -> Result<Value> {
    change::apply(&workflow.document, changes).map_err(|error| Error::invalid(error.to_string()))
}

fn position(workflow: &Workflow, id: &str) -> Result<usize> {
    workflow.require(id).map(|node| node.position).map_err(Error::not_found)
}

fn playbook_name(given: &str) -> Result<(String, String)> {
    let name = names::playbook(given);
    if !names::is_valid_playbook(name) {
        return Err(
            Error::invalid(format!("`{}` can't be the name of a playbook", words::clip(given, 100))).hint(names::RULE)
        );
    }
    Ok((name.to_owned(), playbook_path(name)))
}

/// The new body, under the front matter and with the line ends that the file had, unless it brings its own front matter.
fn playbook_text(old: Option<&str>, content: &str, description: Option<&str>) -> String {
    let (old_lf, content) = (old.unwrap_or_default().replace("\r\n", "\n"), content.replace("\r\n", "\n"));
    let (own_front, body) = playbook::split(&content);
    let mut front = own_front.or(playbook::split(&old_lf).0).unwrap_or_default().to_owned();
    if let Some(description) = description {
        let mut in_description = false;
        let others = front.split_inclusive('\n').filter(|line| {
            in_description = line.starts_with("description:") || in_description && line.starts_with([' ', '\t']);
            !in_description
        });
        // A JSON string is a YAML string too.
        front = format!("{}description: {}\n", others.collect::<String>(), json!(description));
    }
    let fenced = if front.is_empty() { front } else { format!("---\n{front}---\n") };
    let text = format!("{fenced}{}\n", body.strip_suffix('\n').unwrap_or(body));
    if old.is_some_and(|old| old.contains("\r\n")) { text.replace('\n', "\r\n") } else { text }
}
