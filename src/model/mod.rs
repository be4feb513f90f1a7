//! The pure core: values in, values out. It does no I/O, reads no clock, and knows nothing of tokio.

pub mod change;
pub mod check;
pub mod engine;
pub mod graph;
pub mod ids;
pub mod limits;
pub mod rehearse;
pub mod words;
pub mod workflow;
