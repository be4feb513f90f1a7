//! `/transfer/<secret>`: the short-lived URLs of `materialize` and of the `token` tool.

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, Multipart, Path, Request, State};
use axum::http::{Method, header};
use axum::response::{IntoResponse, Response};

use super::ServerState;
use crate::adapters::system;
use crate::doors::web::{error_response, header_text};
use crate::doors::wording::Reader;
use crate::model::error::{Error, Result};
use crate::model::output_file::OutputFile;
use crate::model::workflow::syntax::Syntax;
use crate::services::api::{Committed, Download, Downloaded, Upload};

/// It is an agent that was given the URL.
pub struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        error_response(self.0, Reader::Agent)
    }
}

pub async fn download(
    State(server): ServerState,
    method: Method,
    Path(secret): Path<String>,
) -> Result<Response, Failure> {
    let api = &server.daemon.api;
    let ticket = api.redeem(secret).await?;
    let (kind, bytes) = match api.call(&ticket.caller(), Download { ticket, is_peek: method == Method::HEAD }).await? {
        Downloaded::Files(files) => ("application/x-tar", tar(&files)?),
        Downloaded::Workflow(Syntax::Json, bytes) => ("application/json", bytes),
        Downloaded::Workflow(Syntax::Yaml, bytes) => ("application/yaml", bytes),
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
        header.set_mode(if file.is_executable { 0o755 } else { 0o644 });
        header.set_mtime((system::now() / 1000).unsigned_abs());
        archive.append_data(&mut header, &file.path, &*file.content)
    });
    packed.and_then(|()| archive.into_inner()).map_err(Error::bug_in("pack the files"))
}

pub async fn upload(
    State(server): ServerState,
    Path(secret): Path<String>,
    request: Request,
) -> Result<Json<Committed>, Failure> {
    let api = &server.daemon.api;
    let ticket = api.redeem(secret).await?;
    let bytes =
        file_of(request).await.map_err(|cause| Error::invalid(format!("could not read the upload: {cause}")))?;
    Ok(Json(api.call(&ticket.caller(), Upload { ticket, bytes: bytes.into() }).await?))
}

/// The body, or the first file of a multipart form.
async fn file_of(request: Request) -> Result<Bytes, String> {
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
