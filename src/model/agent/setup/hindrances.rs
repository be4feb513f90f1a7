//! A client's other settings, which can keep it from using the server and the hooks that are set up.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Credential;
use super::{Reach, Setup, codex, json, server};
use crate::model::agent::{Client, SERVER_NAME};
use crate::model::workflow::value::{entries, items};

/// The files that a client reads when it is started in a project.
pub struct Surroundings<'a> {
    pub client: Client,
    pub user: &'a Reach,
    pub project: &'a Path,
    /// Gives a file's text, or an empty one.
    pub read: fn(&Path) -> String,
}

impl Surroundings<'_> {
    fn settings(&self, path: &Path) -> Value {
        json::read(&(self.read)(path)).unwrap_or_default()
    }

    fn reaches(&self) -> [Reach; 2] {
        [Reach::Project(self.project.to_owned()), self.user.clone()]
    }

    /// What Claude Code keeps for this project in the user's file. A plain `claude mcp add` writes there.
    fn local_scope(&self) -> (PathBuf, Value) {
        let path = self.client.server_file(self.user);
        let scope = self.settings(&path)["projects"][&*self.project.to_string_lossy()].clone();
        (path, scope)
    }

    /// Entries through which the agent would reach a daemon unwatched, and those that win over the one in `reach`.
    pub fn rival_servers(&self, reach: &Reach, setup: &Setup) -> Vec<String> {
        let in_file = |reach: &Reach| {
            let path = self.client.server_file(reach);
            (path.display().to_string(), self.client.servers(&(self.read)(&path)))
        };
        let (path, local) = self.local_scope();
        let local = (format!("the local scope in {}", path.display()), server::all(&local));
        let [of_project, of_user] = self.reaches().map(|reach| in_file(&reach));
        let is_for_user = matches!(reach, Reach::User { .. });
        let mut rivals = Vec::new();
        for ((place, servers), wins) in [(local, true), (of_project, is_for_user), (of_user, false)] {
            for (name, entry) in entries(&servers) {
                let has_token = server::of_entry(entry).filter(|(it, _)| it.url == setup.server.url).map(|it| it.1);
                let why = match (name == SERVER_NAME, has_token) {
                    (true, None) if wins => "is used in this folder instead, and the hooks don't watch it",
                    (true, Some(false)) if wins && setup.credential == Credential::Token => {
                        "is used in this folder instead, and sends no token"
                    }
                    (false, Some(_)) => "is the same daemon, and the hooks watch only the name `flowpin`",
                    _ => continue,
                };
                rivals.push(format!("the server `{name}` in {place} {why}; take that entry out"));
            }
        }
        rivals
    }

    /// Why the client would not use the server or run the hooks in `reach`, though they are there.
    pub fn switched_off(&self, reach: &Reach) -> Option<String> {
        let Self { client, user, read, .. } = *self;
        let find = |path: PathBuf, pointer: &str, is_off: fn(&Value) -> bool, what: &str| {
            let key = pointer[1..].replace('/', ".");
            let is_off = self.settings(&path).pointer(pointer).is_some_and(is_off);
            is_off.then(|| format!("`{key}` in {} switches {what} off", path.display()))
        };
        let disables_hooks = |path| find(path, "/disableAllHooks", |it| it == true, "all hooks");
        let reaches = self.reaches();
        match client {
            Client::Claude => {
                let files = |it| [client.hooks_file(it), client.folder(it).join("settings.local.json")];
                let is_disabled = names_flowpin(&self.local_scope().1["disabledMcpServers"]);
                let disabled = is_disabled.then(|| "the server is switched off for this folder, in `/mcp`".to_owned());
                reaches.iter().flat_map(files).find_map(disables_hooks).or(disabled)
            }
            Client::Gemini => reaches.iter().find_map(|reach| {
                let find = |pointer, is_off, what| find(client.hooks_file(reach), pointer, is_off, what);
                find("/hooksConfig/enabled", |it| it == false, "all hooks")
                    .or_else(|| find("/hooksConfig/disabled", names_flowpin, "flowpin's hooks"))
                    .or_else(|| find("/mcp/excluded", names_flowpin, "the server"))
                    .or_else(|| find("/mcp/allowed", |it| !items(it).is_empty() && !names_flowpin(it), "the server"))
            }),
            Client::Copilot => disables_hooks(client.folder(user).join("settings.json")),
            Client::Codex => {
                let path = client.hooks_file(reach);
                codex::hindrance(&read(&client.server_file(user)), &path, &self.settings(&path))
            }
            Client::Cursor => None,
        }
    }
}

fn names_flowpin(list: &Value) -> bool {
    items(list).iter().any(|name| name == SERVER_NAME)
}
