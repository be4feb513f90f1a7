//! An OpenID Connect provider, to which the daemon is a confidential client.

mod id_token;
mod sealing;

use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::web;
use crate::model::access::oauth::{challenge_of, is_confidential};
use crate::model::access::{Identity, OIDC_SECRET_VARIABLE};
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::words;

const SCOPES: [&str; 5] = ["openid", "profile", "email", "groups", OFFLINE];
const OFFLINE: &str = "offline_access";
/// It gives refresh tokens without a prompt for consent, and with one shuts out whoever may not consent by themselves.
const ENTRA: &str = "login.microsoftonline.com";

pub struct Provider {
    /// Without a slash at its end.
    pub issuer: String,
    client_id: String,
    secret: String,
    redirect_uri: String,
    http: reqwest::Client,
    /// Read at the first need, so that a provider that is down keeps no daemon from starting.
    discovery: OnceCell<Discovery>,
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    jwks_uri: Url,
    userinfo_endpoint: Option<Url>,
    scopes_supported: Option<Vec<String>>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// One sign-in. All that ties the provider's answer to it follows from one secret, which only the browser keeps.
pub struct Attempt(pub String);

/// What the provider gives for a code or a refresh token.
#[derive(Deserialize)]
pub struct Issued {
    access_token: String,
    id_token: Option<String>,
    refresh_token: Option<String>,
}

impl Attempt {
    fn derived(&self, purpose: &str) -> String {
        challenge_of(&format!("{purpose} {}", self.0))
    }

    pub fn state(&self) -> String {
        self.derived("state")
    }
}

/// The provider doesn't vouch for the person. Any other error says nothing about them.
fn denied(message: String) -> Error {
    Error::new(ErrorKind::Unauthorized, message)
}

impl Provider {
    pub fn new(issuer: &str, client_id: String, secret: String, redirect_uri: String) -> Result<Self> {
        if !Url::parse(issuer).is_ok_and(|url| is_confidential(&url) && url.query().is_none()) {
            return Err(Error::invalid(format!("`{issuer}` can't be the provider's issuer"))
                .hint("write its URL with `https://`, and without `/.well-known/…`"));
        }
        let (issuer, http) =
            (issuer.trim_end_matches('/').to_owned(), web::client_for(issuer).map_err(Error::unavailable)?);
        Ok(Self { issuer, client_id, secret, redirect_uri, http, discovery: OnceCell::new() })
    }

    async fn ask(&self, request: RequestBuilder) -> Result<(StatusCode, Value)> {
        let cause = match web::small_json(request).await {
            Ok((status, _)) if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                status.to_string()
            }
            Ok(answer) => return Ok(answer),
            Err(cause) => cause,
        };
        Err(Error::unavailable(format!("could not reach the sign-in provider: {cause}")).hint("try again in a moment"))
    }

    fn not_understood(&self, what: &str) -> Error {
        Error::unavailable(format!("`{}` doesn't answer as an OpenID Connect provider does: {what}", self.issuer))
            .hint("an admin should check `--oidc-issuer`")
    }

    async fn discovery(&self) -> Result<&Discovery> {
        let read = async || {
            let (status, body) =
                self.ask(self.http.get(format!("{}/.well-known/openid-configuration", self.issuer))).await?;
            let found = Discovery::deserialize(body)
                .map_err(|_| self.not_understood(&format!("{status}, and no configuration")))?;
            if found.issuer.trim_end_matches('/') != self.issuer {
                return Err(self.not_understood(&format!("it calls itself `{}`", words::clip(&found.issuer, 200))));
            }
            let endpoints = [&found.authorization_endpoint, &found.token_endpoint, &found.jwks_uri];
            if !endpoints.into_iter().chain(&found.userinfo_endpoint).all(is_confidential) {
                return Err(self.not_understood("an endpoint has no HTTPS"));
            }
            Ok(found)
        };
        self.discovery.get_or_try_init(read).await
    }

    /// Fails where nobody could sign in.
    pub async fn check(&self) -> Result<()> {
        self.discovery().await.map(drop)
    }

    /// Where the browser goes.
    pub async fn sign_in_url(&self, attempt: &Attempt) -> Result<Url> {
        let Discovery { authorization_endpoint, scopes_supported, .. } = self.discovery().await?;
        // Some providers refuse a scope that they don't know.
        let is_known = |scope: &&str| match scopes_supported {
            Some(known) => known.iter().any(|it| it == scope),
            None => !["groups", OFFLINE].contains(scope),
        };
        let scopes: Vec<&str> = SCOPES.into_iter().filter(is_known).collect();
        let mut url = authorization_endpoint.clone();
        let needs_consent = scopes.contains(&OFFLINE) && url.host_str() != Some(ENTRA);
        url.query_pairs_mut()
            .extend_pairs([
                ("response_type", "code"),
                ("client_id", &self.client_id),
                ("redirect_uri", &self.redirect_uri),
            ])
            .extend_pairs([
                ("scope", scopes.join(" ")),
                ("state", attempt.state()),
                ("nonce", attempt.derived("nonce")),
            ])
            .append_pair("code_challenge", &challenge_of(&attempt.derived("verifier")))
            .append_pair("code_challenge_method", "S256")
            .extend_pairs(needs_consent.then_some(("prompt", "consent")));
        Ok(url)
    }

    /// Who has signed in, and their [renewal](Self::renewal).
    pub async fn sign_in(&self, attempt: &Attempt, code: &str) -> Result<(Identity, Option<String>)> {
        let verifier = attempt.derived("verifier");
        let form = [("code", code), ("redirect_uri", &self.redirect_uri), ("code_verifier", &verifier)];
        let issued = self.exchange("authorization_code", &form).await?;
        let claims = self.verified_claims(issued.id_token.as_deref().unwrap_or_default()).await?;
        if claims["nonce"] != attempt.derived("nonce") {
            return Err(denied("the provider's ID token is for another sign-in".to_owned()));
        }
        let subject = claims["sub"].as_str().unwrap_or_default();
        Ok((self.identity(subject, &claims, &issued).await?, self.renewal(&issued)?))
    }

    /// What [`renew`](Self::renew) takes. It opens only with the client's secret, so a copy of the store is no way into the provider.
    pub fn renewal(&self, issued: &Issued) -> Result<Option<String>> {
        issued.refresh_token.as_ref().map(|token| sealing::seal(&self.secret, token)).transpose()
    }

    pub async fn renew(&self, renewal: &str) -> Result<Issued> {
        let token = sealing::open(&self.secret, renewal)
            .ok_or_else(|| denied(format!("{OIDC_SECRET_VARIABLE} has changed")))?;
        self.exchange("refresh_token", &[("refresh_token", &token)]).await
    }

    /// What the provider says now of someone whom it has [renewed](Self::renew).
    pub async fn identify(&self, subject: &str, issued: &Issued) -> Result<Identity> {
        let claims = match &issued.id_token {
            Some(token) => self.verified_claims(token).await?,
            None => Value::Null,
        };
        self.identity(subject, &claims, issued).await
    }

    async fn exchange(&self, grant: &str, fields: &[(&str, &str)]) -> Result<Issued> {
        let Discovery { token_endpoint, token_endpoint_auth_methods_supported: methods, .. } = self.discovery().await?;
        let (mut request, mut form) =
            (self.http.post(token_endpoint.clone()), [&[("grant_type", grant)], fields].concat());
        if methods.as_ref().is_none_or(|methods| methods.iter().any(|it| it == "client_secret_basic")) {
            let [id, secret] =
                [&self.client_id, &self.secret].map(|it| byte_serialize(it.as_bytes()).collect::<String>());
            request = request.basic_auth(id, Some(secret));
        } else {
            form.extend([("client_id", self.client_id.as_str()), ("client_secret", &self.secret)]);
        }
        let (status, body) = self.ask(request.form(&form)).await?;
        let said = words::clip(
            &words::one_line(body["error_description"].as_str().or(body["error"].as_str()).unwrap_or_default()),
            200,
        );
        match body["error"].as_str() {
            Some("invalid_client") => Err(Error::unavailable(format!("the provider doesn't know this daemon: {said}"))
                .hint(format!("an admin should check `--oidc-client-id` and {OIDC_SECRET_VARIABLE}"))),
            Some(_) if matches!(status.as_u16(), 400 | 401 | 403) => Err(denied(format!("the provider says: {said}"))),
            _ => Issued::deserialize(body).map_err(|_| self.not_understood(&format!("{status}, and no token"))),
        }
    }

    async fn verified_claims(&self, token: &str) -> Result<Value> {
        let Discovery { issuer, jwks_uri, .. } = self.discovery().await?;
        let (status, set) = self.ask(self.http.get(jwks_uri.clone())).await?;
        let keys = set["keys"].as_array().ok_or_else(|| self.not_understood(&format!("{status}, and no keys")))?;
        id_token::verify(token, keys, issuer, &self.client_id)
            .map_err(|why| denied(format!("the provider's ID token is refused: {why}")))
    }

    /// Some providers put a claim into the ID token, and some only into the user's info.
    async fn identity(&self, subject: &str, claims: &Value, issued: &Issued) -> Result<Identity> {
        let mut info = Value::Null;
        if let Some(endpoint) = &self.discovery().await?.userinfo_endpoint {
            info = match self.ask(self.http.get(endpoint.clone()).bearer_auth(&issued.access_token)).await? {
                (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                    return Err(denied("the provider has shut the account".to_owned()));
                }
                (StatusCode::OK, info) if info["sub"].is_string() => info,
                (status, _) => return Err(self.not_understood(&format!("{status}, and no user"))),
            };
        }
        let sources = || [&info, claims].into_iter().filter(|source| !source.is_null());
        if subject.is_empty() || sources().any(|source| source["sub"] != subject) {
            return Err(denied("the provider speaks of someone else".to_owned()));
        }
        let having = |claim: &str| sources().find(|source| !source[claim].is_null()).unwrap_or(&Value::Null);
        let verified =
            Some(having("email_verified")).filter(|it| it["email_verified"] == true || it["email_verified"] == "true");
        let groups = &having("groups")["groups"];
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        Ok(Identity {
            issuer: self.issuer.clone(),
            subject: subject.to_owned(),
            login: having("preferred_username")["preferred_username"].as_str().map(str::to_owned),
            email: verified.and_then(|source| source["email"].as_str()).map(str::to_ascii_lowercase),
            groups: groups.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        })
    }
}
