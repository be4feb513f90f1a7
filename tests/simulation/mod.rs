//! A team's day, with crashes: people, agents and `git gc` work at once, through two daemons of one repository and
//! store. Every round ends in a kill -9 of either or both. After the restart, what flowpin says is held against a
//! model.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `FLOWPIN_SIMULATION_SEED` | the seed of the first repository; each later one takes the next number |
//! | `FLOWPIN_SIMULATION_KILLS` | the kills for each layout |
//! | `FLOWPIN_SIMULATION_BIN` | another binary to test, such as one with a fix taken out |
//!
//! The seed decides who does what and where the kill is aimed. The scheduler decides how that interleaves, so a race
//! may take a few runs to show again.

mod agents;
mod checks;
mod course;
mod crews;
mod daemon;
mod editor;
mod forge;
mod history;
mod journal;
mod killer;
mod launches;
mod model;
mod people;
mod processes;
mod project;
mod relays;
mod round;
mod world;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use self::journal::Totals;
use self::round::Simulation;
use self::world::{Layout, World};

const DEFAULT_SEED: u64 = 1;
const DEFAULT_KILLS: u64 = 7;
/// A fresh repository keeps the cost of a round from growing with the history.
const ROUNDS_PER_WORLD: u64 = 50;
/// A world spends much of its time waiting for a stale lock to age or a lease to lapse, which another can use.
const WORLDS_AT_ONCE: usize = 2;

#[test]
fn work_tree_keeps_the_promises() {
    simulate(Layout::WorkTree);
}

#[test]
fn bare_repository_keeps_the_promises() {
    simulate(Layout::Bare);
}

#[test]
fn mirror_keeps_the_promises() {
    simulate(Layout::Mirror);
}

fn simulate(layout: Layout) {
    let first_seed = setting("FLOWPIN_SIMULATION_SEED", DEFAULT_SEED);
    let kills = setting("FLOWPIN_SIMULATION_KILLS", DEFAULT_KILLS);
    announce(&format!("{layout}: {}", how_to_repeat(layout, first_seed, kills)));

    let (totals, next_world, has_failed) = (Totals::default(), AtomicU64::new(0), AtomicBool::new(false));
    let run_worlds = || {
        while !has_failed.load(Ordering::Relaxed) {
            let index = next_world.fetch_add(1, Ordering::Relaxed);
            let rounds = kills.saturating_sub(index * ROUNDS_PER_WORLD).min(ROUNDS_PER_WORLD);
            if rounds == 0 {
                break;
            }
            if let Err(report) = run_world(layout, first_seed.wrapping_add(index), rounds, &totals) {
                eprintln!("{report}");
                has_failed.store(true, Ordering::Relaxed);
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..WORLDS_AT_ONCE {
            scope.spawn(run_worlds);
        }
    });
    announce(&format!("{layout}: {totals}"));
    assert!(!has_failed.into_inner(), "a promise was broken; the first panic above says which");
}

/// A broken promise is a panic, which has printed itself by the time this gives the report on its round.
fn run_world(layout: Layout, seed: u64, rounds: u64, totals: &Totals) -> Result<(), String> {
    let world = World::create(layout);
    let mut round = 0;
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut simulation = Simulation::begin(&world, seed, totals);
        while round < rounds {
            round += 1;
            simulation.play_round();
        }
    }));
    outcome.map_err(|_| {
        let (repeat, folder) = (how_to_repeat(layout, seed, round.max(1)), world.keep());
        format!(
            "{layout} failed with seed {seed} in round {round}\nto repeat: {repeat}\nkept: {}\n\n\
             the round's actions:\n{}\nthe daemons' logs:\n{}",
            folder.display(),
            world.journal,
            world.recent_logs(),
        )
    })
}

fn how_to_repeat(layout: Layout, seed: u64, kills: u64) -> String {
    format!(
        "FLOWPIN_SIMULATION_SEED={seed} FLOWPIN_SIMULATION_KILLS={kills} cargo test --test whole simulation::{layout}"
    )
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// The test harness hides `eprintln!` where a test passes, and leaves this alone.
fn announce(line: &str) {
    std::io::stderr().write_all(format!("simulation of {line}\n").as_bytes()).unwrap();
}
