//! `signal`.

use super::prelude::*;
use crate::model::ids::RunId;
use crate::services::api::{Receipt, SendSignal, SentSignal};

#[derive(clap::Args)]
pub struct Options {
    /// The run's whole id
    run: RunId,
    /// As a `wait` node of the run has it
    name: String,
    /// What the run may read as that node's `data`
    #[arg(long, value_name = "JSON")]
    data: Option<String>,
    /// Have the node take its `failed` connection
    #[arg(long)]
    failed: bool,
    #[command(flatten)]
    output: Output,
}

pub async fn command(place: &Place, Options { run, name, data, failed, output: out }: Options) -> Answer {
    let data = serde_json::from_str(data.as_deref().unwrap_or("null")).map_err(|error| {
        Error::invalid(format!("`--data` is not JSON: {error}")).hint(r#"write it as in `--data '{"version": "1.2"}'`"#)
    })?;
    out.print(&place.ask(SendSignal { id: run, name, data, failed }).await?, |SentSignal { name, receipt, .. }| {
        let sent = format!("Sent `{name}` as {}", if failed { "failed" } else { "passed" });
        output::line(match receipt {
            Receipt::Taken => format!("{sent}, which the run was waiting for."),
            Receipt::Kept => {
                format!("{sent}. The run isn't waiting for it, so it counts only if the run comes to wait for it.")
            }
            Receipt::Repeated => format!("The run has had just this `{name}` already, and it counts once."),
        });
    });
    Ok(true)
}
