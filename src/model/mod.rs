//! The pure core: values in, values out. It does no I/O, reads no clock, and knows nothing of tokio.

pub mod change;
pub mod check;
pub mod edit;
pub mod engine;
pub mod graph;
pub mod ids;
pub mod limits;
pub mod rehearse;
pub mod run;
pub mod words;
pub mod workflow;
