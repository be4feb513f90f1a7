//! What an agent's model has used up, as a worker reports it.

use serde::{Deserialize, Serialize};

use crate::model::{limits, words};

/// No turn has more. It keeps sums of what callers report from overflowing.
const MOST_TOKENS: u64 = 1 << 40;
const MOST_DOLLARS: f64 = 1e6;
const MODEL_CHARS: usize = 100;

/// This is a stored format, and its JSON is public.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// With those that were read from a cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    /// With those of the model's reasoning.
    pub output_tokens: u64,
    /// In US dollars, where the client gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

impl Usage {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// The later model stands for both.
    pub fn add(&mut self, later: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(later.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(later.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(later.output_tokens);
        self.cost = self.cost.into_iter().chain(later.cost).reduce(|sum, cost| sum + cost);
        self.model = later.model.clone().or(self.model.take());
    }

    /// For a client that counts from the start of its conversation. A count that has shrunk has begun anew.
    pub fn since(&self, earlier: &Self) -> Self {
        if self.input_tokens < earlier.input_tokens {
            return self.clone();
        }
        Self {
            input_tokens: self.input_tokens - earlier.input_tokens,
            cached_tokens: self.cached_tokens.saturating_sub(earlier.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            ..self.clone()
        }
    }

    /// As it may be stored.
    pub fn bounded(&self) -> Self {
        Self {
            input_tokens: self.input_tokens.min(MOST_TOKENS),
            cached_tokens: self.cached_tokens.min(MOST_TOKENS),
            output_tokens: self.output_tokens.min(MOST_TOKENS),
            cost: self.cost.map(|cost| cost.clamp(0.0, MOST_DOLLARS)),
            model: self.model.as_ref().map(|model| words::clip(&words::one_line(model), MODEL_CHARS)),
        }
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [input, cached, output] = [self.input_tokens, self.cached_tokens, self.output_tokens]
            .map(|tokens| limits::number(tokens.try_into().unwrap_or(usize::MAX)));
        write!(f, "{input} tokens in ({cached} cached), {output} out")?;
        self.cost.iter().try_for_each(|cost| write!(f, ", ${cost:.4}"))?;
        self.model.iter().try_for_each(|model| write!(f, ", {model}"))
    }
}
