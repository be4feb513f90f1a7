//! A step that was refused. The history records it, and the run's place and attempt id stay as they were.

use super::context::StepContext;
use super::{Computed, PendingEvent};
use crate::model::engine::{self, Input, Refusal};
use crate::model::run::{EventKind, RejectedField, Run};

/// The refusal, with its event unless the same call may well work later.
pub fn rejected<T>(
    run: &mut Run,
    input: Option<&Input>,
    by: &str,
    refusal: Refusal,
    context: &StepContext,
) -> Computed<T> {
    let (mut mismatches, mut reason, mut sent) = (Vec::new(), Some(refusal.to_string()), Vec::new());
    match &refusal {
        Refusal::Unavailable(_) | Refusal::Locked | Refusal::Waiting(_) => {
            return Computed { event: None, result: Err(refusal.into()) };
        }
        Refusal::Invalid { mismatches: found, .. } => {
            let field = |mismatch| RejectedField::new(mismatch, context.engine.asked_fields(&run.state));
            mismatches = found.iter().cloned().map(field).collect();
            reason = None;
        }
        Refusal::Failed { sent: before_failing, .. } => sent.clone_from(before_failing),
        Refusal::Pin { .. } | Refusal::NotChecked { .. } | Refusal::Denied(_) => {}
    }
    if let Some(wait) = run.state.wait.as_mut().filter(|_| !sent.is_empty()) {
        // What an earlier try has sent was not sent again, and the history has it.
        let earlier = std::mem::replace(&mut wait.sent, sent.clone());
        sent.retain(|it| !earlier.iter().any(|was| was.text == it.text && was.delivery.reached_someone()));
    }
    let is_storable = |input: &&Input| !matches!(input, Input::Answer(it) if engine::within_limits(it).is_err());
    let kind = EventKind::Rejected { input: input.filter(is_storable).cloned(), mismatches, reason };
    Computed { event: Some(PendingEvent::new(run, kind, by).having_sent(sent)), result: Err(refusal.into()) }
}
