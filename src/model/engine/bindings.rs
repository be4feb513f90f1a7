//! What paths and templates see of a run.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::playbooks::Live;
use super::state::Variables;
use super::{Context, Identity};
use crate::model::workflow::path::{ALL_VARIABLES, Bindings, Path};
use crate::model::workflow::template::{SkillTag, Sources, Template};
use crate::model::workflow::value::{Found, Object, Variable, entries};
use crate::model::workflow::work::{self, Meter};
use crate::model::workflow::{Node, Workflow};

/// What a node's own expressions and cases see of its answers: this one, and nothing of an earlier lap.
pub struct JustAnswered(HashMap<String, Option<Value>>);

impl JustAnswered {
    /// `earlier` has the node's results from before this answer.
    pub fn new(workflow: &Workflow, node: &Node, answer: &Object, earlier: Option<&Variable>) -> Self {
        let earlier = earlier.into_iter().flat_map(|results| entries(&results.value)).map(|(name, _)| name.as_str());
        let asked = node.fields().into_iter().map(|(name, _)| name).chain(earlier);
        // A declared variable is more than a field, and has its value whether or not an answer sets it.
        let fields = asked.filter(|name| !workflow.declares(name) && workflow.node(name).is_none());
        let mut names: HashMap<_, _> = fields.map(|name| (name.to_owned(), None)).collect();
        names.insert(node.id.clone(), Some(answer.clone().into()));
        names.extend(answer.iter().map(|(name, field)| (name.clone(), Some(field.clone()))));
        Self(names)
    }

    /// An expression has assigned this name.
    pub fn give_way_to(&mut self, variable: &str) {
        self.0.remove(variable);
    }
}

pub struct View<'a> {
    pub run: &'a Identity,
    pub workflow: &'a Workflow,
    pub variables: &'a Variables,
    pub answer: Option<&'a JustAnswered>,
    pub meter: &'a Meter,
}

impl<'a> View<'a> {
    fn find(&self, name: &str) -> Option<Found<'a>> {
        match name {
            "executionId" => return Some(Found::data(self.run.id.as_str())),
            "workflowId" => return Some(Found::data(self.run.workflow.as_str())),
            "runUrl" => return Some(Found::data(self.run.url.as_str())),
            ALL_VARIABLES if self.meter.is_exhausted() => return None,
            ALL_VARIABLES => {
                return Some(Found::data(all(self.workflow, self.variables))).filter(|it| self.afford(&it.value));
            }
            _ => {}
        }
        if let Some(field) = self.answer.and_then(|answer| answer.0.get(name)) {
            return field.as_ref().map(|field| Found { value: Cow::Borrowed(field), authored: false });
        }
        self.variables.get(name).or_else(|| self.workflow.defaults.get(name)).map(|variable| variable.found())
    }
}

impl Bindings for View<'_> {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        self.find(name)
    }

    fn afford(&self, value: &Value) -> bool {
        self.meter.afford_value(value)
    }
}

/// The defaults, and over them what the run has set.
pub fn all(workflow: &Workflow, variables: &Variables) -> Object {
    let all = workflow.defaults.iter().map(|(name, variable)| (name.as_str(), variable)).chain(variables.iter());
    all.map(|(name, variable)| (name.to_owned(), Value::clone(&variable.value))).collect()
}

/// An owned [`View`] with notes and playbooks, since minijinja can't borrow.
pub struct OwnedView {
    context: Context,
    live: Live,
    workflow: Arc<Workflow>,
    variables: Variables,
    notes: HashMap<String, Option<Arc<str>>>,
    meter: Meter,
}

impl OwnedView {
    pub fn new(
        context: &Context,
        live: &Live,
        workflow: &Arc<Workflow>,
        variables: &Variables,
        meter: &Meter,
        notes: &HashMap<String, Option<Arc<str>>>,
    ) -> Self {
        Self {
            context: context.clone(),
            live: live.clone(),
            workflow: workflow.clone(),
            variables: variables.clone(),
            meter: meter.clone(),
            notes: notes.clone(),
        }
    }
}

impl Bindings for OwnedView {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        View {
            run: &self.context.run,
            workflow: &self.workflow,
            variables: &self.variables,
            answer: None,
            meter: &self.meter,
        }
        .find(name)
    }

    fn afford(&self, value: &Value) -> bool {
        self.meter.afford_value(value)
    }
}

impl Sources for OwnedView {
    fn note(&self, key: &str) -> Option<String> {
        self.notes.get(key)?.as_deref().filter(|text| self.meter.afford(work::to_scan(text.len()))).map(str::to_owned)
    }

    fn playbook(&self, name: &str) -> Option<Template> {
        self.context.playbook(name, &self.live).map(|playbook| playbook.body.clone())
    }

    fn skill(&self, SkillTag { name, path }: &SkillTag) -> Option<&str> {
        let skill = self.context.catalog.skill(name)?;
        if path.is_empty() { Some(skill.body()) } else { skill.file(path)?.text() }
    }

    fn defines(&self, playbook: &str, path: &Path) -> bool {
        self.workflow.defines(path) || self.context.newer_text_expects(playbook, &self.live, &self.workflow, path)
    }

    fn authored(&self, text: &str) -> Template {
        self.workflow.template_of(text)
    }
}
