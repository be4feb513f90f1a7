//! The tools, one file each. A tool's definition gives the schema that clients get, and its part of the reference page.

mod annotating;
pub mod help;
pub mod list;
pub mod lock;
pub mod manage;
pub mod notes;
pub mod playbooks;
mod reading;
pub mod session;
pub mod start;
pub mod step;
pub mod token;
mod writing;

use super::definition::Definition;

pub static TOOLS: [&Definition; 10] = [
    &list::TOOL,
    &start::TOOL,
    &step::TOOL,
    &session::TOOL,
    &notes::TOOL,
    &lock::TOOL,
    &manage::TOOL,
    &playbooks::TOOL,
    &token::TOOL,
    &help::TOOL,
];

/// What nearly every tool needs.
mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use crate::doors::mcp::args::*;
    pub(super) use crate::doors::mcp::definition::{ActionInfo, Definition, Effect, actions, group};
    pub(super) use crate::doors::mcp::paging::*;
    pub(super) use crate::doors::mcp::{Call, Reply};
    pub(super) use crate::model::access::Scope;
    pub(super) use crate::model::error::{Error, Result};
    pub(super) use crate::model::ids::{RunId, WorkflowId};
    pub(super) use crate::model::pin::{Pin, WorkflowSpec};
    pub(super) use crate::model::workflow::value::Object;
    pub(super) use crate::model::{limits, words};
}
