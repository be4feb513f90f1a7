//! The outside world: git, the databases, notification channels and the operating system. No rule lives here.

pub mod command;
pub mod conversations;
pub mod delivery;
pub mod desk;
pub mod disk;
pub mod forge;
pub mod git;
pub mod hooks;
pub mod logins;
pub mod oidc;
pub mod open_files;
pub mod processes;
pub mod scratch_folder;
pub mod store;
pub mod system;
pub mod threads;
pub mod web;
