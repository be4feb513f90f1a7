//! Setting flowpin's status. On GitHub and Gitea a status belongs to a commit, and on GitLab to [a pipeline](super::pipelines).

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Forge, Kind, PullRequest};
use crate::model::error::{ErrorKind, Result};
use crate::model::ids::CommitId;
use crate::model::words;

/// GitHub takes 140 characters for a status, and the others more.
const DESCRIPTION_CHARS: usize = 139;

/// This is a stored format, as a part of what was told.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommitStatus {
    pub commit: CommitId,
    pub light: Light,
    pub description: String,
    pub url: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Light {
    Green,
    Red,
    /// There is no verdict for now.
    Pending,
}

/// A status on its way to the one place where it counts.
pub struct Posting {
    /// Of two postings with one place, the later replaces the earlier.
    pub place: String,
    pub(super) route: String,
    pub(super) body: Value,
    pub(super) is_in_a_fork: bool,
}

impl Posting {
    /// Two postings with the same place and news come to the same.
    pub fn news(&self) -> String {
        json!(["state", "description", "pipeline_id"].map(|key| &self.body[key])).to_string()
    }
}

impl Forge {
    /// Gives nothing where the status has to wait for a pipeline. `has_pipeline_file` is about [`super::PIPELINE_FILE`].
    pub async fn posting_on_request(
        &self,
        request: &PullRequest,
        status: &CommitStatus,
        has_pipeline_file: bool,
    ) -> Result<Option<Posting>> {
        match self.kind {
            Kind::Gitlab => self.in_head_pipeline(request, status, has_pipeline_file).await,
            Kind::Github | Kind::Gitea => Ok(Some(self.on_commit(status))),
        }
    }

    /// The same for a commit of a branch.
    pub async fn posting_on_branch(
        &self,
        branch: &str,
        status: &CommitStatus,
        has_pipeline_file: bool,
    ) -> Result<Option<Posting>> {
        match self.kind {
            Kind::Gitlab => self.in_branch_pipeline(branch, status, has_pipeline_file).await,
            Kind::Github | Kind::Gitea => Ok(Some(self.on_commit(status))),
        }
    }

    pub(super) fn on_commit(&self, CommitStatus { commit, light, description, url }: &CommitStatus) -> Posting {
        // GitHub refuses a description with a character of four bytes.
        let description = description.replace(|c: char| c.len_utf8() == 4, "\u{fffd}");
        let description = words::clip(&words::one_line(&description), DESCRIPTION_CHARS);
        let (name_key, red) = if self.kind == Kind::Gitlab { ("name", "failed") } else { ("context", "failure") };
        let state = match light {
            Light::Green => "success",
            Light::Red => red,
            Light::Pending => "pending",
        };
        Posting {
            place: format!("status of {commit}"),
            route: format!("{}/statuses/{commit}", self.repository),
            body: json!({"state": state, name_key: self.status_name, "description": description, "target_url": url}),
            is_in_a_fork: false,
        }
    }

    pub async fn post(&self, Posting { route, body, is_in_a_fork, .. }: &Posting) -> Result<()> {
        let mut posted = self.client.write(Method::POST, route, body).await;
        // GitLab's statuses share their names with the pipeline's own jobs.
        if posted.as_ref().is_err_and(|error| error.message.contains("has already been taken")) {
            let mut renamed = body.clone();
            renamed["name"] = format!("{} review", self.status_name).into();
            posted = self.client.write(Method::POST, route, &renamed).await;
        }
        match posted {
            // It is pending already.
            Err(error) if error.message.contains("Cannot transition status") => Ok(()),
            // No later try would fare better, and the comment says so.
            Err(error) if *is_in_a_fork && matches!(error.kind, ErrorKind::Forbidden | ErrorKind::NotFound) => Ok(()),
            posted => posted.map(drop),
        }
    }
}
