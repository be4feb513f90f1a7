//! The home page: what waits for a person, and what is deployed.

use axum::Extension;
use axum::extract::State;
use serde_json::json;

use super::page::{Page, Shown};
use super::{Services, compare};
use crate::adapters::store::{RunFilter, Scope};
use crate::services::access::Caller;
use crate::services::deploy::status::LoggedDeploy;

const LISTED_RUNS: usize = 10;
const LISTED_DEPLOYS: usize = 6;

pub async fn show(State(app): Services, Extension(caller): Extension<Caller>) -> Shown {
    let waiting = RunFilter { waiting: true, ..RunFilter::open() };
    let mut data = json!({
        "waiting": app.runs.list(&caller, waiting, LISTED_RUNS, 0).await?,
        "recent": app.runs.list(&caller, RunFilter::default(), LISTED_RUNS, 0).await?,
    });
    if caller.scope >= Scope::Author {
        let live = app.deployer.live().await;
        // One more than is listed, for the last to be compared with.
        let deploys = live.ledger.chain().iter().rev().take(LISTED_DEPLOYS + 1);
        data["deployment"] = json!({
            "status": app.deployer.status(&live),
            "deploys": deploys.map(|record| LoggedDeploy::from(&**record)).collect::<Vec<_>>(),
            "listedDeploys": LISTED_DEPLOYS,
            "openRuns": app.runs.count(&caller, RunFilter::open()).await?,
            "proposals": compare::proposals(&app).await?,
        });
    }
    Ok(Page::new("home.html", data))
}
