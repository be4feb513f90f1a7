//! Ends a token at once.

use crate::model::audit::Act;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct RevokeToken {
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub struct RevokedToken {
    pub revoked: String,
}

impl Remote for RevokeToken {
    const NAME: &'static str = "revoke-token";
}

impl Operation for RevokeToken {
    type Output = RevokedToken;
    const ACTION: &'static str = "revoking a token";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RevokedToken> {
        let record = audited(caller, Act::TokenRevoked { name: self.name.clone() });
        if !app.store.revoke_token(&self.name, &record).await? {
            let message = format!("no token named `{}` is in use", self.name);
            return Err(Error::not_found(message).next(Next::ListTokens));
        }
        Ok(RevokedToken { revoked: self.name })
    }
}
