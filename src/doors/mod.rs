//! The ways in. A door parses its input into an operation, and words the output. It holds no rule.

pub mod cli;
mod console;
mod http;
mod lsp;
mod manual;
mod mcp;
mod metrics;
mod times;
mod web;
mod wording;
