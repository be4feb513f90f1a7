//! Asking the forge about the status that a run waits for.
//!
//! Such a run stays due for as long as it waits, and the timer's task for it pauses between two looks. So only news
//! is stored, and any replica or restart carries on where another left off.

use std::time::Duration;

use super::Runs;
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::engine::{Awaited, Wait};
use crate::model::error::{Error, Result};
use crate::model::evidence::Observation;
use crate::model::evidence::status::{self, Check, StatusQuery};
use crate::model::run::{EventKind, Run};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Runs {
    /// Does nothing for a run that waits for no status. Otherwise it gives the time until the next look.
    pub(super) async fn look_at_status(&self, run: &Run) -> Result<Option<Duration>> {
        let Some(wait @ Wait { awaited: Awaited::Status { query, .. }, observed: None, .. }) = &run.state.wait else {
            return Ok(None);
        };
        let found = match &self.deploy.site.forge {
            Some(forge) => forge.checks(query).await,
            None if self.serves_http => Err(Error::unavailable("the daemon no longer has `--forge`")),
            // The daemon beside this process has the forge's token.
            None => return Ok(Some(pause(wait))),
        };

        let now = self.amend(&Caller::flowpin(), &run.id, |run| Ok(note(run, query, &found))).await?.run;
        Ok(now.state.wait.as_ref().filter(|wait| !wait.is_over() && now.attempt == run.attempt).map(pause))
    }
}

/// A tenth of the time waited so far, so that a quick build is seen soon and a slow one costs few requests.
fn pause(wait: &Wait) -> Duration {
    let (now, millis) = (system::now(), |span: i64| Duration::from_millis(span.max(0).unsigned_abs()));
    let pause = (millis(now.saturating_sub(wait.until.unwrap_or(now))) / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    wait.deadline.map_or(pause, |deadline| pause.min(millis(deadline.saturating_sub(now))))
}

/// Puts what the forge has said into the wait. Gives nothing if that is no news.
fn note(run: &mut Run, asked: &StatusQuery, found: &Result<Vec<Check>>) -> Option<EventKind> {
    let wait = run.state.wait.as_mut().filter(|wait| !wait.is_over())?;
    let Awaited::Status { query, checks, trouble } = &mut wait.awaited else { return None };
    let news = match found {
        Ok(found) => (query.pick(found), None),
        Err(error) => (checks.clone(), Some(error.one_line())),
    };
    if query != asked || (&news.0, &news.1) == (checks, trouble) {
        return None;
    }
    (*checks, *trouble) = news.clone();
    let (checks, trouble) = news;
    if status::conclusion(&checks).is_some() {
        wait.end(Some(Observation::Status(checks.clone())), system::now());
    }
    Some(EventKind::Polled { query: asked.clone(), checks, trouble })
}
