//! Moving a run on from a wait that has got what it was for.

use super::{Computed, PendingEvent, Telling, Transition, rejected};
use crate::model::access::FLOWPIN;
use crate::model::engine::Cause;
use crate::model::error::Result;
use crate::model::evidence::Observation;
use crate::model::run::{EventKind, LockMention, Run};

/// Gives the text of the next step. If a node fails on the way, the event says so, and the agent's next call tries again.
pub(super) async fn leave_wait(
    run: &mut Run,
    is_unseen: bool,
    transition: &mut Transition<'_>,
) -> Result<Computed<String>> {
    run.state.wait.iter_mut().for_each(|wait| wait.until = None);
    let decided = run.state.lock().and_then(|lock| Some((LockMention::of(lock), lock.decision.clone()?)));
    let kind = decided.map_or(EventKind::Resumed, |(lock, decision)| EventKind::Unlocked { lock, decision });
    let context = transition.context(run).await?;
    let refusal = match transition.advance(run, &context, Cause::Resume).await {
        Ok(advance) => {
            let telling = Telling { is_unseen, ..Telling::default() };
            return Ok(PendingEvent::advanced(run, kind, FLOWPIN, advance, &context, telling)?.replying());
        }
        Err(refusal) => refusal,
    };
    // Unlike a decision or a signal, a command can be had again, and its next result may get further.
    if let Some(wait) = run.state.wait.as_mut()
        && wait.observed.take_if(|observed| matches!(observed, Observation::Command(_))).is_some()
    {
        wait.notices = vec![format!("the last result was not taken, since {refusal}")];
    }
    Ok(rejected(run, None, FLOWPIN, refusal, &context))
}
