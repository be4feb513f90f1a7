//! Releases: the record of what was deployed, the version that a change gets, and whether it may deploy at all.

mod channel_effect;
pub mod closing;
mod head;
mod history;
mod ledger;
pub mod log;
pub mod plan;
mod record;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_verdicts;
mod unit;
pub mod verdict;
mod versions;

pub use self::channel_effect::{ChannelEffect, channel_places};
pub use self::head::Head;
pub use self::ledger::Ledger;
pub use self::record::{Action, Origin, Record, Release, Verdict};
pub use self::unit::{Unit, UnitKind};
