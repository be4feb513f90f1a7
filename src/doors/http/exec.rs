//! `/exec/<run>/<secret>`: the URL of a run's open command.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;

use super::ServerState;
use super::transfer::Failure;
use crate::model::access::Caller;
use crate::model::error::Error;
use crate::services::api::{ExecKey, GetOrder, ReportCommand, Reported};

pub async fn order(State(server): ServerState, Path(key): Path<ExecKey>) -> Result<impl IntoResponse, Failure> {
    let order = server.daemon.api.call(&Caller::local(), GetOrder(key)).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(order)))
}

pub async fn report(
    State(server): ServerState,
    Path(key): Path<ExecKey>,
    body: Bytes,
) -> Result<Json<Reported>, Failure> {
    let execution = serde_json::from_slice(&body).map_err(|error| {
        Error::invalid(format!("this is no report of a command: {error}")).hint("run the task's `flowpin exec` line")
    })?;
    Ok(Json(server.daemon.api.call(&Caller::local(), ReportCommand(key, execution)).await?))
}
