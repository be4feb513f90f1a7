//! The options of `serve` with which people sign in.

use std::time::Duration;

use super::prelude::*;
use crate::adapters::oidc::Provider;
use crate::doors::console::SIGN_IN_CALLBACK;
use crate::doors::times::duration;
use crate::model::access::oauth::{KNOWN_CLIENT_HOSTS, is_confidential};
use crate::model::access::{OIDC_SECRET_VARIABLE, ScopeRule};
use crate::services::auth::SignIn;

const DEFAULT_RECHECK: Duration = Duration::from_mins(15);

#[derive(clap::Args)]
#[group(id = "provider")]
pub struct Options {
    /// Let people sign in at this OpenID Connect provider, with the client's secret in FLOWPIN_OIDC_SECRET
    #[arg(long, value_name = "URL", requires_all = ["oidc_client_id", "grant"])]
    oidc_issuer: Option<String>,
    /// The daemon's id there. Its redirect URI is the public URL with /login/callback
    #[arg(long, value_name = "ID", requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Give people scopes: group:NAME=SCOPE, domain:example.com=SCOPE or email:ADDRESS=SCOPE; repeatable
    #[arg(long, value_name = "RULE", requires = "oidc_issuer")]
    grant: Vec<ScopeRule>,
    /// Ask the provider again about a person after this long [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "oidc_issuer")]
    oidc_recheck: Option<Duration>,
    /// Fetch clients' metadata documents only from this host, or with `none` from none; repeatable [default: claude.ai, chatgpt.com, vscode.dev]
    #[arg(long, value_name = "HOST", requires = "oidc_issuer")]
    oauth_client_host: Vec<String>,
}

impl Options {
    pub fn sign_in(self, public_url: &str) -> Result<Option<SignIn>> {
        let Some((issuer, client_id)) = self.oidc_issuer.zip(self.oidc_client_id) else { return Ok(None) };
        let secret = variable(OIDC_SECRET_VARIABLE).ok_or_else(|| {
            Error::invalid("`--oidc-issuer` needs the client's secret").hint(format!("set {OIDC_SECRET_VARIABLE}"))
        })?;
        if !public_url.parse().is_ok_and(|url| is_confidential(&url)) {
            return Err(Error::invalid(format!(
                "at {public_url}, people's sign-ins would cross the network unencrypted"
            ))
            .hint("put a proxy with TLS in front, and name it with `--public-url`"));
        }
        let mut client_hosts = self.oauth_client_host;
        if client_hosts.is_empty() {
            client_hosts.extend(KNOWN_CLIENT_HOSTS.map(str::to_owned));
        }
        client_hosts.retain(|host| host != "none");
        Ok(Some(SignIn {
            provider: Provider::new(
                &issuer,
                client_id,
                secret.trim().to_owned(),
                format!("{public_url}{SIGN_IN_CALLBACK}"),
            )?,
            grants: self.grant,
            recheck: self.oidc_recheck.unwrap_or(DEFAULT_RECHECK).max(Duration::from_secs(1)),
            client_hosts,
        }))
    }
}
