//! A machine's credential.

use serde::{Deserialize, Serialize};

use super::principal::Principal;
use crate::model::scope::Scopes;

/// A token without its secret. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub name: String,
    #[serde(rename = "scope")]
    pub scopes: Scopes,
    pub created_at: i64,
    #[serde(default)]
    pub revoked: bool,
    /// What its starts without a pin get, in place of the default channel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_used_at: Option<i64>,
}

impl Token {
    pub fn is_valid(&self, now: i64) -> bool {
        !self.revoked && self.expires_at.is_none_or(|end| now < end)
    }

    pub fn principal(&self) -> Principal {
        Principal { groups: self.groups.clone(), ..Principal::machine(&self.name, self.scopes) }
    }
}
