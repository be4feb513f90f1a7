//! Runs that leave no trace: scenarios, replays and `flowpin run`. Pure, like the engine under it.

mod coverage;
mod recording;
mod sandbox;
pub mod scenario;

pub use self::coverage::{Coverage, Uncovered};
pub use self::recording::{Departure, DepartureKind, RecordedStep, Recording};
pub use self::sandbox::{CapturedEffects, Sandbox};
