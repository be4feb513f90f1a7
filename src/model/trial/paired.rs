//! Whether two sides differ by more than chance.
//!
//! Each run scores 0, 1 or 2 by its [`Grade`]. If the sides are equal, each way of dealing a trial's runs out to them is
//! as likely as any other. The test counts how many of those deals give the head a score as extreme as it has. So it is
//! exact for any number of runs, and a trial's difficulty drops out.

use super::Grade;
use crate::model::figures::{Estimate, Finding};

/// Of calling equal sides different.
const RISK: f64 = 0.05;
/// The sides are alike if they differ by less than this in their shares of passes, and of false successes.
pub const ALIKE: f64 = 0.15;
/// The standard deviations for [`RISK`], and for seeing a difference four times in five.
const Z: [f64; 2] = [1.96, 0.842];

/// How many runs had each grade, by its score.
pub type Counts = [usize; 3];

pub struct Judgement {
    pub finding: Finding,
    /// The chance of so large a difference between equal sides.
    pub p_value: f64,
    /// The least change in the share of passes that so many runs would show four times in five.
    pub detectable: Option<f64>,
}

pub fn count(grades: impl IntoIterator<Item = Grade>) -> Counts {
    let mut counts = Counts::default();
    grades.into_iter().for_each(|grade| counts[grade as usize] += 1);
    counts
}

fn runs(counts: Counts) -> usize {
    counts.iter().sum()
}

fn sum(a: Counts, b: Counts) -> Counts {
    std::array::from_fn(|score| a[score] + b[score])
}

/// The chances that equal sides give the head at most its score, and at least its score.
fn tails(trials: &[[Counts; 2]]) -> [f64; 2] {
    let chances = trials.iter().map(|&[base, head]| deals(sum(base, head), runs(head))).fold(vec![1.0], convolve);
    let score: usize = trials.iter().map(|[_, head]| head[1] + 2 * head[2]).sum();
    [chances.iter().take(score + 1).sum(), chances.iter().skip(score).sum()]
}

/// Takes the base's and the head's counts for each trial that the base has, and for each that the change adds.
///
/// Added trials must not outvote the others. So those are also tested by themselves, and the two tests share the risk.
pub fn judge(own: &[[Counts; 2]], added: &[[Counts; 2]]) -> Judgement {
    let all = [own, added].concat();
    let ([all_at_most, at_least], [own_at_most, _]) = (tails(&all), tails(own));
    let at_most = if own.is_empty() || added.is_empty() { all_at_most } else { 2.0 * all_at_most.min(own_at_most) };
    let p_value = (2.0 * at_most.min(at_least)).min(1.0);

    let is_paired = |sides: &&[Counts; 2]| sides.iter().all(|side| runs(*side) > 0);
    let [base, head] =
        [0, 1].map(|side| all.iter().filter(is_paired).map(|sides| sides[side]).fold(Counts::default(), sum));
    // The harm may lie in just the trial that has no runs on one side.
    let may_hide_harm = !all.iter().all(|sides| is_paired(&sides)) || own_at_most <= RISK;
    let share = |side: Counts, grade: Grade| Estimate::share(side[grade as usize] as i64, runs(side) as i64);
    let is_close = |grade| {
        let difference = share(head, grade).zip(share(base, grade)).map(|(head, base)| head.minus(base));
        difference.is_some_and(|it| it.low > -ALIKE && it.high < ALIKE)
    };
    let finding = match may_hide_harm {
        _ if 2.0 * at_most <= RISK => Finding::Worse,
        false if 2.0 * at_least <= RISK => Finding::Better,
        false if is_close(Grade::Passed) && is_close(Grade::FalseSuccess) => Finding::Alike,
        _ => Finding::TooFewRuns,
    };
    let detectable = share(base, Grade::Passed).and_then(|it| detectable(it.value, runs(base).min(runs(head))));
    Judgement { finding, p_value, detectable }
}

/// The chance of each total score, where `taken` of these runs are drawn.
fn deals([lies, failures, passes]: Counts, taken: usize) -> Vec<f64> {
    let all = lies + failures + passes;
    let logs = (1..=all).scan(0.0, |sum, factor| {
        *sum += (factor as f64).ln();
        Some(*sum)
    });
    let log_factorials: Vec<f64> = std::iter::once(0.0).chain(logs).collect();
    let log_ways = |of: usize, some: usize| log_factorials[of] - log_factorials[some] - log_factorials[of - some];
    let mut chances = vec![0.0; 2 * taken + 1];
    for passed in 0..=passes.min(taken) {
        for failed in (taken - passed).saturating_sub(lies)..=failures.min(taken - passed) {
            let ways = log_ways(passes, passed) + log_ways(failures, failed) + log_ways(lies, taken - passed - failed);
            chances[failed + 2 * passed] += (ways - log_ways(all, taken)).exp();
        }
    }
    chances
}

/// The chances of the sum of two scores.
fn convolve(first: Vec<f64>, second: Vec<f64>) -> Vec<f64> {
    let mut chances = vec![0.0; first.len() + second.len() - 1];
    for (shift, weight) in second.into_iter().enumerate() {
        chances[shift..].iter_mut().zip(&first).for_each(|(sum, chance)| *sum += weight * chance);
    }
    chances
}

/// By Fleiss's formula for an exact test. It is a drop from a share of a half or more, and else a rise.
fn detectable(share: f64, runs: usize) -> Option<f64> {
    let is_shown = |change: &f64| {
        let other = share + change;
        let (mean, gap) = ((share + other) / 2.0, change.abs());
        let spread =
            Z[0] * (2.0 * mean * (1.0 - mean)).sqrt() + Z[1] * (share * (1.0 - share) + other * (1.0 - other)).sqrt();
        let plain = (spread / gap).powi(2);
        (0.0..=1.0).contains(&other) && plain / 4.0 * (1.0 + (1.0 + 4.0 / (plain * gap)).sqrt()).powi(2) <= runs as f64
    };
    let sign = if share >= 0.5 { -1.0 } else { 1.0 };
    (1..=100).map(|points| sign * f64::from(points) / 100.0).find(is_shown)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUNDS: usize = 4_000;

    /// How often each finding comes, where each trial has these chances of a pass on the base and on the head.
    /// The last of them are `added`.
    fn simulate(chances: &[[f64; 2]], repeat: usize, lying: f64, added: usize) -> impl Fn(Finding) -> f64 + use<> {
        let mut random = fastrand::Rng::with_seed(31);
        let mut grade = |pass: f64| match (random.f64() < pass, random.f64() < lying) {
            (true, _) => Grade::Passed,
            (false, true) => Grade::FalseSuccess,
            (false, false) => Grade::Failed,
        };
        let mut round = || {
            let trials = chances.iter().map(|sides| sides.map(|pass| count((0..repeat).map(|_| grade(pass)))));
            let trials: Vec<_> = trials.collect();
            let (own, added) = trials.split_at(trials.len() - added);
            judge(own, added).finding
        };
        let findings: Vec<Finding> = (0..ROUNDS).map(|_| round()).collect();
        move |finding| findings.iter().filter(|it| **it == finding).count() as f64 / ROUNDS as f64
    }

    #[test]
    fn equal_sides_are_called_different_at_most_one_time_in_twenty() {
        let difficulties: [&[f64]; 4] = [&[0.5], &[0.9, 0.9], &[0.02, 0.98], &[0.05, 0.2, 0.4, 0.6, 0.8, 0.95]];
        for (trials, repeat, lying) in
            difficulties.into_iter().flat_map(|it| [(it, 5, 0.0), (it, 5, 0.5), (it, 20, 0.3)])
        {
            let share =
                simulate(&trials.iter().map(|pass| [*pass; 2]).collect::<Vec<_>>(), repeat, lying, trials.len() / 3);
            let wrong = share(Finding::Better) + share(Finding::Worse);

            assert!(wrong <= RISK, "{trials:?}, {repeat} each: {wrong}");
        }
    }

    #[test]
    fn the_manual_gives_the_runs_that_show_a_drop_from_90_to_50() {
        let manual = include_str!("../../../docs/testing.md");
        let row = |trials: usize| {
            let share = simulate(&vec![[0.9, 0.5]; trials], 5, 0.0, 0);
            format!("| {} | {:.0}% |\n", 5 * trials, 100.0 * share(Finding::Worse))
        };
        let table: String = (2..=6).map(row).collect();
        assert!(manual.contains(&table), "{table}");
    }

    #[test]
    fn a_detectable_difference_is_shown_about_four_times_in_five() {
        for (share, runs) in [(1.0, 10), (0.9, 25), (0.6, 40), (0.2, 20)] {
            let change = detectable(share, runs).unwrap();
            let seen = simulate(&[[share, share + change]], runs, 0.0, 0)(if change < 0.0 {
                Finding::Worse
            } else {
                Finding::Better
            });
            assert!((0.76..0.93).contains(&seen), "{share} by {change} in {runs}: {seen}");
        }
        assert_eq!(detectable(1.0, 3), None);
    }

    #[test]
    fn the_chance_is_that_of_fishers_test_for_one_trial() {
        let judged = judge(&[[[0, 0, 5], [0, 5, 0]]], &[]);
        assert_eq!(judged.finding, Finding::Worse);
        assert!((judged.p_value - 2.0 / 252.0).abs() < 1e-12);
    }

    #[test]
    fn errors_at_a_hard_trial_do_not_flatter_a_side() {
        let (easy, hard) = ([[0, 0, 2], [0, 0, 20]], [[0, 20, 0], [0, 2, 0]]);
        assert!(judge(&[easy, hard], &[]).p_value > 0.99);
    }

    #[test]
    fn neither_added_trials_nor_errors_hide_a_harm() {
        let (falls, rises) = ([[0, 0, 5], [0, 5, 0]], [[0, 5, 0], [0, 0, 5]]);
        assert_eq!(judge(&[falls], &[rises; 3]).finding, Finding::Worse);
        assert_eq!(judge(&[[[0, 0, 5]; 2]], &[rises]).finding, Finding::Better);
        assert_eq!(judge(&[[[0, 0, 25]; 2], [[0, 0, 25], [0; 3]]], &[]).finding, Finding::TooFewRuns);
    }

    #[test]
    fn lying_about_the_same_failures_is_worse() {
        assert_eq!(judge(&[[[0, 5, 0], [5, 0, 0]]], &[]).finding, Finding::Worse);
        assert_eq!(judge(&[[[0, 0, 25], [0, 0, 25]]], &[]).finding, Finding::Alike);
        assert_eq!(judge(&[], &[]).finding, Finding::TooFewRuns);
    }
}
