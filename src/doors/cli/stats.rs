//! `stats`.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::prelude::*;
use crate::doors::times::moment;
use crate::model::figures::{ByClient, NodeFigures, UsageFigures, VersionFigures};
use crate::services::api::{GetStats, Stats};

/// A large workflow's quiet nodes would bury the others.
const LISTED_NODES: usize = 25;
const KEY: &str = "\nSteps and time are medians of the runs that reached an end. In brackets are 95% intervals.";

#[derive(clap::Args)]
pub struct Options {
    /// ID for all versions, or ID@PIN for one
    workflow: String,
    /// Only runs that started from this time on: an age such as 30d, a date in UTC, or a time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,
    /// The versions to set side by side [default: the two newest that have runs]
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"], action = clap::ArgAction::Set)]
    compare: Vec<String>,
    /// What the rows are. By client, each version has a row for each client that has run it
    #[arg(long, value_enum, default_value_t, conflicts_with = "compare")]
    by: Rows,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Rows {
    #[default]
    Version,
    Client,
}

pub async fn command(place: &Place, Options { workflow, since, compare, by, output: out }: Options) -> Answer {
    let compare = <[String; 2]>::try_from(compare).ok().map(|pins| pins.map(Into::into));
    let asked = GetStats { workflow: workflow.as_str().into(), since, compare, by_client: by == Rows::Client };
    out.print(&place.ask(asked).await?, print);
    Ok(true)
}

fn print(Stats { id, versions, comparison, by_client }: &Stats) {
    if versions.is_empty() {
        return output::line(format!("`{id}` has no runs to count. Previews don't count."));
    }
    if let Some(ByClient { rows, comparisons }) = by_client {
        table(rows.iter().map(|row| {
            version_row(&row.figures, ("version, client", format!("{} {}", row.figures.version, row.client)))
        }));
        output::line(KEY);
        return comparisons
            .iter()
            .for_each(|it| output::line(format!("\nOn {}: {}", it.version, it.comparison.summary)));
    }
    table(versions.iter().map(|it| version_row(it, ("version", it.version.clone()))));
    output::line(KEY);
    if let Some(comparison) = comparison {
        output::line(format!("\n{}", comparison.summary));
    }
    if versions.iter().any(|it| it.usage.is_some()) {
        output::line("\nWhat workers have used:");
        table(versions.iter().filter_map(|it| Some(usage_row(("version", &it.version), it.usage.as_ref()?))));
    }
    let is_shown =
        |it: &&VersionFigures| comparison.as_ref().is_none_or(|both| [&both.from, &both.to].contains(&&it.version));
    for figures in versions.iter().filter(is_shown).filter(|figures| !figures.nodes.is_empty()) {
        output::line(format!("\n{id} {}, the nodes with most trouble first:", figures.version));
        table(figures.nodes.iter().take(LISTED_NODES).map(node_row));
        if let Some(more @ 1..) = figures.nodes.len().checked_sub(LISTED_NODES) {
            output::line(format!("and {}, which `--format json` lists", words::count(more, "more node")));
        }
        if figures.usage.is_some() {
            let mut costly: Vec<_> = figures.nodes.iter().filter_map(|it| Some((&it.id, it.usage.as_ref()?))).collect();
            costly.sort_by_key(|(_, usage)| Reverse(usage.total.tokens()));
            output::line(format!("\n{id} {}, the nodes with most tokens first:", figures.version));
            table(costly.into_iter().take(LISTED_NODES).map(|(node, usage)| usage_row(("node", node), usage)));
        }
    }
}

/// Each cell comes with the heading of its column.
fn table<const N: usize>(rows: impl Iterator<Item = [(&'static str, String); N]>) {
    let mut rows = rows.peekable();
    let headings = rows.peek().map(|row| row.each_ref().map(|(heading, _)| (*heading).to_owned()));
    output::table(headings.into_iter().chain(rows.map(|row| row.map(|(_, cell)| cell))));
}

fn version_row(it: &VersionFigures, name: (&'static str, String)) -> [(&'static str, String); 13] {
    let [success, steps, time] = it.estimates();
    [
        name,
        ("runs", it.runs.to_string()),
        ("succeeded", it.succeeded.to_string()),
        ("claimed", it.evidence.claimed.to_string()),
        ("checked", it.evidence.checked.to_string()),
        ("confirmed", it.evidence.confirmed.to_string()),
        ("failed", it.failed.to_string()),
        ("stopped", it.stopped.to_string()),
        ("open", it.open.to_string()),
        ("abandoned", it.abandoned.to_string()),
        ("success", success),
        ("steps", steps),
        ("time", time),
    ]
}

fn node_row(it: &NodeFigures) -> [(&'static str, String); 13] {
    let count = |count| if count == 0 { "-".to_owned() } else { format!("{count}") };
    let fields = it.fields.iter().take(3).map(|field| format!("{} ({})", field.name, field.rejections));
    [
        ("node", it.id.clone()),
        ("visits", count(it.visits)),
        ("laps", count(it.laps)),
        ("time", words::seconds(it.seconds)),
        ("rejections", count(it.rejections)),
        ("failed checks", count(it.failures)),
        ("timeouts", count(it.timeouts)),
        ("declines", count(it.declines)),
        ("rewinds", count(it.rewinds)),
        ("stopped", count(it.stopped)),
        ("failed", count(it.failed)),
        ("idle", count(it.idle)),
        ("rejected for", fields.collect::<Vec<_>>().join(", ")),
    ]
}

fn usage_row(
    (heading, name): (&'static str, &str),
    UsageFigures { total, models }: &UsageFigures,
) -> [(&'static str, String); 6] {
    [
        (heading, name.to_owned()),
        ("tokens in", total.input_tokens.to_string()),
        ("cached", total.cached_tokens.to_string()),
        ("tokens out", total.output_tokens.to_string()),
        ("cost", total.cost.map_or("-".to_owned(), |cost| format!("${cost:.4}"))),
        ("models", words::listed(models.keys(), 3)),
    ]
}
