//! What the actions that make a commit share: rolling back and promoting.

use super::form::{done, proposal_page, turned_down};
use super::prelude::*;
use crate::model::edit::Destination;
use crate::services::api::{Committed, GetOverview, ReadAudit, Status};

/// Among which the first tap of a double tap is looked for.
const RECENT_ACTS: usize = 20;

/// The part of their forms that is the same.
#[derive(Deserialize)]
pub struct Consent {
    /// The commit on which the effect that was shown had been computed.
    expected_commit: String,
    #[serde(default)]
    reason: String,
}

/// One such action, once it has been tried.
pub struct Attempt {
    pub outcome: Result<Committed>,
    /// Whether the branch now has what was asked for, by whichever commit.
    pub is_moot: bool,
    /// The `kind` of its entry in the audit log.
    pub kind: &'static str,
    pub news: String,
    /// The address of its page, with a query.
    pub page: String,
}

/// For a dry run on the branch's tip, which the form then carries.
pub fn preview(status: &Status) -> Destination {
    Destination { expected_commit: status.tip.map(|tip| tip.to_string()), ..dry_run() }
}

pub fn dry_run() -> Destination {
    Destination { dry_run: true, ..Destination::default() }
}

impl Consent {
    pub fn destination(&self) -> Destination {
        let expected_commit = Some(self.expected_commit.clone());
        Destination { expected_commit, message: given(&self.reason), ..Destination::default() }
    }

    pub async fn conclude(&self, user: &SignedIn, attempt: Attempt) -> Shown<Response> {
        let Attempt { outcome, is_moot, kind, news, page } = attempt;
        let status = user.call(GetOverview { deploys: 0 }).await?.status;
        let mut error = match outcome {
            Ok(committed) if committed.branch != status.branch => {
                let news = "The branch is protected, so this is a proposal. Nothing changes until it is merged.";
                return done(user, news, &proposal_page(&committed.branch));
            }
            Ok(_) => return done(user, &news, "/"),
            Err(error) => error,
        };
        if is_moot {
            return match self.has_made_the_last(user, kind).await? {
                true => done(user, &news, "/"),
                false => turned_down(Error::refused("someone has done this meanwhile"), &self.reason, "/"),
            };
        }
        if let Some(tip) = status.tip.filter(|tip| tip.to_string() != self.expected_commit) {
            error.message = format!(
                "someone has pushed since this page was loaded: the branch is at {} now, so this may do something else",
                tip.short()
            );
        }
        turned_down(error, &self.reason, &format!("{page}&reason={}", page::url(&self.reason)))
    }

    async fn has_made_the_last(&self, user: &SignedIn, kind: &str) -> Result<bool> {
        let recent = user.call(ReadAudit { limit: Some(RECENT_ACTS), ..ReadAudit::default() }).await?.entries;
        let last = recent.iter().rfind(|it| it.details.get("kind").is_some_and(|own| own == kind));
        let reason = json!(given::<String>(&self.reason));
        Ok(last.is_some_and(|it| {
            it.by == user.caller.principal.name && it.details.get("reason").is_none_or(|own| *own == reason)
        }))
    }
}
