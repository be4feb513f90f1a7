//! What an inventory has to know of every file: its names, and what it refers to.

use serde::{Deserialize, Serialize};

use super::budget::Size;
use super::file::{Body, File, Role, name_by_path};
use super::model::Call;
use super::names;
use super::template::{Meant, Template};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub name: String,
    /// All that a workflow answers to.
    pub names: Vec<String>,
    pub title: String,
    pub description: String,
    /// As Moira has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_internal: bool,
    /// The subgraphs of a workflow, or the workflow that a scenario or a trial runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub playbooks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    /// Those that a tag would include if it had no blanks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spaced_playbooks: Vec<String>,
    pub size: Size,
    /// With these, checking a subgraph loads none of its callers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub handovers: Vec<Handover>,
}

/// What one subgraph or delegate node does with the variables of its child.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handover {
    pub child: String,
    pub sets: Vec<String>,
    /// None stands for all of them.
    pub reads: Vec<Option<String>>,
}

impl Handover {
    fn of(Call { child, inputs, outputs }: &Call) -> Self {
        Self {
            child: child.inner.clone(),
            sets: inputs.iter().map(|input| input.to.root.clone()).collect(),
            reads: outputs.iter().map(|output| output.from.variable().map(str::to_owned)).collect(),
        }
    }
}

impl Outline {
    /// All that a path tells.
    pub(super) fn of_path(path: &str, role: Role, description: &str) -> Self {
        let name = name_by_path(path);
        let names = if role == Role::Workflow { vec![name.clone()] } else { Vec::new() };
        Self { title: name.clone(), name, names, description: description.to_owned(), ..Self::default() }
    }

    pub(super) fn of(file: &File) -> Option<Self> {
        let outline = match &file.body {
            Body::Workflow(workflow) => Self {
                name: workflow.name.to_string(),
                names: workflow.names.iter().map(|name| name.inner.clone()).collect(),
                title: workflow.title.clone(),
                description: workflow.description.clone(),
                owner: workflow.document["owner"].as_str().map(str::to_owned),
                skills: workflow.skills.iter().cloned().collect(),
                is_internal: workflow.policy.is_internal,
                calls: workflow.calls.iter().cloned().collect(),
                playbooks: workflow.playbooks.iter().cloned().collect(),
                handovers: workflow.calling_nodes().map(|(_, call)| Handover::of(call)).collect(),
                spaced_playbooks: workflow.texts().flat_map(|text| spaced_playbooks(text)).collect(),
                ..Self::default()
            },
            Body::Playbook(playbook) => Self {
                name: playbook.name.clone(),
                title: playbook.name.clone(),
                description: playbook.description.clone(),
                playbooks: playbook.body.playbooks().map(|(name, _)| names::playbook(name).to_owned()).collect(),
                skills: playbook.body.skills().map(|(tag, _)| tag.name.clone()).collect(),
                spaced_playbooks: spaced_playbooks(&playbook.body).collect(),
                ..Self::default()
            },
            Body::Skill(skill) => Self::of_path(&file.path, Role::Skill, &skill.description),
            Body::Scenario(scenario) => Self { calls: vec![scenario.workflow.to_string()], ..Self::default() },
            Body::Trial(trial) => Self { calls: vec![trial.workflow.to_string()], ..Self::default() },
            Body::Config(_) | Body::Channels(_) | Body::Lock(_) | Body::Nothing => return None,
        };
        Some(Self { size: file.size(), ..outline })
    }
}

fn spaced_playbooks(text: &Template) -> impl Iterator<Item = String> {
    text.spaced_tags().filter_map(|tag| if let Meant::Playbook(name) = tag.meant { Some(name) } else { None })
}
