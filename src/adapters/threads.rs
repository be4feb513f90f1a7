//! Keeping slow work from holding up other requests.
//!
//! A daemon answers on as many async threads as it has cores, so a few long computations could stop everything.

use std::any::Any;
use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::FutureExt;
use tokio::runtime::{Handle, RuntimeFlavor};

use crate::model::error::{Error, Result};

/// Runs work that blocks or computes for long, while a new thread takes over this one's other tasks.
pub fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        // A command that does one thing has no other task to hold up.
        _ => work(),
    }
}

/// [`blocking`], for all that a future does between its waits.
pub async fn heavy<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    poll_fn(|context| blocking(|| work.as_mut().poll(context))).await
}

/// Runs work that blocks on a thread of its own, so that the other futures of this very task go on.
pub async fn aside<T: Send + 'static, E: Into<Error> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::bug_in("work on a thread"))?.map_err(Into::into)
}

/// Turns a panic of the work into an error.
pub async fn catching_panics<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|payload| Err(panic_error(payload)))
}

pub fn panic_error(payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    Error::bug(format!("flowpin panicked: {}", text.unwrap_or("no message")))
}
