//! A canary's rollout: who gets which version, and when it halts.
//!
//! Each start goes to the canary by chance, with probability `p`. If the canary is as good as the other version, then each
//! run that goes wrong is a canary's with that same probability, whenever it ends. So the test counts only the runs that
//! failed or were stopped, and is not misled by successes that are still under way. It weighs "the canary's runs go wrong
//! 2, 4 or 8 times as often" against "as often". By Ville's inequality, an equal canary ever makes that ratio reach `k` with
//! a probability of at most `1 / k`, however often it is looked at.

use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::release::Head;
use super::run::Arm;
use super::workflow::Inventory;
use super::workflow::channels::{Channel, Entry};

const TIMES_AS_OFTEN: [f64; 3] = [2.0, 4.0, 8.0];
/// At most one in this many good canaries is halted.
const ENOUGH_EVIDENCE: f64 = 25.0;

/// One try of one canary in one channel.
#[derive(Clone, Debug)]
pub struct Rollout {
    pub id: String,
    pub channel: String,
    pub workflow: String,
    pub stable: Version,
    pub canary: Version,
    pub percent: u8,
}

/// How one side of a rollout has fared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub runs: i64,
    /// Those that failed or were stopped.
    pub gone_wrong: i64,
}

/// Why a canary no longer gets new runs. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Halt {
    pub at: String,
    pub reason: String,
}

impl Rollout {
    /// All that an entry says about its canary, if it has one. Any change to it begins a new rollout. This is a stored format.
    pub fn terms(channel: &Channel, entry: &Entry) -> Option<String> {
        let canary = entry.canary.as_ref()?;
        let (stable, tried) = (&entry.version.number, &canary.version.number);
        Some(format!("{} {} {stable} {tried} {}% #{}", channel.name, entry.workflow, canary.percent, canary.attempt))
    }

    /// The terms of the rollouts that one catalog has, and the one before it hasn't.
    pub fn begun(before: &Inventory, after: &Inventory) -> Vec<String> {
        let all = |files: &Inventory| -> Vec<String> {
            files.channels().entries().filter_map(|(channel, entry)| Self::terms(channel, entry)).collect()
        };
        let known = all(before);
        all(after).into_iter().filter(|terms| !known.contains(terms)).collect()
    }

    /// The rollout of an entry of the deployed commit. One that is dropped and added again is a new one.
    pub fn of(channel: &Channel, entry: &Entry, head: &Head) -> Option<Self> {
        let (terms, canary) = Self::terms(channel, entry).zip(entry.canary.as_ref())?;
        let began = head.rollouts.get(&terms);
        Some(Self {
            id: format!("{terms} since {}", began.map(|commit| commit.short()).unwrap_or_default()),
            channel: channel.name.clone(),
            workflow: entry.workflow.clone(),
            stable: entry.version.number.clone(),
            canary: canary.version.number.clone(),
            percent: canary.percent,
        })
    }

    /// It depends on the run's id alone, so a start that is retried comes out the same on any replica.
    pub fn arm_of(&self, run: &str) -> Arm {
        let digest = Sha256::digest(format!("{}\n{run}", self.id));
        let draw = digest.iter().take(8).fold(0, |number, byte| (number * 256 + u32::from(*byte)) % 100);
        Arm { rollout: self.id.clone(), is_canary: draw < u32::from(self.percent) }
    }

    /// Why it has to halt, if it has to.
    pub fn verdict(&self, canary: Score, stable: Score) -> Option<String> {
        is_worse(self.percent, canary.gone_wrong, stable.gone_wrong).then(|| {
            format!(
                "{} of {} runs on {} failed or were stopped, against {} of {} on {}",
                canary.gone_wrong, canary.runs, self.canary, stable.gone_wrong, stable.runs, self.stable
            )
        })
    }
}

/// Takes the runs of each side that have gone wrong.
fn is_worse(percent: u8, canary: i64, stable: i64) -> bool {
    let (share, canary, all) = (f64::from(percent) / 100.0, canary as f64, (canary + stable) as f64);
    let ratio = |times: f64| (canary * times.ln() - all * (share * times + 1.0 - share).ln()).exp();
    TIMES_AS_OFTEN.map(ratio).iter().sum::<f64>() / TIMES_AS_OFTEN.len() as f64 >= ENOUGH_EVIDENCE
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const ROLLOUTS: u64 = 1_000;

    /// Whether a rollout halts before its canary has had more than `runs` starts. The other version succeeds 9 times in 10.
    /// A run starts at each tick, and one that fails ends 1 to 6 ticks later. Successes count for nothing, however slow.
    fn halts(seed: u64, percent: u8, canary_succeeds: f64, runs: usize) -> bool {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut ends: BTreeMap<usize, Vec<bool>> = BTreeMap::new();
        let (mut started, mut canary, mut stable) = (0, 0, 0);
        for tick in 0.. {
            for is_canary in ends.remove(&tick).unwrap_or_default() {
                *(if is_canary { &mut canary } else { &mut stable }) += 1;
                if is_worse(percent, canary, stable) {
                    return true;
                }
            }
            let is_canary = chance.u8(..100) < percent;
            started += usize::from(is_canary);
            if started > runs {
                break;
            }
            if chance.f64() >= if is_canary { canary_succeeds } else { 0.9 } {
                ends.entry(tick + chance.usize(1..=6)).or_default().push(is_canary);
            }
        }
        false
    }

    fn halted(percent: u8, canary_succeeds: f64, runs: usize) -> usize {
        let count = (0..ROLLOUTS).filter(|seed| halts(*seed, percent, canary_succeeds, runs)).count();
        println!("at {percent}%, succeeding {canary_succeeds}, within {runs} runs: {count} of {ROLLOUTS} halted");
        count
    }

    #[test]
    fn a_canary_that_is_as_good_is_seldom_halted() {
        assert!(halted(50, 0.9, 1_000) <= 50);
        assert!(halted(10, 0.9, 200) <= 50);
    }

    #[test]
    fn a_bad_canary_is_halted_soon() {
        assert!(halted(50, 0.5, 60) >= 950);
        assert!(halted(10, 0.5, 60) >= 950);
        assert!(halted(50, 0.8, 1_000) >= 950);
    }

    #[test]
    fn the_canary_gets_its_share_of_the_starts() {
        for percent in [0, 10, 50, 100] {
            let (stable, canary) = (Version::new(1, 0, 0), Version::new(1, 1, 0));
            let rollout =
                Rollout { id: "r".into(), channel: "p".into(), workflow: "w".into(), stable, canary, percent };
            let got = (0..5_000).filter(|run| rollout.arm_of(&run.to_string()).is_canary).count();
            let leeway = if percent % 100 == 0 { 0 } else { 110 };
            assert!(got.abs_diff(50 * usize::from(percent)) <= leeway, "{got} at {percent}%");
        }
    }
}
