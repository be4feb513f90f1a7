//! Room that callers share. Nobody holds more than is still free, so whatever some take, others find room.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Room(Arc<Mutex<Holdings>>);

struct Holdings {
    free: usize,
    by_holder: HashMap<String, usize>,
}

/// What one request holds, until it is dropped.
pub struct Share {
    holdings: Arc<Mutex<Holdings>>,
    holder: String,
    units: usize,
}

impl Room {
    /// One who is alone gets half of these.
    pub fn new(units: usize) -> Self {
        Self(Arc::new(Mutex::new(Holdings { free: units, by_holder: HashMap::new() })))
    }

    /// One unit.
    pub fn take(&self, holder: &str) -> Option<Share> {
        Share { holdings: self.0.clone(), holder: holder.to_owned(), units: 0 }.grown_to(1)
    }
}

impl Share {
    pub fn grown_to(mut self, units: usize) -> Option<Self> {
        let more = units.saturating_sub(self.units);
        if more > 0 {
            let Holdings { free, by_holder } = &mut *self.holdings.lock();
            let held = by_holder.get(&self.holder).unwrap_or(&0) + more;
            *free = free.checked_sub(more).filter(|left| held <= *left)?;
            by_holder.insert(self.holder.clone(), held);
        }
        self.units += more;
        Some(self)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let Holdings { free, by_holder } = &mut *self.holdings.lock();
        *free += self.units;
        match by_holder.get_mut(&self.holder) {
            Some(held) if *held > self.units => *held -= self.units,
            _ => drop(by_holder.remove(&self.holder)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_holder_leaves_as_much_as_it_takes_and_gives_all_back() {
        let room = Room::new(64);
        let take_all = |holder| std::iter::from_fn(|| room.take(holder)).collect::<Vec<_>>();
        let held = ["a", "b", "c"].map(take_all);
        assert_eq!(held.each_ref().map(Vec::len), [32, 16, 8]);
        assert!(room.take("d").unwrap().grown_to(5).is_none());
        drop(held);
        assert_eq!(take_all("d").len(), 32);
    }
}
