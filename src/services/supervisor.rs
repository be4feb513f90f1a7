//! Background tasks that are started again when they die.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use crate::adapters::threads;
use crate::model::error::Error;

const RESTART_DELAY: Duration = Duration::from_secs(1);

/// Its tasks end when it is dropped.
#[derive(Default)]
pub struct Supervisor {
    tasks: Mutex<JoinSet<()>>,
    /// How many tasks have died and are waiting for their restart.
    down: Arc<AtomicUsize>,
}

impl Supervisor {
    /// Runs a task that is meant never to end. `start` is called again, with the same subject, whenever it does.
    pub fn keep_running<T, F>(
        &self,
        name: &'static str,
        subject: Arc<T>,
        start: impl Fn(Arc<T>) -> F + Send + Sync + 'static,
    ) where
        T: Send + Sync + 'static,
        F: Future<Output = ()> + Send,
    {
        let down = self.down.clone();
        self.tasks.lock().spawn(async move {
            loop {
                let life = threads::catching_panics(async {
                    start(subject.clone()).await;
                    Err::<(), _>(Error::bug("it returned"))
                });
                if let Err(error) = life.await {
                    tracing::error!(
                        task = name,
                        cause = error.message,
                        "a background task died, and will be restarted"
                    );
                }
                down.fetch_add(1, Ordering::Relaxed);
                tokio::time::sleep(RESTART_DELAY).await;
                down.fetch_sub(1, Ordering::Relaxed);
            }
        });
    }

    /// A task that dies again at each restart keeps this false.
    pub fn is_healthy(&self) -> bool {
        self.down.load(Ordering::Relaxed) == 0
    }

    pub async fn stop(&self) {
        let mut tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.shutdown().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn until(holds: impl Fn() -> bool) {
        let wait = async {
            while !holds() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
    }

    #[tokio::test]
    async fn a_task_that_panics_or_returns_is_unhealthy_until_its_restart() {
        let supervisor = Supervisor::default();
        let starts = Arc::new(AtomicUsize::new(0));
        supervisor.keep_running("test", starts.clone(), async |starts| match starts.fetch_add(1, Ordering::Relaxed) {
            0 => panic!("on purpose"),
            1 => {}
            _ => std::future::pending().await,
        });
        until(|| !supervisor.is_healthy()).await;
        until(|| starts.load(Ordering::Relaxed) == 3).await;
        assert!(supervisor.is_healthy());
    }
}
