//! The one kind of lease: the sole right to do something that can't be taken back, such as sending a message.
//!
//! Its holder renews it for as long as it lives. So it lapses only if the holder dies, freezes or loses the store.

use std::time::Duration;

use tokio::task::AbortHandle;

use super::database::{Statement, sql};
use super::{Result, Store};
use crate::adapters::system;
use crate::model::ids::RunId;

const LIFETIME: Duration = Duration::from_secs(10);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
/// How often to look whether someone else's lease has ended.
const POLL: Duration = Duration::from_millis(25);

/// What a lease is on.
#[derive(Clone, PartialEq)]
pub enum Leased {
    /// While it is held, nobody else changes the run.
    Run(RunId),
    /// The run that the `idempotencyKey` with this hash is about to start.
    Start(String),
    /// While it is held, nobody else saves a note of this owner's.
    Notes(String),
    /// Telling the outside world about this subject.
    News(String),
}

/// One that is dropped without being released lapses.
pub struct Lease {
    pub on: Leased,
    holder: String,
    renewal: AbortHandle,
}

impl Leased {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Run(id) => format!("run {id}"),
            Self::Start(hash) => format!("start {hash}"),
            Self::Notes(owner) => format!("notes {owner}"),
            Self::News(subject) => format!("news {subject}"),
        }
    }

    fn take(&self, holder: &str) -> Statement {
        let upsert = "INSERT INTO leases (name, holder, ends_at) VALUES (?1, ?2, ?3) \
                      ON CONFLICT (name) DO UPDATE SET holder = ?2, ends_at = ?3 WHERE leases.ends_at <= ?4";
        sql!(upsert, &self.name(), holder, system::after(LIFETIME), system::now()).guard()
    }

    fn give_up(&self, holder: &str) -> Statement {
        sql!("DELETE FROM leases WHERE name = ?1 AND holder = ?2", &self.name(), holder)
    }

    /// Holds a transaction back while someone has the lease. On PostgreSQL, other such transactions wait for its end.
    pub(super) fn for_one_transaction(&self) -> [Statement; 2] {
        [self.take(""), self.give_up("")]
    }
}

impl Lease {
    pub(super) fn release(&self) -> Statement {
        self.on.give_up(&self.holder)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

impl Store {
    /// Nothing while someone else holds it.
    pub async fn try_lease(&self, on: &Leased) -> Result<Option<Lease>> {
        let holder = uuid::Uuid::new_v4().to_string();
        if !self.database.transact(vec![on.take(&holder)]).await? {
            return Ok(None);
        }
        let renewal = tokio::spawn(self.clone().keep_renewing(on.name(), holder.clone())).abort_handle();
        Ok(Some(Lease { on: on.clone(), holder, renewal }))
    }

    /// Waits for as long as someone else holds it.
    pub async fn lease(&self, on: &Leased) -> Result<Lease> {
        loop {
            match self.try_lease(on).await? {
                Some(lease) => return Ok(lease),
                None => self.wait_for_others(on, &[]).await?,
            }
        }
    }

    /// Returns once nobody holds it, other than by one of the caller's own leases.
    pub async fn wait_for_others(&self, on: &Leased, own: &[Lease]) -> Result<()> {
        let holder = own.iter().find(|lease| lease.on == *on).map_or("", |lease| &lease.holder);
        let select = "SELECT holder FROM leases WHERE name = ?1 AND holder <> ?2 AND ends_at > ?3";
        while !self.database.lookup(sql!(select, &on.name(), holder, system::now())).await?.is_empty() {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// If this fails, the store has logged why, and the lease lapses.
    pub async fn release(&self, lease: Lease) {
        self.database.transact(vec![lease.release()]).await.ok();
    }

    async fn keep_renewing(self, name: String, holder: String) {
        loop {
            tokio::time::sleep(RENEWAL_INTERVAL).await;
            let update = "UPDATE leases SET ends_at = ?3 WHERE name = ?1 AND holder = ?2";
            // After a failure, the next try may still be in time.
            self.database.transact(vec![sql!(update, &name, &holder, system::after(LIFETIME))]).await.ok();
        }
    }
}
