//! What a command shows a daemon: the token in the environment, or else the one that `login` has kept.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::environment::{state_folder, variable};
use crate::adapters::logins::{Login, LoginFile};
use crate::adapters::{system, web};
use crate::model::access::TOKEN_VARIABLE;
use crate::model::access::oauth::{COMMAND_LINE, Refusal, TokenRequest, Tokens};
use crate::model::agent::setup::Server;
use crate::model::error::{Error, Result};

/// A person's sign-in at one daemon.
pub struct Account {
    pub server: String,
    pub file: LoginFile,
}

pub async fn token_for(server: &str) -> Result<Option<String>> {
    match (variable(TOKEN_VARIABLE), Account::at(server)) {
        (Some(token), _) => Ok(Some(token.trim().to_owned())),
        (None, Ok(account)) => account.access_token().await,
        (None, Err(_)) => Ok(None),
    }
}

impl Account {
    pub fn at(server: &str) -> Result<Self> {
        let server = Server::parse(server)?.url;
        Ok(Self { file: LoginFile::new(&state_folder(), &server), server })
    }

    /// Sends a form to one of the daemon's OAuth endpoints. The outer error says that none has answered.
    pub async fn post<T: DeserializeOwned>(&self, endpoint: &str, form: &impl Serialize) -> Result<Result<T, Refusal>> {
        let url = format!("{}/oauth/{endpoint}", self.server);
        let request = web::client_for(&url).map_err(Error::unavailable)?.post(url).form(form);
        let unreachable =
            |cause| Error::unavailable(format!("could not reach the daemon: {cause}")).hint("check `--server`");
        let (status, body) = web::small_json(request).await.map_err(unreachable)?;
        let read = if status.is_success() {
            serde_json::from_value(body).map(Ok)
        } else {
            serde_json::from_value(body).map(Err)
        };
        read.map_err(|_| {
            Error::invalid(format!("{} signs nobody in ({status})", self.server))
                .hint(format!("without `--oidc-issuer`, a daemon takes a token in {TOKEN_VARIABLE}"))
        })
    }

    pub async fn ask_for_tokens(&self, request: TokenRequest) -> Result<Result<Tokens, Refusal>> {
        self.post("token", &TokenRequest { client_id: COMMAND_LINE.to_owned(), ..request }).await
    }

    /// The caller holds the file's lock.
    pub fn keep(&self, Tokens { access_token, refresh_token, expires_in, .. }: Tokens) -> Result<()> {
        self.file.write(&Login {
            access_token,
            refresh_token,
            refresh_at: system::after(Duration::from_secs(expires_in) / 2),
        })
    }

    /// Nothing where the person isn't signed in, or no longer.
    pub async fn access_token(&self) -> Result<Option<String>> {
        let due = || self.file.read().filter(|login| login.refresh_at <= system::now());
        if due().is_some() {
            // Other jobs of this process may hold the lock, and have to go on meanwhile.
            let file = self.file.clone();
            let locking = tokio::task::spawn_blocking(move || file.lock());
            let _lock = locking.await.map_err(Error::bug_in("wait for the sign-in's file"))??;
            if let Some(Login { refresh_token, .. }) = due() {
                let request = TokenRequest { grant_type: "refresh_token".to_owned(), refresh_token, ..<_>::default() };
                match self.ask_for_tokens(request).await? {
                    Ok(tokens) => self.keep(tokens)?,
                    Err(refusal) if refusal.error == Refusal::INVALID_GRANT => self.file.remove()?,
                    Err(refusal) => return Err(Error::unavailable(refusal.error_description)),
                }
            }
        }
        Ok(self.file.read().map(|login| login.access_token))
    }
}
