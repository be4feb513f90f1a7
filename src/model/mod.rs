//! The pure core: values in, values out. It does no I/O, reads no clock, and knows nothing of tokio.

pub mod access;
pub mod agent;
pub mod audit;
pub mod canary;
pub mod change;
pub mod check;
pub mod decision;
pub mod edit;
pub mod engine;
pub mod error;
pub mod evidence;
pub mod figures;
pub mod glob;
pub mod graph;
pub mod ids;
pub mod limits;
pub mod output_file;
pub mod pin;
pub mod proposal;
pub mod rehearse;
pub mod release;
pub mod run;
mod scope;
pub mod symbols;
pub mod trial;
pub mod words;
pub mod workflow;
