//! Where a status goes on GitLab.
//!
//! There it is one job of a pipeline, and a merge request is judged by its *head pipeline* alone. A status that finds no
//! pipeline makes one, which may then take that place. So in a project that has pipelines of its own, a green status
//! waits for one of those.

use std::sync::atomic::Ordering;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::statuses::{CommitStatus, Light, Posting};
use super::{Forge, PullRequest};
use crate::model::error::Result;
use crate::model::ids::CommitId;

/// At the top of a repository, it shows that the project has pipelines.
pub const PIPELINE_FILE: &str = ".gitlab-ci.yml";

/// The `source` of a pipeline that a status has made.
const EXTERNAL: &str = "external";

impl Forge {
    pub(super) async fn in_head_pipeline(
        &self,
        request: &PullRequest,
        status: &CommitStatus,
        has_pipeline_file: bool,
    ) -> Result<Option<Posting>> {
        let shown = self.look_up(request.number).await?;
        if CommitId::parse(shown["sha"].as_str().unwrap_or_default()) != Some(status.commit) {
            return Ok(None);
        }
        let pipeline = &shown["head_pipeline"];
        if pipeline["source"].as_str().is_some_and(|source| source != EXTERNAL) {
            self.has_seen_pipelines.store(true, Ordering::Relaxed);
        }
        let expects_one = self.has_pipelines(has_pipeline_file) || shown["detailed_merge_status"] == "preparing";
        let would_stand_in = expects_one && status.light == Light::Green;
        let posting = match commit_of(pipeline, request) {
            None if would_stand_in => return Ok(None),
            None => self.on_ref(status, &shown["source_branch"]),
            Some(_) if pipeline["source"] == EXTERNAL => {
                let mut posting = self.on_ref(status, &pipeline["ref"]);
                // An earlier status of ours may be all that it has. A job that was skipped neither blocks nor passes it.
                if would_stand_in {
                    posting.body["state"] = "skipped".into();
                }
                posting
            }
            Some(commit) => {
                let mut posting = self.on_ref(&CommitStatus { commit, ..status.clone() }, &pipeline["ref"]);
                posting.body["pipeline_id"] = pipeline["id"].clone();
                posting
            }
        };
        let holder =
            commit_of(pipeline, request).and(pipeline.get("project_id")).unwrap_or(&shown["source_project_id"]);
        Ok(Some(match holder.as_u64().filter(|_| *holder != shown["target_project_id"]) {
            Some(fork) => Posting {
                place: format!("{} in {fork}", posting.place),
                route: posting.route.replacen(&self.repository, &format!("projects/{fork}"), 1),
                is_in_a_fork: true,
                ..posting
            },
            None => posting,
        }))
    }

    pub(super) async fn in_branch_pipeline(
        &self,
        branch: &str,
        status: &CommitStatus,
        has_pipeline_file: bool,
    ) -> Result<Option<Posting>> {
        if status.light == Light::Green && self.has_pipelines(has_pipeline_file) {
            let query = format!("sha={}&ref={}", status.commit, utf8_percent_encode(branch, NON_ALPHANUMERIC));
            if self.client.list(&format!("{}/pipelines", self.repository), &query, false).await?.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(self.on_ref(status, &branch.into())))
    }

    fn has_pipelines(&self, has_pipeline_file: bool) -> bool {
        has_pipeline_file || self.has_seen_pipelines.load(Ordering::Relaxed)
    }

    /// Without the ref, GitLab takes any pipeline of the commit, or any branch that contains it.
    fn on_ref(&self, status: &CommitStatus, name: &Value) -> Posting {
        let mut posting = self.on_commit(status);
        posting.place += &format!(" on {name}");
        posting.body["ref"] = name.clone();
        posting
    }
}

/// The commit that a head pipeline runs on, unless the pipeline is of an earlier head. One for merged results, or for a
/// merge train, runs on a merge that GitLab has made.
fn commit_of(pipeline: &Value, request: &PullRequest) -> Option<CommitId> {
    let is_of_a_merge = |kind: &&str| pipeline["ref"] == format!("refs/merge-requests/{}/{kind}", request.number);
    let commit = CommitId::parse(pipeline["sha"].as_str()?)?;
    (commit == request.head || ["merge", "train"].iter().any(is_of_a_merge)).then_some(commit)
}
