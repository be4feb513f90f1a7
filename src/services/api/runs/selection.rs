//! Which runs an operation on many is about.

use std::time::Duration;

use crate::adapters::store::RunFilter;
use crate::adapters::system;
use crate::model::pin::{PinForm, WorkflowSpec};
use crate::model::run::Standing;
use crate::services::api::prelude::*;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunSelection {
    pub owner: Option<String>,
    /// Any of its names, which finds the runs under all of them. With `@1.2.0`, only those on that version.
    pub workflow: Option<WorkflowId>,
    /// A version, or the label of content that has none.
    pub version: Option<String>,
    /// Runs that have any of these. Empty for all.
    pub statuses: Vec<Standing>,
    /// A part of the id, the label, the title or the first variables, in any letter case.
    pub search: Option<String>,
    /// Only runs that wait for a person.
    pub waiting: bool,
    /// Only runs in which nothing has happened for this long. Unless a status is named, only open ones.
    pub idle_seconds: Option<u64>,
    /// Only runs that have all of these [marks](crate::model::figures::RunCount::marks).
    #[serde(skip)]
    pub marks: Vec<String>,
}

impl RunSelection {
    /// The runs that haven't ended.
    pub fn open() -> Self {
        Self { statuses: vec![Standing::Running], ..Self::default() }
    }

    /// What the store can tell of the selection, narrowed to the owners whose runs the caller may see.
    pub(super) async fn filter(self, app: &App, caller: &Caller) -> Result<RunFilter> {
        let spec = self.workflow.filter(|id| !id.is_empty()).map(|id| WorkflowSpec::from(id.as_str()));
        let version =
            match spec.as_ref().and_then(|spec| spec.pin.as_ref()).map(|pin| (pin.form(), self.version.clone())) {
                None => self.version,
                Some((PinForm::Version(version), None)) => Some(version.to_string()),
                Some((PinForm::Version(_), Some(_))) => return Err(Error::invalid("the version is given twice")),
                Some(_) => {
                    return Err(
                        Error::invalid("runs are found by an exact version").hint("write one such as `review@1.2.0`")
                    );
                }
            };
        let workflows = match spec {
            Some(spec) => app.deploy.reconciler.up_to_date().await.names_of(&spec.id),
            None => Vec::new(),
        };
        if !self.marks.is_empty() {
            app.figures.count_newest().await?;
        }
        let waiting = self.waiting || !caller.has(Scope::Run);
        let owner = caller.listed_owner(waiting).map(str::to_owned).or(self.owner.filter(|name| !name.is_empty()));
        let idle_since = self.idle_seconds.map(|seconds| system::ago(Duration::from_secs(seconds)));
        let standings =
            if self.statuses.is_empty() && idle_since.is_some() { vec![Standing::Running] } else { self.statuses };
        Ok(RunFilter {
            owner,
            workflows,
            version,
            standings,
            waiting,
            idle_since,
            marks: self.marks,
            ..RunFilter::default()
        })
    }
}
