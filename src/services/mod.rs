//! Transactions, and the order of events. A service reads no environment variable and prints nothing.

pub mod access;
pub mod app;
pub mod authoring;
pub mod deploy;
pub mod error;
pub mod grants;
pub mod hooks;
pub mod operations;
pub mod runs;
pub mod system;
