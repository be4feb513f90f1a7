//! The one reading of a workflow's graph and of its data flow. Nodes are positions in `Workflow::nodes`.

pub mod evidence;
pub mod graph;
pub mod needs;
pub mod reads;
pub mod routes;
pub mod unset;
pub mod writes;
