//! How a list such as `approvers` names tokens, people and groups.

/// What a group starts with.
pub const GROUP: &str = "group:";

/// No token's name has an `@`.
pub fn is_persons_name(name: &str) -> bool {
    name.contains('@') && name.chars().all(|c| is_plain(c) || matches!(c, '@' | '~'))
}

/// Whether a person's name may take it over from an address or a login.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit() || "._+-'".contains(c)
}

/// Whether a list names someone, or one of their groups.
pub fn is_among(name: &str, groups: &[String], list: &[String]) -> bool {
    let is_their_group = |entry: &str| entry.strip_prefix(GROUP).is_some_and(|it| groups.iter().any(|own| own == it));
    list.iter().any(|entry| entry == name || is_their_group(entry))
}
