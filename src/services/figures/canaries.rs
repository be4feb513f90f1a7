//! Halting the canaries that do worse.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::adapters::system;
use crate::model::canary::{Halt, Rollout, Score};
use crate::model::error::Result;
use crate::model::figures::Bucket;
use crate::model::ids::RunId;
use crate::model::run::Arm;
use crate::model::words;
use crate::services::deploy::Snapshot;

/// How a rollout has gone so far. Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutScore {
    pub canary_runs: Score,
    pub other_runs: Score,
    pub halted: Option<Halt>,
}

impl Figures {
    pub async fn standing(&self, rollout: &Rollout) -> Result<RolloutScore> {
        let score = async |is_canary| -> Result<Score> {
            let sum = self.store.sum(&Bucket::of_rollout(&rollout.id, is_canary)).await?;
            Ok(Score { runs: sum.runs, gone_wrong: sum.failed + sum.stopped })
        };
        let halted = self.store.halt(&rollout.id).await?;
        Ok(RolloutScore { canary_runs: score(true).await?, other_runs: score(false).await?, halted })
    }

    /// For a run of a rollout that has just gone wrong. If that halts the canary, the very next start knows.
    pub async fn weigh(&self, run: &RunId, arm: &Arm) {
        let weighing = async {
            self.count_newest().await?;
            self.count(std::slice::from_ref(run)).await?;
            let own = |snapshot: Arc<Snapshot>| snapshot.rollouts().into_iter().find(|it| it.id == arm.rollout);
            // A step waits for no deploy, unless this process has yet to learn of the rollout.
            let rollout = match own(self.deploy.reconciler.last()) {
                None => own(self.deploy.reconciler.up_to_date().await),
                known => known,
            };
            self.judge(rollout.into_iter().collect()).await
        };
        if let Err(error) = weighing.await {
            tracing::warn!(cause = error.message, "could not judge the canaries; will try again");
        }
    }

    pub(super) async fn judge(&self, rollouts: Vec<Rollout>) -> Result<()> {
        for rollout in rollouts {
            let RolloutScore { canary_runs, other_runs, halted: None } = self.standing(&rollout).await? else {
                continue;
            };
            let Some(reason) = rollout.verdict(canary_runs, other_runs) else { continue };
            let halt = Halt { at: words::timestamp(system::now()), reason };
            if self.store.add_halt(&rollout.id, &halt).await? {
                tracing::warn!(workflow = rollout.workflow, channel = rollout.channel, halt.reason, "halted a canary");
            }
        }
        Ok(())
    }
}
