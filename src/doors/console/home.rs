//! The home page: what waits for a person, and what is deployed.

use super::prelude::*;
use crate::services::api::{CountRuns, GetOverview, ListProposals, ListRuns, RunSelection};

const LISTED_RUNS: usize = 10;
const LISTED_PROPOSALS: usize = 10;
const LISTED_DEPLOYS: usize = 6;

pub async fn show(user: SignedIn) -> Shown {
    let newest = |selection| user.call(ListRuns { selection, limit: Some(LISTED_RUNS), offset: None });
    let mut data = json!({
        "waiting": newest(RunSelection { waiting: true, ..RunSelection::default() }).await?,
        "recent": newest(RunSelection::default()).await?,
    });
    // One more than is listed, for the last to be compared with.
    let overview = GetOverview { deploys: LISTED_DEPLOYS + 1 };
    if user.permit(&overview).is_ok() {
        let overview = user.call(overview).await?;
        data["deployment"] = json!({
            "halts": overview.status.halts().collect::<Vec<_>>(),
            "status": overview.status,
            "deploys": overview.deploys,
            "listedDeploys": LISTED_DEPLOYS,
            "openRuns": user.call(CountRuns(RunSelection::open())).await?,
            "proposals": user.call(ListProposals { limit: Some(LISTED_PROPOSALS + 1) }).await?.proposals,
            "listedProposals": LISTED_PROPOSALS,
        });
    }
    Ok(Page::new("home.html", data))
}
