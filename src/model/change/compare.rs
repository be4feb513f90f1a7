//! Two catalogs to the workflows, playbooks and other files that differ.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use semver::Version;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::bump::stated_names;
use super::detail::Detail;
use super::inherited::{self, Inherited};
use super::{Bump, Reason, Status, diff, files, reasons, skills};
use crate::model::ids::WorkflowId;
use crate::model::words;
use crate::model::workflow::file::{Body, Role, stem};
use crate::model::workflow::flow::evidence::{Weaker, weaker};
use crate::model::workflow::playbook::Playbook;
use crate::model::workflow::{Blobs, Catalog, File, Inventory, Unreadable, Workflow, parse};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Comparison {
    pub workflows: Vec<Change>,
    pub playbooks: Vec<Change>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Change>,
    /// The other [files](super::files) that flowpin reads, by path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Change>,
    /// For each `<workflow>@<channel>` that moves, the change between its two versions. That takes a history, so
    /// [`compare`] leaves this empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<Change>,
}

impl Comparison {
    /// The changed workflows, under their new and their former names.
    pub fn workflow_names(&self) -> Vec<WorkflowId> {
        let names = self.workflows.iter().flat_map(|change| std::iter::once(&change.id).chain(&change.renamed_from));
        names.map(|name| name.as_str().into()).collect()
    }

    /// The changes that let a run succeed on weaker evidence. A report leads with them.
    pub fn weakenings(&self) -> impl Iterator<Item = (&Change, Weaker)> {
        self.all().filter_map(|(_, change)| Some((change, change.weaker_evidence?)))
    }

    /// Every change, with the word for its kind.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &Change)> {
        let kinds = [
            ("Workflow", &self.workflows),
            ("Playbook", &self.playbooks),
            ("Skill", &self.skills),
            ("Channel", &self.channels),
            ("File", &self.files),
        ];
        kinds.into_iter().flat_map(|(kind, changes)| changes.iter().map(move |change| (kind, change)))
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    pub bump: Bump,
    pub from: Option<Version>,
    pub to: Option<Version>,
    /// Highest bump first.
    #[serde(serialize_with = "texts")]
    pub reasons: Vec<Reason>,
    /// What [`apply`](super::apply) takes; for a playbook, its `description`, `template` and `body` where changed; for
    /// another file, its text `before` and `after`.
    pub changes: Value,
    /// What a playbook said, if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weaker_evidence: Option<Weaker>,
    /// That takes a history too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub closes: Vec<Closing>,
    /// The new and the changed files of a skill that people's machines run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Inherited>,
    #[serde(skip)]
    pub detail: Detail,
    /// The workflows that get this change because they use the playbook or call the workflow, at any depth.
    #[serde(skip)]
    pub reaches: Vec<String>,
}

/// Releases that agents can no longer start after a change.
#[derive(Clone, Debug, Serialize)]
pub struct Closing {
    /// Oldest first.
    pub versions: Vec<Version>,
    pub why: String,
}

impl std::fmt::Display for Closing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let newest_first = self.versions.iter().rev().map(Version::to_string);
        write!(f, "closes {} to agents: {}", words::listed(newest_first, 12), self.why)
    }
}

fn texts<S: Serializer>(reasons: &[Reason], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(reasons.iter().map(|reason| &reason.text))
}

impl Change {
    /// `from` and `declared` are the versions that the two files state.
    pub(super) fn new(
        id: &str,
        status: Status,
        from: Option<&Version>,
        declared: Option<&Version>,
        mut why: Vec<Reason>,
    ) -> Self {
        why.sort_by_key(|reason| Reverse(reason.bump));
        let bump = Bump::of(&why);
        let to = declared.and_then(|declared| from.map(|from| bump.apply(from)).max(Some(declared.clone())));
        Self {
            id: id.to_owned(),
            status,
            renamed_from: None,
            bump,
            from: from.cloned(),
            to,
            reasons: why,
            changes: json!({}),
            deleted: None,
            weaker_evidence: None,
            closes: Vec::new(),
            inherited: Vec::new(),
            code: Vec::new(),
            detail: Detail::default(),
            reaches: Vec::new(),
        }
    }

    fn renamed(self, from: Option<&str>) -> Self {
        match from {
            Some(from) => Self { status: Status::Renamed, renamed_from: Some(from.to_owned()), ..self },
            None => self,
        }
    }
}

/// The catalogs have to hold [what the change bears on](Catalog::load_change).
pub fn compare(before: &Catalog, after: &Catalog) -> Comparison {
    let of_role = |role| {
        let pairs = pair_files(before, after, role).into_iter();
        let mut changes: Vec<_> =
            pairs.filter_map(|(old, new)| file_change((before, old), (after, new), true)).collect();
        changes.sort_by(|a, b| a.id.cmp(&b.id));
        changes
    };

    let mut comparison = Comparison {
        workflows: of_role(Role::Workflow),
        playbooks: of_role(Role::Playbook),
        skills: skill_changes(before, after),
        files: files::changed(before, after, |_| true),
        channels: Vec::new(),
    };
    inherited::add_newly_used(&mut comparison, before, after);
    let users: Vec<_> = comparison.workflows.iter().filter_map(|change| after.workflow(&change.id)).collect();
    let users: Vec<_> = users.into_iter().map(|workflow| (&workflow.name, after.reach(workflow))).collect();
    // A workflow whose own file is unchanged only inherits a change, so its callers are not listed under it.
    for change in
        comparison.workflows.iter_mut().filter(|change| change.bump != Bump::None && change.changes != json!({}))
    {
        let callers = users.iter().filter(|(_, reach)| reach.workflows.contains_key(change.id.as_str()));
        change.reaches = callers.map(|(name, _)| name.to_string()).collect();
    }
    for change in &mut comparison.playbooks {
        let readers = users.iter().filter(|(_, reach)| reach.playbooks.contains(change.id.as_str()));
        change.reaches = readers.map(|(name, _)| name.to_string()).collect();
    }
    for change in &mut comparison.skills {
        let users = users.iter().filter(|(_, reach)| reach.skills.contains_key(change.id.as_str()));
        change.reaches = users.map(|(name, _)| name.to_string()).collect();
    }
    comparison
}

fn skill_changes(before: &Catalog, after: &Catalog) -> Vec<Change> {
    let names: BTreeSet<&str> =
        [before, after].into_iter().flat_map(Catalog::files).filter_map(|it| Some(&*it.skill()?.name)).collect();
    names.into_iter().filter_map(|name| skills::change(before.skill(name), after.skill(name), after)).collect()
}

/// Two workflow files on their own, as two versions of one workflow whatever they are called.
pub fn compare_files(before: &Arc<File>, after: &Arc<File>) -> Comparison {
    let alone = Catalog::default();
    let change = file_change((&alone, Some(before)), (&alone, Some(after)), false);
    Comparison { workflows: change.into_iter().collect(), ..Comparison::default() }
}

/// Two versions of one workflow, with the playbooks that they reach and the files that bear on them.
pub fn compare_workflows(ends: [(&Arc<Inventory>, &Workflow); 2], blobs: &dyn Blobs) -> Result<Comparison, Unreadable> {
    let [(before, old), (after, new)] = ends;
    let sides = [(before, after, old), (after, before, new)].map(|(own, other, workflow)| {
        let unversioned = own.differing(other).filter(|item| files::is_unversioned(item.role));
        (own, unversioned.chain(own.workflow_item(&workflow.name)).collect())
    });
    let [before, after] = Catalog::load_together(sides, blobs)?;
    let reached: BTreeSet<&str> = &before.reach(old).playbooks & &after.reach(new).playbooks;
    let playbook = |name| {
        let change = playbook_change(before.playbook(name)?, after.playbook(name)?)?;
        Some(Change { reaches: vec![new.name.to_string()], ..change })
    };
    let had = before.reach(old).skills;
    let skill = |(name, skill)| {
        let change = skills::change(had.get(name).copied(), Some(skill), &after)?;
        Some(Change { reaches: vec![new.name.to_string()], ..change })
    };
    let mut own = workflow_change((&before, old), (&after, new), false);
    own.iter_mut().for_each(|change| change.inherit_between((&before, old), (&after, new)));
    Ok(Comparison {
        workflows: own.into_iter().collect(),
        playbooks: reached.into_iter().filter_map(playbook).collect(),
        skills: after.reach(new).skills.into_iter().filter_map(skill).collect(),
        files: files::changed_about((&before, Some(old)), (&after, Some(new))),
        channels: Vec::new(),
    })
}

fn name(file: &File) -> &str {
    match &file.body {
        Body::Workflow(workflow) => &workflow.name,
        Body::Playbook(playbook) => &playbook.name,
        _ if file.is_imported() => &file.path,
        _ => file.path.strip_prefix("playbooks/").and_then(|name| name.strip_suffix(".md")).unwrap_or(stem(&file.path)),
    }
}

fn declared(file: &File) -> Option<&Version> {
    file.workflow().map(|workflow| &workflow.declared).or_else(|| Some(&file.playbook()?.declared))
}

/// Which file became which. Files are matched by name, path, alias, content and title, in that order.
fn pair_files<'a>(before: &'a Catalog, after: &'a Catalog, role: Role) -> Vec<(Option<&'a File>, Option<&'a File>)> {
    let ways: [fn(&File) -> Vec<&str>; 5] = [
        |file| vec![name(file)],
        |file| vec![&file.path],
        |file| file.workflow().iter().flat_map(|workflow| &workflow.names).map(|name| name.as_str()).collect(),
        |file| file.workflow().map(|it| it.digest()).or_else(|| Some(&file.playbook()?.digest)).into_iter().collect(),
        |file| file.workflow().map(|workflow| workflow.title.as_str()).into_iter().collect(),
    ];
    let [mut old, mut new] = [before, after].map(|catalog| {
        catalog.files().iter().filter(|file| file.role == role).map(|it| Some(&**it)).collect::<Vec<_>>()
    });
    let mut pairs = Vec::new();
    for marks in ways {
        let mut waiting: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, file) in old.iter().enumerate().rev() {
            file.iter().flat_map(|file| marks(file)).for_each(|mark| waiting.entry(mark).or_default().push(at));
        }
        for file in &mut new {
            let twin =
                file.iter().flat_map(|file| marks(file)).find_map(|mark| old[waiting.get_mut(mark)?.pop()?].take());
            pairs.extend(twin.map(|twin| (Some(twin), file.take())));
        }
    }
    pairs.extend(old.into_iter().flatten().map(|file| (Some(file), None)));
    pairs.extend(new.into_iter().flatten().map(|file| (None, Some(file))));
    pairs
}

/// `by_name` says whether the files' names matter, as they do within a repository.
fn file_change(before: (&Catalog, Option<&File>), after: (&Catalog, Option<&File>), by_name: bool) -> Option<Change> {
    let old = before.1;
    let new = after.1;
    let from = old.and_then(declared);
    let to = new.and_then(declared);
    let summary = |file, why| Change::new(name(file), Status::between(old, new), from, to, vec![why]);
    let nothing = |name| parse::workflow("", name, json!({}), &<_>::default());
    let Some(new) = new else {
        let deletion = summary(old?, Bump::Major.because("deleted"));
        return Some(match &old?.body {
            Body::Workflow(was) => Change { detail: Detail::of_workflows(was, &nothing(&was.name)?), ..deletion },
            Body::Playbook(was) => Change {
                detail: Detail::of_playbooks(&parts(was), &Value::Null),
                deleted: Some(parts(was)),
                ..deletion
            },
            _ => deletion,
        });
    };
    Some(match (old.map(|old| &old.body), &new.body) {
        (Some(Body::Workflow(was)), Body::Workflow(is)) => workflow_change((before.0, was), (after.0, is), by_name)?,
        (Some(Body::Playbook(was)), Body::Playbook(is)) => playbook_change(was, is)?,
        (None, Body::Workflow(is)) => {
            let nothing = nothing(&is.name)?;
            let changes = diff(&nothing.document, &is.document);
            let detail = Detail::of_workflows(&nothing, is);
            Change { changes, detail, ..summary(new, Bump::Minor.because("new workflow")) }
        }
        (None, Body::Playbook(is)) => {
            let changes = diff(&json!({}), &parts(is));
            let detail = Detail::of_playbooks(&Value::Null, &parts(is));
            Change { changes, detail, ..summary(new, Bump::Minor.because("new playbook")) }
        }
        (Some(Body::Nothing), Body::Nothing) if old?.text == new.text => return None,
        // A file that became unreadable is listed under its earlier name, since its `slug` can't be read now.
        (_, Body::Nothing) => summary(old.unwrap_or(new), unreadable("the file", new)),
        _ => {
            let Change { changes, detail, .. } = file_change((before.0, None), after, by_name)?;
            Change { changes, detail, ..summary(new, unreadable("the earlier file", old?)) }
        }
    })
}

fn unreadable(what: &str, file: &File) -> Reason {
    let cause = file.faults.last().map(|fault| format!(" ({})", fault.message)).unwrap_or_default();
    Bump::Major.because(format!("{what} can't be read{cause}, so nothing can be proved about the change"))
}

fn workflow_change(before: (&Catalog, &Workflow), after: (&Catalog, &Workflow), by_name: bool) -> Option<Change> {
    let old = before.1;
    let new = after.1;
    let mut why = reasons(before, after);
    let lost = old.names.iter().map(|name| name.as_str()).find(|name| by_name && !new.answers_to(name));
    if let Some(name) = lost.filter(|name| !stated_names(old).contains(name)) {
        // `reasons` covers the names that the file states, so this was its stem. A stem that a `slug` overrides is
        // no part of the content, and losing it moves no version.
        let bump = if name == old.name.as_str() { Bump::Major } else { Bump::None };
        why.push(Reason { bump, ..Reason::name_lost(name) });
    }
    let renamed_from = Some(old.name.as_str()).filter(|name| by_name && *name != new.name.as_str());
    if why.is_empty() && renamed_from.is_none() && old.declared == new.declared {
        return None;
    }
    let change = Change::new(&new.name, Status::Modified, Some(&old.declared), Some(&new.declared), why);
    let changes = diff(&old.document, &new.document);
    let detail = Detail::of_workflows(old, new);
    Some(Change { changes, detail, weaker_evidence: weaker(before, after), ..change.renamed(renamed_from) })
}

fn parts(playbook: &Playbook) -> Value {
    json!({
        "description": Some(&playbook.description).filter(|text| !text.is_empty()),
        "template": (!playbook.is_template).then_some(false),
        "body": playbook.body.source(),
    })
}

fn playbook_change(old: &Playbook, new: &Playbook) -> Option<Change> {
    let renamed_from = Some(old.name.as_str()).filter(|name| *name != new.name);
    let renamed = renamed_from.map(|name| Bump::Major.because(format!("no longer answers to `{name}`")));
    let why: Vec<_> =
        renamed.into_iter().chain((old.digest != new.digest).then(|| Bump::Patch.because("reworded"))).collect();
    if why.is_empty() && old.declared == new.declared {
        return None;
    }
    let change = Change::new(&new.name, Status::Modified, Some(&old.declared), Some(&new.declared), why);
    let [was, is] = [old, new].map(parts);
    Some(Change { changes: diff(&was, &is), detail: Detail::of_playbooks(&was, &is), ..change.renamed(renamed_from) })
}
