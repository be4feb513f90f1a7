//! The audit log's page.

use axum::extract::Query;
use serde::Deserialize;
use serde_json::json;

use super::page::{Page, Shown};
use super::visitor::SignedIn;
use crate::services::api::ReadAudit;

const ENTRIES_PER_PAGE: usize = 100;

#[derive(Deserialize)]
pub struct Position {
    #[serde(default)]
    offset: u32,
}

pub async fn show(user: SignedIn, Query(Position { offset }): Query<Position>) -> Shown {
    let audit =
        user.call(ReadAudit { since: None, limit: Some(ENTRIES_PER_PAGE), offset: Some(offset as usize) }).await?;
    Ok(Page::new("audit.html", json!({"audit": audit, "offset": offset, "perPage": ENTRIES_PER_PAGE})))
}
