//! The commands for reading a change: `diff`, `replay`, `graph`, and git's diff driver.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::prelude::*;
use super::source::{self, Named};
use crate::adapters::disk;
use crate::model::change;
use crate::model::change::report::{self, Section};
use crate::model::graph::Picture;
use crate::model::ids::WorkflowId;
use crate::model::rehearse::{Departure, DepartureKind};
use crate::model::release::verdict;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::{Role, decode, is_document};
use crate::model::workflow::{Catalog, File};
use crate::services::api::{DiffRevisions, GetTraffic, Replay, ReplayOnFiles, Replayed, Replays, Review};
use crate::services::files::{Files, Provenance, Revisions};

const REPLAYED_RUNS: usize = 1_000;

#[derive(clap::Args)]
pub struct Diff {
    /// A revision, A...B, or a file [default: HEAD]
    a: Option<String>,
    /// A revision or a file [default: the work tree]
    b: Option<String>,
    /// Add how recorded runs fare on the new side
    #[arg(long)]
    replay: bool,
    /// How to report
    #[arg(long, value_enum, default_value = "text")]
    format: DiffFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DiffFormat {
    Text,
    Markdown,
    Json,
}

/// A file that can be read as a workflow, whatever else is wrong with it.
pub fn workflow_file(path: &Path) -> Result<Arc<File>> {
    let file = disk::file(path, &path.to_string_lossy(), Role::Workflow)?;
    verdict::document(&file)?;
    Ok(file)
}

fn review_files(a: &Path, b: &Path) -> Result<Review> {
    let [before, after] = [workflow_file(a)?, workflow_file(b)?];
    let comparison = change::compare_files(&before, &after);
    let [before, after] = [before, after].map(|file| Arc::new(Catalog::new(vec![file])));
    let examine = |catalog| verdict::examine(catalog, Level::Warning);
    let diagnostics = verdict::brought(&examine(&before), examine(&after), &after);
    Ok(Review { comparison, diagnostics, after: Files { catalog: after, provenance: Provenance::Loose } })
}

pub async fn diff(place: &Place, options: &Diff) -> Answer {
    let is_file = |name: &String| Path::new(name).is_file() || is_document(name);
    let Review { comparison, diagnostics, after } = match (&options.a, &options.b) {
        (Some(a), Some(b)) if is_file(a) && is_file(b) => review_files(a.as_ref(), b.as_ref())?,
        (a, b) if a.iter().chain(b).any(|name| is_document(name)) => {
            return Err(Error::invalid("a file can be compared only with another file").hint(
                "`flowpin diff` compares the whole work tree with HEAD, and `git diff FILE` shows one file by node",
            ));
        }
        (a, b) => {
            let revisions = Revisions::parse(a.as_deref(), b.as_deref())?;
            place.call(DiffRevisions { revisions, with_diagnostics: options.format != DiffFormat::Json }).await?
        }
    };
    source::warn_if_empty(&after);
    let mut replayed = None;
    if options.replay {
        replayed = Some(replay_on(place, &after, Some(comparison.workflow_names()), REPLAYED_RUNS).await?.workflows);
    }
    let replay_lines = replayed.as_ref().map(|replayed| match replayed.as_slice() {
        [] => vec!["The changed workflows have no recorded runs.".to_owned()],
        some => some.iter().flat_map(replay_lines).collect(),
    });
    let has_history = after.repo().is_some() && options.format != DiffFormat::Json;
    let traffic = if has_history { traffic(place, GetTraffic::of(&comparison)).await } else { Vec::new() };
    match options.format {
        DiffFormat::Json => {
            let mut report = json!(comparison);
            replayed.into_iter().for_each(|replayed| report["replay"] = json!(replayed));
            output::json(&report);
        }
        DiffFormat::Text => {
            output::raw(&format!("{}\n\n", report::text(&comparison, output::has_color()).trim_end()));
            output::diagnostics(&diagnostics, Some(&after.catalog));
            traffic.into_iter().chain(replay_lines.into_iter().flatten()).for_each(output::line);
        }
        DiffFormat::Markdown => {
            let sections = [
                Section::of_diagnostics(&diagnostics),
                Section::of_traffic(traffic),
                Section::of_replays(replay_lines.unwrap_or_default()),
            ];
            output::raw(&report::markdown(&comparison, &sections));
        }
    }
    Ok(true)
}

/// The figures add to a report where there are some, and a report never fails for want of them.
async fn traffic(place: &Place, operation: GetTraffic) -> Vec<String> {
    if operation.changes.is_empty() || place.server().is_none() && place.unserved_clone().is_some() {
        return Vec::new();
    }
    let report_without = |error: Error| {
        output::aside(format!("note: the report lacks the figures of real runs: {}", error.one_line()));
        Vec::new()
    };
    place.ask(operation).await.map_or_else(report_without, |traffic| traffic.lines)
}

async fn replay_on(place: &Place, files: &Files, workflows: Option<Vec<WorkflowId>>, limit: usize) -> Result<Replays> {
    match (place.server(), files.commit()) {
        (None, _) => place.call(ReplayOnFiles { inventory: files.catalog.inventory.clone(), workflows, limit }).await,
        (Some(_), Some(commit)) => place.ask(Replay { revision: commit.to_string(), workflows, limit }).await,
        (Some(_), None) => {
            Err(Error::invalid("a daemon can replay only a commit that it has").hint("push a branch, and name it"))
        }
    }
}

fn replay_lines(Replayed { id, runs, same, departures }: &Replayed) -> Vec<String> {
    let departures = departures.iter().map(|Departure { run, kind, step, node, detail }| {
        let verb = if *kind == DepartureKind::Rejected { "is rejected" } else { "turns off" };
        format!("  run {run} {verb} at step {step} ({node}): {}", words::one_line(detail))
    });
    let total = format!("{id}: the same path for {same} of {}", words::count(*runs, "run"));
    std::iter::once(total).chain(departures).collect()
}

#[derive(clap::Args)]
pub struct Replaying {
    /// The candidate commit [default: the work tree]
    rev: Option<String>,
    /// Only this workflow; repeatable
    #[arg(long, value_name = "ID")]
    workflow: Vec<WorkflowId>,
    /// The newest runs to try, for each workflow
    #[arg(long, default_value_t = REPLAYED_RUNS)]
    limit: usize,
    #[command(flatten)]
    output: Output,
}

pub async fn replay(place: &Place, Replaying { rev, workflow: only, limit, output: out }: Replaying) -> Answer {
    let workflows = (!only.is_empty()).then_some(only);
    let replays = match &rev {
        Some(revision) => place.ask(Replay { revision: place.local_commit(revision), workflows, limit }).await?,
        None => replay_on(place, &place.files(None)?, workflows, limit).await?,
    };
    out.print(&replays, |replays| match replays.workflows.as_slice() {
        [] => output::line(
            "No runs are recorded that you may read. The daemon keeps them, and only an admin reads those of others.",
        ),
        some => some.iter().flat_map(replay_lines).for_each(output::line),
    });
    Ok(replays.workflows.iter().all(|replayed| replayed.departures.is_empty()))
}

#[derive(clap::Args)]
pub struct Graph {
    /// ID for the work tree, ID@PIN, or a file
    workflow: String,
    /// The picture's format
    #[arg(long, value_enum, default_value = "svg")]
    format: GraphFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum GraphFormat {
    Svg,
    Mermaid,
    Dot,
}

pub async fn graph(place: &Place, Graph { workflow, format }: Graph) -> Answer {
    let workflow = Named::find(place, &workflow).await?.workflow;
    let picture = Picture::of(&workflow);
    output::raw(&match format {
        GraphFormat::Svg => picture.svg(),
        GraphFormat::Mermaid => picture.mermaid(),
        GraphFormat::Dot => picture.dot(),
    });
    Ok(true)
}

#[derive(clap::Args)]
pub struct Textconv {
    /// A workflow file
    file: PathBuf,
}

pub fn textconv(Textconv { file }: Textconv) -> Answer {
    output::raw(&report::outline(&decode(&disk::read(&file)?).0));
    Ok(true)
}
