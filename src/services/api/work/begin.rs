//! Starts a run for a worker.

use crate::model::agent::client_name;
use crate::model::pin::WorkflowSpec;
use crate::model::workflow::value::Object;
use crate::services::api::prelude::*;
use crate::services::api::runs::{StartRun, key_hash};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BeginWork {
    pub workflow: WorkflowSpec,
    #[serde(default)]
    pub variables: Object,
    pub note: Option<String>,
    pub idempotency_key: String,
    /// The program that will do the work.
    pub client: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Begun {
    pub execution_id: RunId,
}

impl Remote for BeginWork {
    const NAME: &'static str = "start";
}

impl Operation for BeginWork {
    type Output = Begun;
    const ACTION: &'static str = "starting a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Begun> {
        let Self { workflow, variables, note, idempotency_key: key, client } = self;
        let (hash, caller) =
            (key_hash(caller, &key), Caller { client: client.as_deref().and_then(client_name), ..caller.clone() });
        let start =
            StartRun { workflow, note, parent: None, variables, live_playbooks: None, idempotency_key: Some(key) };
        start.perform(app, &caller).await?;
        let deleted = || Error::not_found("the run was deleted as it began").code(Code::RunNotFound);
        Ok(Begun { execution_id: app.store.started_by(&hash).await?.ok_or_else(deleted)?.0 })
    }
}
