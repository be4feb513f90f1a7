//! Moira's start in two calls: the first reserves a run's id, and the second makes the run, however often it is sent.

use std::time::Duration;

use super::start::{StartRun, key_hash};
use crate::adapters::{store, system};
use crate::services::api::prelude::*;
use crate::services::auth::grants::Grant;

const LIFETIME: Duration = Duration::from_mins(15);

pub struct PrepareRun(pub StartRun);

pub struct Prepared {
    pub id: RunId,
    pub attempt: String,
    pub expires_at: i64,
}

/// Takes the attempt id of a [`Prepared`].
pub struct StartPreparedRun(pub String);

fn idempotency_key(attempt: &str) -> String {
    format!("prepared {attempt}")
}

impl Operation for PrepareRun {
    type Output = Prepared;
    const ACTION: &'static str = "starting a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Prepared> {
        let (id, attempt) = (system::run_id(), uuid::Uuid::new_v4().to_string());
        let start = StartRun { idempotency_key: Some(idempotency_key(&attempt)), ..self.0 };
        start.admitted(app, caller, &id).await?;
        let grant = Grant::Start { caller: caller.clone(), run: id.clone(), request: serde_json::json!(start) };
        let expires_at = system::after(LIFETIME);
        app.store.add_grant(&attempt, &grant, system::now(), expires_at).await?;
        Ok(Prepared { id, attempt, expires_at })
    }
}

impl Operation for StartPreparedRun {
    type Output = String;
    const ACTION: &'static str = "starting a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        if let Some(Grant::Start { caller: preparer, run, request }) = app.store.grant(&self.0, system::now()).await?
            && preparer.principal.name == caller.principal.name
        {
            return StartRun::deserialize(request).map_err(store::damaged)?.start_as(app, caller, run).await;
        }
        // The reply of a start that happened outlasts its reservation.
        if let Some((run, _)) = app.store.started_by(&key_hash(caller, &idempotency_key(&self.0))).await?
            && let Some(reply) = app.store.reply(&run, 0).await?
        {
            return Ok(reply);
        }
        Err(Error::not_found("this startAttemptId is unknown, or has expired").next(Next::PrepareAgain))
    }
}
