//! The outside world: git, the databases, notification channels and the operating system. No rule lives here.

pub mod delivery;
pub mod git;
pub mod store;
