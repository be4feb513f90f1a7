//! A canary's rollout: who gets which version, and when it halts.
//!
//! Each start goes to the canary by chance, with probability `p`. If the canary is as good as the other version, then each
//! run that goes wrong is a canary's with that same probability, whenever it ends. So the test counts only the runs that
//! went wrong, and is not misled by successes that are still under way. It weighs "the canary's runs go wrong
//! 2, 4 or 8 times as often" against "as often". By Ville's inequality, an equal canary ever makes that ratio reach `k` with
//! a probability of at most `1 / k`, however often it is looked at.
//!
//! A caller can stop or abandon whichever runs it likes. So the ratio is averaged over the callers, each with its own such
//! runs left out, which keeps the bound. And those of one caller can't tip it where the others get on well with the canary.

use super::ids::WorkflowId;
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
/// With fewer successes on the canary, the other callers don't speak for it.
const ENOUGH_TO_VOUCH: i64 = 3;

/// One try of one canary in one channel.
#[derive(Clone, Debug)]
pub struct Rollout {
    pub id: String,
    pub channel: String,
    pub workflow: String,
    /// All that its workflow has had. A halt under any of them holds.
    pub names: Vec<WorkflowId>,
    pub stable: Version,
    pub canary: Version,
    pub percent: u8,
    pub attempt: i64,
}

/// How one side of a rollout has fared.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub runs: i64,
    /// Those that failed, were stopped or are abandoned.
    pub gone_wrong: i64,
    #[serde(skip)]
    pub succeeded: i64,
    /// Those that have gone wrong without coming to an end.
    #[serde(skip)]
    pub given_up: i64,
}

/// How the runs of one caller have fared, or those of all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scores {
    pub canary: Score,
    pub stable: Score,
}

impl std::ops::AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.runs += other.runs;
        self.gone_wrong += other.gone_wrong;
        self.succeeded += other.succeeded;
        self.given_up += other.given_up;
    }
}

impl Scores {
    pub fn total(callers: &[Self]) -> Self {
        let mut total = Self::default();
        for caller in callers {
            total.canary += caller.canary;
            total.stable += caller.stable;
        }
        total
    }

    /// How much likelier it is that the canary is worse than that it is as good, without what these callers gave up.
    fn ratio(&self, percent: u8, left_out: [Option<&Self>; 2]) -> f64 {
        let left_out = || left_out.into_iter().flatten();
        let canary = (self.canary.gone_wrong - left_out().map(|it| it.canary.given_up).sum::<i64>()) as f64;
        let stable = (self.stable.gone_wrong - left_out().map(|it| it.stable.given_up).sum::<i64>()) as f64;
        let share = f64::from(percent) / 100.0;
        let ratio = |times: f64| (canary * times.ln() - (canary + stable) * (share * times + 1.0 - share).ln()).exp();
        TIMES_AS_OFTEN.map(ratio).iter().sum::<f64>() / TIMES_AS_OFTEN.len() as f64
    }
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
    pub fn of(channel: &Channel, entry: &Entry, names: Vec<WorkflowId>, head: &Head) -> Option<Self> {
        let (terms, canary) = Self::terms(channel, entry).zip(entry.canary.as_ref())?;
        let began = head.rollouts.get(&terms);
        Some(Self {
            id: format!("{terms} since {}", began.map(|commit| commit.short()).unwrap_or_default()),
            channel: channel.name.clone(),
            workflow: entry.workflow.clone(),
            names,
            stable: entry.version.number.clone(),
            canary: canary.version.number.clone(),
            percent: canary.percent,
            attempt: canary.attempt,
        })
    }

    /// How the id of each rollout of a channel's entry starts.
    pub fn start_of_id(channel: &str, workflow: &str) -> String {
        format!("{channel} {workflow} ")
    }

    /// The attempt in a rollout's id, if that is about this canary.
    pub fn attempt_in_id(id: &str, canary: &Version) -> Option<i64> {
        let [_, _, _, tried, _, attempt, ..] = id.split(' ').collect::<Vec<_>>()[..] else { return None };
        attempt.strip_prefix('#')?.parse().ok().filter(|_| tried == canary.to_string())
    }

    /// It depends on the run's id alone, so a start that is retried comes out the same on any replica.
    pub fn arm_of(&self, run: &str) -> Arm {
        let digest = Sha256::digest(format!("{}\n{run}", self.id));
        let draw = digest.iter().take(8).fold(0, |number, byte| (number * 256 + u32::from(*byte)) % 100);
        Arm { rollout: self.id.clone(), is_canary: draw < u32::from(self.percent) }
    }

    /// Why it has to halt, if it has to.
    pub fn verdict(&self, callers: &[Scores]) -> Option<String> {
        let total @ Scores { canary, stable } = Scores::total(callers);
        let is_masked = total.ratio(self.percent, [None, None]) < ENOUGH_EVIDENCE;
        is_worse(self.percent, callers).then(|| {
            format!(
                "{} of {} runs on {} failed or were stopped or abandoned, against {} of {} on {}{}",
                canary.gone_wrong,
                canary.runs,
                self.canary,
                stable.gone_wrong,
                stable.runs,
                self.stable,
                if is_masked { ", of which one caller has given up too many to count" } else { "" },
            )
        })
    }
}

fn is_worse(percent: u8, callers: &[Scores]) -> bool {
    let total = Scores::total(callers);
    let is_contradicted = |caller: &&Scores| {
        let succeeded = total.canary.succeeded - caller.canary.succeeded;
        succeeded >= ENOUGH_TO_VOUCH && succeeded > total.canary.gone_wrong - caller.canary.gone_wrong
    };
    let without = |caller: &Scores| total.ratio(percent, [Some(caller), None]);
    let accusers = callers.iter().filter(|caller| caller.canary.given_up > 0).filter(is_contradicted);
    let accuser = accusers.min_by(|a, b| without(a).total_cmp(&without(b)));
    let ratio = |shield: Option<&Scores>| {
        let accuser = accuser.filter(|accuser| shield.is_none_or(|shield| !std::ptr::eq(*accuser, shield)));
        total.ratio(percent, [shield, None]).min(total.ratio(percent, [shield, accuser]))
    };
    // Leaving out a caller that has given up nothing on the other side would only hide the canary's faults.
    let shields = callers.iter().map(|caller| Some(caller).filter(|it| it.stable.given_up > 0));
    shields.chain([None]).map(ratio).sum::<f64>() / (callers.len() + 1) as f64 >= ENOUGH_EVIDENCE
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    const ROLLOUTS: u64 = 1_000;

    /// Who starts the runs, and what becomes of one that doesn't succeed.
    #[derive(Clone, Copy, Debug)]
    enum Team {
        Fails,
        /// So many callers take turns, and half of what goes wrong is a stop.
        FailsOrStops(usize),
        /// Beside one that fails, another caller stops each of its runs on the canary, or else on the other version.
        WithSpoiler {
            stops_canary: bool,
        },
    }

    fn end(scores: &mut Scores, is_canary: bool, succeeds: bool, is_stop: bool) {
        let (succeeded, gone_wrong) = (i64::from(succeeds), i64::from(!succeeds));
        let side = if is_canary { &mut scores.canary } else { &mut scores.stable };
        *side += Score { runs: 1, gone_wrong, succeeded, given_up: gone_wrong * i64::from(is_stop) };
    }

    /// Whether a rollout halts before its canary has had more than `runs` starts. The other version succeeds 9 times in 10.
    /// A run starts at each tick, and ends 1 to 6 ticks later.
    fn halts(seed: u64, team: Team, percent: u8, canary_succeeds: f64, runs: usize) -> bool {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut ends: BTreeMap<usize, Vec<(bool, bool)>> = BTreeMap::new();
        let honest = if let Team::FailsOrStops(callers) = team { callers } else { 1 };
        let mut callers = vec![Scores::default(); honest + usize::from(matches!(team, Team::WithSpoiler { .. }))];
        let mut started = 0;
        for tick in 0.. {
            for (is_canary, succeeds) in ends.remove(&tick).unwrap_or_default() {
                let is_stop = matches!(team, Team::FailsOrStops(_)) && tick % 2 == 0;
                end(&mut callers[tick / 2 % honest], is_canary, succeeds, is_stop);
                if !succeeds && is_worse(percent, &callers) {
                    return true;
                }
            }
            let is_canary = chance.u8(..100) < percent;
            started += usize::from(is_canary);
            if started > runs {
                break;
            }
            let succeeds = chance.f64() < if is_canary { canary_succeeds } else { 0.9 };
            let delay = if succeeds { 6 } else { chance.usize(1..=6) };
            ends.entry(tick + delay).or_default().push((is_canary, succeeds));
            // Against the canary, the spoiler comes once the team has had ten runs of it.
            if let Team::WithSpoiler { stops_canary } = team
                && (started > 10 || !stops_canary)
                && (chance.u8(..100) < percent) == stops_canary
            {
                end(&mut callers[honest], stops_canary, false, true);
            }
        }
        false
    }

    fn halted(team: Team, percent: u8, canary_succeeds: f64, runs: usize) -> usize {
        let count = (0..ROLLOUTS).filter(|seed| halts(*seed, team, percent, canary_succeeds, runs)).count();
        println!(
            "{team:?} at {percent}%, succeeding {canary_succeeds}, within {runs} runs: {count} of {ROLLOUTS} halted"
        );
        count
    }

    #[test]
    fn a_canary_that_is_as_good_is_seldom_halted() {
        assert!(halted(Team::Fails, 50, 0.9, 1_000) <= 40);
        for team in
            [Team::Fails, Team::FailsOrStops(1), Team::FailsOrStops(3), Team::WithSpoiler { stops_canary: true }]
        {
            assert!(halted(team, 10, 0.9, 200) <= 40, "{team:?}");
        }
    }

    #[test]
    fn a_bad_canary_is_halted_soon() {
        assert!(halted(Team::Fails, 50, 0.5, 60) >= 950);
        assert!(halted(Team::Fails, 50, 0.8, 1_000) >= 950);
        for team in
            [Team::Fails, Team::FailsOrStops(1), Team::FailsOrStops(3), Team::WithSpoiler { stops_canary: false }]
        {
            assert!(halted(team, 10, 0.5, 60) >= 950, "{team:?}");
        }
    }

    #[test]
    fn the_canary_gets_its_share_of_the_starts() {
        for percent in [0, 10, 50, 100] {
            let (stable, canary) = (Version::new(1, 0, 0), Version::new(1, 1, 0));
            let rollout = Rollout {
                id: "r".into(),
                channel: "p".into(),
                workflow: "w".into(),
                names: Vec::new(),
                stable,
                canary,
                percent,
                attempt: 1,
            };
            let got = (0..5_000).filter(|run| rollout.arm_of(&run.to_string()).is_canary).count();
            let leeway = if percent % 100 == 0 { 0 } else { 110 };
            assert!(got.abs_diff(50 * usize::from(percent)) <= leeway, "{got} at {percent}%");
        }
    }
}
