//! The runs of earlier commands, on disk. Each has a folder, and counts once its result is in that.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use super::plan::{Case, Version};
use crate::adapters::{disk, system};
use crate::model::error::{Error, Result};
use crate::model::run::HistoryEntry;
use crate::model::trial::{Graded, Side};
use crate::model::workflow::value;
use crate::services::api::ShownRun;

const RESULT: &str = "result.json";
const KEY_CHARS: usize = 24;

/// Where the runs of one version at one trial by one agent are.
pub struct Shelf(PathBuf);

/// A run that has been made, and its folder.
#[derive(Clone, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub folder: PathBuf,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Graded(Graded),
    Error { error: String },
}

impl Record {
    pub fn graded(&self) -> Option<&Graded> {
        if let Outcome::Graded(graded) = &self.outcome { Some(graded) } else { None }
    }

    pub fn model(&self) -> Option<&String> {
        self.graded()?.usage.model.as_ref()
    }
}

impl Shelf {
    /// `agent` stands for all that the user has chosen which may change a run.
    pub fn of(results: &Path, version: &Version, case: &Case, side: Side, agent: &str) -> Self {
        let parts = case.new_parts.iter().filter(|_| side == Side::Head).map(|part| (&part.node.inner, &part.source));
        let key = value::digest(&json!([version.content, case.digest, parts.collect::<Vec<_>>(), agent]));
        Self(results.join(&key[..KEY_CHARS]))
    }

    /// The graded ones, newest first. One that can't be read is made again.
    pub fn records(&self) -> Vec<Record> {
        let read = |folder: PathBuf| {
            let graded = serde_json::from_slice(&std::fs::read(folder.join(RESULT)).ok()?).ok()?;
            Some(Record { outcome: Outcome::Graded(graded), folder })
        };
        let mut records: Vec<_> =
            self.0.read_dir().into_iter().flatten().flatten().filter_map(|it| read(it.path())).collect();
        records.sort_by(|a, b| b.folder.cmp(&a.folder));
        records
    }

    /// `files` are for people to read.
    pub fn add(&self, outcome: Outcome, files: &[(&str, Vec<u8>)]) -> Result<Record> {
        // Such ids sort by their age.
        let folder = self.0.join(system::run_id().as_str());
        std::fs::create_dir_all(&folder).map_err(Error::io("make", &folder))?;
        for (name, bytes) in files {
            std::fs::write(folder.join(name), bytes).map_err(Error::io("write to", &folder))?;
        }
        disk::create(
            &folder.join(RESULT),
            format!("{:#}\n", json!(outcome)).as_bytes(),
            Permissions::from_mode(0o644),
        )?;
        Ok(Record { outcome, folder })
    }
}

/// Each event of each run, with the task that the agent was given.
pub fn history(runs: &[ShownRun]) -> String {
    let entry = |HistoryEntry { event, time, text, .. }: &HistoryEntry| {
        let task = text.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}\n"));
        format!("#{} {time} {}, now at {}\n{}", event.seq, event.summary(), event.node, task.collect::<String>())
    };
    let run = |ShownRun { details, history }: &ShownRun| {
        let (run, entries) = (&details.summary, history.iter().map(entry).collect::<String>());
        format!("Run {} of {}: {}\n\n{entries}\n", run.execution_id, run.workflow_id, run.verdict())
    };
    runs.iter().map(run).collect()
}
