//! `/repo.git`: git's smart HTTP protocol, piped through the git program.

use std::process::Stdio;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use tokio_util::io::{ReaderStream, StreamReader};

use super::{Server, ServerState, guard};
use crate::adapters::git;
use crate::doors::web::{Routes, header_text, status_of};
use crate::doors::wording::Reader;
use crate::model::access::Caller;
use crate::model::error::{Error, ErrorKind, Result};
use crate::services::api::{GitService, ServeGit};

#[derive(Deserialize)]
struct Discovery {
    service: GitService,
}

pub fn routes() -> Router<Arc<Server>> {
    let exchange = |service| {
        async move |State(server): ServerState, Extension(caller): Extension<Caller>, headers: HeaderMap, body: Body| {
            serve(&server, &caller, service, &headers, Some(body)).await.unwrap_or_else(|error| refusal(&error))
        }
    };
    Router::new()
        .get("/repo.git/info/refs", list_refs)
        .post("/repo.git/git-upload-pack", exchange(GitService::Fetch))
        .post("/repo.git/git-receive-pack", exchange(GitService::Push))
        .layer(tower_http::decompression::RequestDecompressionLayer::new())
}

/// Git shows a plain-text body to its user, and asks for a password only on a Basic challenge.
pub fn refusal(error: &Error) -> Response {
    let status = if error.kind == ErrorKind::Refused { StatusCode::FORBIDDEN } else { status_of(error) };
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"flowpin\"")]);
    (status, challenge, Reader::Terminal.text(error) + "\n").into_response()
}

async fn list_refs(
    State(server): ServerState,
    Extension(caller): Extension<Caller>,
    Query(Discovery { service }): Query<Discovery>,
    headers: HeaderMap,
) -> Response {
    serve(&server, &caller, service, &headers, None).await.unwrap_or_else(|error| refusal(&error))
}

/// Without a request body, git lists the refs.
async fn serve(
    server: &Server,
    caller: &Caller,
    service: GitService,
    headers: &HeaderMap,
    request: Option<Body>,
) -> Result<Response> {
    let protocol = header_text(headers, "git-protocol").unwrap_or_default();
    let lists_refs = request.is_none();
    let operation = ServeGit { service, protocol: protocol.to_owned(), lists_refs };
    let mut command = server.daemon.api.call(caller, operation).await?;
    let Some(permit) = server.git_processes.take(&caller.principal.name) else { return Ok(guard::overloaded()) };

    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(Error::io("run", "git".as_ref()))?;
    if let Some(stderr) = child.stderr.take() {
        tokio::spawn(git::log_complaints(stderr));
    }
    let stdin = child.stdin.take();
    let stdout = child.stdout.take().ok_or_else(|| Error::bug("git has no output"))?;
    tokio::spawn(async move {
        if let Some((body, mut stdin)) = request.zip(stdin) {
            let mut body = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
            // If this fails, git sees the input end early and says so to the client.
            let _ = tokio::io::copy(&mut body, &mut stdin).await;
        }
        let _ = child.wait().await;
        drop(permit);
    });

    let name = service.subcommand();
    // Protocol 2 has no preamble, and only fetches use it.
    let is_v2 = service == GitService::Fetch && protocol.split(':').any(|part| part == "version=2");
    let line = format!("# service=git-{name}\n");
    let preamble = (lists_refs && !is_v2).then(|| Ok(Bytes::from(format!("{:04x}{line}0000", line.len() + 4))));
    let kind = format!("application/x-git-{name}-{}", if lists_refs { "advertisement" } else { "result" });
    let body = Body::from_stream(stream::iter(preamble).chain(ReaderStream::with_capacity(stdout, 64 * 1024)));
    Ok(([(header::CONTENT_TYPE, kind.as_str()), (header::CACHE_CONTROL, "no-cache")], body).into_response())
}
