//! Who decided or changed what: decisions, rewinds, handovers, stops, migrations, rollbacks, prunes and tokens.

use crate::adapters::system;
use crate::model::audit::{Act, AuditEntry, Audited};
use crate::services::api::prelude::*;

#[derive(Default, Serialize, Deserialize)]
pub struct ReadAudit {
    pub since: Option<jiff::Timestamp>,
    /// Both count from the newest entry.
    pub limit: Option<usize>,
    pub offset: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Audit {
    /// Oldest first.
    pub entries: Vec<AuditEntry>,
    pub total: usize,
}

/// The record of something that the caller does now.
pub(super) fn audited(caller: &Caller, act: Act) -> Audited {
    Audited::OfSite { at: system::now(), by: caller.principal.name.clone(), act }
}

impl Remote for ReadAudit {
    const NAME: &'static str = "audit";
}

impl Operation for ReadAudit {
    type Output = Audit;
    const ACTION: &'static str = "reading the audit log";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Audit> {
        app.authoring.settle_audit().await?;
        let since = self.since.map_or(0, jiff::Timestamp::as_millisecond);
        let records = app.store.audit(since, self.limit.unwrap_or(usize::MAX), self.offset.unwrap_or(0)).await?;
        Ok(Audit {
            entries: records.into_iter().rev().map(AuditEntry::from).collect(),
            total: app.store.count_audit(since).await?,
        })
    }
}
