//! The authorization server: a person's consent, the code that carries it to the client, and the client's tokens.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Auth;
use super::sessions::{LIFETIME, new_key};
use crate::adapters::{system, web};
use crate::model::access::oauth::{self, AuthorizationRequest, Client, DEVICE_GRANT, Refusal, TokenRequest, Tokens};
use crate::model::access::{Caller, FLOWPIN, Key, KeyPurpose, Scope, Scopes, Session, SessionKind};
use crate::model::error::{Error, ErrorKind, Result};

/// Long enough to paste a code on a machine without a browser.
const CODE_LIFETIME: Duration = Duration::from_mins(5);

/// What a person is asked to allow.
pub struct Consent {
    pub client: String,
    /// The host that vouches for the client's name. One that has registered itself has none.
    pub publisher: Option<String>,
    pub redirect: Url,
    pub most_scopes: Scopes,
}

/// What a code stands for. This is a stored format.
#[derive(Serialize, Deserialize)]
struct Consented {
    session: Session,
    redirect: Url,
    challenge: String,
}

pub(super) fn invalid_grant(why: &str) -> Refusal {
    Refusal::new(Refusal::INVALID_GRANT, why)
}

/// It follows from the code, so that the code's reuse can end the session.
fn session_id(code: &str) -> String {
    oauth::challenge_of(&format!("session {code}"))
}

pub(super) fn ensure_person(caller: &Caller) -> Result<()> {
    if caller.is_person() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Forbidden,
        "this browser is signed in with a token, and only a person can let a client in",
    )
    .hint("sign out, sign in through the provider, and open the link again"))
}

impl Auth {
    /// With the host that publishes it, if one does.
    async fn client(&self, id: &str) -> Result<(Client, Option<String>)> {
        if let Some(client) = Client::registered_as(id) {
            return Ok((client, None));
        }
        let url = Client::document_of(id, &self.sign_in()?.client_hosts)?;
        let unfit =
            |why: String| Error::unavailable(format!("the client's document at `{url}` {why}")).hint("try again later");
        let request = web::client().map_err(Error::unavailable)?.get(url.clone());
        let (status, document) =
            web::small_json(request).await.map_err(|cause| unfit(format!("can't be fetched: {cause}")))?;
        let client = Client::deserialize(&document).ok().filter(|_| status.is_success() && document["client_id"] == id);
        Ok((client.ok_or_else(|| unfit(format!("doesn't describe it ({status})")))?, Some(url.authority().to_owned())))
    }

    pub async fn consent_to(&self, request: &AuthorizationRequest, caller: &Caller) -> Result<Consent> {
        self.sign_in()?;
        ensure_person(caller)?;
        caller.require(Scope::Run, "letting an agent in")?;
        let (client, publisher) = self.client(&request.client_id).await?;
        let redirect = request.redirect(&client, &self.settings.public_url)?;
        Ok(Consent {
            client: client.title(),
            publisher,
            redirect,
            most_scopes: request.most_scopes(caller.principal.scopes),
        })
    }

    /// Gives where the browser goes. Without a scope, the person has said no.
    pub async fn answer(&self, request: &AuthorizationRequest, caller: &Caller, allowed: Option<Scope>) -> Result<Url> {
        let (Consent { client, redirect, most_scopes, .. }, issuer) =
            (self.consent_to(request, caller).await?, &self.settings.public_url);
        let Some(allowed) = allowed else { return Ok(request.answer(redirect, ("error", "access_denied"), issuer)) };
        let (code, scope) = (system::secret()?, most_scopes.within(allowed.into()));
        let session = self.new_session(&caller.principal.name, SessionKind::Agent, client, scope)?;
        let session = Session { id: session_id(&code), client: Some(request.client_id.clone()), ..session };
        let consented = Consented { session, redirect: redirect.clone(), challenge: request.code_challenge.clone() };
        let times = [system::now(), system::after(CODE_LIFETIME)];
        self.store.add_handshake(&format!("code {code}"), &consented, times, usize::MAX).await?;
        Ok(request.answer(redirect, ("code", &code), issuer))
    }

    pub async fn issue_tokens(&self, request: &TokenRequest) -> Result<Tokens, Refusal> {
        oauth::ensure_own_resource(request.resource.as_deref(), &self.settings.public_url)
            .map_err(|error| Refusal::new("invalid_target", error.one_line()))?;
        let session = match request.grant_type.as_str() {
            "authorization_code" => self.redeem_code(request).await?,
            DEVICE_GRANT => self.redeem_device_code(&request.device_code).await?,
            "refresh_token" => return self.refresh(request).await,
            _ => {
                return Err(Refusal::new("unsupported_grant_type", "ask with `authorization_code` or `refresh_token`"));
            }
        };
        let (caller, keys, tokens) = self.new_tokens(&session, request).await?;
        self.open(&session, &keys, &caller.principal).await?;
        Ok(tokens)
    }

    async fn new_tokens(
        &self,
        session: &Session,
        request: &TokenRequest,
    ) -> Result<(Caller, [Key; 2], Tokens), Refusal> {
        if session.client.as_ref() != Some(&request.client_id) || session.audience != self.settings.public_url {
            return Err(invalid_grant("this was issued to another client, or by another daemon"));
        }
        let caller = self.caller_in(session).await?.ok_or_else(|| invalid_grant("the person no longer has access"))?;
        let lifetime = self.sign_in()?.patience();
        let [access, refresh] = [new_key(KeyPurpose::Access, lifetime)?, new_key(KeyPurpose::Refresh, LIFETIME)?];
        let tokens = Tokens {
            access_token: access.secret.clone(),
            token_type: "Bearer".to_owned(),
            expires_in: lifetime.as_secs(),
            refresh_token: refresh.secret.clone(),
            scope: caller.principal.scopes.spelled_out(),
        };
        Ok((caller, [access, refresh], tokens))
    }

    /// A code gets one try.
    async fn redeem_code(
        &self,
        TokenRequest { code, code_verifier, redirect_uri, .. }: &TokenRequest,
    ) -> Result<Session, Refusal> {
        let taken = self.store.take_handshake(&format!("code {code}"), system::now()).await.map_err(Error::from)?;
        let Some(Consented { session, redirect, challenge }) = taken else {
            if let Some(session) = self.store.session(&session_id(code)).await.map_err(Error::from)? {
                self.end(&session, FLOWPIN, Some("its code was used again")).await?;
            }
            return Err(invalid_grant("the code is unknown, has expired, or has been used"));
        };
        if oauth::challenge_of(code_verifier) != challenge {
            return Err(invalid_grant("`code_verifier` doesn't match the challenge"));
        }
        if redirect_uri.as_ref().is_some_and(|uri| Url::parse(uri) != Ok(redirect)) {
            return Err(invalid_grant("the code was sent to another `redirect_uri`"));
        }
        Ok(session)
    }

    async fn refresh(&self, request: &TokenRequest) -> Result<Tokens, Refusal> {
        let ended = || invalid_grant("the refresh token is unknown, has expired, or was revoked");
        let (session, replaced_at) =
            self.session_with(&request.refresh_token, KeyPurpose::Refresh).await?.ok_or_else(ended)?;
        if replaced_at.is_some_and(|at| Session::is_replay(at, system::now())) {
            self.end(&session, FLOWPIN, Some("an old refresh token was used again")).await?;
            return Err(invalid_grant("the refresh token has been replaced, so sign in again"));
        }
        let (_, keys, tokens) = self.new_tokens(&session, request).await?;
        let is_open = self
            .store
            .replace_key(&session.id, &request.refresh_token, &keys, system::now())
            .await
            .map_err(Error::from)?;
        is_open.then_some(tokens).ok_or_else(ended)
    }

    /// Ends the session of an access or a refresh token, if it has one.
    pub async fn revoke(&self, secret: &str) -> Result<()> {
        for purpose in [KeyPurpose::Access, KeyPurpose::Refresh] {
            if let Some((session, _)) = self.session_with(secret, purpose).await? {
                self.end(&session, &session.owner, None).await?;
            }
        }
        Ok(())
    }
}
