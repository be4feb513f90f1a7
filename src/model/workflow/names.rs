//! Which names a workflow, a playbook, a token or a proposal may have. Each ends up in a path or a git ref.

use super::path::is_name;

pub const RULE: &str = "use up to 100 letters, digits, `-`, `_` and inner dots, and don't start with `-`";

pub fn is_valid(name: &str) -> bool {
    name.split('.').all(is_name)
        && !name.starts_with('-')
        && !name.ends_with(".lock")
        && name.chars().count() <= 100
        && name.len() <= 200
        // HFS+ ignores these, so they could disguise another name.
        && !name.contains(|c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'))
}

/// Whether this is `name` or `owner/name`. The tags of `a/v1.0.0` would clash with a tag of `a`.
pub fn is_valid_playbook(name: &str) -> bool {
    let is_tag = name.split_once("/v").is_some_and(|(_, version)| semver::Version::parse(version).is_ok());
    name.splitn(2, '/').all(is_valid) && !is_tag
}

/// A playbook's name as its path has it, from the form in a reference, where an owner starts with `@`.
pub fn playbook(reference: &str) -> &str {
    reference.strip_prefix('@').unwrap_or(reference)
}
