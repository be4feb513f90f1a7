//! Makes a token. Its secret is given once, and stored only as a hash.

use std::time::Duration;

use crate::adapters::system;
use crate::model::access::{FLOWPIN, LOCAL, Scopes, Token};
use crate::model::audit::Act;
use crate::model::decision::BY_PIN;
use crate::model::edit::channels::ensure_channel_name;
use crate::model::workflow::names;
use crate::services::api::audit::audited;
use crate::services::api::prelude::*;

const LONGEST_LIFE: Duration = Duration::from_hours(3_653 * 24);
/// The others who act in a history. A token named like one could pass for them.
const NO_TOKENS: [&str; 3] = [LOCAL, FLOWPIN, BY_PIN];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CreateToken {
    pub name: String,
    pub scope: Scopes,
    /// What its starts without a pin get.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_in_seconds: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct CreatedToken {
    /// The secret.
    pub token: String,
    pub name: String,
    pub scope: Scopes,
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
        let Self { name, scope, channel, groups, expires_in_seconds } = self;
        if scope.is_empty()
            || expires_in_seconds.is_some_and(|seconds| !(1..=LONGEST_LIFE.as_secs()).contains(&seconds))
        {
            return Err(Error::invalid("a token needs a scope, and may last from a second to ten years")
                .hint("for one that never expires, give no time"));
        }
        let unfit =
            |hint| Error::invalid(format!("`{}` can't be the name of a token", words::clip(&name, 100))).hint(hint);
        if !names::is_valid(&name) {
            return Err(unfit(names::RULE));
        }
        if NO_TOKENS.iter().any(|reserved| reserved.eq_ignore_ascii_case(&name)) {
            return Err(unfit("the history uses that name for something that is no token"));
        }
        if let Some(channel) = &channel {
            ensure_channel(app, channel).await?;
        }
        let secret = format!("fp_{}", system::secret()?);
        let expires_at = expires_in_seconds.map(|seconds| system::after(Duration::from_secs(seconds)));
        let token = Token {
            name: name.clone(),
            scopes: scope,
            created_at: system::now(),
            revoked: false,
            channel,
            groups,
            expires_at,
            last_used_at: None,
        };
        let record = audited(caller, Act::TokenCreated { name: name.clone(), scope });
        if !app.store.add_token(&secret, &token, &record).await? {
            let hint = "to replace it and keep its runs, first revoke it";
            return Err(Error::refused(format!("a token named `{name}` exists")).code(Code::NameTaken).hint(hint));
        }
        app.auth.require_token_from_now_on();
        Ok(CreatedToken { token: secret, name, scope })
    }
}

/// Before there are any channels, a token may be made for one that is to come.
async fn ensure_channel(app: &App, name: &str) -> Result<()> {
    ensure_channel_name(name)?;
    let snapshot = app.deploy.reconciler.up_to_date().await;
    if snapshot.channels().is_empty() || snapshot.channel(name).is_some() {
        return Ok(());
    }
    let names = snapshot.channels().iter().map(|channel| channel.name.as_str());
    Err(Error::not_found(format!("there is no channel `{name}`")).hint(words::suggest_or_list(name, names)))
}
