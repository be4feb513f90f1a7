//! Every token, revoked ones included.

use crate::model::access::Token;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct ListTokens {}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub tokens: Vec<Token>,
}

impl Remote for ListTokens {
    const NAME: &'static str = "tokens";
}

impl Operation for ListTokens {
    type Output = Tokens;
    const ACTION: &'static str = "listing the tokens";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, _: &Caller) -> Result<Tokens> {
        Ok(Tokens { tokens: app.store.tokens().await? })
    }
}
