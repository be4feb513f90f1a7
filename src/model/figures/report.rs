//! The figures as people and agents read them. Their JSON is public.

use crate::model::ids::NodeRef;
use crate::model::workflow::{Catalog, Workflow};
use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::intervals::{Estimate, Spread};
use super::tally::{Measure, NodeTally, Tally};
use super::{DAY_MILLIS, HOUR_MILLIS, UsageFigures};
use crate::model::graph::{Picture, Usage};
use crate::model::words;

/// With fewer ended runs on either side, the interval of a difference is not to be trusted.
const FEWEST_TO_COMPARE: i64 = 10;
/// With fewer runs, even their whole range holds the true median less often than 95 times in 100.
const FEWEST_FOR_A_MEDIAN: i64 = 6;
/// Two success rates that are known to lie this close are alike.
const ALIKE: f64 = 0.05;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VersionFigures {
    pub version: String,
    pub runs: i64,
    pub succeeded: i64,
    #[serde(default)]
    pub evidence: EvidenceFigures,
    pub failed: i64,
    pub stopped: i64,
    pub open: i64,
    /// Those of the open runs that have waited too long for their agent.
    #[serde(default)]
    pub abandoned: i64,
    /// Among the runs that have ended, were stopped or are abandoned.
    pub success_rate: Option<Estimate>,
    /// Of the runs that reached an end.
    pub steps: Option<Spread>,
    pub seconds: Option<Spread>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageFigures>,
    /// Those with the most trouble first.
    pub nodes: Vec<NodeFigures>,
}

/// How many of the successes rest on what.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct EvidenceFigures {
    pub claimed: i64,
    pub checked: i64,
    pub confirmed: i64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeFigures {
    pub id: String,
    pub visits: i64,
    pub laps: i64,
    pub rejections: i64,
    /// Those that fail most come first.
    pub fields: Vec<FailedField>,
    /// In all visits together.
    pub seconds: f64,
    pub declines: i64,
    /// How often its command, status or signal failed.
    pub failures: i64,
    pub timeouts: i64,
    pub rewinds: i64,
    pub stopped: i64,
    pub failed: i64,
    pub open: i64,
    /// Those of the open runs in which nothing has happened for a day.
    pub idle: i64,
    /// How often runs went on to each node.
    pub next: BTreeMap<String, i64>,
    /// What has gone wrong in the subgraph that it calls, once the figures have been [related](VersionFigures::relate_to) to their workflow.
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    pub inside: Vec<InnerTrouble>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageFigures>,
}

#[derive(Clone, Serialize)]
pub struct InnerTrouble {
    node: String,
    count: i64,
    words: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FailedField {
    pub name: String,
    pub rejections: i64,
}

/// Whether one version succeeds more often than another.
#[derive(Serialize, Deserialize)]
pub struct SideBySide {
    pub from: String,
    pub to: String,
    /// The success rate of `to`, less that of `from`.
    pub difference: Option<Estimate>,
    pub verdict: Finding,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    Better,
    Worse,
    Alike,
    TooFewRuns,
}

impl Finding {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Alike => "alike",
            Self::TooFewRuns => "too few runs",
        }
    }
}

impl VersionFigures {
    pub fn of(version: String, tally: &Tally, now: i64) -> Self {
        let Tally { runs, succeeded, checked, confirmed, failed, stopped, .. } = *tally;
        let abandoned = tally.abandoned(now);
        let mut nodes: Vec<_> = tally.nodes.iter().map(|(id, node)| NodeFigures::of(id, node, now)).collect();
        nodes.sort_by_key(|node| {
            Reverse((node.troubles().iter().map(|(count, _)| count).sum::<i64>(), node.laps, node.visits))
        });
        Self {
            version,
            runs,
            succeeded,
            evidence: EvidenceFigures { claimed: succeeded - checked - confirmed, checked, confirmed },
            failed,
            stopped,
            open: runs - succeeded - failed - stopped,
            abandoned,
            success_rate: Estimate::share(succeeded, succeeded + failed + stopped + abandoned),
            steps: Spread::of(&tally.steps, 1.0),
            seconds: Spread::of(&tally.millis, 1_000.0),
            usage: UsageFigures::of(tally.nodes.values()),
            nodes,
        }
    }

    fn under_way(&self) -> i64 {
        self.open - self.abandoned
    }

    /// The success rate, the steps and the time in words, each with its interval.
    pub fn estimates(&self) -> [String; 3] {
        let success =
            self.success_rate.map(|it| [it.value, it.low, it.high].map(|share| format!("{:.0}%", share * 100.0)));
        let steps = self.steps.map(|it| [it.median, it.low, it.high].map(|steps| steps.to_string()));
        let time = self.seconds.map(|it| [it.median, it.low, it.high].map(words::seconds));
        let worded = |estimate: Option<[String; 3]>, has_interval: bool| match estimate {
            None => "-".to_owned(),
            Some([value, low, high]) if has_interval => format!("{value} ({low} to {high})"),
            Some([value, ..]) => value,
        };
        let has_enough = self.succeeded + self.failed >= FEWEST_FOR_A_MEDIAN;
        [worded(success, true), worded(steps, has_enough), worded(time, has_enough)]
    }

    /// Tells each subgraph node of the trouble within it, however deep. Two nodes that call the same workflow both have all of that.
    pub fn relate_to(&mut self, workflow: &Workflow, catalog: &Catalog) {
        for (caller, call) in workflow.calling_nodes().filter(|(node, _)| node.delegate().is_none()) {
            let Some(child) = catalog.workflow(&call.child) else { continue };
            let deeper = catalog.reach(child).workflows;
            let is_inside = |node: &&NodeFigures| {
                NodeRef::parse(&node.id).subgraph.is_some_and(|name| *child.name == *name || deeper.contains_key(name))
            };
            let inside = self.nodes.iter().filter(is_inside).flat_map(|node| {
                node.troubles().into_iter().map(|(count, words)| InnerTrouble { node: node.id.clone(), count, words })
            });
            let inside = inside.collect();
            if let Some(own) = self.nodes.iter_mut().find(|node| node.id == *caller.id) {
                own.inside = inside;
            }
        }
    }

    pub fn drawn_on(&self, picture: Picture) -> Picture {
        let usage = self
            .nodes
            .iter()
            .map(|it| (it.id.as_str(), Usage { visits: it.visits, next: &it.next, troubles: it.troubles() }));
        picture.with_usage(self.runs, &usage.collect())
    }

    pub fn node(&self, id: &str) -> Option<&NodeFigures> {
        self.nodes.iter().find(|node| node.id == id)
    }
}

impl NodeFigures {
    fn of(id: &str, node: &NodeTally, now: i64) -> Self {
        let count = |measure| node.counts.get(&measure);
        let field = |(name, rejections): (&String, &i64)| FailedField { name: name.clone(), rejections: *rejections };
        let mut fields: Vec<_> = node.fields.0.iter().map(field).collect();
        fields.sort_by_key(|field| Reverse(field.rejections));
        Self {
            id: id.to_owned(),
            visits: count(Measure::Visits),
            laps: count(Measure::Laps),
            rejections: count(Measure::Rejections),
            fields,
            seconds: count(Measure::Millis) as f64 / 1_000.0,
            declines: count(Measure::Declines),
            failures: count(Measure::Failures),
            timeouts: count(Measure::Timeouts),
            rewinds: count(Measure::Rewinds),
            stopped: count(Measure::Stopped),
            failed: count(Measure::Failed),
            open: node.open.total(),
            idle: node.open.0.range(..(now - DAY_MILLIS) / HOUR_MILLIS).map(|(_, runs)| runs).sum(),
            next: node.next.0.clone(),
            inside: Vec::new(),
            usage: UsageFigures::of([node]),
        }
    }

    /// What has gone wrong here, each with its count, as in `(3, "3 rejections")`. A lap may be just what was meant.
    pub fn troubles(&self) -> Vec<(i64, String)> {
        let all = [
            (self.rejections, "rejection"),
            (self.declines, "decline"),
            (self.failures, "failed check"),
            (self.timeouts, "timeout"),
            (self.rewinds, "rewind"),
            (self.stopped, "stopped run"),
            (self.failed, "failed run"),
            (self.idle, "idle run"),
        ];
        let own = all.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| (count, counted(count, noun)));
        own.chain(self.inside.iter().map(|it| (it.count, format!("{} at `{}`", it.words, it.node)))).collect()
    }

    /// How much traffic it carries, and how it fares, among so many runs.
    pub fn summary(&self, runs: i64) -> String {
        let traffic = format!("reached by {} of {}", self.visits - self.laps, counted(runs, "run"));
        let laps = (self.laps > 0).then(|| counted(self.laps, "lap"));
        let fields = (!self.fields.is_empty()).then(|| {
            format!(" (rejected most for {})", words::listed(self.fields.iter().take(3).map(|it| &it.name), 3))
        });
        let troubles = self.troubles().into_iter().map(|(_, words)| words).collect::<Vec<_>>();
        let fares = if troubles.is_empty() { "no trouble".to_owned() } else { troubles.join(", ") };
        [Some(traffic), laps, Some(fares)].into_iter().flatten().collect::<Vec<_>>().join("; ")
            + &fields.unwrap_or_default()
    }
}

fn counted(count: i64, noun: &str) -> String {
    words::count(count.try_into().unwrap_or(0), noun)
}

impl SideBySide {
    pub fn of(from: &VersionFigures, to: &VersionFigures) -> Self {
        let difference = to.success_rate.zip(from.success_rate).map(|(to, from)| to.minus(from));
        let has_enough = [from, to].iter().all(|it| it.runs - it.under_way() >= FEWEST_TO_COMPARE);
        let verdict = match difference.filter(|_| has_enough) {
            Some(it) if it.low > 0.0 => Finding::Better,
            Some(it) if it.high < 0.0 => Finding::Worse,
            Some(it) if it.low > -ALIKE && it.high < ALIKE => Finding::Alike,
            _ => Finding::TooFewRuns,
        };
        let (old, new) = (&from.version, &to.version);
        let mut summary = match verdict {
            Finding::Better => format!("{new} succeeds more often than {old}"),
            Finding::Worse => format!("{new} succeeds less often than {old}"),
            Finding::Alike => format!("{new} succeeds about as often as {old}"),
            Finding::TooFewRuns => format!("There are too few runs to tell {new} from {old}"),
        };
        if let Some(Estimate { value, low, high }) = difference.filter(|_| has_enough) {
            let [value, low, high] = [value, low, high].map(|share| share * 100.0);
            summary += &format!(": {value:+.0} points (95% interval {low:+.0} to {high:+.0})");
        }
        if to.evidence.claimed * from.succeeded > from.evidence.claimed * to.succeeded {
            summary += &format!(". More of the successes of {new} are only claimed");
        }
        // Failures often end sooner than successes, so the runs that have ended are no fair sample while many are open.
        if let Some(unsettled) = [to, from].into_iter().find(|it| it.under_way() * 10 > it.runs) {
            summary +=
                &format!(". That leaves out {} of {}", counted(unsettled.under_way(), "open run"), unsettled.version);
        }
        Self { from: old.clone(), to: new.clone(), difference, verdict, summary: summary + "." }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_enough_runs() {
        let version = |(succeeded, runs)| {
            VersionFigures::of("v".into(), &Tally { runs, succeeded, failed: runs - succeeded, ..Tally::default() }, 0)
        };
        for (from, to, verdict) in [
            ((3, 3), (0, 3), Finding::TooFewRuns),
            ((18, 20), (16, 20), Finding::TooFewRuns),
            ((0, 0), (16, 20), Finding::TooFewRuns),
            ((18, 20), (8, 20), Finding::Worse),
            ((8, 20), (18, 20), Finding::Better),
            ((900, 1_000), (905, 1_000), Finding::Alike),
        ] {
            assert_eq!(SideBySide::of(&version(from), &version(to)).verdict, verdict, "{from:?} to {to:?}");
        }
    }

    #[test]
    fn a_run_is_idle_a_day_after_its_last_event() {
        let mut tally = Tally::default();
        [100, 101, 124].into_iter().for_each(|hour| tally.node("ask").open.add(hour, 1));
        let node = VersionFigures::of("v".into(), &tally, 125 * HOUR_MILLIS + 1).nodes.remove(0);
        assert_eq!((node.open, node.idle), (3, 1));
    }
}
