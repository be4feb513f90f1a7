//! How the runs of a workflow fare, by version and by node.
//!
//! Each run's history is [counted](RunCount) into a [`Tally`], and the tallies are summed by version and day. Every figure
//! is a sum, so a run that goes on, is rewound or moves to another version is taken out and put in again.

mod clients;
mod count;
mod intervals;
mod over_time;
mod report;
mod tally;
mod usage;

pub use self::clients::ByClient;
pub use self::count::{Bucket, RunCount};
pub use self::intervals::Estimate;
pub use self::over_time::Period;
pub use self::report::{Finding, NodeFigures, SideBySide, VersionFigures};
pub use self::tally::Tally;
pub use self::usage::UsageFigures;

pub const HOUR_MILLIS: i64 = 3_600_000;
pub const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;
