//! What `flowpin connect` puts into a client's files. Each edit is from a text to a text, and keeps all else.

mod codex;
mod hindrances;
mod hooks;
mod json;
mod request;
mod server;

use std::path::PathBuf;

use serde_json::Value;

pub use self::hindrances::Surroundings;
pub use self::server::Server;
use super::{Client, SERVER_NAME};
use crate::model::error::Result;

/// Whose files are meant.
#[derive(Clone)]
pub enum Reach {
    /// `own` is what the client's [variable](Client::folder_variable) names, if that is set.
    User {
        home: PathBuf,
        own: Option<PathBuf>,
    },
    Project(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Server,
    Hooks,
    /// The user's standing request to follow flowpin's tasks.
    Request,
}

/// What the client shows the daemon.
#[derive(Clone, Copy, PartialEq)]
pub enum Credential {
    None,
    /// The one in FLOWPIN_TOKEN.
    Token,
    /// Clients sign in with OAuth only where they are given no token.
    SignIn,
}

pub struct Setup {
    pub server: Server,
    pub credential: Credential,
    /// What the hooks run: a path, or a name on the `PATH`.
    pub program: String,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Server => "the MCP server",
            Self::Hooks => "the hooks",
            Self::Request => "the request to follow flowpin's tasks",
        }
    }
}

impl Client {
    /// The variable that moves the user's files elsewhere.
    pub fn folder_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("CLAUDE_CONFIG_DIR"),
            Self::Codex => Some("CODEX_HOME"),
            Self::Gemini => Some("GEMINI_CLI_HOME"),
            Self::Copilot => Some("COPILOT_HOME"),
            Self::Cursor => None,
        }
    }

    fn folder(self, reach: &Reach) -> PathBuf {
        match (self, reach) {
            (Self::Copilot, Reach::Project(top)) => top.join(".github"),
            (Self::Gemini, Reach::User { own: Some(home), .. }) => home.join(".gemini"),
            (_, Reach::User { own: Some(own), .. }) => own.clone(),
            (_, Reach::User { home: top, .. } | Reach::Project(top)) => top.join(format!(".{}", self.name())),
        }
    }

    pub fn server_file(self, reach: &Reach) -> PathBuf {
        match (self, reach) {
            (Self::Claude, Reach::User { home, own }) => own.as_ref().unwrap_or(home).join(".claude.json"),
            (Self::Claude, Reach::Project(top)) => top.join(".mcp.json"),
            (Self::Codex, _) => self.folder(reach).join("config.toml"),
            (Self::Gemini, _) => self.hooks_file(reach),
            (Self::Copilot, Reach::User { .. }) => self.folder(reach).join("mcp-config.json"),
            (Self::Copilot | Self::Cursor, _) => self.folder(reach).join("mcp.json"),
        }
    }

    pub fn hooks_file(self, reach: &Reach) -> PathBuf {
        self.folder(reach).join(match self {
            Self::Claude | Self::Gemini => "settings.json",
            Self::Codex | Self::Cursor => "hooks.json",
            Self::Copilot => "hooks/flowpin.json",
        })
    }

    /// Each part with its file. `settings` is the text of the [hooks' file](Self::hooks_file).
    pub fn parts(self, reach: &Reach, settings: &str) -> Vec<(Part, PathBuf)> {
        let mut parts = vec![(Part::Server, self.server_file(reach)), (Part::Hooks, self.hooks_file(reach))];
        if self == Self::Gemini {
            let folder = if let Reach::Project(top) = reach { top.clone() } else { self.folder(reach) };
            parts.push((Part::Request, folder.join(request::file_name(&json::read(settings).unwrap_or_default()))));
        }
        parts
    }

    /// The text of a file with one part as the setup has it, or without that part. An empty text stands for no file.
    pub fn edit(self, part: Part, text: &str, setup: Option<&Setup>) -> Result<String> {
        match (part, self) {
            (Part::Request, _) => Ok(request::edit(text, setup.is_some())),
            (Part::Server, Self::Codex) => codex::edit_server(text, setup),
            (Part::Server, _) => json::edit(text, |settings| server::edit(self, settings, setup)),
            (Part::Hooks, _) => json::edit(text, |settings| hooks::edit(self, settings, setup)),
        }
    }

    /// The daemon that the [server's file](Self::server_file) names, and whether it is sent a token.
    pub fn configured_server(self, text: &str) -> Option<(Server, bool)> {
        server::of_entry(&self.servers(text)[SERVER_NAME])
    }

    /// Every entry in the server's file, by name.
    fn servers(self, text: &str) -> Value {
        if self == Self::Codex { codex::servers(text) } else { server::all(&json::read(text).unwrap_or_default()) }
    }

    /// The program that the hooks in the [hooks' file](Self::hooks_file) run.
    pub fn configured_program(self, text: &str) -> Option<String> {
        hooks::program(&json::read(text).ok()?)
    }

    pub fn how_to_sign_in(self) -> &'static str {
        match self {
            Self::Claude => "run `claude mcp login flowpin`",
            Self::Codex => "run `codex mcp login flowpin`",
            Self::Gemini => "type `/mcp auth flowpin`",
            Self::Copilot | Self::Cursor => "follow its prompt for the server `flowpin`",
        }
    }

    /// What a person still has to do in the client.
    pub fn still_needs(self, reach: &Reach) -> Vec<&'static str> {
        let of_a_project = match self {
            Self::Claude => "Trust the folder, and approve the server `flowpin`, when Claude Code asks.",
            Self::Codex => "Trust the folder when Codex asks.",
            Self::Gemini => "Trust the folder when Gemini CLI asks.",
            Self::Copilot => "Trust the folder when Copilot CLI asks. Until then, `copilot -p` leaves these files out.",
            Self::Cursor => "Trust the workspace.",
        };
        let always: &[&str] = match self {
            Self::Codex => &[
                "Trust the hooks with `/hooks` in Codex. Until then, it skips them without a word.",
                "Let `flowpin exec` out of the sandbox when Codex asks, since it has to reach the daemon.",
            ],
            Self::Cursor => &["Switch the server `flowpin` on in Cursor's settings."],
            Self::Claude | Self::Gemini | Self::Copilot => &[],
        };
        matches!(reach, Reach::Project(_)).then_some(of_a_project).iter().chain(always).copied().collect()
    }
}
