//! A person at an address that has no page, or with a request that was refused before it reached one.

use axum::body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::page::Failure;
use super::visitor::Visitor;
use super::{gate, page};
use crate::doors::web::header_text;
use crate::model::error::{Error, Result};
use crate::services::api::Api;

/// What axum says of a request that it can't read is a line of text.
const REJECTION_BYTES: usize = 4096;

/// Gives a browser a page with the console's menu, in place of an error that is meant for a program.
pub async fn guide_strays(State(api): State<Api>, request: Request, next: Next) -> Result<Response> {
    if !gate::is_browser(request.headers()) {
        return Ok(next.run(request).await);
    }
    let (uri, headers) = (request.uri().clone(), request.headers().clone());
    if let Some(path) = uri.path().strip_suffix('/').filter(|path| !path.is_empty() && request.method() == Method::GET)
    {
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        return Ok(Redirect::to(page::local_path(&format!("{path}{query}"))).into_response());
    }
    let response = next.run(request).await;
    // A probe's text is the answer, whatever its status.
    if !is_bare_error(&response) || uri.path() == "/readyz" {
        return Ok(response);
    }
    let visitor = Visitor::of(&api, &headers).await?;
    let failure = match response.status() {
        StatusCode::UNAUTHORIZED if visitor.caller.is_err() => return Ok(gate::to_sign_in(&uri)),
        // Only the console takes the cookie, so the other routes have seen no token.
        StatusCode::UNAUTHORIZED | StatusCode::METHOD_NOT_ALLOWED => no_page(),
        StatusCode::NOT_FOUND if !uri.path().starts_with("/transfer/") => no_page(),
        _ => failure_of(response).await,
    };
    send(failure, &visitor).await
}

/// The same for a request that is not to be trusted with the visitor's name, such as one from another origin.
pub async fn errors_as_pages(request: Request, next: Next) -> Result<Response> {
    let is_browser = gate::is_browser(request.headers());
    let response = next.run(request).await;
    if !is_browser || response.extensions().get::<Error>().is_none() {
        return Ok(response);
    }
    send(failure_of(response).await, &Visitor::unknown()).await
}

/// These pages are made outside the console's routes, and so outside its gate.
async fn send(page: Response, visitor: &Visitor) -> Result<Response> {
    Ok(gate::harden(Uri::default(), gate::render(page, visitor)?).await.into_response())
}

fn is_bare_error(response: &Response) -> bool {
    let is_page = header_text(response.headers(), header::CONTENT_TYPE).is_some_and(|it| it.starts_with("text/html"));
    response.status().as_u16() >= 400 && !is_page
}

fn no_page() -> Response {
    let hint = "`/mcp`, `/api`, `/metrics` and `/repo.git` are for programs, which send their token in a header";
    Failure::from(Error::not_found("the console has no page at this address").hint(hint)).into_response()
}

async fn failure_of(response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let error = match parts.extensions.remove::<Error>() {
        Some(error) => error,
        None => {
            let said = body::to_bytes(body, REJECTION_BYTES).await.unwrap_or_default();
            Error::invalid("something in the address or the form can't be read").hint(String::from_utf8_lossy(&said))
        }
    };
    (parts.status, Failure::from(error)).into_response()
}
