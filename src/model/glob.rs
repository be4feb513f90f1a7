//! Patterns of paths, as `exclude` and `unchanged` take them.

use gix::glob::wildmatch;

/// Whether the pattern names the file, or a folder that it is in.
pub fn matches(pattern: &str, path: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_matches('/');
    let mut paths = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    paths.any(|path| wildmatch(pattern.into(), path.into(), wildmatch::Mode::NO_MATCH_SLASH_LITERAL))
}

/// The part of a pattern that matches only this text.
pub fn literal(text: &str) -> String {
    text.chars().flat_map(|c| matches!(c, '*' | '?' | '[' | '\\').then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_literal_matches_only_itself() {
        assert!(matches(&literal("app/[id]/a*.ts"), "app/[id]/a*.ts"));
        assert!(!matches(&literal("app/[id]/a*.ts"), "app/i/ab.ts"));
    }
}
