//! Notices commits that are made in the served repository itself.

use std::sync::Arc;
use std::time::Duration;

use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::Deployer;

impl Deployer {
    /// Deploys whenever a branch file or the packed refs change, and at every interval as a net under that.
    pub async fn watch(self: Arc<Self>, interval: Duration) {
        let changed = Arc::new(Notify::new());
        let _watcher = self.watcher(changed.clone()).inspect_err(|error| {
            tracing::warn!(%error, "can't watch the repository, so new commits wait for the poll or the next `start`");
        });
        loop {
            self.refresh().await;
            let _ = tokio::time::timeout(interval, changed.notified()).await;
        }
    }

    fn watcher(&self, changed: Arc<Notify>) -> notify::Result<impl Watcher + use<>> {
        let git_dir = self.repo().git_dir();
        let watched =
            [git_dir.join(crate::adapters::git::branch_ref(&self.settings().branch)), git_dir.join("packed-refs")];
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Reading the branch is an event too, and must not cause another read.
            let matters =
                |event: notify::Event| !event.kind.is_access() && event.paths.iter().any(|path| watched.contains(path));
            if event.map_or(true, matters) {
                changed.notify_one();
            }
        })?;
        watcher.watch(git_dir, RecursiveMode::NonRecursive)?;
        watcher.watch(&git_dir.join("refs/heads"), RecursiveMode::Recursive)?;
        Ok(watcher)
    }
}
