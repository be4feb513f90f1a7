//! What a worker asks for. It gets each task in parts, where an agent over MCP gets one text. Each call may be sent again.

mod begin;
mod hand_in;
mod heartbeat;
mod skip_wait;
mod task;

pub use self::begin::*;
pub use self::hand_in::*;
pub use self::heartbeat::*;
pub use self::skip_wait::*;
pub use self::task::*;
use super::prelude::*;
use crate::model::run::Run;

/// `claim` is that of the last [`Task`] that the worker was given.
fn ensure_held(run: &Run, caller: &Caller, claim: Option<i64>) -> Result<()> {
    run.ensure_not_handed_on_from(caller)?;
    if run.owner != caller.principal.name {
        return Err(Error::refused(format!("run {} belongs to {}", run.id, run.owner))
            .hint("use that token, or have an admin hand the run over with `flowpin runs assign`"));
    }
    claim.map_or(Ok(()), |claim| run.ensure_not_claimed_since(claim))
}
