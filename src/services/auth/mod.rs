//! Finding out who is calling: by a token, or by the secret of a short-lived URL.

pub mod grants;

use std::sync::atomic::{AtomicBool, Ordering};

use crate::adapters::git::Repo;
use crate::adapters::store::Store;
use crate::adapters::threads::blocking;
use crate::model::access::Caller;
use crate::model::error::{Error, ErrorKind, Next, Result};

/// Says that the repository has had tokens. It is in git's configuration, so that it outlives flowpin's folder. This is
/// a stored format.
const SETTING: &str = "flowpin.requireToken";

/// Until there is a token, every caller is an admin. A store that loses its tokens must not bring that back.
pub struct Auth {
    repo: Repo,
    store: Store,
    requires_token: AtomicBool,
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
    pub fn new(repo: Repo, store: Store) -> Self {
        Self { requires_token: has_had_tokens(&repo).into(), repo, store }
    }

    /// Asks the store every time, so that a revoked token stops working at once.
    pub async fn authenticate(&self, secret: Option<&str>) -> Result<Caller> {
        let token = match secret {
            Some(secret) => self.store.token(secret).await?,
            None => None,
        };
        let requires_token = self.requires_token().await?;
        match token {
            Some(token) => Ok(token.into()),
            None if requires_token => {
                let message =
                    if secret.is_some() { "this token is unknown or revoked" } else { "this daemon needs a token" };
                Err(Error::new(ErrorKind::Unauthorized, message).next(Next::SendToken))
            }
            None => Ok(Caller::local()),
        }
    }

    /// The first token may have been made by another replica, or by an earlier release.
    pub async fn requires_token(&self) -> Result<bool> {
        if self.requires_token.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let has_tokens = self.store.has_tokens().await?;
        if has_tokens {
            self.require_token_from_now_on();
        }
        Ok(has_tokens)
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
