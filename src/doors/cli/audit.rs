//! `audit`.

use jiff::Timestamp;

use super::args::{Output, Place};
use super::{Answer, output};
use crate::model::audit::AuditEntry;
use crate::model::words;
use crate::services::api::ReadAudit;

const SUMMARY_CHARS: usize = 400;

pub async fn list(place: &Place, since: Option<Timestamp>, limit: Option<usize>, out: Output) -> Answer {
    out.print(&place.ask(ReadAudit { since, limit, offset: None }).await?, |audit| {
        audit.entries.iter().for_each(print)
    });
    Ok(true)
}

fn print(AuditEntry { time, execution_id, workflow_id, summary, .. }: &AuditEntry) {
    let run = execution_id.as_ref().zip(workflow_id.as_ref()).map(|(id, workflow)| format!("{workflow} {id}: "));
    output::line(format!(
        "{time} {}{}",
        run.unwrap_or_default(),
        words::clip(&words::one_line(summary), SUMMARY_CHARS)
    ));
}
