//! Tells the outside world each piece of news once, across restarts and replicas.
//!
//! The store has the last news of each subject. Whoever has other news leases the subject, tells it, and records it. So it
//! is told twice only if a crash falls between those last two.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::adapters::store::{Leased, Store};
use crate::model::error::{Error, Result};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Teller {
    store: Store,
    failures: Mutex<HashMap<String, Failure>>,
}

#[derive(Clone)]
struct Failure {
    news: String,
    error: Error,
    at: Instant,
    pause: Duration,
}

impl Teller {
    pub fn new(store: Store) -> Self {
        Self { store, failures: Mutex::default() }
    }

    /// Does the telling unless the subject has this news already, or another process is at it. After a failure, the same
    /// news gives the same error for a pause, which doubles each time.
    pub async fn tell(&self, subject: &str, news: &str, telling: impl Future<Output = Result<()>>) -> Result<()> {
        if self.has_told(subject, news).await? {
            return Ok(());
        }
        let last = self.failures.lock().get(subject).filter(|failure| failure.news == news).cloned();
        if let Some(failure) = last.as_ref().filter(|failure| failure.at.elapsed() < failure.pause) {
            return Err(failure.error.clone());
        }
        let Some(lease) = self.store.try_lease(&Leased::News(subject.to_owned())).await? else { return Ok(()) };
        let told: Result<()> = async {
            if !self.has_told(subject, news).await? {
                telling.await?;
                self.store.set_told(subject, news).await?;
            }
            Ok(())
        }
        .await;
        self.store.release(lease).await;
        let Err(error) = told else {
            self.failures.lock().remove(subject);
            return Ok(());
        };
        let pause = last.map_or(FIRST_PAUSE, |failure| (2 * failure.pause).min(LONGEST_PAUSE));
        let failure = Failure { news: news.to_owned(), error: error.clone(), at: Instant::now(), pause };
        self.failures.lock().insert(subject.to_owned(), failure);
        Err(error)
    }

    pub async fn has_told(&self, subject: &str, news: &str) -> Result<bool> {
        Ok(self.store.told(subject).await?.as_deref() == Some(news))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn news_is_told_once_and_not_while_another_process_tells_it() {
        let store = Store::scratch().unwrap();
        let (one, other) = (Teller::new(store.clone()), Teller::new(store));
        let told = AtomicUsize::new(0);
        let count = async || Ok(_ = told.fetch_add(1, Ordering::Relaxed));
        one.tell("door", "open", other.tell("door", "open", count())).await.unwrap();
        other.tell("door", "open", count()).await.unwrap();
        assert_eq!(told.load(Ordering::Relaxed), 0);
        other.tell("door", "shut", count()).await.unwrap();
        assert_eq!(told.load(Ordering::Relaxed), 1);
    }

    #[tokio::test]
    async fn a_failure_holds_back_only_the_same_news() {
        let teller = Teller::new(Store::scratch().unwrap());
        teller.tell("door", "open", async { Err(Error::unavailable("down")) }).await.unwrap_err();
        teller.failures.lock().values_mut().for_each(|failure| failure.pause = LONGEST_PAUSE);
        assert_eq!(teller.tell("door", "open", async { Ok(()) }).await.unwrap_err().message, "down");
        teller.tell("door", "shut", async { Ok(()) }).await.unwrap();
        assert_eq!(teller.store.told("door").await.unwrap().as_deref(), Some("shut"));
    }
}
