//! Which commits lead from the ledger's chain to a tip.
//!
//! The route follows first parents, so a merged branch deploys as one step. But `git pull` puts what was deployed on the
//! second parent of its merge, and that must withdraw nothing.

use std::collections::{HashMap, HashSet};

use super::refs::{TAGS, UPSTREAM_TAGS};
use super::site::Site;
use super::tags::tagged_commits;
use crate::adapters::git::Reader;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::Ledger;
use crate::model::workflow::file::CONFIG_PATH;

pub struct Route {
    /// How many commits of the chain stay.
    pub keep: usize,
    /// The commits after those, oldest first. The tip is the last, unless it is on the chain itself.
    pub commits: Vec<CommitId>,
    /// Whether the tip doesn't descend from the deployed commit.
    pub is_forced: bool,
}

impl Route {
    pub fn find(site: &Site, reader: &Reader<'_>, ledger: &Ledger, tip: CommitId) -> Result<Self> {
        reader.require_history()?;
        let (mut route, has_merge) = Self::by_first_parents(reader, ledger, tip)?;
        if has_merge && ledger.chain().is_empty() {
            route.follow_tags(site, reader, tip)?;
        } else if has_merge && route.is_forced {
            route.keep_merged_deploys(site, ledger, tip)?;
        }
        Ok(route)
    }

    fn by_first_parents(reader: &Reader<'_>, ledger: &Ledger, tip: CommitId) -> Result<(Self, bool)> {
        let mut route = Self { keep: 0, commits: Vec::new(), is_forced: false };
        let mut has_merge = false;
        let mut next = Some(tip);
        while let Some(commit) = next {
            if let Some(position) = ledger.position_on_chain(commit) {
                route.keep = position + 1;
                break;
            }
            route.commits.push(commit);
            let parents = reader.commit(commit)?.parents;
            has_merge |= parents.len() > 1;
            next = parents.first().copied();
        }
        route.commits.reverse();
        route.is_forced = route.keep < ledger.chain().len();
        Ok((route, has_merge))
    }

    /// Keeps the deploys that the tip descends from through another parent, and goes on from the merge that joins them.
    fn keep_merged_deploys(&mut self, site: &Site, ledger: &Ledger, tip: CommitId) -> Result<()> {
        // Each commit of the chain descends from the one before, and so does each of the route.
        let left_behind = &ledger.chain()[self.keep..];
        let merged = &left_behind[..left_behind.partition_point(|record| site.repo.is_ancestor(record.commit, tip))];
        let Some(newest) = merged.last() else { return Ok(()) };
        self.is_forced = merged.len() < left_behind.len();

        // Deploys that changed nothing leave no tag for a clone to follow, so it will take the first parents. Doing the
        // same here gives both the same versions.
        if let Some(fork) = ledger.chain()[..self.keep].last()
            && merged.iter().all(|record| record.releases().is_empty())
            && site.catalogs.agree_on(fork.commit, newest.commit, &HashSet::from([CONFIG_PATH.to_owned()]))?
        {
            return Ok(());
        }
        self.keep += merged.len();
        self.commits.drain(..self.commits.partition_point(|commit| !site.repo.is_ancestor(newest.commit, *commit)));
        Ok(())
    }

    /// Without a ledger, only the release tags tell which way the deploys went. The route passes as many as it can.
    fn follow_tags(&mut self, site: &Site, reader: &Reader<'_>, tip: CommitId) -> Result<()> {
        // The tags of a mirror's remote are less to be trusted, but do for finding the way.
        let tagged = &tagged_commits(reader, TAGS)? | &tagged_commits(reader, UPSTREAM_TAGS)?;
        if tagged.len() > self.commits.iter().filter(|commit| tagged.contains(commit)).count() {
            self.commits = line_through_most(&site.repo.ancestry(tip)?, &tagged);
        }
        Ok(())
    }
}

/// The line from a root to the last commit that passes the most tagged commits. Of equal ones, it takes the first parent.
fn line_through_most(ancestry: &[(CommitId, Vec<CommitId>)], tagged: &HashSet<CommitId>) -> Vec<CommitId> {
    // For each commit, the tagged commits on the best line to it, and its parent on that line.
    let mut best: HashMap<CommitId, (usize, Option<CommitId>)> = HashMap::new();
    for (commit, parents) in ancestry {
        let passed = |parent: &CommitId| best.get(parent).map_or(0, |(passed, _)| *passed);
        let parent = parents.iter().rev().copied().max_by_key(passed);
        let total = parent.as_ref().map_or(0, passed) + usize::from(tagged.contains(commit));
        best.insert(*commit, (total, parent));
    }
    let tip = ancestry.last().map(|(commit, _)| *commit);
    let mut line: Vec<CommitId> = std::iter::successors(tip, |commit| best.get(commit)?.1).collect();
    line.reverse();
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_parent_is_taken_only_where_it_passes_more_tags() {
        let id = |number: u8| CommitId::parse(&format!("{number:040}")).unwrap();
        let ancestry = [(1, vec![]), (2, vec![1]), (3, vec![1]), (4, vec![2, 3])]
            .map(|(commit, parents)| (id(commit), parents.into_iter().map(id).collect()));
        for (tagged, line) in [(&[1, 4][..], [1, 2, 4]), (&[1, 3], [1, 3, 4]), (&[2, 3], [1, 2, 4])] {
            let tagged = tagged.iter().copied().map(id).collect();
            assert_eq!(line_through_most(&ancestry, &tagged), line.map(id));
        }
    }
}
