//! What changed between two workflows, what that does to a version, and how to make the change again.
//! Pure: no I/O and no clock.

mod apply;
mod bump;
mod compare;
pub mod detail;
mod diff;
pub mod files;
mod inherited;
mod merge;
mod plain;
pub mod prose;
pub mod report;
mod rewrite;
pub mod skills;
#[cfg(test)]
mod tests;

pub use self::apply::apply;
pub use self::bump::{Bump, Reason, reasons};
pub use self::compare::{Change, Closing, Comparison, compare, compare_files, compare_workflows};
pub use self::diff::diff;
pub use self::merge::merge;
pub use self::rewrite::{edit_yaml, rewrite, rewrite_as_trees};
pub use crate::model::workflow::diff::Status;
