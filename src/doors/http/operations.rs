//! `POST /api/<name>`: the operations that `--server` calls, with their input and output as JSON.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};

use super::{Server, ServerState};
use crate::adapters::threads::blocking;
use crate::doors::web::Routes;
use crate::model::access::Caller;
use crate::model::error::{Error, Result};
use crate::services::api::{self, Remote};

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .merge(route::<api::GetStatus>())
        .merge(route::<api::GetVerdict>())
        .merge(route::<api::ListReleases>())
        .merge(route::<api::ListDeploys>())
        .merge(route::<api::RollBack>())
        .merge(route::<api::Promote>())
        .merge(route::<api::GetStats>())
        .merge(route::<api::GetTraffic>())
        .merge(route::<api::ListProposals>())
        .merge(route::<api::ShowProposal>())
        .merge(route::<api::AcceptProposal>())
        .merge(route::<api::DropProposal>())
        .merge(route::<api::PostTrials>())
        .merge(route::<api::ListRuns>())
        .merge(route::<api::ShowRun>())
        .merge(route::<api::GetRunHistory>())
        .merge(route::<api::ClaimChild>())
        .merge(route::<api::BeginWork>())
        .merge(route::<api::GetTask>())
        .merge(route::<api::GetRunSkill>())
        .merge(route::<api::HandIn>())
        .merge(route::<api::Heartbeat>())
        .merge(route::<api::ReportConversation>())
        .merge(route::<api::StopRun>())
        .merge(route::<api::StopIdleRuns>())
        .merge(route::<api::Approve>())
        .merge(route::<api::Decline>())
        .merge(route::<api::SendSignal>())
        .merge(route::<api::RewindRun>())
        .merge(route::<api::AssignRun>())
        .merge(route::<api::ReadAudit>())
        .merge(route::<api::MigrateRuns>())
        .merge(route::<api::PruneRuns>())
        .merge(route::<api::DeleteRun>())
        .merge(route::<api::ExportRun>())
        .merge(route::<api::Replay>())
        .merge(route::<api::ListTokens>())
        .merge(route::<api::CreateToken>())
        .merge(route::<api::RevokeToken>())
}

fn route<O: Remote>() -> Router<Arc<Server>> {
    Router::new().post(&format!("/api/{}", O::NAME), call::<O>)
}

async fn call<O: Remote>(
    State(server): ServerState,
    Extension(caller): Extension<Caller>,
    body: Bytes,
) -> Result<Response> {
    let operation: O = serde_json::from_slice(if body.is_empty() { b"{}" } else { &body })
        .map_err(|error| Error::invalid(format!("the request is not a valid operation: {error}")).caused_by(error))?;
    let output = server.daemon.api.call(&caller, operation).await?;
    // A run's whole history may be many megabytes.
    Ok(blocking(|| Json(output).into_response()))
}
