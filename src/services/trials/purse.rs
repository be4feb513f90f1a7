//! The tokens of all runs together. Clients say what a turn has used only once it is over.

use std::cell::Cell;

use crate::model::error::{Error, Result};
use crate::model::limits;

pub struct Purse {
    limit: u64,
    jobs: u64,
    spent: Cell<u64>,
    largest_turn: Cell<u64>,
}

impl Purse {
    pub fn new(limit: u64, jobs: usize) -> Self {
        Self { limit, jobs: jobs as u64, spent: Cell::new(0), largest_turn: Cell::new(0) }
    }

    pub fn spend(&self, tokens: u64) {
        self.spent.update(|spent| spent.saturating_add(tokens));
        self.largest_turn.update(|largest| largest.max(tokens));
    }

    /// There has to be room for each job to take a turn as large as the largest so far.
    pub fn ensure_enough_left(&self) -> Result<()> {
        let reserve = self.largest_turn.get().saturating_mul(self.jobs).max(1);
        if self.spent.get().saturating_add(reserve) <= self.limit {
            return Ok(());
        }
        let [spent, limit] =
            [self.spent.get(), self.limit].map(|it| limits::number(it.try_into().unwrap_or(usize::MAX)));
        Err(Error::refused(format!("{spent} tokens are used, and `--max-tokens` is {limit}")))
    }
}
