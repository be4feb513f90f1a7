//! `flowpin trial`: runs a change's trials on both of its sides with a real agent, and compares the sides.

mod plan;
mod purse;
mod results;
mod run;
mod stage;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

pub use self::plan::Plan;
use self::plan::{Case, Contest};
use self::purse::Purse;
use self::results::Shelf;
pub use self::results::{Outcome, Record};
use self::run::TrialRun;
use super::worker::Setup;
use crate::adapters::scratch_folder::Scratch;
use crate::model::error::{Error, Result};
use crate::model::trial::{Comparison, Runs, Side, Tried};
use crate::model::words;

/// After so many in a row, the cause is hardly in any one run.
const MOST_ERRORS: usize = 10;

const CARRY_ON: &str = "the same command carries on, if it has no `--fresh`";

pub struct Terms {
    /// For each run's worker. Its folders don't count.
    pub setup: Setup,
    /// Stands for the agent, and for all else outside the repository that may change a run.
    pub agent_digest: String,
    /// How many runs each side makes at each trial.
    pub repeat: usize,
    pub jobs: usize,
    /// For all runs together.
    pub tokens: u64,
    pub results: PathBuf,
    pub may_reuse: bool,
}

/// Its JSON is public.
#[derive(Serialize)]
pub struct Report {
    pub workflows: Vec<Comparison>,
    pub runs: Vec<Made>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Made {
    pub workflow: String,
    pub trial: String,
    pub side: Side,
    #[serde(flatten)]
    pub record: Record,
}

/// One side at one trial.
struct Slot<'a> {
    contest: &'a Contest,
    case: &'a Case,
    side: Side,
    shelf: Shelf,
    /// The graded runs that earlier commands have left.
    stored: Vec<Record>,
    /// Those of them that count.
    reused: Vec<Record>,
    fresh: Vec<Record>,
    under_way: usize,
}

impl Slot<'_> {
    fn begun(&self) -> usize {
        self.reused.len() + self.fresh.len() + self.under_way
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.reused.iter().chain(&self.fresh)
    }

    fn runs(&self) -> Runs {
        let graded: Vec<_> = self.records().filter_map(Record::graded).cloned().collect();
        Runs { errors: self.records().count() - graded.len(), reused: self.reused.len(), graded }
    }
}

/// All the runs of one command.
struct Series<'a, T> {
    terms: &'a Terms,
    /// Each base is followed by its head.
    slots: Vec<Slot<'a>>,
    /// Whether a run of this command has shown which model the agent has by now.
    knows_the_model: bool,
    errors_in_a_row: usize,
    tell: T,
}

/// `tell` gets the progress. After `stop`, it ends what it has started and fails.
pub async fn run(plan: &Plan, terms: &Terms, stop: &CancellationToken, tell: impl Fn(&str)) -> Result<Report> {
    Scratch::sweep();
    let mut series = Series::new(plan, terms, tell);
    series.announce();
    let purse = &Rc::new(Purse::new(terms.tokens, terms.jobs));
    let (mut at_work, mut failure) = (FuturesUnordered::new(), None);
    loop {
        let may_begin = at_work.len() < terms.jobs && !stop.is_cancelled() && series.obstacle(purse).is_none();
        if may_begin && let Some((position, Slot { contest, case, side, .. })) = series.begin_next() {
            let run =
                TrialRun { version: &contest.versions[*side as usize], case, side: *side, setup: &terms.setup, purse };
            at_work.push(async move { (position, run.make(stop).await) });
            continue;
        }
        let Some((position, made)) = at_work.next().await else { break };
        series.slots[position].under_way -= 1;
        let record = made.and_then(|made| {
            made.map(|(outcome, papers)| series.slots[position].shelf.add(outcome, &papers)).transpose()
        });
        match record {
            Ok(record) => record.into_iter().for_each(|record| series.enter(position, record)),
            // The other runs still have their processes to end.
            Err(error) => {
                failure.get_or_insert(error);
                stop.cancel();
            }
        }
    }
    if stop.is_cancelled() {
        let interrupted = || Error::unavailable("the trial was interrupted").hint(CARRY_ON);
        return Err(failure.unwrap_or_else(interrupted));
    }
    let unfinished = series
        .obstacle(purse)
        .filter(|_| series.due() > 0)
        .map(|why| format!("{} not made, since {why}; {CARRY_ON}", words::count(series.due(), "run")));
    Ok(series.report(plan.notes.iter().cloned().chain(unfinished).collect()))
}

impl<'a, T: Fn(&str)> Series<'a, T> {
    fn new(plan: &'a Plan, terms: &'a Terms, tell: T) -> Self {
        let mut slots = Vec::new();
        for contest in &plan.contests {
            for (case, side) in contest.cases.iter().flat_map(|case| Side::BOTH.map(|side| (case, side))) {
                let shelf =
                    Shelf::of(&terms.results, &contest.versions[side as usize], case, side, &terms.agent_digest);
                let stored = if terms.may_reuse { shelf.records() } else { Vec::new() };
                slots.push(Slot {
                    contest,
                    case,
                    side,
                    shelf,
                    stored,
                    reused: Vec::new(),
                    fresh: Vec::new(),
                    under_way: 0,
                });
            }
        }
        let newest = slots.iter().flat_map(|slot| &slot.stored).max_by_key(|record| record.folder.file_name());
        let model = newest.and_then(Record::model).cloned();
        let mut series = Self { terms, slots, knows_the_model: false, errors_in_a_row: 0, tell };
        series.reuse_those_of(model.as_ref());
        series
    }

    /// Where both sides have the same content, no run counts for both.
    fn reuse_those_of(&mut self, model: Option<&String>) {
        let mut taken = BTreeSet::new();
        for slot in &mut self.slots {
            let room = self.terms.repeat.saturating_sub(slot.fresh.len() + slot.under_way);
            let usable = slot.stored.iter().filter(|it| it.model() == model && taken.insert(it.folder.clone()));
            slot.reused = usable.take(room).cloned().collect();
        }
    }

    fn due(&self) -> usize {
        self.slots.iter().map(|slot| self.terms.repeat.saturating_sub(slot.begun())).sum()
    }

    fn reused(&self) -> usize {
        self.slots.iter().map(|slot| slot.reused.len()).sum()
    }

    fn announce(&self) {
        if self.slots.is_empty() {
            return;
        }
        let (runs, trials) = (words::count(self.due(), "run"), words::count(self.slots.len() / 2, "trial"));
        let reused = Some(self.reused()).filter(|it| *it > 0).map(|it| format!(", less {it} that are reused"));
        (self.tell)(&format!(
            "Making {runs}: {trials} × 2 sides × {}{}",
            self.terms.repeat,
            reused.unwrap_or_default()
        ));
    }

    fn obstacle(&self, purse: &Purse) -> Option<String> {
        let errors = (self.errors_in_a_row >= MOST_ERRORS).then(|| format!("{MOST_ERRORS} in a row were errors"));
        purse.ensure_enough_left().err().map(|error| error.message).or(errors)
    }

    /// The one that is furthest behind, so that the sides take turns, and a model's bad hour hits both.
    fn begin_next(&mut self) -> Option<(usize, &Slot<'a>)> {
        let open = self.slots.iter_mut().enumerate().filter(|(_, slot)| slot.begun() < self.terms.repeat);
        let (position, slot) = open.min_by_key(|(_, slot)| slot.begun())?;
        slot.under_way += 1;
        Some((position, slot))
    }

    fn enter(&mut self, position: usize, record: Record) {
        let Slot { contest, case, side, fresh, .. } = &mut self.slots[position];
        let subject = format!("{} {}, {}", contest.versions[1].workflow.name, case.trial.name, side.name());
        fresh.push(record.clone());
        let news = match &record.outcome {
            Outcome::Graded(run) => {
                format!("{}, after {}; the run {}", run.grade.in_words(), words::seconds(run.seconds), run.ending)
            }
            Outcome::Error { error } => format!("an error: {error}"),
        };
        let (made, under_way) =
            self.slots.iter().fold((0, 0), |(made, open), it| (made + it.fresh.len(), open + it.under_way));
        (self.tell)(&format!("[{made}/{}] {subject}: {news}", made + under_way + self.due()));

        self.errors_in_a_row = if record.graded().is_some() { 0 } else { self.errors_in_a_row + 1 };
        if let Some(model) = record.model().filter(|_| !self.knows_the_model) {
            let assumed = self.reused();
            self.knows_the_model = true;
            self.reuse_those_of(Some(model));
            if self.reused() < assumed {
                (self.tell)(&format!("The model is now {model}, so the runs of another are made again"));
            }
        }
    }

    fn report(&self, notes: Vec<String>) -> Report {
        let compare = |slots: &[Slot<'_>]| {
            let tried = |[base, head]: &[Slot<'_>; 2]| Tried {
                name: base.case.trial.name.clone(),
                origin: base.case.origin,
                digest: base.case.digest.clone(),
                sides: [base.runs(), head.runs()],
            };
            let (versions, trials) =
                (&slots[0].contest.versions, slots.as_chunks().0.iter().map(tried).collect::<Vec<_>>());
            Comparison::of(versions[1].workflow.name.clone(), versions.each_ref().map(|it| it.content.clone()), &trials)
        };
        let runs = self.slots.iter().flat_map(|slot| {
            slot.records().map(|record| Made {
                workflow: slot.contest.versions[1].workflow.name.to_string(),
                trial: slot.case.trial.name.clone(),
                side: slot.side,
                record: record.clone(),
            })
        });
        let workflows = self.slots.chunk_by(|a, b| std::ptr::eq(a.contest, b.contest)).map(compare).collect();
        Report { workflows, runs: runs.collect(), notes }
    }
}
