//! Agent workflows kept in git, versioned on push and run over MCP.
//!
//! flowpin's interfaces are its command line, its HTTP routes and its MCP tools. The library exposes only [`main`].
//!
//! There are four layers, and each may import only those after it: `doors`, `services`, `adapters`, `model`.
//! `docs/architecture.md` is the map.

mod adapters;
mod doors;
mod model;
mod services;

pub use doors::cli::main;
