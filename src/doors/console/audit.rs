//! The audit log's page.

use super::page::Window;
use super::prelude::*;
use crate::services::api::ReadAudit;

const ENTRIES_PER_PAGE: usize = 100;

pub async fn show(user: SignedIn, Query(Window { offset }): Query<Window>) -> Shown {
    let audit =
        user.call(ReadAudit { since: None, limit: Some(ENTRIES_PER_PAGE), offset: Some(offset as usize) }).await?;
    Ok(Page::new("audit.html", json!({"audit": audit, "offset": offset, "perPage": ENTRIES_PER_PAGE})))
}
