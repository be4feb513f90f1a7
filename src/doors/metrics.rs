//! Prometheus metrics. Calls are counted as they happen; the rest is read when it is scraped.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::adapters::store::RunFilter;
use crate::services::access::Caller;
use crate::services::app::App;
use crate::services::error::{Error, Result};
use crate::services::system;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    calls: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
    pub overloads: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let seconds =
            Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))) as fn() -> _);
        Self { calls: Family::default(), seconds, overloads: Counter::default() }
    }
}

impl Metrics {
    pub fn count_call(&self, tool: &'static str, failed: bool, took: Duration) {
        self.calls.get_or_create(&[("tool", tool), ("outcome", if failed { "error" } else { "ok" })]).inc();
        self.seconds.get_or_create(&[("tool", tool)]).observe(took.as_secs_f64());
    }

    pub async fn text(&self, app: &App) -> Result<String> {
        let mut registry = Registry::with_prefix("flowpin");
        registry.register("tool_calls", "MCP tool calls", self.calls.clone());
        registry.register("tool_call_seconds", "Time to answer a tool call", self.seconds.clone());
        registry.register("overloads", "Requests turned away under load", self.overloads.clone());

        let live = app.deployer.live().await;
        let commits = Family::<Labels<1>, Counter>::default();
        for (verdict, refused) in [("accepted", false), ("refused", true)] {
            let count = live.ledger.records().iter().filter(|record| record.refusal().is_some() == refused).count();
            commits.get_or_create(&[("verdict", verdict)]).inc_by(count as u64);
        }
        registry.register("commits", "Commits in the deploy log", commits);

        let count = async |waiting| {
            let filter = RunFilter { waiting, ..RunFilter::open() };
            app.runs.count(&Caller::local(), filter).await.ok().map(|counts| counts.values().sum::<usize>() as i64)
        };
        let (open, waiting) = (count(false).await, count(true).await);
        let deployed = live.deployed.as_ref();
        let fetched = app.deployer.settings().mirror.then(|| app.deployer.fetches().last_success).flatten();
        for (name, help, value) in [
            (
                "tip_live",
                "1 while the tip is the deployed commit",
                Some(deployed.is_some_and(|it| Some(it.commit) == live.tip).into()),
            ),
            ("workflows", "Deployed workflows", Some(deployed.map_or(0, |it| it.catalog.workflows().count() as i64))),
            ("open_runs", "Runs that have not ended", open),
            ("waiting_runs", "Runs that wait for a person", waiting),
            ("fetch_age_seconds", "Time since the last good fetch", fetched.map(|at| (system::now() - at) / 1000)),
        ] {
            if let Some(value) = value {
                let gauge = Gauge::<i64>::default();
                gauge.set(value);
                registry.register(name, help, gauge);
            }
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .map_err(|error| Error::unavailable(error.to_string()))?;
        Ok(text)
    }
}
