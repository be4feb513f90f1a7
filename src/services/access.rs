//! Who is calling, and what they may do.

use crate::adapters::store::{Run, Scope, Store, Token};
use crate::model::words;
use crate::model::workflow::names;
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::system;

/// The owner of what is done without a token: on the command line, over stdio, or before any token exists.
const LOCAL: &str = "local";

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Caller {
    pub name: String,
    pub scope: Scope,
}

impl Caller {
    /// Someone with access to the repository's files, who could do anything anyway.
    pub fn local() -> Self {
        Self { name: LOCAL.to_owned(), scope: Scope::Admin }
    }

    pub fn is_local(&self) -> bool {
        self.name == LOCAL
    }

    pub fn require(&self, scope: Scope, action: &str) -> Result<()> {
        if self.scope >= scope {
            return Ok(());
        }
        let message =
            format!("{action} needs the `{}` scope, and this token has `{}`", scope.name(), self.scope.name());
        Err(Error::new(ErrorKind::Forbidden, message)
            .hint(format!("ask for `flowpin token create NAME --scope {}`", scope.name())))
    }

    pub fn may_see(&self, run: &Run) -> bool {
        run.owner == self.name || self.scope == Scope::Admin
    }

    /// The owner that this caller's lists of runs are limited to.
    pub fn owner_filter(&self) -> Option<String> {
        (self.scope < Scope::Admin).then(|| self.name.clone())
    }
}

/// Asks the store every time, so that a revoked token stops working at once.
pub async fn authenticate(store: &Store, secret: Option<&str>) -> Result<Caller> {
    if let Some(secret) = secret
        && let Some(token) = store.token(secret).await?
    {
        return Ok(Caller { name: token.name, scope: token.scope });
    }
    if !store.has_tokens().await? {
        return Ok(Caller::local());
    }
    let message = if secret.is_some() { "this token is unknown or revoked" } else { "this daemon needs a token" };
    let hint = "send `Authorization: Bearer <token>`, give it to git as the password, or set FLOWPIN_TOKEN";
    Err(Error::new(ErrorKind::Unauthorized, message).hint(hint))
}

/// Gives the new token's secret, which is stored only as a hash.
pub async fn create_token(store: &Store, name: &str, scope: Scope) -> Result<String> {
    if !names::is_valid(name) || name == LOCAL {
        let hint = if name == LOCAL { "that name stands for callers without a token" } else { names::RULE };
        return Err(Error::invalid(format!("`{}` can't be the name of a token", words::clip(name, 100))).hint(hint));
    }
    let secret = format!("fp_{}", system::secret()?);
    let token = Token { name: name.to_owned(), scope, created_at: system::now(), revoked: false };
    if !store.add_token(&secret, &token).await? {
        let hint = format!("to replace it and keep its runs, first run `flowpin token revoke {name}`");
        return Err(Error::refused(format!("a token named `{name}` exists")).hint(hint));
    }
    Ok(secret)
}

pub async fn revoke_token(store: &Store, name: &str) -> Result<()> {
    match store.revoke_token(name).await? {
        true => Ok(()),
        false => {
            Err(Error::not_found(format!("no token named `{name}` is in use")).hint("`flowpin token list` shows them"))
        }
    }
}
