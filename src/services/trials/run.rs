//! One run of one trial: from a fresh copy of its files to the grader's word.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::plan::{Case, Stock, Version};
use super::purse::Purse;
use super::results::{self, Outcome};
use super::stage::Stage;
use crate::adapters::command::{self, Ran, Surroundings};
use crate::adapters::delivery::Channels;
use crate::adapters::disk;
use crate::adapters::git::scratch;
use crate::adapters::scratch_folder::Scratch;
use crate::adapters::threads::aside;
use crate::model::access::Caller;
use crate::model::error::{Error, Result};
use crate::model::evidence::command::shell_line;
use crate::model::ids::RunId;
use crate::model::trial::{Graded, Side};
use crate::model::words;
use crate::services::api::{Overrides, ShowRun, ShownRun};
use crate::services::daemon::Daemon;
use crate::services::worker::Setup;

const COMPLAINT_CHARS: usize = 500;

pub struct TrialRun<'a> {
    pub version: &'a Version,
    pub case: &'a Case,
    pub side: Side,
    /// Its folders don't count.
    pub setup: &'a Setup,
    pub purse: &'a Rc<Purse>,
}

/// What a run leaves for people to read, by the names of files.
type Papers = Vec<(&'static str, Vec<u8>)>;

impl TrialRun<'_> {
    /// Nothing where it was broken off, by `stop` or for want of tokens.
    pub async fn make(&self, stop: &CancellationToken) -> Result<Option<(Outcome, Papers)>> {
        // The agent's folder has no neighbour that tells of the trial or the side.
        let (agents, ours) = (Scratch::make()?, Scratch::make()?);
        let folder = agents.path().join("work");
        let daemon = self.open_store(ours.path().join("project")).await?;
        let new_parts = self.case.new_parts.iter().filter(|_| self.side == Side::Head);
        let stage = Rc::new(Stage {
            api: daemon.api.clone(),
            version: self.version.clone(),
            parts: self.case.trial.person.iter().chain(new_parts).cloned().collect(),
            setup: Setup { folder, state_folder: ours.path().to_owned(), ..self.setup.clone() },
            purse: self.purse.clone(),
            is_cut_short: false.into(),
            visits: <_>::default(),
            workers: <_>::default(),
        });
        let mut papers = Papers::new();
        let graded = stop.run_until_cancelled(Box::pin(self.perform(&stage, &mut papers))).await;
        stage.end_processes().await;
        stage.workers.take();
        daemon.stop_tasks().await;
        let outcome = |graded: Result<Graded>| {
            graded.map_or_else(|error| Outcome::Error { error: error.one_line() }, Outcome::Graded)
        };
        Ok(graded.filter(|_| !stage.is_cut_short.get()).map(|graded| (outcome(graded), papers)))
    }

    /// A repository that has only this version, with a store of its own.
    async fn open_store(&self, project: PathBuf) -> Result<Daemon> {
        let catalog = self.version.catalog.clone();
        let repo = aside(move || {
            catalog.files().iter().try_for_each(|file| disk::write_copy(&project, &file.path, file))?;
            Ok::<_, Error>(scratch::commit_all(&project)?)
        });
        Daemon::for_one_client(repo.await?, &Overrides::default(), Channels::pretending()).await
    }

    async fn perform(&self, stage: &Rc<Stage>, papers: &mut Papers) -> Result<Graded> {
        let (trial, folder) = (&self.case.trial, &stage.setup.folder);
        let worker = stage.hire(Caller::local())?;
        let surroundings = worker.surroundings_in(folder);
        self.prepare(&surroundings).await?;

        let (began, prompt) = (Instant::now(), Some(trial.prompt.as_str()));
        let id = worker.start(self.version.workflow.name.as_str().into(), trial.variables.clone(), prompt).await?;
        let finish = worker.finish(&id, prompt).await;
        let seconds = began.elapsed().as_secs_f64();
        // Nothing of the agent's may still be running when the hidden files come.
        stage.end_processes().await;

        let runs = with_children(stage, id).await?;
        papers.push(("history.txt", results::history(&runs).into()));
        papers.push(("history.json", format!("{:#}\n", serde_json::json!(runs)).into()));
        let worked_in = folder.clone();
        papers
            .extend(aside(move || Ok::<_, Error>(scratch::changes(&worked_in))).await?.map(|it| ("changes.diff", it)));
        if finish?.was_held_up {
            return Err(Error::unavailable("its `--max-time` is over, and a rate limit has taken some of that"));
        }
        let Ran { exit_code, tail, .. } = self.grade(&surroundings).await?;
        papers.push(("grader.txt", [tail, format!("\n{}\n", ending(exit_code)).into()].concat()));
        let runs: Vec<_> = runs.iter().map(|run| (&run.details.summary, run.history.as_slice())).collect();
        Ok(Graded::of(&runs, exit_code == Some(0), seconds))
    }

    async fn prepare(&self, surroundings: &Surroundings) -> Result<()> {
        let (trial, folder) = (&self.case.trial, surroundings.folder.clone());
        unpack(self.case.files.clone(), &folder).await?;
        aside(move || scratch::commit_all(&folder)).await?;
        if trial.setup.is_empty() {
            return Ok(());
        }
        let ran = command::run(&trial.setup, None, surroundings, trial.timeout, |_, _| {}).await;
        let Ran { exit_code, tail, .. } = ran.map_err(|error| cannot_start("setup", &trial.setup, &error))?;
        if exit_code == Some(0) {
            return Ok(());
        }
        let output = words::one_line(&String::from_utf8_lossy(&tail[tail.len().saturating_sub(COMPLAINT_CHARS)..]));
        Err(Error::invalid(format!("the trial's `setup` has failed ({}): {output}", ending(exit_code))))
    }

    async fn grade(&self, surroundings: &Surroundings) -> Result<Ran> {
        let trial = &self.case.trial;
        unpack(self.case.hidden.clone(), &surroundings.folder).await?;
        match command::run(&trial.grade, None, surroundings, trial.timeout, |_, _| {}).await {
            // A program in the folder may be one that the agent was to write, or has removed.
            Err(error) if self.case.hidden.is_none() && trial.grade.first().is_some_and(|it| it.starts_with("./")) => {
                Ok(Ran { exit_code: Some(127), took: <_>::default(), tail: error.to_string().into(), out: None })
            }
            ran => ran.map_err(|error| cannot_start("grade", &trial.grade, &error)),
        }
    }
}

fn ending(exit_code: Option<i32>) -> String {
    exit_code.map_or("its `timeout` is over".to_owned(), |code| format!("exit code {code}"))
}

fn cannot_start(key: &str, words: &[String], error: &std::io::Error) -> Error {
    let line = shell_line(words.iter().map(String::as_str));
    Error::invalid(format!("the trial's `{key}`, which is `{line}`, can't be started: {error}"))
}

/// It also makes the folder, which an agent may have removed.
async fn unpack(stock: Option<Stock>, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
    let (Some(Stock { repo, tree, except }), folder) = (stock, folder.to_owned()) else { return Ok(()) };
    aside(move || repo.unpack(tree, &except, &folder)).await
}

async fn with_children(stage: &Stage, id: RunId) -> Result<Vec<ShownRun>> {
    let (mut runs, mut pending) = (Vec::new(), vec![id]);
    while let Some(id) = pending.pop() {
        let run = stage.api.call(&Caller::local(), ShowRun { id, without_history: false }).await?;
        let claimed = run.details.children.iter().rev().filter(|child| child.owner.is_some());
        pending.extend(claimed.map(|child| child.execution_id.clone()));
        runs.push(run);
    }
    Ok(runs)
}
