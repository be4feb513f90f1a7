//! The rules of OAuth for MCP: what a client is, where it may be sent back to, and what it may ask for.
//!
//! Anyone may register a client, so a registration proves nothing and is not stored. The `client_id` holds it.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::{Host, Url};

use crate::model::error::{Error, Result};
use crate::model::scope::{Scope, Scopes};
use crate::model::words;

/// The `client_id` of `flowpin login`.
pub const COMMAND_LINE: &str = "flowpin-cli";
pub const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The most that an agent's token has.
pub const AGENTS_SCOPE: Scope = Scope::Author;
/// Where the clients that flowpin knows keep their metadata documents.
pub const KNOWN_CLIENT_HOSTS: [&str; 3] = ["claude.ai", "chatgpt.com", "vscode.dev"];

/// What the id of a registered client starts with. The id is a stored format, since clients keep it.
const REGISTERED: &str = "fpr1.";
/// It has to fit into a URL, and that into a cookie.
const CLIENT_ID_BYTES: usize = 1_200;
const TITLE_CHARS: usize = 60;
/// A browser would run or show what follows these, and hand it to no program.
const UNSAFE_SCHEMES: [&str; 9] = ["javascript", "data", "vbscript", "file", "blob", "about", "ftp", "ws", "wss"];

/// A client's metadata, as it registers or publishes that.
#[derive(Serialize, Deserialize)]
pub struct Client {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_name: Option<String>,
    pub redirect_uris: Vec<String>,
}

/// The query with which a client sends a person to the consent page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AuthorizationRequest {
    pub response_type: String,
    pub client_id: String,
    pub redirect_uri: String,
    pub code_challenge: String,
    pub code_challenge_method: String,
    pub state: Option<String>,
    pub scope: Option<String>,
    pub resource: Option<String>,
}

/// The form that a client sends for tokens.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenRequest {
    pub grant_type: String,
    pub client_id: String,
    pub code: String,
    pub code_verifier: String,
    pub redirect_uri: Option<String>,
    pub refresh_token: String,
    pub device_code: String,
    pub resource: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub token_type: String,
    pub expires_in: u64,
    pub refresh_token: String,
    pub scope: String,
}

/// What the command line shows and polls with, by RFC 8628.
#[derive(Serialize, Deserialize)]
pub struct DeviceCodes {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub expires_in: u64,
    pub interval: u64,
}

/// An error as OAuth words one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub error: String,
    #[serde(default)]
    pub error_description: String,
}

impl Refusal {
    pub const INVALID_GRANT: &str = "invalid_grant";
    pub const PENDING: &str = "authorization_pending";
    pub const UNAVAILABLE: &str = "temporarily_unavailable";

    pub fn new(error: &str, description: impl Into<String>) -> Self {
        Self { error: error.to_owned(), error_description: description.into() }
    }
}

/// A client keeps its tokens after this one, and tries again.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::new(Self::UNAVAILABLE, error.message)
    }
}

/// PKCE's `S256`.
pub fn challenge_of(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

pub fn is_on_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether a secret may be sent there.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_on_loopback(url)
}

/// Refuses a `resource` other than the daemon or its MCP endpoint. A client that names none means the daemon.
pub fn ensure_own_resource(resource: Option<&str>, public_url: &str) -> Result<()> {
    let is_own = |resource: &str| {
        Url::parse(resource).ok().zip(Url::parse(public_url).ok()).is_some_and(|(named, own)| {
            named.origin() == own.origin() && ["", "/mcp"].contains(&named.path().trim_end_matches('/'))
        })
    };
    match resource.filter(|resource| !is_own(resource)) {
        None => Ok(()),
        Some(other) => Err(Error::invalid(format!("the client asks for a token for `{}`", words::clip(other, 200)))
            .hint(format!("this daemon gives tokens only for {public_url}/mcp"))),
    }
}

/// Text from a client as a short name, with nothing that could disguise what stands beside it.
pub fn title(said: Option<&str>, otherwise: &str) -> String {
    let plain = said.unwrap_or_default().replace(|c: char| !c.is_alphanumeric() && !".-_()+&'".contains(c), " ");
    let words = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.is_empty() { otherwise.to_owned() } else { words::clip(&words, TITLE_CHARS) }
}

fn redirect(uri: &str) -> Option<Url> {
    let is_safe = |url: &Url| {
        let is_an_apps = !["http", "https"].contains(&url.scheme()) && !UNSAFE_SCHEMES.contains(&url.scheme());
        (is_confidential(url) || is_an_apps) && url.fragment().is_none() && url.username().is_empty()
    };
    Url::parse(uri).ok().filter(is_safe)
}

impl Client {
    /// Gives its id.
    pub fn register(&self) -> Result<String, Refusal> {
        if self.redirect_uris.is_empty() || self.redirect_uris.iter().any(|uri| redirect(uri).is_none()) {
            let rule = "each of `redirect_uris` has to be HTTPS, on loopback or an app's own, and have no fragment";
            return Err(Refusal::new("invalid_redirect_uri", rule));
        }
        let own =
            serde_json::json!(Self { client_name: Some(self.title()), redirect_uris: self.redirect_uris.clone() });
        let id = REGISTERED.to_owned() + &BASE64_URL_SAFE_NO_PAD.encode(own.to_string());
        if id.len() > CLIENT_ID_BYTES {
            return Err(Refusal::new("invalid_client_metadata", "`redirect_uris` pass the limit of 750 bytes"));
        }
        Ok(id)
    }

    pub fn registered_as(id: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(id.strip_prefix(REGISTERED)?).ok()?).ok()
    }

    /// The address of a client's metadata document, if its id is one that may be fetched.
    pub fn document_of(id: &str, allowed_hosts: &[String]) -> Result<Url> {
        let is_a_document = |url: &Url| {
            url.scheme() == "https" && url.path() != "/" && url.as_str() == id && id.len() <= CLIENT_ID_BYTES
        };
        let url = Url::parse(id).ok().filter(is_a_document).ok_or_else(|| {
            Error::invalid("this daemon doesn't know the client's id").hint("clear the client's sign-in, and try again")
        })?;
        if !allowed_hosts.iter().any(|host| host.eq_ignore_ascii_case(url.authority())) {
            return Err(Error::invalid(format!("this daemon takes no clients from `{}`", url.authority()))
                .hint("an admin can allow them with `serve --oauth-client-host`"));
        }
        Ok(url)
    }

    pub fn title(&self) -> String {
        title(self.client_name.as_deref(), "a client without a name")
    }

    /// A program on the person's own machine listens on whatever port is free.
    fn redirect(&self, asked: &str) -> Option<Url> {
        let without_port = |mut url: Url| {
            if is_on_loopback(&url) {
                url.set_port(None).ok();
            }
            url
        };
        let mut own = self.redirect_uris.iter().filter_map(|uri| redirect(uri)).map(without_port);
        redirect(asked).filter(|asked| own.any(|uri| uri == without_port(asked.clone())))
    }
}

impl AuthorizationRequest {
    /// Where the answer goes. A request that is amiss gets none, since then the daemon would send browsers anywhere unasked.
    pub fn redirect(&self, client: &Client, public_url: &str) -> Result<Url> {
        let redirect = client.redirect(&self.redirect_uri).ok_or_else(|| {
            Error::invalid(format!("`{}` is not one of this client's addresses", words::clip(&self.redirect_uri, 200)))
                .hint("start the sign-in again from the client itself")
        })?;
        let has_pkce = self.code_challenge_method == "S256" && self.code_challenge.len() == challenge_of("").len();
        if self.response_type != "code" || !has_pkce {
            return Err(
                Error::invalid("the client doesn't ask for a code with PKCE's `S256`").hint("update the client")
            );
        }
        ensure_own_resource(self.resource.as_deref(), public_url).map(|()| redirect)
    }

    /// The most that a person with these scopes can give. A client that names none of ours leaves it to them.
    pub fn most_scopes(&self, persons: Scopes) -> Scopes {
        let asked = Scopes::named_in(self.scope.as_deref().unwrap_or_default());
        let most = if asked.has(Scope::Run) && !asked.has(AGENTS_SCOPE) { Scope::Run } else { AGENTS_SCOPE };
        persons.within(most.into())
    }

    /// `outcome` is a `code` or an `error`.
    pub fn answer(&self, mut redirect: Url, outcome: (&str, &str), public_url: &str) -> Url {
        let state = self.state.as_deref().map(|state| ("state", state));
        redirect.query_pairs_mut().extend_pairs([outcome, ("iss", public_url)].into_iter().chain(state));
        redirect
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_port_may_differ_from_what_was_registered() {
        let uris = ["http://127.0.0.1:1/cb", "https://app.example/cb", "cursor://anysphere.cursor-mcp/oauth/callback"];
        let id = Client { client_name: Some("A\u{202e}\n<b>".into()), redirect_uris: uris.map(Into::into).into() }
            .register();
        let client = Client::registered_as(&id.unwrap()).unwrap();
        assert_eq!(client.title(), "A b");
        assert!(uris.iter().chain(&["http://127.0.0.1:9/cb"]).all(|uri| client.redirect(uri).is_some()));
        for foreign in [
            "https://app.example:9/cb",
            "https://app.example/cb/x",
            "https://app.example/cb?x",
            "http://127.0.0.1:1@evil.example/cb",
            "",
        ] {
            assert!(client.redirect(foreign).is_none(), "{foreign}");
        }
        for unfit in ["javascript:alert(1)", "http://app.example/cb", "https://app.example/#x", "data:text/html,x"] {
            let client = Client { client_name: None, redirect_uris: vec![unfit.into()] };
            assert!(client.register().is_err() && client.redirect(unfit).is_none(), "{unfit}");
        }
    }

    #[test]
    fn a_document_comes_only_over_https_from_an_allowed_host() {
        let may_fetch = |id| Client::document_of(id, &["app.example".to_owned()]).is_ok();
        assert!(may_fetch("https://app.example/client.json"));
        for id in [
            "http://app.example/c",
            "https://app.example:8/c",
            "https://app.example@b.example/c",
            "https://app.example.org/c",
            "https://app.example/a/../c",
            "https://app.example/",
        ] {
            assert!(!may_fetch(id), "{id}");
        }
    }
}
