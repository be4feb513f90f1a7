//! `audit`.

use jiff::Timestamp;

use super::prelude::*;
use crate::doors::times::moment;
use crate::model::audit::AuditEntry;
use crate::services::api::ReadAudit;

const SUMMARY_CHARS: usize = 400;

#[derive(clap::Args)]
pub struct Audit {
    /// Only from this time on: an age such as 7d, a date in UTC, or a time such as 2026-03-01T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only this many of the newest
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    #[command(flatten)]
    output: Output,
}

pub async fn list(place: &Place, Audit { since, limit, output: out }: Audit) -> Answer {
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
