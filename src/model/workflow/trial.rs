//! Trials: a task for a real agent, and a command that says whether its work is right. This is a stored format.

use std::time::Duration;

use gix::ObjectId;
use serde_json::{Value, json};

use super::checks::{Command, Event};
use super::fault::{Flaw, Located, Pointer};
use super::model::{Workflow, unsafe_path};
use super::parse::checks::words;
use super::parse::fields::{Faults, Fields};
use super::scenario::{self, Action};
use super::value::{self, Object, entries};
use super::{Catalog, Kind, Node};
use crate::model::ids::{HashPrefix, NodeRef};

pub const FOLDER: &str = "trials";

#[derive(Debug)]
pub struct Trial {
    pub name: String,
    /// What the file says, apart from its layout.
    pub document: Value,
    pub workflow: Located<String>,
    pub prompt: String,
    pub variables: Object,
    pub files: StartingFiles,
    /// A folder whose files are copied in once the agent has ended.
    pub hidden: Option<Located<String>>,
    /// Empty where there is nothing to set up.
    pub setup: Vec<String>,
    pub grade: Vec<String>,
    /// Of `setup`, and of `grade`.
    pub timeout: Duration,
    pub person: Vec<Part>,
}

/// What the agent's folder holds at first. A folder is a path from the project's, with nothing for that itself.
#[derive(Debug)]
pub enum StartingFiles {
    None,
    Folder(Located<String>),
    Commit { repository: String, commit: HashPrefix },
}

/// What a person does at one node.
#[derive(Clone, Debug)]
pub struct Part {
    /// `node`, or `workflow/node` in a subgraph or a child.
    pub node: Located<String>,
    /// One for each visit. The last also stands for all further visits.
    pub actions: Vec<Located<Action>>,
    /// As the file has them.
    pub source: Value,
}

impl Trial {
    pub fn parse(name: &str, document: &Value, faults: &Faults) -> Option<Self> {
        let top = Fields::of(document, Pointer::root(), faults)?;
        let command = |key| words(&top, key).into_iter().map(|word| word.inner).collect();
        let trial = Self {
            name: name.to_owned(),
            document: document.clone(),
            workflow: top.located(top.need("workflow"))?,
            prompt: top.string(top.need("prompt")).unwrap_or_default().to_owned(),
            variables: scenario::object(&top, "variables"),
            files: starting_files(&top),
            hidden: folder(&top, "hidden"),
            setup: command("setup"),
            grade: command(top.need("grade")),
            timeout: top.duration("timeout").unwrap_or(Command::DEFAULT_TIMEOUT),
            person: top.object("person").map(|person| parts(&person)).unwrap_or_default(),
        };
        if let (StartingFiles::Folder(folder), Some(hidden)) = (&trial.files, &trial.hidden)
            && std::path::Path::new(&folder.inner).starts_with(&hidden.inner)
        {
            top.wrong("hidden", "`hidden` holds `folder`, which the agent sees", "give it a folder of its own");
        }
        top.accept(&["$schema", "description"]);
        // With a misspelt `hidden`, the agent's own tests would be the grader.
        top.finish_as(Flaw::Shape);
        Some(trial)
    }

    /// Of all that it says but its description, and of what its folders hold. `tree_of` gives a folder's tree in git.
    pub fn digest(&self, tree_of: impl Fn(&str) -> Option<ObjectId>) -> String {
        let meaning = entries(&self.document).filter(|(key, _)| !["$schema", "description"].contains(&key.as_str()));
        let meaning: Object = meaning.map(|(key, value)| (key.clone(), value.clone())).collect();
        let trees: Vec<_> = self.folders().map(|folder| tree_of(folder).map(|tree| tree.to_string())).collect();
        value::digest(&json!([meaning, trees]))
    }

    /// The folders that it needs.
    pub fn folders(&self) -> impl Iterator<Item = &Located<String>> {
        let shown = if let StartingFiles::Folder(folder) = &self.files { Some(folder) } else { None };
        shown.into_iter().chain(&self.hidden)
    }
}

impl Part {
    /// The node in a run of this workflow.
    pub fn node_in<'a>(&self, catalog: &'a Catalog, workflow: &'a Workflow) -> Option<&'a Node> {
        let NodeRef { subgraph, node } = NodeRef::parse(&self.node);
        let owner = match subgraph {
            Some(name) => catalog.reach(workflow).workflows.get(name)?,
            None => workflow,
        };
        owner.node(node)
    }

    /// Whether the node waits for what the person does.
    pub fn suits(&self, node: &Node) -> bool {
        self.actions.iter().all(|action| match (&action.inner, &node.kind) {
            (Action::Answer(_), Kind::Directive(directive)) => directive.gate.is_some(),
            (Action::Decide(_), Kind::Lock { .. }) => true,
            (Action::Signal(sent), Kind::Wait(Event::Signal { name, .. })) => sent.name == *name,
            _ => false,
        })
    }
}

fn folder(top: &Fields<'_>, key: &'static str) -> Option<Located<String>> {
    let Located { at, inner } = top.located(key)?;
    if let Some(why) = unsafe_path(&inner) {
        top.wrong(key, format!("`{key}` {why}"), "give its path from the folder that holds `workflows/`");
        return None;
    }
    let names: Vec<&str> = inner.split('/').filter(|name| !["", "."].contains(name)).collect();
    Some(Located { at, inner: names.join("/") })
}

fn starting_files(top: &Fields<'_>) -> StartingFiles {
    let folder = folder(top, "folder");
    if top.get("repository").or(top.get("commit")).is_none() {
        return folder.map_or(StartingFiles::None, StartingFiles::Folder);
    }
    if folder.is_some() {
        top.wrong("folder", "a trial has either `folder`, or `repository` and `commit`", "remove one of the two");
    }
    let (repository, commit) = (top.string(top.need("repository")), top.string(top.need("commit")));
    let hash = commit.and_then(|commit| {
        HashPrefix::parse(commit).or_else(|| {
            top.wrong("commit", "`commit` is no hash", "write the hash, since a branch or a tag may move");
            None
        })
    });
    repository.zip(hash).map_or(StartingFiles::None, |(repository, commit)| StartingFiles::Commit {
        repository: repository.to_owned(),
        commit,
    })
}

fn parts(person: &Fields<'_>) -> Vec<Part> {
    let part = |(node, given): (&String, &Value)| {
        let at = person.at.key(node);
        let visits = match given {
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| (at.index(index), item)).collect(),
            one => vec![(at.clone(), one)],
        };
        let visits = visits.into_iter().filter_map(|(at, visit)| Fields::of(visit, at, person.faults));
        Part {
            actions: visits.filter_map(|visit| action(&visit)).collect(),
            node: Located { at, inner: node.clone() },
            source: given.clone(),
        }
    };
    entries(person.value).map(part).collect()
}

fn action(visit: &Fields<'_>) -> Option<Located<Action>> {
    let mut actions = scenario::persons_actions(visit);
    visit.finish_as(Flaw::Shape);
    if actions.len() != 1 {
        let message = "a person does one of `input`, `approve`, `decline` and `signal`";
        visit.faults.add(Flaw::Shape, &visit.at, message, "for several visits of a node, write a list");
    }
    Some(Located { at: visit.at.clone(), inner: actions.pop()? })
}
