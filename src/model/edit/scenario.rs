//! Saving and deleting a scenario.

use serde_json::{Value, json};

use super::{FileChange, Plan, Tree, replace};
use crate::model::error::{Error, Result};
use crate::model::ids::WorkflowId;
use crate::model::workflow::file::{Role, scenario_name};
use crate::model::workflow::names;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::Object;
use crate::model::{change, words};

pub struct ScenarioEdit {
    pub name: String,
    /// None deletes the scenario.
    pub document: Option<Object>,
    /// The workflow that it tests, unless the document names one.
    pub workflow: WorkflowId,
}

impl ScenarioEdit {
    pub(super) fn plan(&self, base: &dyn Tree) -> Result<Plan> {
        let name = &self.name;
        if !name.split('/').all(names::is_valid) {
            let message = format!("`{}` can't be the name of a scenario", words::clip(name, 100));
            return Err(Error::invalid(message).hint(names::RULE));
        }
        let mut scenarios = base.inventory().items().filter(|file| Role::of(&file.path) == Some(Role::Scenario));
        let old = scenarios.find(|file| scenario_name(&file.path) == name);
        if let Some(other) = old.filter(|file| file.is_foreign()) {
            let message = format!("`{}` exists, and is no scenario", other.path);
            return Err(Error::refused(message).hint("take another name"));
        }
        let (verb, change) = match (&self.document, old) {
            (None, None) => return Err(Error::not_found(format!("there is no scenario `{name}`"))),
            (None, Some(old)) => ("Delete", FileChange { path: old.path.clone(), content: None }),
            (Some(new), Some(old)) => {
                let text = change::rewrite(Syntax::of(&old.path), &old.load(base.blobs())?.text, &self.whole(new));
                ("Edit", replace(base, &old.path, &text)?)
            }
            (Some(new), None) => {
                let syntax = base.inventory().config().syntax;
                let path = format!("tests/{name}.{}", syntax.extension());
                ("Add", replace(base, &path, &change::rewrite(syntax, "", &self.whole(new)))?)
            }
        };
        let subject = Some(format!("{verb} scenario {name}"));
        Ok(Plan { changes: vec![change], id: self.workflow.to_string(), subject })
    }

    fn whole(&self, document: &Object) -> Value {
        let mut whole = Object::from_iter([("workflow".to_owned(), json!(self.workflow))]);
        whole.extend(document.clone());
        whole.into()
    }
}
