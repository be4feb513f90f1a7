//! The summaries of trials, by workflow.

use serde_json::json;

use super::database::sql;
use super::{Result, Store};
use crate::model::trial::PostedTrial;
use crate::model::workflow::value;

/// For each workflow. Older ones go.
const KEPT: usize = 200;

impl Store {
    /// It replaces the poster's earlier summary only of the same comparison, on the same model and with the same verdict.
    pub async fn add_trial(&self, trial: &PostedTrial) -> Result<()> {
        let PostedTrial { comparison: it, agent, by, at, .. } = trial;
        let id = value::digest(&json!([it.id, it.contents, it.models, it.verdict, it.trial_digests(), agent, by]));
        let upsert = "INSERT INTO trials (id, workflow, at, body) VALUES (?1, ?2, ?3, ?4) \
                      ON CONFLICT (id) DO UPDATE SET at = ?3, body = ?4";
        let trim = "DELETE FROM trials WHERE workflow = ?1 AND id NOT IN \
                    (SELECT id FROM trials WHERE workflow = ?1 ORDER BY at DESC LIMIT ?2)";
        let statements =
            vec![sql!(upsert, &id, it.id.as_str(), *at, &json!(trial).to_string()), sql!(trim, it.id.as_str(), KEPT)];
        self.database.transact(statements).await.map(drop)
    }

    /// Newest first.
    pub async fn trials(&self, workflow: &str) -> Result<Vec<PostedTrial>> {
        let rows =
            self.database.scan(sql!("SELECT body FROM trials WHERE workflow = ?1 ORDER BY at DESC", workflow)).await?;
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// It changes with each summary that is added, and is empty before the first.
    pub async fn trials_revision(&self) -> Result<String> {
        let rows = self
            .database
            .scan(sql!("SELECT COUNT(*), CAST(SUM(at) AS BIGINT) FROM trials HAVING COUNT(*) > 0"))
            .await?;
        rows.iter().map(|row| Ok(format!("{}-{}", row.int(0)?, row.int(1)?))).collect()
    }
}
