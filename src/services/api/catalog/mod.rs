//! Reading, checking and comparing workflows and playbooks.

mod check_files;
mod compare_pins;
mod diff_revisions;
mod diff_workflows;
mod inspect_workflow;
mod list_playbooks;
mod list_workflows;
mod read_playbook;
mod read_scenarios;
mod read_workflow;
mod resolve_workflow;
mod workflow_title;

pub use self::check_files::*;
pub use self::compare_pins::*;
pub use self::diff_revisions::*;
pub use self::diff_workflows::*;
pub use self::inspect_workflow::*;
pub use self::list_playbooks::*;
pub use self::list_workflows::*;
pub use self::read_playbook::*;
pub use self::read_scenarios::*;
pub use self::read_workflow::*;
pub use self::resolve_workflow::*;
pub use self::workflow_title::*;
