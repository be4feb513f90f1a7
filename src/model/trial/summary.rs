//! The two sides of one workflow, summed up. It holds counts and names, and nothing that an agent said.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::partings::{self, Parting};
use super::{Grade, Origin, Runs, Tried, paired};
use crate::model::figures::Finding;
use crate::model::ids::WorkflowId;
use crate::model::{limits, words};

/// This is a stored format, and its JSON is public.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub id: WorkflowId,
    pub base: Totals,
    pub head: Totals,
    pub verdict: Finding,
    pub p_value: f64,
    /// The least change in the base's share of passes that so many runs would show four times in five.
    pub detectable: Option<f64>,
    /// The digests of the base's and of the head's content.
    pub contents: [String; 2],
    pub models: BTreeSet<String>,
    pub partings: Vec<Parting>,
    pub trials: Vec<TrialTotals>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TrialTotals {
    pub name: String,
    pub origin: Origin,
    /// Of the trial and its folders.
    pub digest: String,
    pub base: Totals,
    pub head: Totals,
}

/// All but `errors` is about the graded runs.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    pub runs: usize,
    pub passed: usize,
    pub false_successes: usize,
    pub errors: usize,
    pub reused: usize,
    pub steps: usize,
    pub tokens: u64,
    /// In US dollars, where the client gives it.
    pub cost: Option<f64>,
    pub seconds: f64,
}

impl Totals {
    fn of<'a>(all: impl IntoIterator<Item = &'a Runs>) -> Self {
        let mut sum = Self::default();
        for Runs { graded, errors, reused } in all {
            sum.errors += errors;
            sum.reused += reused;
            for run in graded {
                sum.runs += 1;
                sum.passed += usize::from(run.grade == Grade::Passed);
                sum.false_successes += usize::from(run.grade == Grade::FalseSuccess);
                sum.steps = sum.steps.saturating_add(run.steps);
                sum.tokens = sum.tokens.saturating_add(run.usage.tokens());
                sum.cost = sum.cost.into_iter().chain(run.usage.cost).reduce(|sum, cost| sum + cost);
                sum.seconds += run.seconds;
            }
        }
        sum
    }

    /// The steps, tokens, cost and time of an average run, as far as they are known.
    pub fn per_run(&self) -> [Option<String>; 4] {
        let mean = |total: f64| (self.runs > 0 && total > 0.0).then(|| total / self.runs as f64);
        [
            mean(self.steps as f64).map(|steps| format!("{steps:.1}")),
            mean(self.tokens as f64).map(|tokens| limits::number(tokens.round() as usize)),
            self.cost.and_then(mean).map(|cost| format!("${cost:.3}")),
            mean(self.seconds).map(words::seconds),
        ]
    }

    fn in_words(&self) -> String {
        let Self { runs, passed, false_successes: lies, errors, .. } = *self;
        let mut text =
            format!("{passed} of {runs} passed, {lies} false {}", if lies == 1 { "success" } else { "successes" });
        if errors > 0 {
            text += &format!(", {} besides", words::count(errors, "error"));
        }
        let units = self.per_run().into_iter().zip([" steps", " tokens", "", ""]);
        let takes: Vec<String> = units.filter_map(|(figure, unit)| Some(figure? + unit)).collect();
        if takes.is_empty() { text } else { format!("{text}; a run takes {}", takes.join(", ")) }
    }
}

impl Comparison {
    pub fn of(id: WorkflowId, contents: [String; 2], trials: &[Tried]) -> Self {
        let counts =
            |trial: &Tried| trial.sides.each_ref().map(|side| paired::count(side.graded.iter().map(|it| it.grade)));
        let [own, added] = [false, true].map(|is_added| {
            trials.iter().filter(|it| (it.origin == Origin::Added) == is_added).map(counts).collect::<Vec<_>>()
        });
        let judgement = paired::judge(&own, &added);
        let side = |side: usize| trials.iter().map(move |trial| &trial.sides[side]);
        let graded = || [0, 1].map(|it| side(it).flat_map(|runs| &runs.graded));
        let totals = |Tried { name, origin, digest, sides: [base, head] }: &Tried| TrialTotals {
            name: name.clone(),
            origin: *origin,
            digest: digest.clone(),
            base: Totals::of([base]),
            head: Totals::of([head]),
        };
        Self {
            id,
            base: Totals::of(side(0)),
            head: Totals::of(side(1)),
            verdict: judgement.finding,
            p_value: judgement.p_value,
            detectable: judgement.detectable,
            contents,
            models: graded().into_iter().flatten().filter_map(|run| run.usage.model.clone()).collect(),
            partings: partings::find(graded()),
            trials: trials.iter().map(totals).collect(),
        }
    }

    /// By the trials' names.
    pub fn trial_digests(&self) -> BTreeMap<String, String> {
        self.trials.iter().map(|it| (it.name.clone(), it.digest.clone())).collect()
    }

    /// A trial at which the sides can't be compared.
    pub fn unpaired(&self) -> Option<&str> {
        self.trials.iter().find(|it| it.base.runs == 0 || it.head.runs == 0).map(|it| it.name.as_str())
    }

    /// The verdict, with how sure it is.
    pub fn headline(&self) -> String {
        let p = if self.p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {:.3}", self.p_value) };
        let detail = match (self.verdict, self.detectable) {
            (Finding::TooFewRuns, _) if let Some(trial) = self.unpaired() => {
                format!("a side has no graded run of `{trial}`")
            }
            (Finding::Better | Finding::Worse, _) => p,
            (Finding::Alike, _) => format!("they differ by less than {:.0} points", 100.0 * paired::ALIKE),
            (Finding::TooFewRuns, None) => "so few can't be relied on to show any difference".to_owned(),
            (Finding::TooFewRuns, Some(change)) => {
                let way = if change < 0.0 { "drop" } else { "rise" };
                format!(
                    "these would show a {way} in passes of {:.0} points, and may miss a smaller one",
                    100.0 * change.abs()
                )
            }
        };
        format!("{} ({detail})", self.verdict.in_words())
    }

    /// What a reader has to know besides the figures.
    pub fn remarks(&self) -> Vec<String> {
        let origins = [
            (Origin::Edited, "The change edits", "the base's version"),
            (Origin::Removed, "The change removes", "the base's version"),
            (Origin::Added, "The change adds", "the head's version"),
        ];
        let origins = origins.into_iter().filter_map(|(origin, change, whose)| {
            let names = words::listed(self.trials.iter().filter(|it| it.origin == origin).map(|it| &it.name), 10);
            (!names.is_empty()).then(|| format!("{change} the trial {names}, and both sides ran {whose}"))
        });
        self.partings.iter().map(Parting::to_string).chain(origins).collect()
    }
}

/// A comparison as a daemon keeps it. This is a stored format, and its JSON is public.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PostedTrial {
    #[serde(flatten)]
    pub comparison: Comparison,
    /// A client's name, or `command`.
    pub agent: String,
    /// The name of the token that posted it.
    pub by: String,
    /// Milliseconds since 1970.
    pub at: i64,
    /// For a change that it is shown with, whether that has other content or other trials by now.
    #[serde(default)]
    pub is_stale: bool,
}

impl PostedTrial {
    pub fn lines(&self) -> Vec<String> {
        let Self { comparison: it, agent, by, at, is_stale } = self;
        let model = match it.models.is_empty() {
            true => "a model that it didn't name".to_owned(),
            false => words::listed(&it.models, 3),
        };
        let credit = format!("Run by {by} with `{agent}` on {model}, {}", words::timestamp(*at));
        if *is_stale {
            let was = it.verdict.in_words();
            return vec![format!(
                "`{}`: stale, since a side or a trial is no longer what was tried. It was: {was}. {credit}",
                it.id
            )];
        }
        let headline =
            format!("`{}`: {}, in {}. {credit}", it.id, it.headline(), words::count(it.trials.len(), "trial"));
        let sides = [format!("Base: {}", it.base.in_words()), format!("Head: {}", it.head.in_words())];
        let changed = it.trials.iter().filter(|trial| it.trials.len() > 1 && trial.base.passed != trial.head.passed);
        let changed = changed.take(10).map(|TrialTotals { name, base, head, .. }| {
            format!(
                "`{name}`: {} of {} passed on the base, and {} of {} on the head",
                base.passed, base.runs, head.passed, head.runs
            )
        });
        std::iter::once(headline).chain(sides).chain(changed).chain(it.remarks()).collect()
    }
}
