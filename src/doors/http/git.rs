//! `/repo.git`: git's smart HTTP protocol, handed to the git program.

use std::process::Stdio;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use tokio_util::io::{ReaderStream, StreamReader};

use super::guard::{self, header_text};
use super::{Daemon, Shared};
use crate::adapters::store::Scope;
use crate::model::limits;
use crate::services::access::Caller;
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::hooks;
use crate::services::system::blocking;

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Service {
    #[serde(rename = "git-upload-pack")]
    Upload,
    #[serde(rename = "git-receive-pack")]
    Receive,
}

#[derive(Deserialize)]
struct Discovery {
    service: Service,
}

pub fn routes() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/repo.git/info/refs", get(advertise))
        .route("/repo.git/{service}", post(exchange))
        .layer(tower_http::decompression::RequestDecompressionLayer::new())
}

/// Git shows a plain-text body to its user, and asks for a password only on a Basic challenge.
pub fn refusal(error: &Error) -> Response {
    let status = if error.kind == ErrorKind::Refused { StatusCode::FORBIDDEN } else { error.kind.status() };
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Basic realm=\"flowpin\"")]);
    (status, challenge, format!("{error}\n")).into_response()
}

async fn advertise(
    State(daemon): Shared,
    Extension(caller): Extension<Caller>,
    Query(query): Query<Discovery>,
    headers: HeaderMap,
) -> Response {
    serve(&daemon, &caller, query.service, &headers, None).await.unwrap_or_else(|error| refusal(&error))
}

async fn exchange(
    State(daemon): Shared,
    Extension(caller): Extension<Caller>,
    Path(service): Path<Service>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    serve(&daemon, &caller, service, &headers, Some(body)).await.unwrap_or_else(|error| refusal(&error))
}

/// Without a request body, this is the advertisement of refs.
async fn serve(
    daemon: &Daemon,
    caller: &Caller,
    service: Service,
    headers: &HeaderMap,
    request: Option<Body>,
) -> Result<Response> {
    caller.require(Scope::Author, "using the repository")?;
    let deployer = &daemon.app.deployer;
    let name = if service == Service::Upload { "upload-pack" } else { "receive-pack" };
    if service == Service::Receive {
        deployer.refuse_if_mirror()?;
    }
    let Ok(permit) = daemon.capacity.git_processes.clone().try_acquire_owned() else { return Ok(guard::overloaded()) };

    let protocol = header_text(headers, HeaderName::from_static("git-protocol")).unwrap_or_default();
    let mut git = deployer.repo().git().env("GIT_PROTOCOL", protocol).config("uploadpack.hideRefs", "refs/flowpin");
    let mut hooks = None;
    if service == Service::Receive && request.is_some() {
        let repo = deployer.repo().clone();
        let folder = hooks.insert(blocking(move || hooks::for_one_push(&repo)).await?);
        git = git
            .config("core.hooksPath", folder.path())
            .config("receive.denyCurrentBranch", "updateInstead")
            .config("receive.maxInputSize", limits::PUSH_BYTES.to_string())
            .env("FLOWPIN_BIN", &daemon.program);
        let proposals_only = deployer.settings().review_edits && caller.scope < Scope::Admin;
        let pusher = Some(caller.name.as_str()).filter(|_| !caller.is_local());
        for (name, value) in [
            (hooks::PUSHER_VARIABLE, pusher),
            (hooks::PROPOSALS_ONLY_VARIABLE, proposals_only.then_some("1")),
            ("FLOWPIN_DATABASE", daemon.database.as_deref()),
            ("FLOWPIN_BRANCH", Some(&deployer.settings().branch)),
        ] {
            git = value.into_iter().fold(git, |git, value| git.env(name, value));
        }
    }
    let advertising = request.is_none();
    let git = git
        .args([name, "--stateless-rpc"])
        .args(advertising.then_some("--advertise-refs"))
        .args([deployer.repo().git_dir()]);
    let child = git.into_async().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = child.map_err(Error::io("run", "git".as_ref()))?;
    let (stdin, stdout) =
        (child.stdin.take(), child.stdout.take().ok_or_else(|| Error::unavailable("git has no output"))?);
    tokio::spawn(async move {
        if let Some((body, mut stdin)) = request.zip(stdin) {
            // If this fails, git sees the input end early and says so to the client.
            let _ = tokio::io::copy(
                &mut StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)),
                &mut stdin,
            )
            .await;
        }
        let _ = child.wait().await;
        drop((hooks, permit));
    });

    // Protocol 2 has no preamble, and only fetches use it.
    let is_v2 = service == Service::Upload && protocol.split(':').any(|part| part == "version=2");
    let line = format!("# service=git-{name}\n");
    let preamble = (advertising && !is_v2).then(|| Ok(Bytes::from(format!("{:04x}{line}0000", line.len() + 4))));
    let kind = format!("application/x-git-{name}-{}", if advertising { "advertisement" } else { "result" });
    let body = Body::from_stream(stream::iter(preamble).chain(ReaderStream::with_capacity(stdout, 64 * 1024)));
    Ok(([(header::CONTENT_TYPE, kind.as_str()), (header::CACHE_CONTROL, "no-cache")], body).into_response())
}
