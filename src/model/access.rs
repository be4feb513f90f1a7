//! Who is calling, and what they may do.

use serde::{Deserialize, Serialize};

use super::error::{Code, Error, ErrorKind, Next, Result};
pub use super::scope::Scope;

/// Where commands, clients and hooks find the token that they send to a daemon.
pub const TOKEN_VARIABLE: &str = "FLOWPIN_TOKEN";
/// The variables that hold flowpin's secrets. A worker keeps them from all that it starts.
pub const SECRET_VARIABLES: [&str; 6] = [
    TOKEN_VARIABLE,
    "FLOWPIN_DATABASE",
    "FLOWPIN_FORGE_TOKEN",
    "FLOWPIN_NOTIFY_URL",
    "FLOWPIN_TELEGRAM_TOKEN",
    "FLOWPIN_WEBHOOK_SECRET",
];
/// The name of whoever calls without a token: on the command line, over stdio, or before any token exists.
pub const LOCAL: &str = "local";
/// The name under which a history has what the daemon did by itself.
pub const FLOWPIN: &str = "flowpin";

/// A token without its secret. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub name: String,
    pub scope: Scope,
    pub created_at: i64,
    #[serde(default)]
    pub revoked: bool,
    /// What its starts without a pin get, in place of the default channel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
}

/// The door that a call came through. An agent may do less than a person with the same token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Door {
    /// The command line, `/api` or git.
    #[default]
    Command,
    Mcp,
    Console,
}

/// This is a stored format, as a part of a grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    pub name: String,
    pub scope: Scope,
    #[serde(default)]
    pub door: Door,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The program that an agent calls from, if that has said its name.
    #[serde(skip)]
    pub client: Option<String>,
}

impl Token {
    pub fn can_own_runs(&self) -> bool {
        !self.revoked && self.scope != Scope::Approve
    }
}

impl From<Token> for Caller {
    fn from(token: Token) -> Self {
        Self { name: token.name, scope: token.scope, door: Door::default(), channel: token.channel, client: None }
    }
}

impl Caller {
    /// Someone with access to the repository's files, who could do anything anyway.
    pub fn local() -> Self {
        Self { name: LOCAL.to_owned(), scope: Scope::Admin, door: Door::default(), channel: None, client: None }
    }

    /// The daemon, where it acts by itself.
    pub fn flowpin() -> Self {
        Self { name: FLOWPIN.to_owned(), ..Self::local() }
    }

    pub fn through(self, door: Door) -> Self {
        Self { door, ..self }
    }

    pub fn is_local(&self) -> bool {
        self.name == LOCAL
    }

    pub fn is_agent(&self) -> bool {
        self.door == Door::Mcp
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.scope.includes(scope)
    }

    /// The scope that it takes to stop or rewind a run that one can see. In the console, only an admin acts.
    pub fn scope_to_steer(&self) -> Scope {
        if self.door == Door::Console { Scope::Admin } else { Scope::Run }
    }

    /// Anyone else may be the agent whose run it is, whichever door it comes through.
    pub fn is_admin_in_person(&self) -> bool {
        self.has(Scope::Admin) && !self.is_agent()
    }

    /// `action` is the subject of the refusal, such as "rolling back".
    pub fn require(&self, scope: Scope, action: impl std::fmt::Display) -> Result<()> {
        if self.has(scope) {
            return Ok(());
        }
        let message =
            format!("{action} needs the `{}` scope, and this token has `{}`", scope.name(), self.scope.name());
        Err(Error::new(ErrorKind::Forbidden, message).code(Code::MissingScope).next(Next::AskForScope(scope)))
    }

    /// The only owner whose runs this caller's lists hold. An agent's lists hold its own, even with an admin's token.
    pub fn listed_owner(&self) -> Option<&str> {
        (!self.is_admin_in_person() && self.scope != Scope::Approve).then_some(&self.name)
    }
}
