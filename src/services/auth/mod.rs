//! Finding out who is calling: by a token, by a session, or by the secret of a short-lived URL.

mod device;
pub mod grants;
mod oauth;
mod people;
mod sessions;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use self::people::SignIn;
use super::deploy::Site;
use super::settings::Settings;
use crate::adapters::git::Repo;
use crate::adapters::store::Store;
use crate::adapters::system;
use crate::adapters::threads::blocking;
use crate::model::access::{Caller, KeyPurpose, LOCAL, Principal, Token};
use crate::model::error::{Error, ErrorKind, Next, Result};
use crate::model::roster::is_persons_name;

/// How exactly a credential's last use is kept.
const USE_PRECISION: Duration = Duration::from_secs(60);
const CREDENTIALS_IN_USE: usize = 10_000;

/// Says that the repository has had tokens. It is in git's configuration, so that it outlives flowpin's folder. This is
/// a stored format.
const SETTING: &str = "flowpin.requireToken";

/// Until there is a token or a provider, every caller is an admin. A store that loses its tokens must not bring that back.
pub struct Auth {
    repo: Repo,
    store: Store,
    settings: Arc<Settings>,
    sign_in: Option<Arc<SignIn>>,
    requires_token: AtomicBool,
    /// When this process last stored a use, by a session's id or a token's name.
    noted_uses: quick_cache::sync::Cache<String, i64>,
}

pub fn has_had_tokens(repo: &Repo) -> bool {
    repo.own_setting(SETTING).is_some_and(|value| value != "false")
}

/// For a repository that [has had tokens](has_had_tokens), and whose store has none.
pub fn tokens_are_lost(repo: &Repo) -> Error {
    let hint = format!(
        "restore a backup of the store, or pass the `--database` that it was served with; to start over without the \
         runs, run `flowpin token create NAME --scope admin {}`",
        repo.as_options()
    );
    Error::invalid("this repository has had tokens, and its run store is missing or has none").hint(hint)
}

impl Auth {
    pub fn new(Site { repo, store, settings, .. }: &Site, sign_in: Option<Arc<SignIn>>) -> Self {
        Self {
            requires_token: has_had_tokens(repo).into(),
            repo: repo.clone(),
            store: store.clone(),
            settings: settings.clone(),
            sign_in,
            noted_uses: quick_cache::sync::Cache::new(CREDENTIALS_IN_USE),
        }
    }

    /// The caller with the secret in a header, or with none. It asks the store every time, so that what is revoked stops working at once.
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Caller> {
        let token = match secret {
            Some(secret) if secret.starts_with(KeyPurpose::Access.prefix()) && self.requires_token().await? => {
                return self.by_key(secret, KeyPurpose::Access).await;
            }
            Some(secret) => self.store.token(secret).await?,
            None => None,
        };
        let requires_token = self.requires_token().await?;
        match token {
            Some(token) if token.is_valid(system::now()) => {
                let caller = token.into();
                self.note_use(&caller);
                Ok(caller)
            }
            Some(_) => Err(self.unauthorized("this token has expired")),
            None if !requires_token => Ok(Caller::local()),
            None if secret.is_some() => Err(self.unauthorized("this token is unknown or revoked")),
            None if self.sign_in.is_some() => Err(self.unauthorized("this daemon needs a sign-in or a token")),
            None => Err(self.unauthorized("this daemon needs a token")),
        }
    }

    fn unauthorized(&self, message: &str) -> Error {
        let next = self.sign_in.as_ref().map_or(Next::SendToken, |_| Next::SignIn(self.settings.public_url.clone()));
        Error::new(ErrorKind::Unauthorized, message).next(next)
    }

    /// No request waits for this, and the store logs a failure.
    fn note_use(&self, caller: &Caller) {
        let credential = caller.session.as_ref().unwrap_or(&caller.principal.name);
        if self.noted_uses.get(credential).is_some_and(|at| at > system::ago(USE_PRECISION)) {
            return;
        }
        let (store, caller, now) = (self.store.clone(), caller.clone(), system::now());
        self.noted_uses.insert(credential.clone(), now);
        tokio::spawn(async move {
            match &caller.session {
                Some(session) => store.note_session_use(session, now).await,
                None => store.note_token_use(&caller.principal.name, now).await,
            }
        });
    }

    /// Whoever has a name, with all that they may do now. Nothing where they have no access.
    async fn owner(&self, name: &str) -> Result<Option<Caller>> {
        Ok(match name {
            LOCAL => Some(Caller::local()),
            _ if is_persons_name(name) => self.person(name).await?.map(Caller::from),
            _ => self.store.token_named(name).await?.filter(|token| token.is_valid(system::now())).map(Caller::from),
        })
    }

    pub async fn principal(&self, name: &str) -> Result<Option<Principal>> {
        Ok(self.owner(name).await?.map(|owner| owner.principal))
    }

    /// Whether an earlier caller could still make the same calls.
    pub async fn still_allows(&self, Caller { principal, session, .. }: &Caller) -> Result<bool> {
        if let Some(session) = session
            && self.store.session(session).await?.is_none()
        {
            return Ok(false);
        }
        Ok(self
            .principal(&principal.name)
            .await?
            .is_some_and(|now| principal.scopes.iter().all(|scope| now.scopes.has(scope))))
    }

    /// The names of the tokens and the people that can take steps.
    pub async fn possible_owners(&self) -> Result<Vec<String>> {
        let (tokens, people) = (self.store.tokens().await?, self.people().await?);
        let machines = tokens.iter().filter(|token| token.is_valid(system::now())).map(Token::principal);
        Ok(machines.chain(people).filter(Principal::can_own_runs).map(|principal| principal.name).collect())
    }

    /// The first token may have been made by another replica, or by an earlier release.
    pub async fn requires_token(&self) -> Result<bool> {
        if self.requires_token.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let is_closed = self.store.is_closed().await?;
        if is_closed {
            self.require_token_from_now_on();
        }
        Ok(is_closed)
    }

    pub fn require_token_from_now_on(&self) {
        if self.requires_token.swap(true, Ordering::Relaxed) {
            return;
        }
        // The store still demands the token, and the next start tries this again.
        if let Err(error) = blocking(|| self.repo.set_own_setting(SETTING, "true")) {
            tracing::error!(%error, "could not set `{SETTING}`, which keeps the daemon closed if the store is lost");
        }
    }
}
