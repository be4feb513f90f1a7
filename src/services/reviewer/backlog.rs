//! The pull requests that wait for a review. They are taken one at a time, but one that is slow holds up no other.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Duration;

use tokio::task::{Id, JoinSet};
use tokio::time::Instant;

use crate::adapters::forge::PullRequest;
use crate::model::error::{Error, Result};
use crate::model::words;

/// After this long, the next review starts beside one.
const SLOW: Duration = Duration::from_secs(1);
/// After this long, the log and the status say that reviews are behind.
const LATE: Duration = Duration::from_secs(5);
/// Each may take as much memory as a commit.
const MOST_AT_ONCE: usize = 3;

#[derive(Default)]
pub struct Backlog {
    waiting: VecDeque<PullRequest>,
    tasks: JoinSet<Result<()>>,
    under_way: HashMap<Id, Review>,
    /// By their URLs, why reviews that are still due have failed.
    failures: BTreeMap<String, String>,
    busy_since: Option<Instant>,
}

struct Review {
    url: String,
    began: Instant,
    is_logged: bool,
}

impl Backlog {
    /// Takes each with whether its head has had a verdict. One that hasn't comes before one whose base has only moved,
    /// and then the newest comes first.
    pub fn replace(&mut self, mut due: Vec<(bool, PullRequest)>) {
        due.sort_by_key(|(has_a_verdict, request)| (*has_a_verdict, std::cmp::Reverse(request.number)));
        self.waiting = due.into_iter().map(|(_, request)| request).collect();
        let urls: HashSet<&String> = self.waiting.iter().map(|request| &request.url).collect();
        self.failures.retain(|url, _| urls.contains(url));
    }

    pub fn start_next<F: Future<Output = Result<()>> + Send + 'static>(&mut self, review: impl Fn(PullRequest) -> F) {
        let has_room =
            self.under_way.len() < MOST_AT_ONCE && self.under_way.values().all(|it| it.began.elapsed() >= SLOW);
        let is_free = |request: &PullRequest| self.under_way.values().all(|it| it.url != request.url);
        let next = self.waiting.iter().position(is_free).filter(|_| has_room);
        if let Some(request) = next.and_then(|position| self.waiting.remove(position)) {
            let started = Review { url: request.url.clone(), began: Instant::now(), is_logged: false };
            self.under_way.insert(self.tasks.spawn(review(request)).id(), started);
        }
        self.busy_since = (!self.under_way.is_empty()).then(|| self.busy_since.unwrap_or_else(Instant::now));
    }

    /// Returns when a review has ended or may have become slow, and never while none is under way.
    pub async fn progress(&mut self) {
        let (id, result) = match tokio::time::timeout(SLOW, self.tasks.join_next_with_id()).await {
            Ok(None) => return std::future::pending().await,
            Ok(Some(Ok(ended))) => ended,
            Ok(Some(Err(lost))) => (lost.id(), Err(Error::bug(lost.to_string()))),
            Err(_) => {
                for review in self.under_way.values_mut().filter(|it| !it.is_logged && it.began.elapsed() >= LATE) {
                    tracing::warn!(url = review.url, "the review of a pull request is slow");
                    review.is_logged = true;
                }
                return;
            }
        };
        let Some(Review { url, .. }) = self.under_way.remove(&id) else { return };
        match result {
            Ok(()) => self.failures.remove(&url),
            Err(error) => self.failures.insert(url, error.one_line()),
        };
    }

    pub fn failure(&self) -> Option<String> {
        self.failures.first_key_value().map(|(url, cause)| format!("{url}: {cause}"))
    }

    /// How far behind the reviews are, once that is worth saying.
    pub fn delay(&self) -> Option<String> {
        self.busy_since.filter(|since| since.elapsed() >= LATE)?;
        let slow = self.under_way.values().filter(|it| it.began.elapsed() >= LATE).min_by_key(|it| it.began);
        let slow = slow.map(|review| format!("; {} is slow", review.url)).unwrap_or_default();
        let count = words::count(self.waiting.len() + self.under_way.len(), "pull request");
        Some(format!("reviews are behind by {count}{slow}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_newest_goes_first_and_one_that_never_ends_holds_up_no_other_and_is_named() {
        let mut backlog = Backlog::default();
        backlog.replace(
            [(false, 1), (true, 4), (false, 2), (false, 3)].map(|(old, n)| (old, PullRequest::numbered(n))).into(),
        );
        let started = std::cell::RefCell::new(Vec::new());
        for _ in 0..10 {
            backlog.start_next(|request| {
                started.borrow_mut().push(request.number);
                async move { if request.number == 3 { std::future::pending().await } else { Ok(()) } }
            });
            backlog.progress().await;
        }
        assert_eq!(started.take(), [3, 2, 1, 4]);
        assert_eq!(backlog.delay().unwrap(), "reviews are behind by 1 pull request; pulls/3 is slow");
    }
}
