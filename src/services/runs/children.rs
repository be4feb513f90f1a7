//! What a change to a parent or a child means for the other.
//!
//! The store knows after each commit which children are left to stop, and which parents to move on. Whoever made the commit
//! sees to that at once, and after a crash the timer does.

use futures_util::future::BoxFuture;

use super::Runs;
use crate::adapters::store::{Availability, Offered};
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::error::{Code, Error, Next, Result};
use crate::model::evidence::Observation;
use crate::model::ids::RunId;
use crate::model::run::{EventKind, Run, Stop};

const ORPHANED: &str = "its parent no longer waits for it";

/// What a commit has left to do.
#[derive(Default)]
pub(super) struct Aftermath {
    /// The delegation that the run has ceased to wait for.
    closed: Option<String>,
    /// The parent and the delegation of a child that has ended.
    ended_for: Option<(RunId, String)>,
}

impl Aftermath {
    /// `awaited` is the delegation that the run waited for before the commit.
    pub fn of(run: &Run, awaited: Option<String>, has_ended: bool) -> Self {
        let childhood = run.childhood.as_ref().filter(|_| has_ended);
        Self {
            closed: awaited.filter(|id| run.delegation().is_none_or(|delegation| delegation.id != *id)),
            ended_for: childhood.and_then(|childhood| Some((run.parent.clone()?, childhood.delegation.clone()))),
        }
    }

    pub fn concerns_others(&self) -> bool {
        self.closed.is_some() || self.ended_for.is_some()
    }
}

impl Runs {
    /// Whoever sees the parent has seen the id in its list, and is told why there is no such run.
    pub(super) async fn ensure_no_unclaimed_child(&self, viewer: &Caller, id: &RunId) -> Result<()> {
        let is_unclaimed = |it: &Offered| matches!(it.availability, Availability::Unclaimed | Availability::AtLimit);
        let Some(Offered { parent, .. }) = self.store.offered(id).await?.filter(is_unclaimed) else { return Ok(()) };
        if !self.store.run(&parent).await?.is_some_and(|parent| parent.is_visible_to(viewer)) {
            return Ok(());
        }
        let message = format!("{id} is a child of run {parent}, and becomes a run once it is claimed");
        Err(Error::not_found(message).code(Code::RunNotFound).next(Next::ShowRun(parent)))
    }

    /// Ends a wait for children if they have all ended, or if its time is over.
    pub(super) async fn join_children(&self, run: &mut Run) -> Result<()> {
        let Some(wait) = run.state.wait.as_mut() else { return Ok(()) };
        let Some(delegation) = wait.delegation() else { return Ok(()) };
        let (now, deadline) = (system::now(), wait.deadline.unwrap_or(i64::MAX));
        if deadline <= now || self.store.have_all_ended(&delegation.id).await? {
            let results = self.store.results(&run.id, delegation, deadline).await?;
            wait.end(Some(Observation::Children(results)), now);
        }
        Ok(())
    }

    /// The future is boxed because this makes changes in turn. What fails here is left to the timer.
    pub(super) fn see_to(&self, Aftermath { closed, ended_for }: Aftermath) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if let Some(delegation) = closed {
                self.stop_orphans(&delegation).await.ok();
            }
            if let Some((parent, delegation)) = ended_for
                && self.store.have_all_ended(&delegation).await.unwrap_or(false)
                && self.may_wake().await
            {
                self.wake(&parent).await;
            }
        })
    }

    pub(super) async fn stop_orphans(&self, delegation: &str) -> Result<()> {
        let daemon = Caller::flowpin();
        let stop = |run: &mut Run| {
            let reason = Some(ORPHANED.to_owned());
            Ok(run.is_running().then(|| {
                run.stop(Stop { by: daemon.principal.name.clone(), reason: reason.clone(), declined: false });
                EventKind::Stopped { reason }
            }))
        };
        for orphan in self.store.orphans(delegation).await? {
            self.amend(&daemon, &orphan, stop).await?;
        }
        Ok(())
    }
}
