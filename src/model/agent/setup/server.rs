//! The daemon's address, and its entry among a client's MCP servers.

use serde_json::{Value, json};
use url::Url;

use super::{Credential, Setup, json};
use crate::model::access::TOKEN_VARIABLE;
use crate::model::agent::{Client, SERVER_NAME};
use crate::model::error::{Error, Result};
use crate::model::workflow::value::{Object, entries};

const GROUPED_TOOLS: &str = "tools=grouped";
const SERVERS: &str = "mcpServers";

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// Without a slash at its end.
    pub url: String,
    has_grouped_tools: bool,
    pub is_on_this_machine: bool,
}

impl Server {
    /// Takes the daemon's URL, or that of its MCP endpoint. It goes into files, so it may hold no secret.
    pub fn parse(text: &str) -> Result<Self> {
        let is_plain = |url: &Url| {
            let has_secret = !url.username().is_empty() || url.password().is_some();
            matches!(url.scheme(), "http" | "https") && !has_secret && url.query().is_none_or(|it| it == GROUPED_TOOLS)
        };
        let url = Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
            Error::invalid("`--server` takes the daemon's URL, such as https://flowpin.example.com")
                .hint(format!("start it with `http://` or `https://`; a token belongs in {TOKEN_VARIABLE}"))
        })?;
        let path = url.path().trim_end_matches('/');
        Ok(Self {
            url: url.origin().ascii_serialization() + path.strip_suffix("/mcp").unwrap_or(path),
            has_grouped_tools: url.query().is_some(),
            is_on_this_machine: matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")),
        })
    }

    pub fn mcp_url(&self) -> String {
        format!("{}/mcp{}", self.url, if self.has_grouped_tools { format!("?{GROUPED_TOOLS}") } else { String::new() })
    }
}

pub fn all(settings: &Value) -> Value {
    settings[SERVERS].clone()
}

fn authorization(entry: &Value) -> Option<(&String, &Value)> {
    let mut headers = entries(&entry["headers"]).chain(entries(&entry["http_headers"]));
    headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"))
}

/// With whether it is sent a token.
pub fn of_entry(entry: &Value) -> Option<(Server, bool)> {
    let server = Server::parse(entry["httpUrl"].as_str().or(entry["url"].as_str())?).ok()?;
    Some((server, authorization(entry).is_some() || entry.get("bearer_token_env_var").is_some()))
}

/// An entry of the user's own must not be lost, and a token in it must not go to another daemon.
pub fn ensure_replaceable(entry: &Value, server: &Server) -> Result<()> {
    let has_own_token = authorization(entry).is_some_and(|(_, value)| !value.to_string().contains(TOKEN_VARIABLE));
    let why = match of_entry(entry) {
        _ if entry.get("command").is_some() => "that runs a command",
        Some((old, _)) if has_own_token && old.url != server.url => "with a token for another daemon",
        _ => return Ok(()),
    };
    Err(Error::refused(format!("it has a server `{SERVER_NAME}` {why}")).hint("`--remove` takes that out"))
}

pub fn edit(client: Client, settings: &mut Object, setup: Option<&Setup>) -> Result<()> {
    json::within(settings, SERVERS, |servers| {
        let Some(setup) = setup else {
            servers.shift_remove(SERVER_NAME);
            return Ok(());
        };
        let old = servers.get(SERVER_NAME).cloned().unwrap_or_default();
        ensure_replaceable(&old, &setup.server)?;
        json::within(servers, SERVER_NAME, |entry| {
            let has_type = matches!(client, Client::Claude | Client::Copilot);
            entry.extend(has_type.then(|| ("type".to_owned(), json!("http"))));
            let url_key = if client == Client::Gemini && !entry.contains_key("url") { "httpUrl" } else { "url" };
            entry.insert(url_key.to_owned(), setup.server.mcp_url().into());
            if client == Client::Copilot {
                entry.entry("tools").or_insert(json!(["*"]));
            }
            let ours = authorization(&old).filter(|(_, value)| value.to_string().contains(TOKEN_VARIABLE));
            if let Some((name, _)) = ours.filter(|_| setup.credential == Credential::SignIn) {
                return json::within(entry, "headers", |headers| {
                    headers.shift_remove(name);
                    Ok(())
                });
            }
            if setup.credential != Credential::Token || authorization(&old).is_some() {
                return Ok(());
            }
            let token =
                if client == Client::Cursor { format!("env:{TOKEN_VARIABLE}") } else { format!("{TOKEN_VARIABLE}:-") };
            json::within(entry, "headers", |headers| {
                headers.insert("Authorization".to_owned(), format!("Bearer ${{{token}}}").into());
                Ok(())
            })
        })
    })
}
