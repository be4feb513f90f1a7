//! The one dispatcher. It checks access, keeps heavy work off the async threads, and finishes a write when the caller
//! hangs up.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use crate::adapters::git::Repo;
use crate::adapters::threads;
use crate::model::access::{Caller, Scope};
use crate::model::error::{Error, ErrorKind, Result};
use crate::services::app::{App, Needs, Overrides};
use crate::services::auth::Auth;
use crate::services::auth::grants::Ticket;
use crate::services::settings::Settings;

/// Heavy reads beyond these wait, which bounds their threads and their memory.
const HEAVY_READS_AT_ONCE: usize = 16;
/// A caller's further ones wait in a line of its own, so that they keep nobody else waiting.
const HEAVY_READS_OF_A_CALLER: usize = 8;

pub trait Operation: Sized + Send + 'static {
    type Output: Send + 'static;

    /// What the caller is doing, as the subject of a refusal: "rolling back".
    const ACTION: &'static str;
    /// The least scope that may ask. Whether a run is the caller's own is checked when it is loaded.
    const SCOPE: Scope;
    /// For reads of runs, of which an `approve` token finds only those that wait for it.
    const ALSO_FOR_APPROVERS: bool = false;
    const WORK: Work;
    const NEEDS: Needs = Needs::Store;

    /// For an operation whose scope depends on its input, or on the door.
    fn scope(&self, caller: &Caller) -> Scope {
        if Self::ALSO_FOR_APPROVERS && caller.is_approver() { Scope::Approve } else { Self::SCOPE }
    }

    /// For an operation that may be a dry run.
    fn work(&self) -> Work {
        Self::WORK
    }

    /// Only the dispatcher calls this, and other operations whose own scope covers this one's.
    fn perform(self, app: &App, caller: &Caller) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// An operation that is also `POST /api/<NAME>`, which `--server` calls. The JSON of its input and output is public.
pub trait Remote: Operation<Output: Serialize + DeserializeOwned> + Serialize + DeserializeOwned {
    const NAME: &'static str;
}

/// Heavy work may compute for long or block, for example on the git program.
#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Read,
    HeavyRead,
    Write,
    HeavyWrite,
}

impl Work {
    fn writes(self) -> bool {
        matches!(self, Self::Write | Self::HeavyWrite)
    }
}

/// All that a door has of the services.
#[derive(Clone)]
pub struct Api {
    app: Arc<App>,
    heavy_reads: Arc<Semaphore>,
    heavy_reads_by_caller: Arc<Mutex<HashMap<String, Arc<Semaphore>>>>,
}

impl Api {
    pub(in crate::services) fn new(app: Arc<App>) -> Self {
        Self { app, heavy_reads: Arc::new(Semaphore::new(HEAVY_READS_AT_ONCE)), heavy_reads_by_caller: Arc::default() }
    }

    /// Opens a repository for one operation, by someone who has access to its files.
    pub async fn call_in<O: Operation>(repo: Repo, overrides: &Overrides, operation: O) -> Result<O::Output> {
        let app = App::open(repo, overrides, O::NEEDS, operation.work().writes(), <_>::default()).await?;
        Self::new(Arc::new(app)).call(&Caller::local(), operation).await
    }

    pub fn settings(&self) -> &Settings {
        &self.app.settings
    }

    /// For all that comes before there is a caller.
    pub fn auth(&self) -> &Auth {
        &self.app.auth
    }

    /// What the secret of a short-lived URL allows.
    pub async fn redeem(&self, secret: String) -> Result<Ticket> {
        Ticket::redeem(&self.app.store, &self.app.auth, secret).await
    }

    /// Refuses a caller who may not ask for the operation. A door may check that ahead, before it offers one.
    pub fn permit<O: Operation>(&self, caller: &Caller, operation: &O) -> Result<()> {
        caller.require(operation.scope(caller), O::ACTION)
    }

    pub async fn call<O: Operation>(&self, caller: &Caller, operation: O) -> Result<O::Output> {
        self.permit(caller, &operation)?;
        let narrowed = (operation.scope(caller) != Scope::Approve).then(|| caller.without_approving());
        let caller = narrowed.as_deref().unwrap_or(caller);
        if !operation.work().writes() {
            return self.run(caller, operation).await;
        }
        // On a task of its own, a write isn't cut short when this future is dropped.
        let (api, caller) = (self.clone(), caller.clone());
        let write = tokio::spawn(async move { api.run(&caller, operation).await });
        write.await.map_err(|error| Error::unavailable("flowpin is stopping").caused_by(error))?
    }

    async fn turn_to_read(&self, caller: &Caller) -> impl Send {
        let new_line = || Arc::new(Semaphore::new(HEAVY_READS_OF_A_CALLER));
        let own =
            self.heavy_reads_by_caller.lock().entry(caller.principal.name.clone()).or_insert_with(new_line).clone();
        (own.acquire_owned().await, self.heavy_reads.acquire().await)
    }

    async fn run<O: Operation>(&self, caller: &Caller, operation: O) -> Result<O::Output> {
        let work = operation.work();
        let _turn = if work == Work::HeavyRead { Some(self.turn_to_read(caller).await) } else { None };
        let performing = Box::pin(operation.perform(&self.app, caller));
        let result = match work {
            Work::Read | Work::Write => threads::catching_panics(performing).await,
            Work::HeavyRead | Work::HeavyWrite => threads::catching_panics(threads::heavy(performing)).await,
        };
        if let Err(error @ Error { kind: ErrorKind::Internal, .. }) = &result {
            tracing::error!(cause = error.message, caller = caller.principal.name, "{} failed", O::ACTION);
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;
    use crate::adapters::git::Git;
    use crate::model::access::Principal;

    /// An operation that does what a test tells it to.
    struct Probe(Work, Box<dyn FnOnce() + Send>);

    impl Operation for Probe {
        type Output = ();
        const ACTION: &'static str = "probing";
        const SCOPE: Scope = Scope::Author;
        const WORK: Work = Work::Read;

        fn work(&self) -> Work {
            self.0
        }

        async fn perform(self, _: &App, _: &Caller) -> Result<()> {
            tokio::task::yield_now().await;
            self.1();
            Ok(())
        }
    }

    async fn api() -> (Api, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        Git::inside(folder.path()).args(["init", "--quiet"]).text().unwrap();
        let repo = Repo::discover(folder.path()).unwrap();
        let app = App::open(repo, &Overrides::default(), Needs::Store, false, <_>::default()).await.unwrap();
        (Api::new(Arc::new(app)), folder)
    }

    const PATIENCE: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn a_caller_without_the_scope_gets_nothing_done() {
        let (api, _folder) = api().await;
        let caller = Caller::from(Principal::machine("ci", Scope::Run));
        let error = api.call(&caller, Probe(Work::Write, Box::new(|| unreachable!()))).await.unwrap_err();
        assert_eq!(error.message, "probing needs the `author` scope, and this token has `run`");
    }

    #[tokio::test]
    async fn a_panic_is_an_internal_error_whatever_the_work() {
        let (api, _folder) = api().await;
        for work in [Work::Read, Work::HeavyRead, Work::Write, Work::HeavyWrite] {
            let error = api.call(&Caller::local(), Probe(work, Box::new(|| panic!("on purpose")))).await.unwrap_err();
            assert_eq!(error.kind, ErrorKind::Internal);
        }
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_write_is_finished_after_its_caller_hangs_up() {
        let (api, _folder) = api().await;
        let (hung_up, waiting) = mpsc::channel();
        let (done, finished) = mpsc::channel();
        let write = Probe(Work::HeavyWrite, Box::new(move || done.send(waiting.recv().is_ok()).unwrap()));
        assert!(api.call(&Caller::local(), write).now_or_never().is_none());
        hung_up.send(()).unwrap();
        assert_eq!(finished.recv_timeout(PATIENCE), Ok(true));
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn heavy_work_leaves_the_only_async_thread_to_others() {
        let (api, _folder) = api().await;
        let spawn = |probe| {
            let api = api.clone();
            tokio::spawn(async move { api.call(&Caller::local(), probe).await })
        };
        let (started, has_started) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let block = move || {
            started.send(()).unwrap();
            released.recv_timeout(PATIENCE).unwrap();
        };
        let heavy = spawn(Probe(Work::HeavyRead, Box::new(block)));
        has_started.recv().unwrap();
        spawn(Probe(Work::Read, Box::new(move || release.send(()).unwrap()))).await.unwrap().unwrap();
        heavy.await.unwrap().unwrap();
    }
}
