//! The ledger as a process has it. After a start from the checkpoint that is only its head, until the past is asked for.

use std::sync::{Arc, OnceLock};

use crate::adapters::store::Store;
use crate::adapters::threads::blocking;
use crate::model::error::Result;
use crate::model::release::{Head, Ledger, Record};

pub struct Recorded {
    pub head: Head,
    store: Store,
    replayed: OnceLock<Arc<Ledger>>,
}

impl Recorded {
    /// The first records of the store, which the head stands for.
    pub fn behind(head: Head, store: Store) -> Arc<Self> {
        Arc::new(Self { head, store, replayed: OnceLock::new() })
    }

    pub fn replay(&self) -> Result<&Arc<Ledger>> {
        if let Some(ledger) = self.replayed.get() {
            return Ok(ledger);
        }
        let ledger = blocking(|| self.store.first_of_ledger(self.head.length).map(Ledger::from_iter))?;
        Ok(self.replayed.get_or_init(|| Arc::new(ledger)))
    }

    pub fn followed_by(self: &Arc<Self>, records: &[Arc<Record>]) -> Result<Arc<Self>> {
        if records.is_empty() {
            return Ok(self.clone());
        }
        let mut ledger = Ledger::clone(self.replay()?);
        records.iter().for_each(|record| ledger.push(record.clone()));
        Ok(Arc::new(Self { head: Head::of(&ledger), store: self.store.clone(), replayed: Arc::new(ledger).into() }))
    }
}
