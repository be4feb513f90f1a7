//! A person or a machine, apart from any credential.

use serde::{Deserialize, Serialize};

use crate::model::scope::{Scope, Scopes};

/// The name under which a history has whoever calls without a credential.
pub const LOCAL: &str = "local";
/// The name under which a history has what the daemon did by itself.
pub const FLOWPIN: &str = "flowpin";

/// This is a stored format, as a part of a grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Principal {
    /// What owns runs and notes, and stands in a history. It never changes.
    pub name: String,
    #[serde(default)]
    pub kind: PrincipalKind,
    #[serde(rename = "scope")]
    pub scopes: Scopes,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// A person's verified address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrincipalKind {
    /// Whoever holds the token of its name.
    #[default]
    Machine,
    /// Someone whom the provider has signed in.
    Person,
    /// Someone with access to the repository's files, or to a daemon that is open, who could do anything anyway.
    Local,
}

impl Principal {
    pub fn machine(name: &str, scopes: impl Into<Scopes>) -> Self {
        Self {
            name: name.to_owned(),
            kind: PrincipalKind::Machine,
            scopes: scopes.into(),
            groups: Vec::new(),
            email: None,
        }
    }

    pub fn local() -> Self {
        Self { kind: PrincipalKind::Local, ..Self::machine(LOCAL, Scope::Admin) }
    }

    pub fn can_own_runs(&self) -> bool {
        self.scopes.has(Scope::Run)
    }

    /// Its name as a part of a branch's or of an address.
    pub fn handle(&self) -> String {
        let own = self.name.split('@').find(|part| !part.is_empty()).unwrap_or_default();
        match self.kind {
            PrincipalKind::Person => own.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
            PrincipalKind::Machine | PrincipalKind::Local => self.name.clone(),
        }
    }
}
