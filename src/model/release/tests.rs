//! Versions over whole histories, with no repository.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::plan::{Archive, Succession, TaggedVersions};
use super::*;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, InMemory, Inventory};

#[derive(Default)]
struct Commits {
    catalogs: HashMap<CommitId, Arc<Inventory>>,
    tags: TaggedVersions,
}

impl Archive for Commits {
    fn tagged_versions(&mut self, _: &Ledger, _: &Unit) -> Result<Arc<TaggedVersions>> {
        Ok(Arc::new(self.tags.clone()))
    }

    fn inventory(&self, commit: CommitId) -> Option<Arc<Inventory>> {
        self.catalogs.get(&commit).cloned()
    }
}

#[derive(Default)]
struct Branch {
    ledger: Ledger,
    commits: Commits,
}

impl Branch {
    fn next_commit(&self) -> CommitId {
        CommitId::parse(&format!("{:040}", self.commits.catalogs.len() + 1)).unwrap()
    }

    /// Commits these files and no others, and gives the releases in words.
    fn commit(&mut self, files: &[(&str, Value)]) -> Vec<String> {
        let commit = self.next_commit();
        let before =
            self.ledger.deployed_commit().and_then(|commit| self.commits.inventory(commit)).unwrap_or_default();
        let after = Catalog::of(files).inventory;
        let succession =
            Succession { ledger: &self.ledger, before: &before, after: &after, commit: Some(commit), blobs: &InMemory };
        let releases = succession.releases(&mut self.commits).unwrap();
        let words = releases.iter().map(|release| release.to_string()).collect();
        let record = json!({
            "commit": commit, "subject": "", "author": "", "committedAt": 0, "seenAt": 0, "pusher": "",
            "verdict": Verdict::Accepted { base: self.ledger.chain().len(), forced: false, releases },
        });
        self.ledger.push(serde_json::from_value(record).unwrap());
        self.commits.catalogs.insert(commit, after);
        words
    }

    fn put(&mut self, text: &str, version: &str) -> Vec<String> {
        self.commit(&[("workflows/w.json", saying(text, version))])
    }

    fn is_yanked(&self, version: &str) -> bool {
        self.ledger.history(&Unit::workflow("w")).unwrap().is_yanked(&version.parse().unwrap())
    }
}

fn saying(text: &str, version: &str) -> Value {
    json!({
        "metadata": {"name": "W", "version": version, "description": "For a test"},
        "nodes": [
            {"id": "start", "type": "start", "connections": {"default": "ask"}},
            {"id": "ask", "type": "agent-directive", "directive": text, "completionCondition": "Done",
             "connections": {"success": "end"}},
            {"id": "end", "type": "end"},
        ],
    })
}

#[test]
fn a_first_release_takes_the_declared_version_and_later_ones_their_bump() {
    let mut branch = Branch::default();
    assert_eq!(branch.put("a", "2.3.0"), ["w 2.3.0 (new)"]);
    assert_eq!(branch.put("a", "2.3.0"), [""; 0]);
    assert_eq!(branch.put("b", "2.3.0"), ["w 2.3.0 → 2.3.1 (patch: reworded `ask`)"]);
    assert_eq!(branch.put("b", "2.3.1"), [""; 0]);
    assert_eq!(branch.put("b", "4.0.0"), ["w 2.3.1 → 4.0.0 (none: the author raised the version)"]);
}

#[test]
fn a_return_to_earlier_content_restores_its_version_and_yanks_the_one_it_replaces() {
    let mut branch = Branch::default();
    branch.put("a", "1.0.0");
    branch.put("b", "1.0.0");
    assert_eq!(branch.put("a", "1.0.0"), ["w 1.0.1 → 1.0.0 (restored)"]);
    assert!(branch.is_yanked("1.0.1"));
    assert_eq!(branch.put("c", "1.0.0"), ["w 1.0.0 → 1.0.2 (patch: reworded `ask`)"]);
    assert!(!branch.is_yanked("1.0.0"));
}

#[test]
fn a_rewritten_history_reuses_no_version() {
    let mut branch = Branch::default();
    branch.put("a", "1.0.0");
    branch.put("b", "1.0.0");
    branch.ledger.rewind(0);
    assert_eq!(branch.put("c", "1.0.0"), ["w 1.0.1 → 1.0.2 (patch: reworded `ask`)"]);
}

#[test]
fn a_deleted_workflow_goes_on_from_its_last_release() {
    let mut branch = Branch::default();
    branch.put("a", "1.0.0");
    assert_eq!(branch.commit(&[]), ["w 1.0.0 → deleted (major)"]);
    assert_eq!(branch.put("b", "1.0.0"), ["w 1.0.0 → 1.0.1 (patch: reworded `ask`)"]);
}

#[test]
fn a_workflow_that_answers_to_its_old_name_keeps_its_versions() {
    let mut branch = Branch::default();
    branch.put("a", "1.0.0");
    let mut renamed = saying("a", "1.0.0");
    renamed["previousSlugs"] = json!(["w"]);
    assert_eq!(branch.commit(&[("workflows/n.json", renamed)]).len(), 1);
    let releases = log::releases_of(&branch.ledger, &Unit::workflow("n"));
    assert_eq!(releases.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(), ["n", "w"]);
}

#[test]
fn a_tag_on_the_commit_wins_over_computing() {
    let mut branch = Branch::default();
    branch.put("a", "1.0.0");
    let version: semver::Version = "7.0.0".parse().unwrap();
    let origin = Origin { content: String::new(), declared: version.clone(), commit: Some(branch.next_commit()) };
    branch.commits.tags.insert(version, origin);
    assert_eq!(branch.put("b", "1.0.0"), ["w 1.0.0 → 7.0.0 (patch: reworded `ask`)"]);
}

#[test]
fn a_change_brings_only_the_diagnostics_that_its_base_lacked() {
    let mut broken = saying("a", "1.0.0");
    broken["nodes"][1]["connections"]["success"] = "nowhere".into();
    let catalog = |paths: &[&str]| Catalog::of(&paths.iter().map(|path| (*path, &broken)).collect::<Vec<_>>());
    let errors = |paths: &[&str]| verdict::examine(&catalog(paths), Level::Error);
    let brought = |after: &[&str]| {
        let found = verdict::brought(&errors(&["workflows/b.json"]), errors(after), &catalog(after));
        found.into_iter().map(|it| it.path).collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>()
    };
    assert_eq!(brought(&["workflows/b.json"]), [""; 0]);
    assert_eq!(brought(&["workflows/renamed.json"]), [""; 0]);
    assert_eq!(brought(&["workflows/a.json", "workflows/b.json"]), ["workflows/a.json"]);
}
