//! What a person says to a lock.

use serde::{Deserialize, Serialize};

/// Stands for whoever gave an agent a lock's PIN.
pub const BY_PIN: &str = "PIN";

/// This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The name of a principal.
    pub by: String,
    pub choice: Choice,
    /// The comment on an approval, or the reason for a decline.
    pub remark: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Approved,
    Declined,
}

impl Decision {
    /// Whoever acts in a scenario or in the terminal without a name. It is someone else each time.
    pub const SOMEONE: &str = "a person";

    /// The decision of a scenario or of the terminal, where nobody is signed in.
    pub fn rehearsed(choice: Choice, remark: Option<String>) -> Self {
        Self { by: Self::SOMEONE.to_owned(), choice, remark }
    }

    pub fn by_pin() -> Self {
        Self { by: BY_PIN.to_owned(), choice: Choice::Approved, remark: None }
    }

    pub fn is_decline(&self) -> bool {
        self.choice == Choice::Declined
    }
}

impl std::fmt::Display for Decision {
    /// `declined by lead: not on a Friday`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} by {}", if self.is_decline() { "declined" } else { "approved" }, self.by)?;
        self.remark.iter().try_for_each(|remark| write!(f, ": {remark}"))
    }
}
