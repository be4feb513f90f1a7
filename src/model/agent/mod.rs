//! The programs that agents run in: their names, what their hooks report and are told, their settings, and how
//! a worker drives them.
//!
//! What a hook means for a run is in [`run::conversation`](super::run::conversation).

pub mod briefing;
pub mod headless;
mod payload;
mod reply;
pub mod setup;
mod shell;

pub use self::payload::{Occasion, PROBE, Payload};
pub use self::reply::Reply;
pub use self::shell::objection;

/// The name under which a client knows the daemon, and so a part of each tool's name there.
const SERVER_NAME: &str = "flowpin";
/// The subcommand that a client's hooks run.
pub const HOOK_COMMAND: &str = "agent-hook";
const NAME_CHARS: usize = 40;

/// A client that `flowpin connect` can set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
}

impl Client {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::Cursor];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Cursor => "cursor",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot CLI",
            Self::Cursor => "Cursor",
        }
    }

    /// What the names of flowpin's tools start with. Cursor's hooks get them bare.
    fn tool_prefix(self) -> String {
        match self {
            Self::Claude | Self::Codex => format!("mcp__{SERVER_NAME}__"),
            Self::Gemini => format!("mcp_{SERVER_NAME}_"),
            Self::Copilot => format!("{SERVER_NAME}-"),
            Self::Cursor => String::new(),
        }
    }

    /// Copilot gives hooks the names that Claude has for this tool and the next.
    fn shell_tool(self) -> &'static str {
        if self == Self::Gemini { "run_shell_command" } else { "Bash" }
    }

    /// The tool with which an agent asks its user. Codex may put a namespace before it.
    fn question_tool(self) -> &'static str {
        match self {
            Self::Claude | Self::Copilot | Self::Cursor => "AskUserQuestion",
            Self::Codex => "request_user_input",
            Self::Gemini => "ask_user",
        }
    }
}

/// The name that a run records, from what a client calls itself in MCP's `clientInfo` or in a `User-Agent`.
pub fn client_name(said: &str) -> Option<String> {
    /// An HTTP library's name says nothing of the program that uses it.
    const LIBRARIES: [&str; 9] = ["node", "undici", "bun", "python", "curl", "ureq", "reqwest", "go", "mozilla"];
    const OWN_NAMES: [(&str, Client); 5] = [
        ("claude-code", Client::Claude),
        ("codex", Client::Codex),
        ("gemini-cli", Client::Gemini),
        ("copilot-cli", Client::Copilot),
        ("cursor", Client::Cursor),
    ];
    let product: String = said.chars().take_while(|c| *c != '/').take(NAME_CHARS).collect();
    let words = product.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<String> = words.map(str::to_lowercase).collect();
    let name = words.first().filter(|first| !LIBRARIES.contains(&first.as_str())).map(|_| words.join("-"))?;
    Some(OWN_NAMES.iter().find(|(own, _)| name.starts_with(own)).map_or(name, |(_, client)| client.name().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_has_one_name_however_it_introduces_itself() {
        for (said, name) in [
            ("claude-code/2.1.358 (cli)", Some("claude")),
            ("codex-mcp-client", Some("codex")),
            ("gemini-cli-mcp-client", Some("gemini")),
            ("Visual Studio Code", Some("visual-studio-code")),
            ("<b>\n", Some("b")),
            ("node", None),
            ("python-httpx/0.28", None),
            ("", None),
        ] {
            assert_eq!(client_name(said).as_deref(), name, "{said}");
        }
    }
}
