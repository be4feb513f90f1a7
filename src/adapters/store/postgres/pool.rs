//! The connections of one process.

use deadpool::managed::{self, Metrics, Object, PoolError, RecycleError, RecycleResult};

use super::connection::Connection;
use super::server::Server;
use crate::adapters::store::error::{Error, Result, failed};

const CONNECTIONS: usize = 16;

pub struct Pool(managed::Pool<Server>);

/// A connection in use. Unless it is given back it is closed, which undoes its transaction. So one that failed, or
/// whose call was cut short, never reaches another caller.
pub struct Loan {
    pub connection: Connection,
    slot: Object<Server>,
}

impl managed::Manager for Server {
    /// Empty while the connection is on loan.
    type Type = Option<Connection>;
    type Error = Error;

    async fn create(&self) -> Result<Self::Type> {
        // Boxed, so that the calls that find a connection don't carry a handshake's state around.
        Box::pin(Connection::open(self)).await.map(Some)
    }

    async fn recycle(&self, slot: &mut Self::Type, _: &Metrics) -> RecycleResult<Error> {
        match slot {
            Some(connection) if !connection.is_closed() => Ok(()),
            _ => Err(RecycleError::message("the connection is closed")),
        }
    }
}

impl Pool {
    pub fn new(server: Server) -> Result<Self> {
        managed::Pool::builder(server).max_size(CONNECTIONS).build().map(Self).map_err(failed)
    }

    pub async fn lend(&self) -> Result<Loan> {
        let mut slot = self.0.get().await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            other => failed(other),
        })?;
        let connection = slot.take().ok_or(Error::Busy)?;
        Ok(Loan { connection, slot })
    }
}

impl Loan {
    /// For a connection that has answered everything, and is in no transaction.
    pub fn give_back(mut self) {
        *self.slot = Some(self.connection);
    }
}
