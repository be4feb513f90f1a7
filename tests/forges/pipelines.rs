//! GitLab's pipelines, and how its `Ci::CreateCommitStatusService` finds or makes the one that a status goes into.

use std::collections::BTreeMap;

use crate::support::*;

#[derive(Clone)]
pub struct Pipeline {
    pub sha: String,
    pub name_of_ref: String,
    /// `external` where a status has made it.
    pub source: &'static str,
    /// The state of each of the pipeline's own jobs, by name.
    pub jobs: BTreeMap<String, String>,
    pub statuses: BTreeMap<String, String>,
}

/// A pipeline's id is its position from 1.
#[derive(Default)]
pub struct Pipelines(pub Vec<Pipeline>);

impl Pipeline {
    /// What "Pipelines must succeed" asks. One with only skipped jobs is skipped itself.
    pub fn has_succeeded(&self) -> bool {
        let mut states =
            self.jobs.values().chain(self.statuses.values()).filter(|state| *state != "skipped").peekable();
        states.peek().is_some() && states.all(|state| state == "success")
    }
}

impl Pipelines {
    pub fn json(&self, id: usize, project: u64) -> Value {
        let Pipeline { sha, name_of_ref, source, .. } = &self.0[id - 1];
        json!({"id": id, "project_id": project, "sha": sha, "ref": name_of_ref, "source": source})
    }

    /// Gives the id of a pipeline that it had to make, or the refusal. `any_branch` is one that contains the commit.
    pub fn add_status(&mut self, sha: &str, body: &Value, any_branch: &str) -> Result<Option<usize>, (u16, Value)> {
        let [name, state] = ["name", "state"].map(|key| body[key].as_str().unwrap());
        let fits = |id: &usize| {
            let pipeline = &self.0[id - 1];
            pipeline.sha == sha
                && body.get("ref").is_none_or(|name| *name == pipeline.name_of_ref)
                && body.get("pipeline_id").is_none_or(|wanted| wanted == id)
        };
        let found = (1..=self.0.len()).rev().find(fits);
        if found.is_none() {
            if body.get("pipeline_id").is_some() {
                return Err((404, json!("404 Pipeline for pipeline_id, sha and ref Not Found")));
            }
            let name_of_ref = body["ref"].as_str().unwrap_or(any_branch).to_owned();
            self.0.push(Pipeline {
                sha: sha.into(),
                name_of_ref,
                source: "external",
                jobs: [].into(),
                statuses: [].into(),
            });
        }
        let id = found.unwrap_or(self.0.len());
        let pipeline = &mut self.0[id - 1];
        if pipeline.jobs.contains_key(name) {
            return Err((400, json!({"name": ["has already been taken"]})));
        }
        if pipeline.statuses.insert(name.into(), state.into()).is_some_and(|old| old == "pending") && state == "pending"
        {
            return Err((400, json!("Cannot transition status via :enqueue from :pending")));
        }
        Ok(found.is_none().then_some(id))
    }
}
