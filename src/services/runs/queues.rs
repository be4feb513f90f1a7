//! Lines up the calls of this process that want to change the same run, which would otherwise compute in vain.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::adapters::store::Leased;

#[derive(Default)]
pub struct Queues(Mutex<HashMap<Leased, Weak<tokio::sync::Mutex<()>>>>);

/// The next call's turn comes when this is dropped.
pub struct Place<'a> {
    queues: &'a Queues,
    subject: Leased,
    guard: Option<OwnedMutexGuard<()>>,
}

impl Queues {
    pub async fn enter(&self, subject: &Leased) -> Place<'_> {
        let mutex = {
            let mut queues = self.0.lock();
            let mutex = queues.get(subject).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(subject.clone(), Arc::downgrade(&mutex));
            mutex
        };
        // The place exists before the wait, so that its queue is also removed when the wait is cut short.
        let mut place = Place { queues: self, subject: subject.clone(), guard: None };
        place.guard = Some(mutex.lock_owned().await);
        place
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.guard = None;
        let mut queues = self.queues.0.lock();
        if queues.get(&self.subject).is_some_and(|mutex| mutex.strong_count() == 0) {
            queues.remove(&self.subject);
        }
    }
}
