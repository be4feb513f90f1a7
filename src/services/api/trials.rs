//! Posts the summaries of `flowpin trial`, for the pull requests and the proposals that they are about.

use crate::adapters::system;
use crate::model::limits;
use crate::model::trial::{Comparison, PostedTrial};
use crate::model::workflow::names;
use crate::services::api::prelude::*;

const SUMMARY_BYTES: usize = 256 << 10;
const AGENT_CHARS: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct PostTrials {
    pub workflows: Vec<Comparison>,
    /// A client's name, or `command`.
    pub agent: String,
}

impl Remote for PostTrials {
    const NAME: &'static str = "trials";
}

impl Operation for PostTrials {
    type Output = ();
    const ACTION: &'static str = "posting a trial";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<()> {
        for comparison in &self.workflows {
            if !comparison.id.split('/').all(names::is_valid)
                || serde_json::json!(comparison).to_string().len() > SUMMARY_BYTES
            {
                let limit = limits::bytes(SUMMARY_BYTES);
                return Err(Error::invalid(format!("a summary has to name a workflow, and take at most {limit}")));
            }
        }
        for comparison in self.workflows {
            let (agent, by) = (words::clip(&self.agent, AGENT_CHARS), caller.principal.name.clone());
            app.store.add_trial(&PostedTrial { comparison, agent, by, at: system::now(), is_stale: false }).await?;
        }
        // Pull requests are reviewed after a fetch.
        app.deploy.upstream.iter().for_each(|upstream| upstream.fetch_soon());
        Ok(())
    }
}
