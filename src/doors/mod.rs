//! The ways in. A door parses its input into an operation, and words the output. It holds no rule.

pub mod cli;
pub mod console;
pub mod http;
pub mod manual;
pub mod mcp;
pub mod metrics;
