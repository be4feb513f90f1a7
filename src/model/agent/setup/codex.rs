//! Codex keeps its servers, and which hooks a person has trusted, in TOML.

use std::path::Path;

use serde_json::Value;
use toml_edit::{DocumentMut, TableLike};

use super::{Credential, Setup, hooks, server};
use crate::model::access::TOKEN_VARIABLE;
use crate::model::agent::SERVER_NAME;
use crate::model::edit::channels;
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::value::{entries, items};

const SERVERS: &str = "mcp_servers";

fn read(text: &str) -> Value {
    toml_edit::de::from_str(text).unwrap_or_default()
}

pub fn servers(text: &str) -> Value {
    read(text)[SERVERS].clone()
}

fn table_in<'a>(outer: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
    channels::table_in(outer, key, true).ok_or_else(|| Error::invalid(format!("its `{key}` is no table")))
}

pub fn edit_server(text: &str, setup: Option<&Setup>) -> Result<String> {
    let invalid = |error: toml_edit::TomlError| {
        Error::invalid(format!("it is not valid TOML: {}", words::one_line(&error.to_string())))
    };
    let mut document: DocumentMut = text.parse().map_err(invalid)?;
    let (before, old) = (document.to_string(), servers(text)[SERVER_NAME].clone());
    let servers = table_in(document.as_table_mut(), SERVERS)?;
    match setup {
        Some(Setup { server, credential, .. }) => {
            server::ensure_replaceable(&old, server)?;
            let entry = table_in(servers, SERVER_NAME)?;
            if old["url"] != server.mcp_url() {
                entry.insert("url", toml_edit::value(server.mcp_url()));
            }
            if *credential == Credential::SignIn && old["bearer_token_env_var"] == TOKEN_VARIABLE {
                entry.remove("bearer_token_env_var");
            }
            if *credential == Credential::Token && !server::of_entry(&old).is_some_and(|(_, has_token)| has_token) {
                entry.insert("bearer_token_env_var", toml_edit::value(TOKEN_VARIABLE));
            }
        }
        None => drop(servers.remove(SERVER_NAME)),
    }
    // The library writes every line end as a line feed.
    Ok(match document.to_string() {
        after if after == before => text.to_owned(),
        after if text.contains("\r\n") => after.replace("\r\n", "\n").replace('\n', "\r\n"),
        after => after,
    })
}

/// `config` is the user's, and `path` is that of the hooks.
pub fn hindrance(config: &str, path: &Path, settings: &Value) -> Option<String> {
    let config = read(config);
    if config["features"]["hooks"] == false {
        return Some("`features.hooks` in Codex's config.toml switches all hooks off".to_owned());
    }
    if config[SERVERS][SERVER_NAME]["enabled"] == false {
        return Some(format!("`{SERVERS}.{SERVER_NAME}.enabled` in Codex's config.toml switches the server off"));
    }
    // Codex knows a hook as `PATH:pre_tool_use:GROUP:POSITION`.
    let is_trusted = |event: &str, group: usize| {
        let place = format!("{}:{event}:{group}:0", path.display()).replace('_', "");
        let mut states = entries(&config["hooks"]["state"]);
        let state = states.find(|(key, _)| key.replace('_', "").eq_ignore_ascii_case(&place));
        state.is_some_and(|(_, state)| state["trusted_hash"].is_string() && state["enabled"] != false)
    };
    let is_skipped = |(event, groups): &(&String, &Value)| {
        let ours = items(groups).iter().position(|group| hooks::program_of(&group["hooks"][0]).is_some());
        ours.is_some_and(|group| !is_trusted(event, group))
    };
    let skipped: Vec<&String> = entries(&settings["hooks"]).filter(is_skipped).map(|(event, _)| event).collect();
    (!skipped.is_empty())
        .then(|| format!("Codex skips the hooks on {} until you trust them with `/hooks`", words::listed(skipped, 5)))
}
