//! Keeping an author from being the only one to approve a pull request that the daemon has opened for them.

use std::collections::BTreeSet;

use super::Reviewer;
use crate::adapters::git::{Author, NO_MAIL};
use crate::model::access::LOCAL;
use crate::model::change::report::markdown_line;
use crate::model::error::Result;
use crate::model::words;
use crate::model::workflow::names;

pub const WAITS: &str = "Passes the check, and waits for an approval by someone who didn't write it";

/// A pull request's authors, as the forge knows them.
#[derive(Default)]
pub struct Authorship {
    accounts: BTreeSet<String>,
    /// The names for which no account was found.
    unmatched: BTreeSet<String>,
}

impl Authorship {
    /// Where no author's account is known, anyone's approval could be an author's, and waiting for one would ensure nothing.
    pub fn awaits_another(&self, approvers: &BTreeSet<String>) -> bool {
        !self.accounts.is_empty() && approvers.is_subset(&self.accounts)
    }

    /// For the comment, in Markdown.
    pub fn explained(&self, approvers: &BTreeSet<String>) -> String {
        let mut sentences = Vec::new();
        if !self.accounts.is_empty() {
            let standing =
                if self.awaits_another(approvers) { "It waits for an approval by" } else { "It is approved by" };
            sentences.push(format!("{standing} someone other than {}.", words::listed(&self.accounts, 20)));
        }
        if !self.unmatched.is_empty() {
            let names = words::listed(&self.unmatched, 20);
            sentences.push(format!(
                "No account here could be matched to {names}, so check that they are not the only ones to approve it."
            ));
        }
        markdown_line(&sentences.join(" "))
    }
}

impl Reviewer<'_> {
    /// A person is looked for by what the provider says of them, and anyone else by their name and address. An account too
    /// many only makes it stricter.
    pub(super) async fn authorship(&self, authors: &[Author]) -> Result<Authorship> {
        let mut authorship = Authorship::default();
        for Author { name, email } in authors {
            let (login, email) = match self.app.store.person(name).await? {
                Some(person) => (person.identity.login, person.identity.email),
                None => (
                    Some(name.clone()).filter(|it| it != LOCAL),
                    Some(email.clone()).filter(|it| it.contains('@') && !it.ends_with(NO_MAIL)),
                ),
            };
            let found =
                self.forge.accounts(login.as_deref().filter(|it| names::is_valid(it)), email.as_deref()).await?;
            authorship.unmatched.extend(found.is_empty().then(|| name.clone()));
            authorship.accounts.extend(found);
        }
        Ok(authorship)
    }
}
