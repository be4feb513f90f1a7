//! A worker's loop over one run: it fetches the task, does what that asks, and hands the result in.

use std::time::Duration;

use serde_json::json;

use super::budget::Budget;
use super::job::Job;
use super::{Halt, Host, POLL, Worker};
use crate::adapters::disk;
use crate::model::agent::briefing::Response;
use crate::model::agent::headless;
use crate::model::engine::Prompt;
use crate::model::error::{Error, ErrorKind};
use crate::model::evidence::command::{self, Order, Word};
use crate::model::output_file::OutputFile;
use crate::model::run::RunSummary;
use crate::model::words;
use crate::model::workflow::model::unsafe_path;
use crate::model::workflow::value::Object;
use crate::services::api::{Acceptance, Duty, GetRunSkill, Handed, Heartbeat, Task};
use crate::services::exec::carry_out;

/// How many answers an agent may give to one task.
const TRIES: usize = 4;
const LONGEST_BETWEEN_HEARTBEATS: Duration = Duration::from_secs(5);
/// Of a command's output, or an agent's reply.
const SHOWN_CHARS: usize = 400;

impl<H: Host> Worker<H> {
    /// Gives the run once it has ended, with its output.
    pub(super) async fn follow(&self, job: &Job, budget: &Budget) -> Result<(RunSummary, Object), Halt> {
        match self.do_tasks(job, budget).await {
            Err(Halt::Stop(reason)) => self.stop(job, reason).await,
            ended => ended,
        }
    }

    async fn do_tasks(&self, job: &Job, budget: &Budget) -> Result<(RunSummary, Object), Halt> {
        // If an earlier holder of the run has left it, it no longer counts.
        if let Err(halt @ Halt::Broken(_)) = self.send_pending(job).await {
            return Err(halt);
        }
        let (mut steps, mut last_attempt, mut last_taken) = (0, String::new(), String::new());
        loop {
            let task = self.task(job).await?;
            let is_new = std::mem::replace(&mut last_attempt, task.attempt.clone()) != task.attempt;
            if is_new {
                task.notices.iter().for_each(|notice| self.host.tell(Some(&task.run), notice));
            }
            let is_for_another =
                matches!(task.duty, Duty::Wait(_) | Duty::AskPerson(_) | Duty::Children { may_claim: false, .. });
            if is_for_another && Box::pin(self.host.stand_in(&task)).await? {
                budget.ensure_steps_left(steps)?;
                steps += 1;
                continue;
            }
            let acceptance = match &task.duty {
                Duty::Ended(output) => return Ok((task.run, output.clone())),
                Duty::Wait(what) => {
                    if is_new {
                        self.host.tell(Some(&task.run), &format!("waiting for {what}"));
                    }
                    tokio::time::sleep(POLL).await;
                    continue;
                }
                Duty::Children { may_claim, others } => {
                    Box::pin(self.see_to_children(job, &task, *may_claim, others, budget)).await?;
                    continue;
                }
                // A command that could not check leaves its task open, and would fare the same again.
                _ if task.attempt == last_taken => return Err(Error::refused(task.notices.join("; ")).into()),
                _ if let Err(halt) = budget.ensure_steps_left(steps) => return Err(halt),
                Duty::Answer(prompt) => {
                    self.while_wanted(job, &task, self.have_answered(job, &task, prompt, budget)).await?
                }
                Duty::AskPerson(prompt) => self.while_wanted(job, &task, self.ask_person(job, &task, prompt)).await?,
                Duty::Command(order) => self.while_wanted(job, &task, self.run_command(job, &task, order)).await?,
                Duty::WriteFiles(files) => self.write_files(job, &task, files).await?,
            };
            match acceptance {
                Acceptance::Taken => (steps, last_taken) = (steps + 1, task.attempt),
                Acceptance::Rejected(faults) => return Err(Halt::Stop(faults.join("; "))),
                Acceptance::Overtaken => self.host.tell(Some(&task.run), "this task is no longer open"),
            }
        }
    }

    /// Gives signs of life during the work, and breaks it off if the task is no longer open, or no longer this worker's.
    async fn while_wanted(
        &self,
        job: &Job,
        task: &Task,
        work: impl Future<Output = Result<Acceptance, Halt>>,
    ) -> Result<Acceptance, Halt> {
        let watch = async {
            loop {
                tokio::time::sleep((task.patience / 4).min(LONGEST_BETWEEN_HEARTBEATS)).await;
                let pulse = self.host.call(Heartbeat { id: job.id.clone(), claim: job.claim, is_leaving: false }).await;
                match pulse {
                    // Then the work itself may be what has moved the run.
                    _ if job.journal.borrow().pending.is_some() => {}
                    Ok(pulse) if pulse.attempt.as_ref() != Some(&task.attempt) => return Ok(Acceptance::Overtaken),
                    Err(error) if error.kind != ErrorKind::Unavailable => return Err(error.into()),
                    _ => {}
                }
            }
        };
        tokio::select! {
            biased;
            done = Box::pin(work) => done,
            unwanted = watch => unwanted,
        }
    }

    async fn have_answered(
        &self,
        job: &Job,
        task: &Task,
        prompt: &Prompt,
        budget: &Budget,
    ) -> Result<Acceptance, Halt> {
        let _seat = self.seats.acquire().await;
        let tell = |news: &str| self.host.tell(Some(&task.run), news);
        tell(&words::clip(prompt.task.lines().next().unwrap_or_default(), SHOWN_CHARS));
        let (prompt, mut faults) = (&self.with_skills_unpacked(job, prompt).await?, Vec::new());
        for _ in 0..TRIES {
            let reply = self.converse(job, task, prompt, &faults, budget).await?;
            tell(&format!("the agent says: {}", words::clip(&reply, SHOWN_CHARS)));
            let work = match Response::in_reply(&reply, prompt) {
                Response::Answer(answer) => Handed::Answer(answer),
                Response::Teleport(node) => Handed::Teleport(node),
                Response::None => Handed::NoAnswer,
                Response::GiveUp(why) => return Err(Halt::Stop(format!("the agent has given up: {why}"))),
            };
            match self.hand_in(job, &task.attempt, work).await? {
                Acceptance::Rejected(found) => faults = found,
                acceptance => return Ok(acceptance),
            }
            tell(&format!("rejected: {}", faults.join("; ")));
        }
        Err(Halt::Stop(format!("the agent's answer was rejected {TRIES} times, last for this: {}", faults.join("; "))))
    }

    /// The agent has no token to fetch their files with.
    async fn with_skills_unpacked(&self, job: &Job, prompt: &Prompt) -> Result<Prompt, Error> {
        let mut prompt = prompt.clone();
        for offer in &mut prompt.skills {
            let (skill, folder) = (
                self.ask(GetRunSkill { id: job.id.clone(), name: offer.name.clone() }).await?,
                job.desk.path("skills"),
            );
            skill.files.iter().try_for_each(|file| disk::write_within(&folder, &file.under(&offer.name)))?;
            offer.directions = format!("That folder is {}.", folder.join(&offer.name).display());
        }
        Ok(prompt)
    }

    async fn ask_person(&self, job: &Job, task: &Task, prompt: &Prompt) -> Result<Acceptance, Halt> {
        let mut faults = Vec::new();
        loop {
            let answer = self.host.ask_person(&task.run, prompt, &faults).await?;
            match self.hand_in(job, &task.attempt, Handed::PersonsAnswer(answer.clone())).await? {
                Acceptance::Rejected(found) => faults = found,
                Acceptance::Overtaken => return Ok(Acceptance::Overtaken),
                Acceptance::Taken => {
                    let news =
                        format!("a person was given this task in your place: {}\nThey answered: {answer}", prompt.task);
                    job.note(|journal| journal.keep_for_the_agent(news))?;
                    return Ok(Acceptance::Taken);
                }
            }
        }
    }

    async fn run_command(&self, job: &Job, task: &Task, order: &Order) -> Result<Acceptance, Halt> {
        let words = command::texts(&order.words);
        let (line, program) =
            (command::shell_line(words.iter().map(String::as_str)), order.words.first().map(Word::as_program));
        if !program.as_ref().is_some_and(|program| self.setup.allowed.contains(program)) {
            let (node, allow) = (&task.run.current_node_id, command::shell_line(program.as_deref()));
            let error = Error::refused(format!("`{node}` would run a program that `--allow` doesn't name: {line}"));
            return Err(error.hint(format!("if it may run unattended, pass `--allow {allow}`")).into());
        }
        let _seat = self.seats.acquire().await;
        self.host.tell(Some(&task.run), &format!("running {line}"));
        let report = Box::new(carry_out(order, &self.surroundings(job, task), |_, _| {}).await);
        let start = report.output.char_indices().rev().nth(SHOWN_CHARS).map_or(0, |(at, _)| at);
        let end = report.output[start..].trim();
        if !end.is_empty() {
            self.host.tell(Some(&task.run), &format!("its output ends: {end}"));
        }
        // The agent hasn't seen it run, as it would have in a chat.
        let news = format!("the worker has run `{line}`, whose output ends:\n{}", report.output);
        job.note(|journal| journal.keep_for_the_agent(news))?;
        self.hand_in(job, &task.attempt, Handed::Command { words, report }).await
    }

    async fn write_files(&self, job: &Job, task: &Task, files: &[OutputFile]) -> Result<Acceptance, Halt> {
        for OutputFile { path, .. } in files {
            let settings =
                || headless::is_settings(path).then_some("holds a client's settings, which could give it permissions");
            if let Some(why) = unsafe_path(path).or_else(settings) {
                return Err(Halt::Stop(format!("a worker doesn't write `{path}`, which {why}")));
            }
        }
        for file in files {
            disk::write_within(&job.folder, file).map_err(Halt::Leave)?;
        }
        let written = words::listed(files.iter().map(|file| &file.path), 20);
        self.host.tell(Some(&task.run), &format!("wrote {written}"));
        job.note(|journal| journal.keep_for_the_agent(format!("the worker has written {written}")))?;
        self.hand_in(job, &task.attempt, Handed::Answer(json!({}))).await
    }
}
