//! A person's decision on a lock. The next step is left to the agent, which has to see it.

use super::{PendingEvent, Runs};
use crate::model::access::Caller;
use crate::model::decision::{Choice, Decision};
use crate::model::error::Result;
use crate::model::ids::RunId;
use crate::model::run::Run;

impl Runs {
    /// `lock` is the id of the lock that the person was asked about.
    pub async fn decide(
        &self,
        caller: &Caller,
        id: &RunId,
        lock: Option<&str>,
        choice: Choice,
        remark: Option<String>,
    ) -> Result<Run> {
        let decision = Decision { by: caller.name.clone(), choice, remark };
        let mut turn = self.turn(id).await;
        loop {
            // An approver sees a run only while it waits for them, and one who comes late still has to learn why not.
            let mut run = turn.load(&Caller::local()).await?;
            run.lock_to_decide(caller, lock)?;
            let is_dead_end = self.context(&run).await?.stops_on_decline(&run.state);
            let kind = run.decide(decision.clone(), caller.door, is_dead_end)?;
            let mut pending = PendingEvent::new(run, kind, &caller.name);
            if turn.commit(&mut pending).await? {
                return Ok(pending.run);
            }
        }
    }
}
