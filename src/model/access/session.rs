//! A browser, a command line or an agent's client that has signed in, and the secrets by which it shows that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::caller::{Caller, Door};
use crate::model::scope::Scopes;

/// Parallel conversations share one refresh token, so one that was just replaced still works for this long.
const GRACE: Duration = Duration::from_secs(60);

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    /// The name of a principal.
    pub owner: String,
    pub kind: SessionKind,
    /// What people know it by, such as `Claude Code`.
    pub title: String,
    /// The most that it allows, whatever its owner has.
    pub scope: Scopes,
    /// The public URL of the daemon that it is for.
    pub audience: String,
    /// For a client, its `client_id`.
    pub client: Option<String>,
    pub created_at: i64,
    pub last_used_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SessionKind {
    Browser,
    Terminal,
    Agent,
}

/// One secret of a session.
pub struct Key {
    pub secret: String,
    pub expires_at: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KeyPurpose {
    Cookie,
    Access,
    Refresh,
}

impl KeyPurpose {
    /// What its secrets start with, so that none can stand in for another. This is a stored format.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Cookie => "fpc_",
            Self::Access => "fpa_",
            Self::Refresh => "fpr_",
        }
    }
}

impl Session {
    /// Its owner, as they call through it.
    pub fn caller(&self, mut owner: Caller) -> Caller {
        owner.principal.scopes = owner.principal.scopes.within(self.scope);
        let is_agent = self.kind == SessionKind::Agent;
        Caller {
            door: if is_agent { Door::Mcp } else { owner.door },
            session: Some(self.id.clone()),
            deputy: is_agent.then(|| self.title.clone()),
            ..owner
        }
    }

    /// Whether a refresh token that was replaced at some time can only have been copied.
    pub fn is_replay(replaced_at: i64, now: i64) -> bool {
        i128::from(now - replaced_at) > GRACE.as_millis().cast_signed()
    }
}
