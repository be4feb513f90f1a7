//! Counting the work of a step, so that none can take all the time or memory. It is the same on every machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use super::value::{entries, items};

/// Counts work up to a limit. A unit takes some tens of nanoseconds, or keeps a few bytes. Clones count together.
#[derive(Clone, Debug)]
pub struct Meter {
    spent: Arc<AtomicUsize>,
    limit: usize,
}

impl Meter {
    pub fn new(limit: usize) -> Self {
        Self { spent: Arc::default(), limit }
    }

    /// For a part of this one's work, which may take so much more.
    pub fn part(&self, limit: usize) -> Self {
        Self { spent: self.spent.clone(), limit: self.limit.min(self.spent().saturating_add(limit)) }
    }

    /// Whether the work may be done.
    pub fn afford(&self, units: usize) -> bool {
        self.spent.fetch_add(units, Ordering::Relaxed).saturating_add(units) <= self.limit
    }

    /// Whether the value may be copied or compared. Past the limit, it isn't even measured.
    pub fn afford_value(&self, value: &Value) -> bool {
        !self.is_exhausted() && self.afford(to_read(value))
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent() > self.limit
    }

    pub fn spent(&self) -> usize {
        self.spent.load(Ordering::Relaxed)
    }
}

/// The work of copying or comparing a value.
pub fn to_read(value: &Value) -> usize {
    let fields = entries(value).map(|(key, field)| 4 + to_scan(key.len()) + to_read(field));
    4 + to_scan(value.as_str().map_or(0, str::len)) + fields.chain(items(value).iter().map(to_read)).sum::<usize>()
}

/// The work of copying or searching a text of this length.
pub fn to_scan(bytes: usize) -> usize {
    bytes / 32
}

/// The work of keeping a text for as long as the step or the scenario lasts.
pub fn to_keep(bytes: usize) -> usize {
    4 + bytes / 4
}
