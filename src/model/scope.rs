//! What a token may do.

use serde::{Deserialize, Serialize};

/// An author may also run, and an admin may do everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Run,
    /// To see and decide the locks that wait for one, and nothing else.
    Approve,
    Author,
    Admin,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Run, Self::Approve, Self::Author, Self::Admin];

    pub fn includes(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Admin, _) | (Self::Author, Self::Run))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Approve => "approve",
            Self::Author => "author",
            Self::Admin => "admin",
        }
    }
}
