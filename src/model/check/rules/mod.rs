//! One file for each rule: its explanation, its examples, its finder and its tests.

mod agent_chooses_command;
pub mod altered_import;
mod altered_text;
mod approval_without_wait;
mod bulky_variable;
mod caller_skips_lock;
mod check_and_fix;
mod connection_on_end;
mod copied_data;
mod cut_text;
mod damaged_text;
mod dangling_connection;
mod dead_end;
mod dead_link;
mod default_breaks_schema;
mod duplicate_id;
mod duplicate_key;
mod duplicate_name;
mod edge_into_teleport;
mod emptied_catalog;
mod endless_recursion;
mod feedback_only_in_field;
mod field_misses_variable;
mod foreign_tag;
mod gate_in_autonomous_mode;
mod ignored_field;
mod ignored_front_matter;
mod implicit_loop;
mod impossible_condition;
mod impossible_schema;
mod invalid_condition;
mod invalid_config;
mod invalid_expression;
mod invalid_id;
mod invalid_mapping;
mod invalid_schema;
mod invalid_shape;
mod invalid_template;
mod json_syntax;
mod long_step;
mod loop_without_pause;
mod manual_counter;
mod maybe_undefined_name;
mod misnamed_file;
mod missing_completion_condition;
mod missing_connection;
mod missing_playbook;
mod missing_skill;
mod missing_tool;
mod missing_workflow;
mod needless_mode_question;
mod no_end;
mod noisy_notification;
mod optional_field_decides;
mod over_limit;
mod read_before_write;
mod reference_without_address;
mod repeated_text;
mod reserved_output;
mod review_of_nothing;
mod rules_in_outside_file;
mod scenario_failed;
mod side_effect_without_evidence;
mod skip_flag;
mod skipped_file;
mod spaced_tag;
mod start_count;
mod step_text_in_reminder;
mod teleport_skips_lock;
mod unbounded_loop;
mod undeclared_breaking_change;
mod undeclared_variable;
mod undefined_name;
pub mod unfit_trial;
mod unknown_field;
mod unknown_key;
mod unknown_prefix;
mod unknown_version;
mod unreachable_node;
mod unsigned_commit;
mod unused_variable;
mod yaml_syntax;
mod yes_no_verdict;

// The rules that a deploy reports, since they need more than a catalog.
pub use self::emptied_catalog::RULE as EMPTIED_CATALOG;
pub use self::over_limit::RULE as OVER_LIMIT;
pub use self::scenario_failed::RULE as SCENARIO_FAILED;
pub use self::undeclared_breaking_change::RULE as UNDECLARED_BREAKING_CHANGE;
pub use self::unknown_version::RULE as UNKNOWN_VERSION;
pub use self::unsigned_commit::RULE as UNSIGNED_COMMIT;
use super::Rule;

/// Every rule, in the order of the manual.
pub static RULES: &[&Rule] = &[
    &json_syntax::RULE,
    &yaml_syntax::RULE,
    &cut_text::RULE,
    &damaged_text::RULE,
    &misnamed_file::RULE,
    &duplicate_key::RULE,
    &invalid_shape::RULE,
    &invalid_id::RULE,
    &duplicate_id::RULE,
    &invalid_template::RULE,
    &invalid_expression::RULE,
    &invalid_condition::RULE,
    &over_limit::RULE,
    &invalid_config::RULE,
    &missing_connection::RULE,
    &dangling_connection::RULE,
    &edge_into_teleport::RULE,
    &reserved_output::RULE,
    &connection_on_end::RULE,
    &start_count::RULE,
    &no_end::RULE,
    &dead_end::RULE,
    &invalid_schema::RULE,
    &impossible_schema::RULE,
    &undeclared_variable::RULE,
    &undefined_name::RULE,
    &duplicate_name::RULE,
    &missing_playbook::RULE,
    &missing_skill::RULE,
    &unknown_prefix::RULE,
    &altered_import::RULE,
    &missing_workflow::RULE,
    &invalid_mapping::RULE,
    &endless_recursion::RULE,
    &caller_skips_lock::RULE,
    &teleport_skips_lock::RULE,
    &scenario_failed::RULE,
    &undeclared_breaking_change::RULE,
    &emptied_catalog::RULE,
    &unknown_version::RULE,
    &unsigned_commit::RULE,
    &skipped_file::RULE,
    &altered_text::RULE,
    &unknown_key::RULE,
    &ignored_field::RULE,
    &ignored_front_matter::RULE,
    &missing_completion_condition::RULE,
    &missing_tool::RULE,
    &long_step::RULE,
    &unreachable_node::RULE,
    &unbounded_loop::RULE,
    &loop_without_pause::RULE,
    &read_before_write::RULE,
    &impossible_condition::RULE,
    &unknown_field::RULE,
    &field_misses_variable::RULE,
    &maybe_undefined_name::RULE,
    &spaced_tag::RULE,
    &gate_in_autonomous_mode::RULE,
    &optional_field_decides::RULE,
    &review_of_nothing::RULE,
    &dead_link::RULE,
    &unfit_trial::RULE,
    &agent_chooses_command::RULE,
    &unused_variable::RULE,
    &default_breaks_schema::RULE,
    &implicit_loop::RULE,
    &manual_counter::RULE,
    &side_effect_without_evidence::RULE,
    &feedback_only_in_field::RULE,
    &bulky_variable::RULE,
    &copied_data::RULE,
    &rules_in_outside_file::RULE,
    &step_text_in_reminder::RULE,
    &yes_no_verdict::RULE,
    &check_and_fix::RULE,
    &approval_without_wait::RULE,
    &skip_flag::RULE,
    &needless_mode_question::RULE,
    &noisy_notification::RULE,
    &repeated_text::RULE,
    &reference_without_address::RULE,
    &foreign_tag::RULE,
];

/// What nearly every rule needs.
mod prelude {
    #[cfg(test)]
    pub(super) use crate::model::check::example::{says, silent};
    pub(super) use crate::model::check::facts::{Facts, Project};
    pub(super) use crate::model::check::findings::Findings;
    pub(super) use crate::model::check::rule::ExamplePart::{Nodes, Other, Top};
    pub(super) use crate::model::check::rule::Good::{Fix, Fixes, Rewrite};
    pub(super) use crate::model::check::rule::{ExamplePart, Finder, Rule};
    pub(super) use crate::model::words;
    pub(super) use crate::model::workflow::config::Level;
    pub(super) use crate::model::workflow::declaration::registry_entry;
    pub(super) use crate::model::workflow::fault::{Flaw, Place, Pointer};
    pub(super) use crate::model::workflow::{File, Kind, Node, Workflow};
}
