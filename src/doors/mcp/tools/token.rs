//! The `token` tool, which hands out URLs. It has nothing to do with access tokens, and has its name from Moira.

use std::time::Duration;

use super::prelude::*;
use crate::model::edit::Destination;
use crate::services::api::{IssueUrl, IssuedUrl, ReadWorkflow, Transfer};

pub static TOOL: Definition = Definition {
    name: "token",
    scope: Scope::Author,
    effect: Effect::Adds,
    description: "A short-lived, single-use URL, to move a large workflow file with curl.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    Upload = writes("upload", "a URL to PUT a file to") {
        workflow_id: Option<WorkflowId> = "The workflow to replace, or to download as <id>@<pin>",
        ttl_minutes: Option<usize> = "1 to 60; default 15";
        destination: Destination,
    }
    Download = reads("download") { workflow_id: WorkflowSpec, ttl_minutes: Option<usize>; branch: Option<String> }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let (transfer, minutes, key, curl_flag) = match Action::of(call, slots)? {
        Action::Upload { workflow_id: workflow, ttl_minutes, destination } => {
            (Transfer::Upload { workflow, destination }, ttl_minutes, "uploadUrl", "-T")
        }
        Action::Download { workflow_id: spec, ttl_minutes, branch: proposal } => {
            (Transfer::Download(ReadWorkflow { spec, proposal }), ttl_minutes, "downloadUrl", "-o")
        }
    };
    let minutes = minutes.unwrap_or(15).min(60);
    let IssuedUrl { url, syntax } =
        call.ask(IssueUrl { transfer, lifetime: Duration::from_mins(minutes as u64) }).await?;
    let command = format!("curl -sS --fail-with-body {curl_flag} workflow.{} '{url}'", syntax.extension());
    Ok(json!({key: url, "expiresInMinutes": minutes, "command": command}).into())
}
