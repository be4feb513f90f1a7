//! The ledger's records, and the branch and the folder that they are about.

use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::{json, sql};
use super::{Error, Result, Store, audit, damaged};
use crate::model::audit::Audited;

const BRANCH: &str = "branch";
const PROJECT: &str = "project";

impl Store {
    /// The first records, without a wait. Only SQLite can give any that way.
    pub fn first_of_ledger<T: DeserializeOwned>(&self, count: usize) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let reading = self.database.lookup(sql!("SELECT body FROM ledger WHERE seq < ?1 ORDER BY seq", count));
        let rows = reading.now_or_never().ok_or(Error::Busy)??;
        if rows.len() < count {
            return Err(damaged("the ledger has lost records"));
        }
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// The records after the first `known`.
    pub async fn ledger<T: DeserializeOwned>(&self, known: usize) -> Result<Vec<T>> {
        let statement = sql!("SELECT body FROM ledger WHERE seq >= ?1 ORDER BY seq", known);
        let rows = if known == 0 { self.database.scan(statement).await } else { self.database.lookup(statement).await };
        rows?.iter().map(|row| row.json(0)).collect()
    }

    pub async fn has_records_after(&self, known: usize) -> Result<bool> {
        Ok(!self.database.lookup(sql!("SELECT seq FROM ledger WHERE seq >= ?1 LIMIT 1", known)).await?.is_empty())
    }

    /// Appends records about a branch to a ledger of `known` records, and audits the acts in their commits. The
    /// first append records the branch.
    ///
    /// Gives `false` where someone else has appended first, or where the ledger is about another branch.
    pub async fn append_ledger(
        &self,
        branch: &str,
        known: usize,
        records: &[impl Serialize],
        acts: &[Audited],
    ) -> Result<bool> {
        let same_branch = "INSERT INTO meta (name, body) VALUES (?1, ?2) \
                           ON CONFLICT (name) DO UPDATE SET body = ?2 WHERE meta.body = ?2";
        let mut statements = vec![sql!(same_branch, BRANCH, branch).guard()];
        for (seq, record) in (known..).zip(records) {
            let insert = "INSERT INTO ledger (seq, body) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            statements.push(sql!(insert, seq, json(record)?).guard());
        }
        for act in acts {
            statements.push(audit::insert_unless_known(act)?);
        }
        self.database.transact(statements).await
    }

    pub async fn deploy_branch(&self) -> Result<Option<String>> {
        self.meta(BRANCH).await
    }

    /// Records the branch unless one is recorded, and gives whether it is now the recorded one.
    pub async fn claim_deploy_branch(&self, branch: &str) -> Result<bool> {
        // A restart writes nothing here, so a store that takes no writes doesn't keep the daemon down.
        match self.deploy_branch().await? {
            Some(recorded) => Ok(recorded == branch),
            None => self.append_ledger(branch, 0, &[(); 0], &[]).await,
        }
    }

    /// The folder of the repository that the ledger is about, once it is about one. Without a record, that is the top.
    pub async fn project(&self) -> Result<Option<String>> {
        match self.meta(PROJECT).await? {
            _ if !self.has_records_after(0).await? => Ok(None),
            recorded => Ok(Some(recorded.unwrap_or_else(|| ".".to_owned()))),
        }
    }

    pub async fn set_project(&self, path: &str) -> Result<()> {
        self.set_meta(PROJECT, path).await
    }

    pub async fn move_deploy_branch(&self, branch: &str) -> Result<()> {
        self.set_meta(BRANCH, branch).await
    }
}
