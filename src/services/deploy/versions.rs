//! The rules that turn a content and a bump into a version. Pure.

use semver::Version;

use super::ledger::Origin;
use crate::model::change::Bump;

/// Every version that a unit has had, from the ledger and from tags, in any order.
pub struct Taken<'a>(pub Vec<(&'a Version, &'a Origin)>);

impl Taken<'_> {
    pub fn origin(&self, version: &Version) -> Option<&Origin> {
        self.0.iter().find(|(taken, _)| *taken == version).map(|(_, origin)| *origin)
    }

    pub fn highest(&self) -> Option<(&Version, &Origin)> {
        self.0.iter().copied().max_by_key(|(version, _)| *version)
    }

    /// Whether the author raised the version past every release, which releases even an unchanged content.
    pub fn is_outgrown_by(&self, declared: &Version) -> bool {
        self.0.iter().all(|(version, _)| *version < declared)
    }

    /// The version that this very commit released. Tags that exist win over computing.
    pub fn released_by(&self, commit: &str) -> Option<&Version> {
        self.0.iter().filter(|(_, origin)| origin.commit == commit).map(|(version, _)| *version).max()
    }

    /// The release that a content is, if it is one. Of several, one that came `before` wins, since a clone with tags
    /// also knows those that come later; and then the one whose file stated the same version.
    pub fn release_of(&self, content: &str, declared: &Version, before: impl Fn(&Version) -> bool) -> Option<&Version> {
        let same = self.0.iter().filter(|(_, origin)| origin.content == content);
        let best = same.max_by_key(|(version, origin)| {
            (before(version), *version == declared, origin.declared == *declared, *version)
        });
        best.map(|(version, _)| *version).filter(|_| !self.is_outgrown_by(declared))
    }

    /// The lowest unused version at the bump above `replaced`, or the declared one where that is higher still.
    pub fn next(&self, replaced: &Version, bump: Bump, declared: &Version) -> Version {
        let bump = bump.max(Bump::Patch);
        let mut version = bump.apply(replaced);
        while self.origin(&version).is_some() {
            version = bump.apply(&version);
        }
        if *declared > version && self.origin(declared).is_none() { declared.clone() } else { version }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    fn releases(rows: &[(&str, &str, &str)]) -> Vec<(Version, Origin)> {
        let origin =
            |content: &str, declared| Origin { content: content.into(), declared: v(declared), commit: "c".into() };
        rows.iter().map(|(version, content, declared)| (v(version), origin(content, *declared))).collect()
    }

    #[test]
    fn the_next_version_skips_used_ones_and_yields_to_the_author() {
        let known = releases(&[("1.2.0", "a", "1.2.0"), ("1.3.0", "b", "1.2.0"), ("5.0.0", "c", "5.0.0")]);
        let taken = Taken(known.iter().map(|(version, origin)| (version, origin)).collect());
        for (bump, declared, expected) in [
            (Bump::Patch, "1.2.0", "1.2.1"),
            (Bump::Minor, "1.2.0", "1.4.0"),
            (Bump::Major, "1.9.0", "2.0.0"),
            (Bump::Patch, "1.7.0", "1.7.0"),
            (Bump::Patch, "5.0.0", "1.2.1"),
            (Bump::Patch, "0.1.0", "1.2.1"),
        ] {
            assert_eq!(taken.next(&v("1.2.0"), bump, &v(declared)), v(expected), "{bump} {declared}");
        }
    }

    #[test]
    fn equal_content_is_its_earlier_release_unless_the_version_is_raised_past_all() {
        let known = releases(&[("1.0.1", "a", "1.0.0"), ("2.0.0", "a", "2.0.0"), ("2.0.1", "b", "2.0.0")]);
        let taken = Taken(known.iter().map(|(version, origin)| (version, origin)).collect());
        assert_eq!(taken.release_of("a", &v("1.0.0"), |_| true), Some(&v("1.0.1")));
        assert_eq!(taken.release_of("a", &v("2.0.1"), |_| true), Some(&v("2.0.0")));
        assert_eq!(taken.release_of("a", &v("3.0.0"), |_| true), None);
        assert_eq!(taken.release_of("a", &v("2.0.0"), |version| version.major < 2), Some(&v("1.0.1")));
        assert_eq!(taken.release_of("new", &v("1.0.0"), |_| true), None);
    }
}
