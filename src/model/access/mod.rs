//! Who is calling, and what they may do. A principal is who someone is, and a token or a session is how they show it.

mod caller;
pub mod oauth;
mod person;
mod principal;
mod session;
mod token;

pub use self::caller::{Caller, Door};
pub use self::person::{Freshness, Identity, Person, ScopeRule};
pub use self::principal::{FLOWPIN, LOCAL, Principal, PrincipalKind};
pub use self::session::{Key, KeyPurpose, Session, SessionKind};
pub use self::token::Token;
pub use super::scope::{Scope, Scopes};

/// Where commands, clients and hooks find the token that they send to a daemon.
pub const TOKEN_VARIABLE: &str = "FLOWPIN_TOKEN";
pub const OIDC_SECRET_VARIABLE: &str = "FLOWPIN_OIDC_SECRET";
/// The variables that hold flowpin's secrets. A worker keeps them from all that it starts.
pub const SECRET_VARIABLES: [&str; 7] = [
    TOKEN_VARIABLE,
    OIDC_SECRET_VARIABLE,
    "FLOWPIN_DATABASE",
    "FLOWPIN_FORGE_TOKEN",
    "FLOWPIN_NOTIFY_URL",
    "FLOWPIN_TELEGRAM_TOKEN",
    "FLOWPIN_WEBHOOK_SECRET",
];
