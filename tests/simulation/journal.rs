//! What happened in a round, for the model and for whoever debugs it, and the totals of all rounds.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::course::Act;

#[derive(Clone, Debug)]
pub enum Event {
    /// A push that wasn't acknowledged may have landed all the same. A forced one lands only on the tip it `replaces`.
    Push {
        commit: String,
        replaces: Option<String>,
        is_acknowledged: bool,
    },
    /// An edit or a rollback, with its commit if one was acknowledged.
    Edit {
        commit: Option<String>,
    },
    /// A run was started, and this is what its first step said.
    Start {
        workflow: String,
        version: String,
        commit: String,
        task: String,
    },
    Note(String),
}

#[derive(Default)]
pub struct Journal {
    events: Mutex<Vec<Event>>,
    /// How many of them the model has been given.
    taken: AtomicUsize,
}

impl Journal {
    pub fn begin_round(&self) {
        self.events.lock().unwrap().clear();
        self.taken.store(0, Ordering::Relaxed);
    }

    pub fn record(&self, event: Event) {
        self.events.lock().unwrap().push(event);
    }

    pub fn note(&self, text: impl Into<String>) {
        self.record(Event::Note(text.into()));
    }

    pub fn take_news(&self) -> Vec<Event> {
        let events = self.events.lock().unwrap();
        events[self.taken.swap(events.len(), Ordering::Relaxed)..].to_vec()
    }

    /// The pushes and edits of this round that have ended, well or not.
    pub fn writes(&self) -> usize {
        self.events.lock().unwrap().iter().filter(|it| matches!(it, Event::Push { .. } | Event::Edit { .. })).count()
    }
}

impl fmt::Display for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.events.lock().unwrap().iter().try_for_each(|event| match event {
            Event::Note(text) => writeln!(f, "  {}", text.trim_end().replace('\n', "\n      ")),
            other => writeln!(f, "  {other:?}"),
        })
    }
}

#[derive(Default)]
pub struct Count(AtomicUsize);

impl Count {
    pub fn add(&self, amount: impl Into<usize>) {
        self.0.fetch_add(amount.into(), Ordering::Relaxed);
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.load(Ordering::Relaxed).fmt(f)
    }
}

/// Calls and pushes count once they are acknowledged.
#[derive(Default)]
pub struct Totals {
    pub kills: Count,
    pub took_both: Count,
    pub left_a_lock: Count,
    pub left_a_half_updated_tree: Count,
    pub pushes: Count,
    pub force_pushes: Count,
    pub edits: Count,
    pub steps: Count,
    pub resent_steps: Count,
    pub steps_to_both: Count,
    pub approvals: Count,
    pub declines: Count,
    pub rewinds: Count,
    pub prunes: Count,
    pub pruned_runs: Count,
    pub laps: Count,
    pub children: Count,
}

impl Totals {
    pub fn count_act(&self, act: Act, is_acknowledged: bool) {
        let count = match act {
            Act::Answer => &self.steps,
            Act::Approve => &self.approvals,
            Act::Decline => &self.declines,
            Act::Rewind(_) => &self.rewinds,
            Act::Prune => &self.prunes,
        };
        count.add(is_acknowledged);
    }

    pub fn count(&self, events: &[Event]) {
        for event in events {
            match event {
                Event::Push { is_acknowledged: true, replaces, .. } => {
                    self.pushes.add(true);
                    self.force_pushes.add(replaces.is_some());
                }
                Event::Edit { commit } => self.edits.add(commit.is_some()),
                Event::Push { .. } | Event::Start { .. } | Event::Note(_) => {}
            }
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kills, took_both, left_a_lock, left_a_half_updated_tree, pushes, force_pushes, edits, .. } = self;
        let Self {
            steps,
            resent_steps,
            steps_to_both,
            approvals,
            declines,
            rewinds,
            prunes,
            pruned_runs,
            laps,
            children,
            ..
        } = self;
        write!(
            f,
            "{kills} kills ({took_both} took both daemons, {left_a_lock} left a lock file, {left_a_half_updated_tree} a \
             half-updated tree), {pushes} pushes ({force_pushes} forced), {edits} edits and rollbacks, {steps} steps \
             ({resent_steps} resent, {steps_to_both} sent to both daemons), {approvals} approvals, {declines} declines, \
             {rewinds} rewinds, {prunes} prunes (of {pruned_runs} runs), {laps} laps of a command, a signal and a timer, \
             {children} child runs"
        )
    }
}
