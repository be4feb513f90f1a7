//! The list of playbooks, and the page of one.

use axum::Extension;
use axum::extract::{Path, State};
use serde_json::json;

use super::page::{Page, Shown};
use super::{Services, markdown};
use crate::adapters::store::Scope;
use crate::model::workflow::names;
use crate::services::access::Caller;
use crate::services::deploy::ledger::Unit;
use crate::services::system::blocking;

pub async fn list(State(app): Services, Extension(caller): Extension<Caller>) -> Shown {
    caller.require(Scope::Author, "listing the playbooks")?;
    Ok(Page::new("playbooks.html", json!({"playbooks": app.deployer.live().await.playbooks()})))
}

pub async fn show(State(app): Services, Extension(caller): Extension<Caller>, Path(spec): Path<String>) -> Shown {
    caller.require(Scope::Author, "reading a playbook")?;
    let spec = names::playbook(&spec);
    let (name, pin) = spec.split_once('@').map_or((spec, None), |(name, pin)| (name, Some(pin)));
    let live = app.deployer.live().await;
    let found = app.deployer.find_playbook(&live, name, pin, &caller).await?;
    let body = found.body.clone();
    let data = json!({
        "id": name,
        "pin": pin,
        "version": found.version,
        "commit": found.commit.to_string(),
        "description": found.description,
        "html": blocking(move || Ok(markdown::html(&body))).await?,
        "source": found.body,
        "usedBy": found.used_by,
        "releases": live.ledger.releases(Some(&Unit::playbook(name))),
    });
    Ok(Page::new("playbook.html", data))
}
