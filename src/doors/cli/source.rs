//! From what a person typed to the files that are meant.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::prelude::*;
use crate::model::error::Code;
use crate::model::ids::CommitId;
use crate::model::pin::WorkflowSpec;
use crate::model::release::verdict;
use crate::model::workflow::file::{Role, is_document, stem};
use crate::model::workflow::{Catalog, Workflow};
use crate::services::api::{ResolveWorkflow, Resolved};
use crate::services::files::{Files, root_of};

/// `git commit -a` stages into an index of its own.
pub fn index_file() -> Option<PathBuf> {
    variable("GIT_INDEX_FILE").map(PathBuf::from)
}

/// An empty report must not pass for a good one.
pub fn warn_if_empty(files: &Files) {
    if let Some(emptiness) = files.emptiness() {
        output::aside(format!("warning: {emptiness}"));
    }
}

/// A workflow that a command was asked for by name.
pub struct Named {
    pub catalog: Arc<Catalog>,
    pub workflow: Arc<Workflow>,
    pub version: String,
    pub commit: Option<CommitId>,
}

impl Named {
    /// `ID` in the work tree, `ID@PIN`, or a file.
    pub async fn find(place: &Place, text: &str) -> Result<Self> {
        if is_document(text) && Path::new(text).is_file() {
            let files = match root_of(&Path::new(text).canonicalize().unwrap_or_default()) {
                Some((root, _)) => Files::in_folder(root)?,
                None => Files::loose(&[text.into()])?,
            };
            return Self::among(files, stem(text));
        }
        let spec = WorkflowSpec::from(text);
        if spec.pin.is_none() {
            return Self::among(place.files(None)?, &spec.id);
        }
        let Resolved { catalog, workflow, version, commit, .. } = place.call(ResolveWorkflow(spec)).await?;
        Ok(Self { catalog, workflow, version, commit: Some(commit) })
    }

    fn among(files: Files, id: &str) -> Result<Self> {
        let catalog = &files.catalog;
        let Some(workflow) = catalog.workflow(id).cloned() else {
            // A file of that name that can't be read has the better explanation.
            for file in catalog.files().iter().filter(|file| file.role == Role::Workflow && stem(&file.path) == id) {
                verdict::document(file)?;
            }
            let hint = words::suggest_or_list(id, catalog.workflow_names());
            return Err(Error::not_found(format!("there is no workflow `{id}`"))
                .code(Code::WorkflowNotFound)
                .hint(hint));
        };
        Ok(Self { version: workflow.declared.to_string(), commit: files.commit(), catalog: files.catalog, workflow })
    }
}
