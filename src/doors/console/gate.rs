//! What every console request passes, outermost first.

use axum::body::{self, Body};
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, Uri, header};
use axum::middleware::Next;
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use serde::Deserialize;

use super::consent;
use super::form::turned_down;
use super::page::{self, Failure, Page};
use super::visitor::Visitor;
use crate::adapters::threads::blocking;
use crate::doors::web::header_text;
use crate::model::error::{Error, ErrorKind};
use crate::model::limits;
use crate::services::api::Api;

/// Room for a reason at its limit in any script, with every byte escaped.
const FORM_BYTES: usize = 128 * 1024;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
                      frame-ancestors 'none'";

/// What every form has, and what a person has typed into it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    csrf: String,
    reason: String,
}

pub async fn harden(uri: Uri, response: Response) -> impl IntoResponse {
    // Browsers also apply this to where a form's answer redirects, which after a consent is the client.
    let forms = if uri.path() == consent::PATH { "" } else { "; form-action 'self'" };
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    ([(header::CONTENT_SECURITY_POLICY, format!("{POLICY}{forms}"))], headers, response)
}

/// Identifies the visitor on the way in, and renders the page for them on the way out.
pub async fn receive(State(api): State<Api>, mut request: Request, next: Next) -> Result<Response, Error> {
    let visitor = Visitor::of(&api, request.headers()).await?;
    request.extensions_mut().insert(visitor.clone());
    render(next.run(request).await, &visitor)
}

/// Gives a response its body, if it is a [`Page`].
pub fn render(mut response: Response, visitor: &Visitor) -> Result<Response, Error> {
    let Some(page) = response.extensions_mut().remove::<Page>() else { return Ok(response) };
    let cookie = AppendHeaders(visitor.new_cookies.iter().map(|cookie| (header::SET_COOKIE, cookie)));
    let html = blocking(|| page.render(visitor))?;
    Ok((response.status(), cookie, Html(html)).into_response())
}

pub fn is_browser(headers: &HeaderMap) -> bool {
    header_text(headers, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"))
}

pub fn to_sign_in(from: &Uri) -> Response {
    Redirect::to(&format!("/login?next={}", page::url(from.path_and_query().map_or("/", |it| it.as_str()))))
        .into_response()
}

pub async fn require_caller(Extension(visitor): Extension<Visitor>, request: Request, next: Next) -> Response {
    match visitor.caller {
        Ok(_) => next.run(request).await,
        Err(_) if is_browser(request.headers()) && request.method().is_safe() => to_sign_in(request.uri()),
        Err(_) if is_browser(request.headers()) => {
            let back = format!("/login?next={}", page::url(&sender(request.headers())));
            let typed = Form::<Fields>::from_request(request, &()).await.map(|form| form.0.reason).unwrap_or_default();
            let error = Error::new(ErrorKind::Unauthorized, "your sign-in had ended, so nothing was done");
            turned_down(error, &typed, &back).into_response()
        }
        Err(error) => error.into_response(),
    }
}

pub async fn require_csrf_token(
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    let (parts, body) = request.into_parts();
    let too_large = |_| Error::invalid(format!("the form is larger than the limit of {}", limits::bytes(FORM_BYTES)));
    let bytes = body::to_bytes(body, FORM_BYTES).await.map_err(too_large)?;
    let request = || Request::from_parts(parts.clone(), Body::from(bytes.clone()));
    let Fields { csrf, reason } = Form::from_request(request(), &()).await.map(|form| form.0).unwrap_or_default();
    if visitor.was_given(&csrf) {
        return Ok(next.run(request()).await);
    }
    let message = "the form's CSRF token is missing or out of date, so nothing was done. If that happens twice, allow cookies for this site";
    turned_down(Error::new(ErrorKind::Forbidden, message), &reason, &sender(&parts.headers))
}

/// The page that a form was sent from.
fn sender(headers: &HeaderMap) -> String {
    let page = header_text(headers, header::REFERER).and_then(|url| url.parse::<Uri>().ok());
    page::local_path(page.as_ref().and_then(Uri::path_and_query).map_or("/", |it| it.as_str())).to_owned()
}
