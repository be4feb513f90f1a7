//! Notes: their rules, and the three nodes that read and write them.
//!
//! A note belongs to a token's name, or with `scope: workflow` to a workflow. Its *address* tells the two apart.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::effects::Effects;
use super::machine::{Interruption, Machine};
use crate::model::ids::WorkflowId;
use crate::model::workflow::model::{NoteQuery, Text};
use crate::model::workflow::path::Path;
use crate::model::workflow::{value, work};
use crate::model::{limits, words};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Note {
    pub key: String,
    /// Set where it belongs to a workflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<WorkflowId>,
    pub value: String,
    pub tags: Vec<String>,
    pub version: u32,
    /// Milliseconds since 1970.
    pub created_at: i64,
    pub updated_at: i64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
}

/// A note that keeps to the rules and is not saved yet.
#[derive(Clone, Debug)]
pub struct Draft {
    pub key: String,
    pub workflow: Option<WorkflowId>,
    value: String,
    tags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NoteFilter {
    pub workflow: Option<WorkflowId>,
    pub tag: Option<String>,
    pub key_parts: Vec<String>,
}

/// What a step saw of the notes. It is committed only if the same read would still see the same.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteRead {
    /// The version is 0 where there was no such note.
    Key { address: String, version: u32 },
    /// Only old versions are ever removed, so their number changes when a note comes to match. The notes that were found are
    /// read by their keys as well.
    Search { filter: NoteFilter, matching_versions: i64 },
}

fn address(workflow: Option<&WorkflowId>, key: &str) -> String {
    workflow.map_or_else(|| key.to_owned(), |workflow| format!("{workflow}/{key}"))
}

impl NoteRead {
    pub fn workflow(&self) -> Option<&str> {
        match self {
            Self::Key { address, .. } => Note::workflow_in(address),
            Self::Search { filter, .. } => filter.workflow.as_deref(),
        }
    }
}

impl Note {
    /// Its key, or `workflow/key`.
    pub fn address(&self) -> String {
        address(self.workflow.as_ref(), &self.key)
    }

    pub fn workflow_in(address: &str) -> Option<&str> {
        address.rsplit_once('/').map(|(workflow, _)| workflow)
    }

    /// What it takes in the store.
    pub fn bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |stored| stored.len())
    }

    /// Refuses it where its owner's notes take so much already. A deletion always fits, since it lets a prune make room.
    pub fn ensure_fits(&self, taken: usize) -> Result<(), String> {
        if self.deleted || taken + self.bytes() <= limits::NOTES_BYTES {
            return Ok(());
        }
        let most = limits::bytes(limits::NOTES_BYTES);
        let whose = if self.workflow.is_some() { "workflow" } else { "token" };
        Err(format!(
            "with their earlier versions, this {whose}'s notes would pass the limit of {most}; an admin's \
             `flowpin runs prune` drops old versions and deleted notes"
        ))
    }
}

impl NoteFilter {
    pub fn matches(&self, address: &str, tags: &[String]) -> bool {
        let key = address.rsplit('/').next().unwrap_or(address);
        Note::workflow_in(address) == self.workflow.as_deref()
            && self.tag.as_ref().is_none_or(|tag| tags.contains(tag))
            && self.key_parts.iter().all(|part| key.contains(part))
    }
}

pub fn is_note_key(key: &str) -> bool {
    (1..=limits::NOTE_KEY_CHARS).contains(&key.len())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

impl Draft {
    pub fn new(key: String, value: String, tags: Vec<String>) -> Result<Self, String> {
        if !is_note_key(&key) {
            let key = words::clip(&key, 120);
            let most = limits::NOTE_KEY_CHARS;
            return Err(format!("`{key}` can't be a note key: use 1 to {most} of `A-Z a-z 0-9 _ -`"));
        }
        if value.len() > limits::NOTE_BYTES {
            return Err(format!("the note is larger than the limit of {}", limits::bytes(limits::NOTE_BYTES)));
        }
        if tags.len() > limits::NOTE_TAGS || tags.iter().any(|tag| tag.chars().count() > limits::NOTE_TAG_CHARS) {
            let count = limits::NOTE_TAGS;
            let length = limits::NOTE_TAG_CHARS;
            return Err(format!("the note's tags pass the limit of {count} tags of {length} characters"));
        }
        Ok(Self { key, workflow: None, value, tags })
    }

    /// From `{key, value, tags?}`, where a value that isn't text is saved as JSON.
    pub fn from_json(item: &Value) -> Result<Self, String> {
        let (Some(key), Some(given)) = (item["key"].as_str(), value::field(item, "value")) else {
            return Err("a note needs a `key` and a `value`".to_owned());
        };
        let text = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
        Self::new(key.to_owned(), text, value::strings(&item["tags"]).map(str::to_owned).collect())
    }

    /// The version that follows `previous`.
    pub fn after(self, previous: Option<&Note>, now: i64) -> Note {
        let created_at = previous.filter(|note| !note.deleted).map_or(now, |note| note.created_at);
        let version = previous.map_or(1, |note| note.version.saturating_add(1));
        let Self { key, workflow, value, tags } = self;
        Note { key, workflow, value, tags, version, created_at, updated_at: now, deleted: false }
    }
}

impl<E: Effects> Machine<'_, E> {
    /// The workflow whose notes the present node reads or writes, unless those are the owner's.
    fn note_scope(&self) -> Result<Option<WorkflowId>, Interruption> {
        self.here().map(|(workflow, node)| node.has_workflow_notes.then(|| workflow.name.clone()))
    }

    /// A note as this step sees it: its own writes first.
    async fn latest_note(&mut self, workflow: Option<&WorkflowId>, key: &str) -> Result<Option<Note>, Interruption> {
        if let Some(own) = self.written.iter().rfind(|note| note.key == key && note.workflow.as_ref() == workflow) {
            return Ok(Some(own.clone()));
        }
        if !is_note_key(key) {
            return Ok(None);
        }
        let note = self.effects.note(&address(workflow, key)).await?;
        self.trail.notes_read.extend(note.iter().map(|it| (it.address(), it.version)));
        Ok(note)
    }

    /// The same for one of the owner's, unless a person has approved a request that showed an earlier version.
    pub(super) async fn approved_note(&mut self, key: &str) -> Result<Option<Note>, Interruption> {
        let Some(version) = self.sealed_notes().and_then(|notes| notes.get(key).copied()) else {
            return self.latest_note(None, key).await;
        };
        let note = self.effects.note_as_of(key, version).await?;
        self.trail.notes_read.extend(note.iter().map(|it| (it.address(), it.version)));
        Ok(note)
    }

    async fn find_notes(&mut self, query: &NoteQuery) -> Result<Vec<Note>, Interruption> {
        let tag = self.texts(query.tag.as_slice()).await?.pop();
        let filter = NoteFilter { workflow: self.note_scope()?, tag, key_parts: self.texts(&query.key_parts).await? };
        let mut notes = self.effects.notes(&filter).await?;
        self.trail.notes_read.extend(notes.iter().map(|note| (note.address(), note.version)));
        let others = self.written.len() + self.sealed_notes().map_or(0, |sealed| sealed.len());
        self.spend(notes.iter().map(|note| 16 + others + work::to_scan(note.value.len())).sum())?;
        let sealed = self.sealed_notes().into_iter().flat_map(|sealed| sealed.keys().cloned());
        for key in sealed.collect::<Vec<_>>() {
            notes.retain(|note| note.address() != key);
            let shown = self.approved_note(&key).await?;
            notes.extend(shown.filter(|note| !note.deleted && filter.matches(&key, &note.tags)));
        }
        for own in &self.written {
            notes.retain(|note| note.key != own.key || note.workflow != own.workflow);
            notes.extend(filter.matches(&own.address(), &own.tags).then(|| own.clone()));
        }
        notes.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(notes)
    }

    async fn save_note(&mut self, draft: Draft) -> Result<Value, Interruption> {
        if self.written.len() >= limits::NOTES_PER_STEP {
            return Err(Interruption::Limit(format!(
                "the step saves more notes than the limit of {}",
                limits::NOTES_PER_STEP
            )));
        }
        let draft = Draft { workflow: self.note_scope()?, ..draft };
        let previous = self.latest_note(draft.workflow.as_ref(), &draft.key).await?;
        let note = draft.after(previous.as_ref(), self.context.now);
        self.spend(work::to_keep(note.bytes()) + previous.as_ref().map_or(0, |it| work::to_scan(it.value.len())))?;
        let taken = match self.note_bytes.get(&note.workflow) {
            Some(known) => *known,
            None => self.effects.note_bytes(note.workflow.as_deref()).await?,
        };
        note.ensure_fits(taken).map_err(Interruption::Failed)?;
        self.note_bytes.insert(note.workflow.clone(), taken + note.bytes());
        let result = json!({"key": note.key, "version": note.version, "created": previous.is_none_or(|it| it.deleted)});
        self.trail.notes_saved.insert(note.address());
        self.sealed_notes().and_then(|sealed| sealed.remove(&note.address()));
        self.written.push(note);
        Ok(result)
    }

    /// A source that is exactly one reference to an array or an object is saved as JSON.
    async fn note_text(&mut self, source: &Text) -> Result<String, Interruption> {
        let whole = match source.sole_reference() {
            Some(path) => self.value(path).await?,
            None => None,
        };
        match whole {
            Some(value @ (Value::Array(_) | Value::Object(_))) => Ok(value.to_string()),
            _ => self.text(source).await,
        }
    }

    pub(super) async fn read_notes(&mut self, query: &NoteQuery, single: bool) -> Result<Value, Interruption> {
        Ok(match self.find_notes(query).await?.as_slice() {
            [only] if single => json!(only),
            notes => json!(notes),
        })
    }

    pub(super) async fn write_note(
        &mut self,
        key: String,
        source: &Text,
        tags: &[Text],
    ) -> Result<Value, Interruption> {
        let draft =
            Draft::new(key, self.note_text(source).await?, self.texts(tags).await?).map_err(Interruption::Failed)?;
        self.save_note(draft).await
    }

    pub(super) async fn write_notes(&mut self, source: &Path) -> Result<Value, Interruption> {
        let Some(Value::Array(items)) = self.value(source).await? else {
            return Err(Interruption::Failed(format!("`{source}` is not a list of notes")));
        };
        let drafts = items.iter().map(Draft::from_json).collect::<Result<Vec<_>, _>>().map_err(Interruption::Failed)?;
        let mut results = Vec::new();
        for draft in drafts {
            results.push(self.save_note(draft).await?);
        }
        Ok(results.into())
    }

    /// The key of the first hit, or else the given one. An empty search finds nothing.
    pub(super) async fn upsert_key(&mut self, search: &NoteQuery, key: &Text) -> Result<String, Interruption> {
        if (search.tag.is_some() || !search.key_parts.is_empty())
            && let Some(hit) = self.find_notes(search).await?.into_iter().next()
        {
            return Ok(hit.key);
        }
        self.text(key).await
    }
}
