//! A principal, as it makes one call.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::principal::{FLOWPIN, Principal, PrincipalKind};
use super::token::Token;
use crate::model::error::{Code, Error, ErrorKind, Next, Result};
use crate::model::roster::is_among;
use crate::model::scope::Scope;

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
    /// With only the scopes that its credential allows.
    #[serde(flatten)]
    pub principal: Principal,
    #[serde(default)]
    pub door: Door,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// The id of the session, unless the credential is a token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The client that a person has let act for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deputy: Option<String>,
    /// The program that an agent calls from, if that has said its name.
    #[serde(skip)]
    pub client: Option<String>,
}

impl From<Principal> for Caller {
    fn from(principal: Principal) -> Self {
        Self { principal, door: Door::default(), channel: None, session: None, deputy: None, client: None }
    }
}

impl From<Token> for Caller {
    fn from(token: Token) -> Self {
        let principal = token.principal();
        Self { channel: token.channel, ..principal.into() }
    }
}

impl Caller {
    pub fn local() -> Self {
        Principal::local().into()
    }

    /// The daemon, where it acts by itself.
    pub fn flowpin() -> Self {
        Principal { name: FLOWPIN.to_owned(), ..Principal::local() }.into()
    }

    pub fn through(self, door: Door) -> Self {
        Self { door, ..self }
    }

    pub fn is_local(&self) -> bool {
        self.principal.kind == PrincipalKind::Local
    }

    pub fn is_person(&self) -> bool {
        self.principal.kind == PrincipalKind::Person
    }

    pub fn is_agent(&self) -> bool {
        self.door == Door::Mcp
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.principal.scopes.has(scope)
    }

    pub fn is_among(&self, list: &[String]) -> bool {
        is_among(&self.principal.name, &self.principal.groups, list)
    }

    /// The scope that it takes to stop or rewind a run that one can see. In the console, only an admin acts.
    pub fn scope_to_steer(&self) -> Scope {
        if self.door == Door::Console { Scope::Admin } else { Scope::Run }
    }

    /// For what every caller may do.
    pub fn any_scope(&self) -> Scope {
        self.principal.scopes.iter().next().unwrap_or(Scope::Run)
    }

    /// Anyone else may be the agent whose run it is, whichever door it comes through.
    pub fn is_admin_in_person(&self) -> bool {
        self.has(Scope::Admin) && !self.is_agent()
    }

    /// Whether it sees other owners' runs just while they wait for its decision.
    pub fn is_approver(&self) -> bool {
        self.has(Scope::Approve) && !self.has(Scope::Admin) && !self.is_agent()
    }

    /// The same caller for what is no approver's business. Seeing a run as an approver must not be enough to steer it.
    pub fn without_approving(&self) -> Cow<'_, Self> {
        if !self.is_approver() {
            return Cow::Borrowed(self);
        }
        let mut caller = self.clone();
        caller.principal.scopes = self.principal.scopes.iter().filter(|scope| *scope != Scope::Approve).collect();
        Cow::Owned(caller)
    }

    /// `action` is the subject of the refusal, such as "rolling back".
    pub fn require(&self, scope: Scope, action: impl std::fmt::Display) -> Result<()> {
        if self.has(scope) {
            return Ok(());
        }
        let holder = if self.is_person() { "this sign-in" } else { "this token" };
        let message =
            format!("{action} needs the `{}` scope, and {holder} has `{}`", scope.name(), self.principal.scopes);
        let next = if self.is_person() { Next::SignInWithScope(scope) } else { Next::AskForScope(scope) };
        Err(Error::new(ErrorKind::Forbidden, message).code(Code::MissingScope).next(next))
    }

    /// The only owner whose runs a list holds, which may be of the runs that wait for a person. An agent's lists hold its
    /// own, even with an admin's token.
    pub fn listed_owner(&self, is_of_waiting: bool) -> Option<&str> {
        let sees_others = self.is_admin_in_person() || self.is_approver() && is_of_waiting;
        (!sees_others).then_some(&self.principal.name)
    }
}
