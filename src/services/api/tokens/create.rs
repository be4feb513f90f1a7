//! Makes a token. Its secret is given once, and stored only as a hash.

use crate::adapters::system;
use crate::model::access::{LOCAL, Token};
use crate::model::audit::Act;
use crate::model::workflow::names;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct CreateToken {
    pub name: String,
    pub scope: Scope,
}

#[derive(Serialize, Deserialize)]
pub struct CreatedToken {
    /// The secret.
    pub token: String,
    pub name: String,
    pub scope: Scope,
}

impl Remote for CreateToken {
    const NAME: &'static str = "create-token";
}

impl Operation for CreateToken {
    type Output = CreatedToken;
    const ACTION: &'static str = "creating a token";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Write;
    const NEEDS: Needs = Needs::NewStore;

    async fn perform(self, app: &App, caller: &Caller) -> Result<CreatedToken> {
        let Self { name, scope } = self;
        if !names::is_valid(&name) || name == LOCAL {
            let hint = if name == LOCAL { "that name stands for callers without a token" } else { names::RULE };
            return Err(
                Error::invalid(format!("`{}` can't be the name of a token", words::clip(&name, 100))).hint(hint)
            );
        }
        let secret = format!("fp_{}", system::secret()?);
        let token = Token { name: name.clone(), scope, created_at: system::now(), revoked: false };
        let record = audited(caller, Act::TokenCreated { name: name.clone(), scope });
        if !app.store.add_token(&secret, &token, &record).await? {
            let hint = format!("to replace it and keep its runs, first run `flowpin token revoke {name}`");
            return Err(Error::refused(format!("a token named `{name}` exists")).hint(hint));
        }
        app.auth.require_token_from_now_on();
        Ok(CreatedToken { token: secret, name, scope })
    }
}
