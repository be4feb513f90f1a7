//! How a workflow's runs have ended, by when they started.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::{DAY_MILLIS, Tally};

const FEWEST_PERIODS: i64 = 14;
const MOST_PERIODS: i64 = 60;
const DAYS_IN_A_WEEK: i64 = 7;

/// The runs that started in a day, or in some weeks.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Period {
    /// Since 1970, in UTC.
    #[serde(skip)]
    pub days: Range<i64>,
    pub succeeded: i64,
    pub failed: i64,
    /// Stopped or abandoned.
    #[serde(rename = "givenUp")]
    pub given_up: i64,
    pub open: i64,
}

impl Period {
    /// Periods of one length without a gap, from the first day that has runs until now. There are none without runs.
    pub fn all(by_day: &BTreeMap<i64, Tally>, now: i64) -> Vec<Self> {
        let mut days = by_day.iter().filter(|(_, sum)| sum.runs > 0).map(|(day, _)| *day);
        let Some(first) = days.next() else { return Vec::new() };
        // Another replica's clock may be ahead.
        let end = days.next_back().unwrap_or(first).max(now / DAY_MILLIS) + 1;
        let parts = |whole: i64, size: i64| (whole + size - 1) / size;
        let length = match end - first {
            ..=MOST_PERIODS => 1,
            span => DAYS_IN_A_WEEK * parts(span, DAYS_IN_A_WEEK * MOST_PERIODS),
        };
        let period = |back: i64| {
            let mut period = Self { days: end - (back + 1) * length..end - back * length, ..Self::default() };
            for (_, sum) in by_day.range(period.days.clone()) {
                let given_up = sum.stopped + sum.abandoned(now);
                period.succeeded += sum.succeeded;
                period.failed += sum.failed;
                period.given_up += given_up;
                period.open += sum.runs - sum.succeeded - sum.failed - given_up;
            }
            period
        };
        (0..parts(end - first, length).max(FEWEST_PERIODS)).rev().map(period).collect()
    }

    pub fn runs(&self) -> i64 {
        self.succeeded + self.failed + self.given_up + self.open
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_run_is_in_one_of_a_few_periods(runs in prop::collection::btree_map(0..3_000_i64, 1..9_i64, 1..9), today in 0..3_000_i64) {
            let by_day = runs.iter().map(|(day, runs)| (*day, Tally { runs: *runs, failed: 1, ..Tally::default() })).collect();
            let periods = Period::all(&by_day, today * DAY_MILLIS);
            prop_assert_eq!(periods.iter().map(Period::runs).sum::<i64>(), runs.values().sum::<i64>());
            prop_assert_eq!(periods.iter().map(|it| it.failed).sum::<i64>(), runs.len() as i64);
            prop_assert!((FEWEST_PERIODS..=MOST_PERIODS).contains(&(periods.len() as i64)));
            prop_assert!(periods.array_windows().all(|[one, next]| one.days.end == next.days.start));
            prop_assert!(periods.last().unwrap().days.end > today);
        }
    }
}
