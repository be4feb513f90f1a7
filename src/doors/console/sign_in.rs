//! Signing in, with a token or at the provider, and signing out.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, Redirect};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::cookies::Cookie;
use super::page::local_path;
use super::prelude::*;
use super::visitor::{self, Visitor};
use crate::adapters::oidc::Attempt;
use crate::adapters::system;
use crate::doors::web::header_text;
use crate::model::access::Principal;
use crate::model::error::ErrorKind;
use crate::model::words;
use crate::services::api::{Api, EndSession};

/// Of the page to go on to, which has to fit into a cookie.
const NEXT_BYTES: usize = 2_800;
/// What a `User-Agent` has, and the name for it. Each browser also names those after it.
const BROWSERS: [(&str, &str); 4] =
    [("Edg/", "Edge"), ("Firefox/", "Firefox"), ("Chrome/", "Chrome"), ("Safari/", "Safari")];
const SYSTEMS: [(&str, &str); 5] =
    [("iPhone", "iOS"), ("Android", "Android"), ("Windows", "Windows"), ("Mac OS", "macOS"), ("Linux", "Linux")];

#[derive(Deserialize)]
pub struct Return {
    #[serde(default)]
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    token: String,
    csrf: String,
    next: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProvidersAnswer {
    state: String,
    code: String,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

fn page(api: &Api, next: &str, refusal: Option<&str>) -> Page {
    let provider = api.auth().sign_in().ok().and_then(|it| Some(it.provider.issuer.split('/').nth(2)?.to_owned()));
    Page::new("login.html", json!({"next": next, "refusal": refusal, "provider": provider}))
}

pub async fn form(
    State(api): State<Api>,
    Extension(visitor): Extension<Visitor>,
    Query(to): Query<Return>,
) -> Response {
    match visitor.caller {
        Ok(_) => Redirect::to(local_path(&to.next)).into_response(),
        Err(_) => page(&api, local_path(&to.next), None).into_response(),
    }
}

/// Gives the `Set-Cookie` value.
async fn admit(api: &Api, principal: &Principal, headers: &HeaderMap) -> Result<String> {
    let said = header_text(headers, header::USER_AGENT).unwrap_or_default();
    let named =
        |names: &[(&str, &'static str)]| names.iter().find(|(sign, _)| said.contains(sign)).map(|(_, name)| *name);
    let system = named(&SYSTEMS).map(|system| format!(" on {system}")).unwrap_or_default();
    let title = format!("{}{system}", named(&BROWSERS).unwrap_or("a browser"));
    Ok(Cookie::session(api).set(&api.auth().admit_browser(principal, title).await?.secret))
}

pub async fn with_token(
    State(api): State<Api>,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    Form(Credentials { token, csrf, next }): Form<Credentials>,
) -> Shown<Response> {
    let next = local_path(&next);
    let again = |status, why: &str| (status, page(&api, next, Some(why))).into_response();
    if !visitor.was_given_to_sign_in(&csrf) {
        let why = format!(
            "the form was out of date, so enter the token again. If that happens twice, allow cookies, and use {}",
            api.settings().public_url
        );
        return Ok(again(StatusCode::FORBIDDEN, &why));
    }
    match visitor::by_token(&api, Some(token.trim())).await {
        Ok(caller) if caller.is_local() => Ok(Redirect::to(next).into_response()),
        Ok(caller) => Ok(([(header::SET_COOKIE, admit(&api, &caller.principal, &headers).await?)], Redirect::to(next))
            .into_response()),
        Err(error) if error.kind == ErrorKind::Unauthorized => Ok(again(StatusCode::UNAUTHORIZED, &error.message)),
        Err(error) => Err(error.into()),
    }
}

pub async fn to_provider(State(api): State<Api>, Query(Return { next }): Query<Return>) -> Shown<Response> {
    if next.len() > NEXT_BYTES {
        return Err(Error::invalid("the page to go on to has too long an address")
            .hint("sign in first, and then open it")
            .into());
    }
    let attempt = Attempt(system::secret()?);
    let url = api.auth().sign_in()?.provider.sign_in_url(&attempt).await?;
    let kept = BASE64_URL_SAFE_NO_PAD.encode(format!("{} {}", attempt.0, local_path(&next)));
    Ok(([(header::SET_COOKIE, Cookie::attempt(&api, &attempt.state()).set(&kept))], Redirect::to(url.as_str()))
        .into_response())
}

pub async fn from_provider(
    State(api): State<Api>,
    headers: HeaderMap,
    Query(answer): Query<ProvidersAnswer>,
) -> Shown<Response> {
    let (issuer, cookie) = (&api.auth().sign_in()?.provider.issuer, Cookie::attempt(&api, &answer.state));
    let again = |next, why: &str| Ok((StatusCode::UNAUTHORIZED, page(&api, next, Some(why))).into_response());
    let kept = cookie.read(&headers).and_then(|it| String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(it).ok()?).ok());
    let kept = kept
        .as_deref()
        .and_then(|it| it.split_once(' '))
        .map(|(secret, next)| (Attempt(secret.to_owned()), local_path(next)));
    let Some((attempt, next)) = kept.filter(|(attempt, _)| attempt.state() == answer.state) else {
        let url = &api.settings().public_url;
        return again(
            "/",
            &format!("this sign-in is over, or began elsewhere. If that happens twice, allow cookies, and use {url}"),
        );
    };
    if answer.iss.is_some_and(|named| named.trim_end_matches('/') != issuer) {
        return again(next, "the answer comes from another provider");
    }
    if let Some(error) = answer.error {
        return again(
            next,
            &format!("the provider says: {}", words::clip(&answer.error_description.unwrap_or(error), 200)),
        );
    }
    let person = match api.auth().welcome(&attempt, &answer.code).await {
        Err(error) if error.kind == ErrorKind::Unauthorized => return again(next, &error.message),
        person => person?,
    };
    let cookies = [admit(&api, &person, &headers).await?, cookie.clear()].map(|value| (header::SET_COOKIE, value));
    Ok((AppendHeaders(cookies), Redirect::to(next)).into_response())
}

pub async fn confirm_sign_out() -> Page {
    Page::new("logout.html", json!({}))
}

pub async fn sign_out(user: SignedIn) -> Shown<Response> {
    if let Some(session) = user.caller.session.clone() {
        user.call(EndSession(session)).await?;
    }
    Ok(([(header::SET_COOKIE, Cookie::session(&user.api).clear())], Redirect::to("/login")).into_response())
}
