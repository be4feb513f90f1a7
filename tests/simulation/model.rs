//! What has to be true, going by git's history and by what people and agents were told.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::history::History;
use super::journal::Event;
use super::project::directive;
use super::world::{Layout, World};
use crate::support::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    /// `workflows/<id>` or `playbooks/<name>`.
    pub unit: String,
    pub version: String,
}

impl Release {
    pub fn of_workflow(id: &str, version: &str) -> Self {
        Self { unit: format!("workflows/{id}"), version: version.to_owned() }
    }
}

pub struct Model {
    layout: Layout,
    pub history: History,
    /// The commits that have to be on the branch.
    pub acknowledged: BTreeSet<String>,
    /// Whether a force-push has dropped commits in this round.
    pub was_forced: bool,
    /// The commit that was served when the last round ended.
    pub served: Option<String>,
    /// The tag object of each release.
    pub tags: BTreeMap<Release, String>,
    /// The releases that force-pushes have taken off the branch.
    pub dropped: BTreeSet<Release>,
    /// How much of the deploy log has been checked.
    pub checked_deploys: usize,
    contents: BTreeMap<Release, Value>,
}

impl Model {
    pub fn of(world: &World) -> Self {
        Self {
            layout: world.layout,
            history: History::of(&world.origin),
            acknowledged: BTreeSet::new(),
            was_forced: false,
            served: None,
            tags: BTreeMap::new(),
            dropped: BTreeSet::new(),
            checked_deploys: 0,
            contents: BTreeMap::new(),
        }
    }

    /// Takes in events after which nobody writes any more. At most one of them is a force-push.
    pub fn learn(&mut self, events: &[Event]) {
        let tip = self.history.tip();
        let on_branch = self.history.ancestry(&tip.id);
        for event in events {
            match event {
                Event::Push { commit, is_acknowledged: true, .. } => self.learn_push(commit),
                Event::Edit { commit: Some(commit) } => drop(self.acknowledged.insert(commit.clone())),
                Event::Start { workflow, version, commit, task } => self.learn_start(workflow, version, commit, task),
                Event::Push { .. } | Event::Edit { .. } | Event::Note(_) => {}
            }
        }
        // This comes last, since a commit's acknowledgement may arrive after that of the force-push that dropped it.
        for event in events {
            if let Event::Push { commit, replaces: Some(old_tip), is_acknowledged } = event
                && (*is_acknowledged || on_branch.contains(commit))
            {
                let (before, after) = (self.history.ancestry(old_tip), self.history.ancestry(commit));
                self.acknowledged.retain(|it| after.contains(it) || !before.contains(it));
                self.was_forced = true;
            }
        }
        // Whoever has fetched the tip relies on it, even if its author was never told that it had landed.
        self.acknowledged.insert(tip.id.clone());
    }

    fn learn_push(&mut self, commit: &str) {
        if self.layout != Layout::Mirror {
            assert!(self.history.commit(commit).is_good(), "the push of {commit}, broken or empty, was let in");
        }
        self.acknowledged.insert(commit.to_owned());
    }

    fn learn_start(&mut self, workflow: &str, version: &str, commit: &str, task: &str) {
        let files = self.history.commit(commit);
        assert!(files.is_good(), "a run started on {commit}, which is broken");
        assert_eq!(task, directive(&files.workflows[workflow], "one"), "a run's text isn't that of {commit}");
        self.learn_version(Release::of_workflow(workflow, version), commit);
    }

    /// Flowpin has said, in any way, that a commit holds a release.
    pub fn learn_version(&mut self, release: Release, commit: &str) {
        let content = self.history.commit(commit).content(&release.unit);
        let first = self.contents.entry(release.clone()).or_insert_with(|| content.clone());
        assert_eq!(*first, content, "{release:?} names another content at {commit}");
    }

    /// One of the versions that a workflow has ever had.
    pub fn draw_version(&self, random: &mut Rng, workflow: &str) -> String {
        let unit = format!("workflows/{workflow}");
        let releases: Vec<_> = self.tags.keys().filter(|release| release.unit == unit).collect();
        random.choice(releases).unwrap().version.clone()
    }
}
