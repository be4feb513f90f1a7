//! Everything that a caller can ask for, as operations.
//!
//! An operation is one type in one file. Its fields are its input, and its [`Operation`] says who may ask, what it gives
//! back and what it does. A door builds one, hands it to [`Api::call`], and words the output.

mod audit;
mod catalog;
mod deploys;
mod dispatch;
mod editing;
mod figures;
mod notes;
mod proposals;
mod repository;
mod runs;
mod tokens;
mod trials;
mod work;

pub use self::audit::*;
pub use self::catalog::*;
pub use self::deploys::*;
pub use self::dispatch::{Api, Operation, Remote};
pub use self::editing::*;
pub use self::figures::*;
pub use self::notes::*;
pub use self::proposals::*;
pub use self::repository::*;
pub use self::runs::*;
pub use self::tokens::*;
pub use self::trials::*;
pub use self::work::*;
pub use super::app::{Needs, Overrides};
pub use super::authoring::{Closed, Committed};
pub use super::deploy::{Push, Resolved};
pub use super::figures::RolloutScore;
pub use super::runs::{Decided, Sequel};

/// One page of a list.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The length of the whole list.
    pub total: usize,
}

/// What nearly every operation needs.
mod prelude {
    pub(super) use serde::{Deserialize, Serialize};

    pub(super) use super::dispatch::{Operation, Remote, Work};
    pub(super) use crate::model::access::{Caller, Scope};
    pub(super) use crate::model::error::{Code, Error, Next, Result};
    pub(super) use crate::model::ids::{CommitId, RunId, WorkflowId};
    pub(super) use crate::model::words;
    pub(super) use crate::services::app::{App, Needs};
}
