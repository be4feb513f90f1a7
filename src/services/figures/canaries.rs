//! Halting the canaries that do worse.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::adapters::system;
use crate::model::canary::{Halt, Rollout, Score, Scores};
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
        let Scores { canary, stable } = Scores::total(&self.scores_by_caller(rollout).await?);
        Ok(RolloutScore { canary_runs: canary, other_runs: stable, halted: self.store.halt(rollout).await? })
    }

    async fn scores_by_caller(&self, rollout: &Rollout) -> Result<Vec<Scores>> {
        let mut callers = BTreeMap::<String, Scores>::new();
        for (version, sum) in self.store.sums_of(&Bucket::subject_of(&rollout.id), 0).await? {
            let (is_canary, owner) = Bucket::arm_and_owner(&version);
            let scores = callers.entry(owner.to_owned()).or_default();
            let given_up = sum.stopped + sum.abandoned(system::now());
            let score = Score { runs: sum.runs, gone_wrong: sum.failed + given_up, succeeded: sum.succeeded, given_up };
            *(if is_canary { &mut scores.canary } else { &mut scores.stable }) += score;
        }
        Ok(callers.into_values().collect())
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
            if self.store.halt(&rollout).await?.is_some() {
                continue;
            }
            let Some(reason) = rollout.verdict(&self.scores_by_caller(&rollout).await?) else { continue };
            let halt = Halt { at: words::timestamp(system::now()), reason };
            if self.store.add_halt(&rollout.id, &halt).await? {
                tracing::warn!(workflow = rollout.workflow, channel = rollout.channel, halt.reason, "halted a canary");
            }
        }
        Ok(())
    }
}
