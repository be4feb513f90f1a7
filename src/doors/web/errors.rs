//! An error as a response.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;

use crate::doors::wording::Reader;
use crate::model::error::{Error, ErrorKind, Next};

pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

pub fn status_of(error: &Error) -> StatusCode {
    match error.kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::Refused => StatusCode::CONFLICT,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub fn error_response(error: Error, reader: Reader) -> Response {
    let way_in = match &error.next {
        Some(Next::SignIn(url)) => format!("resource_metadata=\"{url}{RESOURCE_METADATA}/mcp\""),
        _ => "realm=\"flowpin\"".to_owned(),
    };
    let challenge =
        (error.kind == ErrorKind::Unauthorized).then(|| [(header::WWW_AUTHENTICATE, format!("Bearer {way_in}"))]);
    let body = Json(json!({"error": reader.json(&error)}));
    // For a browser, the console makes a page of the extension.
    (status_of(&error), challenge, Extension(error), body).into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        error_response(self, Reader::Program)
    }
}
