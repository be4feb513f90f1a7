//! Decides on which thread the engine computes.
//!
//! Nearly every step takes microseconds, less than the move to another thread. But a template, a schema or a loop can
//! make one take seconds, and on an async thread that would stop other runs. So a step counts as slow until the same
//! work has been seen to be quick.

use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::mem::discriminant;
use std::pin::pin;
use std::time::{Duration, Instant};

use crate::adapters::threads::blocking;
use crate::model::engine::{Cause, Input, Inputs};
use crate::model::run::Run;
use crate::model::workflow::value;

const QUICK: Duration = Duration::from_millis(2);
/// With more input or variables than these, past timings say nothing.
const SMALL_INPUT_BYTES: usize = 8 * 1024;
const SMALL_STATE_BYTES: usize = 256 * 1024;
const REMEMBERED: usize = 16 * 1024;

pub struct Pace {
    hasher: RandomState,
    /// Hashes of the causes, each at a node of a commit, that were quick the last time.
    quick: quick_cache::sync::Cache<u64, ()>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { hasher: RandomState::new(), quick: quick_cache::sync::Cache::new(REMEMBERED) }
    }
}

impl Pace {
    /// Runs the engine's `work`, which has no cause where it only shows a task. Waiting for an effect doesn't count.
    pub async fn compute<T>(&self, run: &Run, cause: Option<Cause<'_>>, work: impl Future<Output = T>) -> T {
        let (input_bytes, teleport) = match cause {
            Some(Cause::Start(variables) | Cause::Claim(Inputs { variables, .. })) => {
                (variables.values().map(value::size).sum(), None)
            }
            Some(Cause::Input(Input::Answer(answer))) => (value::size(answer), None),
            Some(Cause::Input(Input::Teleport(node))) => (node.len(), Some(node)),
            Some(Cause::Lock(_) | Cause::Resume | Cause::Rewind(_)) => (usize::MAX, None),
            None => (0, None),
        };
        let place = run.state.frames.last().map(|frame| (&frame.workflow, &frame.node));
        let key = self.hasher.hash_one((run.commit, &run.workflow, place, cause.as_ref().map(discriminant), teleport));
        let is_small = input_bytes <= SMALL_INPUT_BYTES && run.state.bytes() <= SMALL_STATE_BYTES;
        let was_quick = self.quick.get(&key).is_some();

        let mut work = pin!(work);
        let mut spent = Duration::ZERO;
        let output = poll_fn(|context| {
            let is_inline = is_small && was_quick && spent <= QUICK;
            let mut timed_poll = || {
                let began = Instant::now();
                let poll = work.as_mut().poll(context);
                spent += began.elapsed();
                poll
            };
            if is_inline { timed_poll() } else { blocking(timed_poll) }
        })
        .await;

        match (was_quick, spent <= QUICK) {
            (false, true) => self.quick.insert(key, ()),
            (true, false) if is_small => drop(self.quick.remove(&key)),
            _ => {}
        }
        output
    }
}
