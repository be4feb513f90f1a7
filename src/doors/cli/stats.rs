//! `stats`.

use jiff::Timestamp;

use super::prelude::*;
use crate::doors::times::moment;
use crate::model::figures::{NodeFigures, VersionFigures};
use crate::services::api::{GetStats, Stats};

/// A large workflow's quiet nodes would bury the others.
const LISTED_NODES: usize = 25;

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
    #[command(flatten)]
    output: Output,
}

pub async fn command(place: &Place, Options { workflow, since, compare, output: out }: Options) -> Answer {
    let compare = <[String; 2]>::try_from(compare).ok().map(|pins| pins.map(Into::into));
    out.print(&place.ask(GetStats { workflow: workflow.as_str().into(), since, compare }).await?, print);
    Ok(true)
}

fn print(Stats { id, versions, comparison }: &Stats) {
    if versions.is_empty() {
        return output::line(format!("`{id}` has no runs to count. Previews don't count."));
    }
    let heading = ["version", "runs", "succeeded", "failed", "stopped", "open", "success", "steps", "time"];
    output::table(std::iter::once(heading.map(str::to_owned)).chain(versions.iter().map(version_row)));
    output::line("\nSteps and time are medians of the runs that reached an end. In brackets are 95% intervals.");
    if let Some(comparison) = comparison {
        output::line(format!("\n{}", comparison.summary));
    }
    let is_shown =
        |it: &&VersionFigures| comparison.as_ref().is_none_or(|both| [&both.from, &both.to].contains(&&it.version));
    for figures in versions.iter().filter(is_shown).filter(|figures| !figures.nodes.is_empty()) {
        output::line(format!("\n{id} {}, the nodes with most trouble first:", figures.version));
        let heading = [
            "node",
            "visits",
            "laps",
            "time",
            "rejections",
            "declines",
            "rewinds",
            "stopped",
            "failed",
            "idle",
            "rejected for",
        ];
        let rows = figures.nodes.iter().take(LISTED_NODES).map(node_row);
        output::table(std::iter::once(heading.map(str::to_owned)).chain(rows));
        if let Some(more @ 1..) = figures.nodes.len().checked_sub(LISTED_NODES) {
            output::line(format!("and {}, which `--format json` lists", words::count(more, "more node")));
        }
    }
}

fn version_row(it: &VersionFigures) -> [String; 9] {
    let [runs, succeeded, failed, stopped, open] =
        [it.runs, it.succeeded, it.failed, it.stopped, it.open].map(|n| n.to_string());
    let [success, steps, time] = it.estimates();
    [it.version.clone(), runs, succeeded, failed, stopped, open, success, steps, time]
}

fn node_row(it: &NodeFigures) -> [String; 11] {
    let counts = [it.visits, it.laps, it.rejections, it.declines, it.rewinds, it.stopped, it.failed, it.idle];
    let [visits, laps, rejections, declines, rewinds, stopped, failed, idle] =
        counts.map(|count| if count == 0 { "-".to_owned() } else { count.to_string() });
    let fields: Vec<_> =
        it.fields.iter().take(3).map(|field| format!("{} ({})", field.name, field.rejections)).collect();
    [
        it.id.clone(),
        visits,
        laps,
        words::seconds(it.seconds),
        rejections,
        declines,
        rewinds,
        stopped,
        failed,
        idle,
        fields.join(", "),
    ]
}
