//! Whether another daemon uses the store.
//!
//! On SQLite each daemon holds a shared lock on a file, which the system releases however the daemon ends. PostgreSQL has
//! no such lock that works through a connection pooler, so there each daemon keeps changing one row.

use std::fs::{File, TryLockError};
use std::time::Duration;

use super::error::failed;
use super::{Result, Store};

const HEARTBEAT: &str = "heartbeat";
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(2);
/// Long enough for a running daemon to beat twice.
const LISTENING_TIME: Duration = Duration::from_secs(5);

/// One daemon's use of a store, which ends when this is dropped.
pub struct Presence {
    store: Store,
    lock: Option<File>,
}

impl Store {
    pub fn enter(&self) -> Result<Presence> {
        let open = |database: &std::path::Path| {
            let file = File::options().create(true).append(true).open(database.with_extension("daemons"))?;
            file.lock_shared().map(|()| file)
        };
        Ok(Presence { store: self.clone(), lock: self.file.as_deref().map(open).transpose().map_err(failed)? })
    }
}

impl Presence {
    /// Must be asked before [`stay`](Self::stay) begins.
    pub async fn is_alone(&self) -> Result<bool> {
        let Some(lock) = &self.lock else {
            let before = self.store.meta(HEARTBEAT).await?;
            tokio::time::sleep(LISTENING_TIME).await;
            return Ok(self.store.meta(HEARTBEAT).await? == before);
        };
        let is_alone = match lock.try_lock() {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(error)) => return Err(failed(error)),
        };
        lock.lock_shared().map_err(failed)?;
        Ok(is_alone)
    }

    /// Keeps the daemon visible to others. It never returns.
    pub async fn stay(&self) {
        if self.lock.is_some() {
            return std::future::pending().await;
        }
        loop {
            if let Err(error) = self.store.set_meta(HEARTBEAT, &uuid::Uuid::new_v4().to_string()).await {
                tracing::debug!(%error, "could not write the heartbeat");
            }
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
        }
    }
}
