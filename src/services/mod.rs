//! Transactions, and the order of events. A service reads no environment variable and prints nothing.
//!
//! Doors use [`api`] for all that a caller asks. The command line also uses the other public modules, for what comes
//! before a repository and its store are open.

mod announcements;
pub mod api;
mod app;
pub mod auth;
mod authoring;
pub mod connecting;
pub mod converting;
pub mod daemon;
mod deploy;
pub mod exec;
mod figures;
pub mod files;
pub mod importing;
pub mod init;
pub mod maintenance;
mod proposals;
mod reviewer;
pub mod rewriting;
mod runs;
mod settings;
mod state_file;
mod supervisor;
mod teller;
pub mod trials;
pub mod worker;
