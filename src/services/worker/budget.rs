//! How much a worker may spend on a run. The run's children share its time and its tokens.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::time::{Duration, Instant};

use super::Halt;
use crate::model::error::Error;
use crate::model::run::Usage;

#[derive(Clone, Copy)]
pub struct Limits {
    /// Of each run by itself.
    pub steps: usize,
    pub time: Duration,
    pub tokens: u64,
}

pub(super) struct Budget {
    limits: Limits,
    spent: RefCell<Usage>,
    /// How many of its agents have met a rate limit, and have yet to get past it.
    held_up: Cell<usize>,
    was_held_up: Cell<bool>,
    began: Instant,
}

/// While it lives, an agent counts as held up by a rate limit.
pub(super) struct HeldUp<'a>(&'a Cell<usize>);

impl Drop for HeldUp<'_> {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            spent: RefCell::default(),
            held_up: Cell::new(0),
            was_held_up: Cell::new(false),
            began: Instant::now(),
        }
    }

    pub fn spend(&self, usage: &Usage) {
        self.spent.borrow_mut().add(usage);
    }

    pub fn spent(&self) -> Usage {
        self.spent.borrow().clone()
    }

    pub fn held_up(&self) -> HeldUp<'_> {
        self.held_up.update(|count| count + 1);
        self.was_held_up.set(true);
        HeldUp(&self.held_up)
    }

    /// Whether the time is over, and a rate limit has taken some of it.
    pub fn has_lost_time(&self) -> bool {
        self.was_held_up.get() && self.began.elapsed() >= self.limits.time
    }

    /// Clients say what a turn has used only once it is over, so this is asked between turns.
    pub fn ensure_tokens_left(&self) -> Result<(), Halt> {
        let (spent, most) = (self.spent.borrow().tokens(), self.limits.tokens);
        if spent < most {
            Ok(())
        } else {
            Err(Halt::Spent(format!("it has used {spent} tokens, and `--max-tokens` is {most}")))
        }
    }

    pub fn ensure_steps_left(&self, taken: usize) -> Result<(), Halt> {
        let most = self.limits.steps;
        if taken < most {
            Ok(())
        } else {
            Err(Halt::Stop(format!("it needs more steps than `--max-steps`, which is {most}")))
        }
    }

    pub async fn within_time<T>(&self, work: impl Future<Output = Result<T, Halt>>) -> Result<T, Halt> {
        let mut work = pin!(work);
        if let Ok(done) = tokio::time::timeout(self.limits.time, &mut work).await {
            return done;
        }
        let over = format!("its `--max-time` of {} is over", humantime::format_duration(self.limits.time));
        // That says nothing against the workflow, so it doesn't count as a stop.
        if self.held_up.get() > 0 {
            return Err(Halt::Leave(Error::unavailable(format!("{over}, and the agent is still rate-limited"))));
        }
        Err(Halt::Spent(over))
    }
}
