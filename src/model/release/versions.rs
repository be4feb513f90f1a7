//! The rules that turn a content and a bump into a version.

use semver::Version;

use super::history::ReleaseHistory;
use super::record::{Action, Origin, Release};
use super::unit::Unit;
use crate::model::change::{Bump, Reason};
use crate::model::error::Result;
use crate::model::ids::CommitId;

const MOST_REASONS: usize = 40;

/// One unit as a commit has it, with everything that its version depends on.
pub struct Candidate<'a> {
    pub unit: &'a Unit,
    /// What it was called before a rename.
    pub former: Option<&'a Unit>,
    /// Its content, the version that its file states, and the commit.
    pub origin: Origin,
    pub history: &'a ReleaseHistory,
    pub used: UsedVersions<'a>,
    /// The release that is deployed. A unit that is new, or was deleted, has none.
    pub current: Option<&'a Release>,
}

/// Where to find the content that a change is measured against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Baseline {
    Deployed,
    /// The commit at this position of the chain, which was the last to have the unit.
    OnChain(usize),
    /// A commit that a force-push has dropped, or that only a tag remembers.
    Commit(CommitId),
}

/// Decides a unit's version. Gives nothing where the version that is deployed stays.
///
/// `reasons_since` tells how the content differs from a baseline.
pub fn decide(
    candidate: &Candidate<'_>,
    reasons_since: impl FnOnce(Baseline) -> Result<Vec<Reason>>,
) -> Result<Option<Release>> {
    let Candidate { unit, former, origin, history, used, current } = candidate;
    let existing = candidate.existing_version();
    if existing.is_some() && existing == current.map(|release| &release.version) {
        return Ok(None);
    }
    let predecessor = candidate.predecessor(existing.is_some());
    let reasons = predecessor.map(|(_, baseline)| reasons_since(baseline)).transpose()?.unwrap_or_default();
    let version = match (existing, predecessor) {
        (Some(existing), _) => existing.clone(),
        (None, Some((from, _))) => used.next(from, Bump::of(&reasons), &origin.declared),
        (None, None) => origin.declared.clone(),
    };
    Ok(Some(Release {
        unit: (*unit).clone(),
        action: if history.is_on_chain(&version) { Action::Restored } else { Action::Released },
        origin: used.origin(&version).unwrap_or(origin).clone(),
        from: predecessor.map(|(from, _)| from.clone()),
        version,
        bump: predecessor.map(|_| Bump::of(&reasons)),
        reasons: reasons.into_iter().take(MOST_REASONS).map(|reason| reason.text).collect(),
        renamed_from: former.map(|former| former.id.clone()),
    }))
}

impl Candidate<'_> {
    /// The version that this commit or this content has already.
    fn existing_version(&self) -> Option<&Version> {
        let Origin { content, declared, commit } = &self.origin;
        // A version that this very commit released wins over any computing.
        if let Some(version) = commit.and_then(|commit| self.used.released_by(commit)) {
            return Some(version);
        }
        // A renamed workflow needs a version of its own, to have a tag under its new name.
        if self.former.is_some() {
            return None;
        }
        match self.current {
            Some(current) if current.origin.content == *content && !self.used.is_outgrown_by(declared) => {
                Some(&current.version)
            }
            _ => self.used.release_of(content, declared, |version| self.history.is_on_chain(version)),
        }
    }

    /// The version that this one follows, and where its content is.
    fn predecessor(&self, has_version: bool) -> Option<(&Version, Baseline)> {
        match self.history.events.last() {
            Some((_, latest)) if self.current.is_some() => Some((&latest.version, Baseline::Deployed)),
            Some((position, latest)) if latest.action == Action::Deleted => {
                Some((&latest.version, Baseline::OnChain(position.saturating_sub(1))))
            }
            Some((position, latest)) => Some((&latest.version, Baseline::OnChain(*position))),
            None if has_version || self.used.origin(&self.origin.declared).is_none() => None,
            // The history was rewritten, and the version that the file states is in use. It goes on from the highest.
            None => self.used.highest().and_then(|(version, origin)| Some((version, Baseline::Commit(origin.commit?)))),
        }
    }
}

/// Every version that a unit has had, from the ledger and from tags, in any order.
pub struct UsedVersions<'a>(pub Vec<(&'a Version, &'a Origin)>);

impl UsedVersions<'_> {
    fn origin(&self, version: &Version) -> Option<&Origin> {
        self.0.iter().find(|(used, _)| *used == version).map(|(_, origin)| *origin)
    }

    fn highest(&self) -> Option<(&Version, &Origin)> {
        self.0.iter().copied().max_by_key(|(version, _)| *version)
    }

    /// Whether the author raised the version past every release, which releases even an unchanged content.
    fn is_outgrown_by(&self, declared: &Version) -> bool {
        self.0.iter().all(|(version, _)| *version < declared)
    }

    fn released_by(&self, commit: CommitId) -> Option<&Version> {
        self.0.iter().filter(|(_, origin)| origin.commit == Some(commit)).map(|(version, _)| *version).max()
    }

    /// The release that has this content, if one does.
    ///
    /// Of several, one that `came_earlier` wins, since a clone with tags also knows the releases of later commits. After
    /// that, the one wins whose file stated the same version.
    pub fn release_of(
        &self,
        content: &str,
        declared: &Version,
        came_earlier: impl Fn(&Version) -> bool,
    ) -> Option<&Version> {
        if self.is_outgrown_by(declared) {
            return None;
        }
        let same = self.0.iter().filter(|(_, origin)| origin.content == content);
        let best = same.max_by_key(|(version, origin)| {
            (came_earlier(version), *version == declared, origin.declared == *declared, *version)
        });
        best.map(|(version, _)| *version)
    }

    /// The lowest unused version at the bump above `from`, or the declared one where that is higher still.
    fn next(&self, from: &Version, bump: Bump, declared: &Version) -> Version {
        let bump = bump.max(Bump::Patch);
        let mut version = bump.apply(from);
        while self.origin(&version).is_some() {
            version = bump.apply(&version);
        }
        if *declared > version && self.origin(declared).is_none() { declared.clone() } else { version }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::release::plan::TaggedVersions;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    fn releases(rows: &[(&str, &str, &str)]) -> TaggedVersions {
        let origin = |content: &str, declared| Origin { content: content.into(), declared: v(declared), commit: None };
        rows.iter().map(|(version, content, declared)| (v(version), origin(content, *declared))).collect()
    }

    #[test]
    fn the_next_version_skips_used_ones_and_yields_to_the_author() {
        let known = releases(&[("1.2.0", "a", "1.2.0"), ("1.3.0", "b", "1.2.0"), ("5.0.0", "c", "5.0.0")]);
        let used = UsedVersions(known.iter().collect());
        for (bump, declared, expected) in [
            (Bump::Patch, "1.2.0", "1.2.1"),
            (Bump::Minor, "1.2.0", "1.4.0"),
            (Bump::Major, "1.9.0", "2.0.0"),
            (Bump::Patch, "1.7.0", "1.7.0"),
            (Bump::Patch, "5.0.0", "1.2.1"),
            (Bump::Patch, "0.1.0", "1.2.1"),
        ] {
            assert_eq!(used.next(&v("1.2.0"), bump, &v(declared)), v(expected), "{bump} {declared}");
        }
    }

    #[test]
    fn equal_content_is_its_earlier_release_unless_the_version_is_raised_past_all() {
        let known = releases(&[("1.0.1", "a", "1.0.0"), ("2.0.0", "a", "2.0.0"), ("2.0.1", "b", "2.0.0")]);
        let used = UsedVersions(known.iter().collect());
        assert_eq!(used.release_of("a", &v("1.0.0"), |_| true), Some(&v("1.0.1")));
        assert_eq!(used.release_of("a", &v("2.0.1"), |_| true), Some(&v("2.0.0")));
        assert_eq!(used.release_of("a", &v("3.0.0"), |_| true), None);
        assert_eq!(used.release_of("a", &v("2.0.0"), |version| version.major < 2), Some(&v("1.0.1")));
        assert_eq!(used.release_of("new", &v("1.0.0"), |_| true), None);
    }
}
