//! The oldest git that flowpin works with.

use std::sync::OnceLock;

use super::{Error, Git, Result};

/// It brought `core.fsync`. An older git ignores that setting, and can lose a commit that it has acknowledged.
pub(super) const OLDEST: (u32, u32) = (2, 36);

/// Refuses a git that is too old. For whatever is about to have git write; only the first call runs git.
pub fn require_version() -> Result<()> {
    static PASSED: OnceLock<()> = OnceLock::new();
    if PASSED.get().is_none() {
        let answer = Git::inside("/".as_ref()).args(["version"]).text()?;
        if let Some((major, minor)) = parse(&answer).filter(|found| *found < OLDEST) {
            return Err(Error::TooOld { major, minor });
        }
        PASSED.get_or_init(|| ());
    }
    Ok(())
}

fn parse(answer: &str) -> Option<(u32, u32)> {
    let mut numbers = answer.strip_prefix("git version ")?.split(['.', ' ', '-']);
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendors_suffix_is_ignored() {
        assert_eq!(parse("git version 2.39.5 (Apple Git-154)"), Some((2, 39)));
        assert_eq!(parse("git version 3.0-rc1"), Some((3, 0)));
        assert_eq!(parse("something else"), None);
    }
}
