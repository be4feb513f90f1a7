//! A commit's checks: its statuses on every forge, which on GitLab include its jobs, and GitHub's check runs.

use std::collections::HashMap;

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use super::address::ESCAPED;
use super::{Forge, Kind, web_url};
use crate::model::error::{ErrorKind, Result};
use crate::model::evidence::status::{Check, CheckState, StatusQuery};

/// An older Gitea gives a job that was skipped the state `success`, and this description.
const GITEA_SKIPPED: &str = "Has been skipped";

impl Forge {
    /// Each as it stands now. Several may have one name, such as a job that ran for a branch and for its pull request.
    pub async fn checks(&self, query: &StatusQuery) -> Result<Vec<Check>> {
        let _turn = self.polls.acquire().await;
        let (commit, paging) = (query.commit, self.paging());
        let repository = match (&query.repository, self.kind) {
            (None, _) => self.repository.clone(),
            (Some(name), Kind::Gitlab) => format!("projects/{}", utf8_percent_encode(name, ESCAPED)),
            (Some(name), Kind::Github | Kind::Gitea) => format!("repos/{name}"),
        };
        let route = match self.kind {
            Kind::Github => format!("{repository}/commits/{commit}/statuses"),
            Kind::Gitlab => format!("{repository}/repository/commits/{commit}/statuses"),
            Kind::Gitea => format!("{repository}/statuses/{commit}"),
        };
        let statuses = self.client.list(&route, &paging, true).await.map_err(|error| match error.kind {
            ErrorKind::NotFound | ErrorKind::Forbidden => error.hint(
                "the commit has to be pushed to that repository, and FLOWPIN_FORGE_TOKEN allowed to read its statuses",
            ),
            _ => error,
        })?;
        let mut checks: Vec<Check> = newest(&statuses, query, "/ref").filter_map(status).collect();
        if self.kind == Kind::Github {
            let route = format!("{repository}/commits/{commit}/check-runs");
            let has_all = query.names.iter().all(|name| checks.iter().any(|check| check.name == *name));
            match self.client.list_under(Some("check_runs"), &route, &paging, true).await {
                Ok(runs) => checks.extend(newest(&runs, query, "/check_suite/id").filter_map(check_run)),
                // Some kinds of token can't be allowed to read check runs.
                Err(error) if error.kind == ErrorKind::Forbidden && has_all => {}
                Err(error) => return Err(error),
            }
        }
        Ok(checks)
    }
}

fn name(item: &Value) -> Option<&str> {
    item["context"].as_str().or(item["name"].as_str())
}

/// The last report of each name from each source, which the pointer finds. Only those of the very commit count.
fn newest<'a>(items: &'a [Value], query: &StatusQuery, source: &str) -> impl Iterator<Item = &'a Value> {
    let commit = query.commit.to_string();
    let is_of_commit = |item: &&Value| item.get("sha").or(item.get("head_sha")).is_none_or(|sha| *sha == commit);
    let mut items: Vec<&Value> = items.iter().filter(is_of_commit).collect();
    items.sort_by_key(|item| item["id"].as_u64());
    let keyed = items.iter().enumerate().map(|(at, item)| ((name(item), item.pointer(source)), at));
    let mut kept: Vec<usize> = keyed.collect::<HashMap<_, _>>().into_values().collect();
    kept.sort_unstable();
    kept.into_iter().map(move |at| items[at])
}

fn status(item: &Value) -> Option<Check> {
    let state = match item["state"].as_str().or(item["status"].as_str())? {
        "success" if item["description"] == GITEA_SKIPPED => CheckState::Skipped,
        "success" => CheckState::Passed,
        "skipped" => CheckState::Skipped,
        "failure" | "error" | "warning" | "failed" | "canceled" => CheckState::Failed,
        _ => CheckState::Pending,
    };
    Some(Check { name: name(item)?.to_owned(), state, url: web_url(&item["target_url"]) })
}

fn check_run(item: &Value) -> Option<Check> {
    let state = match item["conclusion"].as_str().filter(|_| item["status"] == "completed") {
        None => CheckState::Pending,
        Some("success") => CheckState::Passed,
        Some("skipped" | "neutral" | "stale") => CheckState::Skipped,
        Some(_) => CheckState::Failed,
    };
    Some(Check { name: name(item)?.to_owned(), state, url: web_url(&item["html_url"]) })
}
