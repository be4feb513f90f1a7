//! An OpenID Connect provider on loopback that can be made to misbehave. `tests/browser` has real ones.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use axum::Json;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use super::browser::{challenge, fields};
use crate::support::*;

pub const SECRET: &str = "the-clients-secret";

/// Turns honest claims, and a way to sign, into an ID token.
pub type Forgery = fn(Value, &dyn Fn(&Value) -> String) -> String;

#[derive(Default)]
pub struct State {
    url: String,
    /// Claims, by subject.
    pub accounts: HashMap<String, Value>,
    /// The subject of whoever comes to sign in.
    pub visitor: String,
    pub forgery: Option<Forgery>,
    pub is_down: bool,
    pub gives_no_refresh_token: bool,
    /// The codes and refresh tokens, each of which works once, with a subject and the request's query.
    grants: HashMap<String, (String, HashMap<String, String>)>,
}

pub struct Provider {
    pub url: String,
    state: Arc<Mutex<State>>,
    _runtime: tokio::runtime::Runtime,
}

pub fn new_key() -> Ed25519KeyPair {
    Ed25519KeyPair::generate().unwrap()
}

pub fn sign(key: &Ed25519KeyPair, claims: &Value) -> String {
    let key = EncodingKey::from_ed_der(key.to_pkcs8v1().unwrap().as_ref());
    jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), claims, &key).unwrap()
}

impl Provider {
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { url: url.clone(), ..State::default() }));
        let (served, key) = (state.clone(), Arc::new(new_key()));
        let answer = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let authorization = headers.get("authorization").map_or("", |it| it.to_str().unwrap());
            served.lock().unwrap().answer(&key, uri.path(), fields(uri.query().unwrap_or(&body)), authorization)
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { url, state, _runtime: runtime }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn grant(&mut self, subject: String, query: HashMap<String, String>) -> String {
        let secret = format!("provider-{}", uuid::Uuid::new_v4());
        self.grants.insert(secret.clone(), (subject, query));
        secret
    }

    fn answer(
        &mut self,
        key: &Ed25519KeyPair,
        path: &str,
        given: HashMap<String, String>,
        authorization: &str,
    ) -> Response {
        let refuse = |error: &str| (StatusCode::BAD_REQUEST, Json(json!({"error": error}))).into_response();
        let url = self.url.clone();
        Json(match path {
            _ if self.is_down => return StatusCode::BAD_GATEWAY.into_response(),
            "/.well-known/openid-configuration" => json!({
                "issuer": url, "authorization_endpoint": format!("{url}/auth"), "token_endpoint": format!("{url}/token"),
                "jwks_uri": format!("{url}/keys"), "userinfo_endpoint": format!("{url}/me"),
            }),
            "/keys" => json!({"keys": [{"kty": "new"}, {"kty": "OKP", "crv": "Ed25519", "x": BASE64_URL_SAFE_NO_PAD.encode(key.public_key())}]}),
            "/auth" => {
                let code = self.grant(self.visitor.clone(), given.clone());
                return Redirect::to(&format!("{}?code={code}&state={}", given["redirect_uri"], given["state"])).into_response();
            }
            "/me" => {
                let subject = authorization.trim_start_matches("Bearer ");
                with(self.accounts[subject].clone(), "/sub", json!(subject))
            }
            _ if authorization != format!("Basic {}", BASE64_STANDARD.encode(format!("flowpin:{SECRET}"))) => return refuse("invalid_client"),
            _ => {
                let found = self.grants.remove(given.get("code").unwrap_or_else(|| &given["refresh_token"]));
                let Some((subject, query)) = found.filter(|(subject, _)| self.accounts.contains_key(subject)) else { return refuse("invalid_grant") };
                assert_eq!(query.get("code_challenge"), given.get("code_verifier").map(|it| challenge(it)).as_ref());
                let expiry = jsonwebtoken::get_current_timestamp() + 300;
                let claims = json!({"iss": url, "aud": "flowpin", "sub": subject, "exp": expiry, "nonce": query.get("nonce")});
                let id_token = self.forgery.unwrap_or(|claims, sign| sign(&claims))(claims, &|claims| sign(key, claims));
                let refresh_token = (!self.gives_no_refresh_token).then(|| self.grant(subject.clone(), HashMap::new()));
                json!({"access_token": subject, "id_token": id_token, "refresh_token": refresh_token})
            }
        })
        .into_response()
    }
}
