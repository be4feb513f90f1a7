//! Who has approved a pull request, and which accounts belong to an author.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Forge, Kind, PullRequest};
use crate::model::error::{ErrorKind, Result};
use crate::model::workflow::value::items;

/// In lower case, as the forges compare them.
fn login(user: &Value) -> Option<String> {
    Some(user["login"].as_str().or(user["username"].as_str())?.to_lowercase())
}

impl Forge {
    /// The logins whose approval stands, and is of the head that the pull request has now.
    pub(super) async fn approvers(&self, request: &PullRequest) -> Result<BTreeSet<String>> {
        let route = format!("{}/{}", self.requests_path(), request.number);
        if self.kind == Kind::Gitlab {
            // It doesn't say of which commit. A project's settings say whether a push takes the approvals away.
            let approvals = self.client.get(&format!("{route}/approvals")).await?;
            return Ok(items(&approvals["approved_by"]).iter().filter_map(|it| login(&it["user"])).collect());
        }
        let reviews = self.client.list(&format!("{route}/reviews"), &self.paging(), true).await?;
        let is_a_verdict = |it: &&Value| {
            ["APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED"].iter().any(|state| it["state"] == *state)
        };
        let mut verdicts: Vec<&Value> = reviews.iter().filter(is_a_verdict).collect();
        verdicts.sort_by_key(|review| review["id"].as_u64());
        let last: BTreeMap<String, &Value> =
            verdicts.into_iter().filter_map(|it| Some((login(&it["user"])?, it))).collect();
        // Gitea calls a review unofficial if its writer may not approve.
        let stands = |review: &Value| {
            review["state"] == "APPROVED"
                && review["commit_id"] == request.head.to_string()
                && review["dismissed"] != true
                && review["official"] != false
        };
        Ok(last.into_iter().filter(|(_, review)| stands(review)).map(|(login, _)| login).collect())
    }

    /// The logins of the accounts that have this login, or show this address.
    pub async fn accounts(&self, name: Option<&str>, email: Option<&str>) -> Result<BTreeSet<String>> {
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let by_name = name.map(encoded).map(|name| match self.kind {
            Kind::Gitlab => format!("users?username={name}"),
            Kind::Github | Kind::Gitea => format!("users/{name}"),
        });
        let by_email = email.map(encoded).map(|email| match self.kind {
            Kind::Gitlab => format!("users?search={email}"),
            Kind::Github => format!("search/users?q={email}+in:email"),
            Kind::Gitea => format!("users/search?q={email}"),
        });
        let mut logins = BTreeSet::new();
        for route in by_name.into_iter().chain(by_email) {
            let found = match self.client.get(&route).await {
                Err(error) if error.kind == ErrorKind::NotFound => continue,
                // Gitea redirects the old login of an account that was renamed.
                Err(error) if error.kind == ErrorKind::Invalid => {
                    json!({"login": self.client.new_name(&route).await.ok_or(error)?})
                }
                found => found?,
            };
            let lists = [&found, &found["items"], &found["data"]].map(items);
            logins.extend(lists.into_iter().flatten().chain([&found]).filter_map(login));
        }
        Ok(logins)
    }
}
