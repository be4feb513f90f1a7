//! Tokens, cost and models in the figures.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tally::{Counts, Measure, NodeTally};
use crate::model::run::Usage;
use crate::model::words;

const MILLIONTHS: f64 = 1e6;
/// Of one run at one node. Callers name them, so this bounds how many names a sum holds.
const MOST_MODELS: usize = 5;

/// All that workers have reported for some nodes. Its JSON is public.
#[derive(Clone, Serialize, Deserialize)]
pub struct UsageFigures {
    #[serde(flatten)]
    pub total: Usage,
    /// How many answers each has given.
    pub models: BTreeMap<String, i64>,
}

impl NodeTally {
    pub(super) fn add_usage(&mut self, usage: &Usage) {
        let tokens = [
            (Measure::InputTokens, usage.input_tokens),
            (Measure::CachedTokens, usage.cached_tokens),
            (Measure::OutputTokens, usage.output_tokens),
        ];
        tokens.into_iter().for_each(|(measure, count)| self.counts.add(measure, count.try_into().unwrap_or(0)));
        self.counts.add(Measure::Cost, (usage.cost.unwrap_or(0.0) * MILLIONTHS).round() as i64);
        if let Some(model) =
            usage.model.clone().filter(|it| self.models.0.len() < MOST_MODELS || self.models.get(it) > 0)
        {
            self.models.add(model, 1);
        }
    }
}

impl UsageFigures {
    /// Nothing where no worker has reported any.
    pub(super) fn of<'a>(nodes: impl IntoIterator<Item = &'a NodeTally>) -> Option<Self> {
        let (mut counts, mut models) = (Counts::default(), Counts::default());
        for node in nodes {
            counts.merge(&node.counts, 1);
            models.merge(&node.models, 1);
        }
        let count = |measure| counts.get(&measure).unsigned_abs();
        let total = Usage {
            input_tokens: count(Measure::InputTokens),
            cached_tokens: count(Measure::CachedTokens),
            output_tokens: count(Measure::OutputTokens),
            cost: Some(count(Measure::Cost) as f64 / MILLIONTHS).filter(|cost| *cost > 0.0),
            model: None,
        };
        (!total.is_empty() || !models.is_empty()).then_some(Self { total, models: models.0 })
    }
}

impl std::fmt::Display for UsageFigures {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let model = (!self.models.is_empty()).then(|| words::listed(self.models.keys(), 3));
        Usage { model, ..self.total.clone() }.fmt(f)
    }
}
