//! What the commands print, as snapshots in `tests/snapshots`.
//!
//! After a deliberate change, `INSTA_UPDATE=always cargo test --test whole command_line` rewrites them.

mod deployment;
mod files;
mod project;
mod transcript;
