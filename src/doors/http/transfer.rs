//! `/transfer/<secret>`: the short-lived URLs of `materialize` and of the `token` tool.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Path, Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};

use super::Shared;
use super::guard::header_text;
use crate::adapters::git;
use crate::model::engine::OutputFile;
use crate::services::access::Caller;
use crate::services::authoring::{Committed, Edit};
use crate::services::error::{Error, Result};
use crate::services::grants::{self, Grant};
use crate::services::system;

pub async fn download(State(daemon): Shared, method: Method, Path(secret): Path<String>) -> Result<Response> {
    let app = &daemon.app;
    let (kind, bytes) = match grants::look_up(&app.store, &secret).await? {
        Grant::Files { run } => ("application/x-tar", tar(&app.runs.files(&Caller::local(), &run).await?)?),
        Grant::Download { commit, path, .. } => {
            let bytes = git::oid(&commit).map(|commit| app.deployer.file_bytes(commit, &path)).transpose()?.flatten();
            if method != Method::HEAD {
                grants::spend(&app.store, &secret).await?;
            }
            ("application/json", bytes.ok_or_else(|| Error::not_found("the file is gone"))?)
        }
        Grant::Upload { .. } => {
            return Err(Error::invalid("this URL is for an upload").hint("send the file with `curl -T FILE URL`"));
        }
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    Ok((headers, bytes).into_response())
}

fn tar(files: &[OutputFile]) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    let packed = files.iter().try_for_each(|file| {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime((system::now() / 1000).unsigned_abs());
        archive.append_data(&mut header, &file.path, file.content.as_bytes())
    });
    packed
        .and_then(|()| archive.into_inner())
        .map_err(|error| Error::unavailable(format!("could not pack the files: {error}")))
}

pub async fn upload(State(daemon): Shared, Path(secret): Path<String>, request: Request) -> Result<Json<Committed>> {
    let Grant::Upload { caller, workflow, destination } = grants::look_up(&daemon.app.store, &secret).await? else {
        return Err(Error::invalid("this URL is for a download"));
    };
    let bytes =
        file_of(request).await.map_err(|cause| Error::invalid(format!("could not read the upload: {cause}")))?;
    let edit = Edit::upload(workflow, &bytes)?;
    grants::spend(&daemon.app.store, &secret).await?;
    // On a task of its own, the commit isn't cut short when the client hangs up.
    tokio::spawn(async move { daemon.app.authoring.edit(&caller, &destination, &edit).await }).await?.map(Json)
}

/// The body, or the first file of a multipart form.
async fn file_of(request: Request) -> std::result::Result<Bytes, String> {
    if !header_text(request.headers(), header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("multipart/form-data"))
    {
        return Bytes::from_request(request, &()).await.map_err(|error| error.body_text());
    }
    let mut form = Multipart::from_request(request, &()).await.map_err(|error| error.body_text())?;
    while let Some(field) = form.next_field().await.map_err(|error| error.body_text())? {
        if field.file_name().is_some() || matches!(field.name(), Some("workflow" | "file")) {
            return field.bytes().await.map_err(|error| error.body_text());
        }
    }
    Err("the form has no file; send it with `-F workflow=@FILE`".to_owned())
}
