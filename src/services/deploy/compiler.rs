//! Turns git's blobs into inventories. A file is compiled once for as long as any inventory holds it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::adapters::git::{self, Entry, Oid, Reader, Repo};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::workflow::budget::Tally;
use crate::model::workflow::file::{Content, Kind, Role, is_searched};
use crate::model::workflow::outline::Outline;
use crate::model::workflow::{Blobs, Catalog, File, Inventory, Item, Unreadable};

/// The path counts too, since it names the workflow.
type Key = (Oid, String);

#[derive(Default)]
pub struct Compiler {
    compiled: Mutex<Compiled>,
}

#[derive(Default)]
struct Compiled {
    by_blob: HashMap<Key, Weak<Item>>,
    /// The entries of items that were dropped are swept out when the map has grown to this size.
    sweep_at: usize,
}

/// The outlines and digests of files that this build of flowpin has compiled before, by blob id and path.
pub type Outlines = HashMap<String, (Outline, String)>;

pub fn outline_key(Entry { id, path, .. }: &Entry) -> String {
    format!("{id} {path}")
}

impl Blobs for Repo {
    fn blob(&self, id: Oid) -> Result<Option<Vec<u8>>, String> {
        Blobs::blob(&self.reader(), id)
    }
}

/// For many blobs, since a reader keeps what it has unpacked.
impl Blobs for Reader<'_> {
    fn blob(&self, id: Oid) -> Result<Option<Vec<u8>>, String> {
        Reader::blob(self, id).map_err(|error| error.to_string())
    }

    fn length(&self, id: Oid) -> usize {
        self.blob_length(id).unwrap_or(0)
    }
}

/// The files of a commit that flowpin reads.
pub fn listing(reader: &Reader<'_>, commit: CommitId) -> git::Result<Vec<Entry>> {
    listing_of(reader, reader.project_tree(commit)?)
}

pub fn listing_of(reader: &Reader<'_>, project_tree: Oid) -> git::Result<Vec<Entry>> {
    reader.files(project_tree, is_searched, |entry| Role::of_entry(&entry.path, entry.kind).is_some())
}

/// Compiles all of these, for a command that looks at them once.
pub fn catalog_of(entries: &[Entry], blobs: &dyn Blobs) -> Result<Arc<Catalog>> {
    let inventory = Compiler::default().inventory(entries, &Outlines::new(), blobs)?;
    inventory.ensure_none_lost()?;
    Ok(inventory.load(inventory.items(), blobs)?)
}

fn with_roles(entries: &[Entry]) -> impl Iterator<Item = (&Entry, Role)> {
    entries.iter().filter_map(|entry| Some((entry, Role::of_entry(&entry.path, entry.kind)?)))
}

fn read(entry: &Entry, role: Role, blobs: &dyn Blobs) -> Result<Arc<File>, Unreadable> {
    Ok(Arc::new(match entry.kind {
        Kind::Link => File::read(&entry.path, role, Content::Link),
        Kind::Submodule => File::read(&entry.path, role, Content::Submodule),
        Kind::File | Kind::Folder => blobs.file(entry.id, &entry.path, role)?,
    }))
}

impl Compiler {
    /// Compiles only the files whose outlines aren't known, and stops where they pass a limit together.
    pub fn inventory(&self, entries: &[Entry], known: &Outlines, blobs: &dyn Blobs) -> Result<Arc<Inventory>> {
        let listed: Vec<_> =
            with_roles(entries).map(|(entry, role)| (entry, role, self.known_item(entry, role, known))).collect();
        let lengths = listed.iter().map(|(entry, _, item)| {
            (entry.path.as_str(), item.as_ref().map_or_else(|| blobs.length(entry.id), |it| it.size().bytes))
        });
        let mut tally = Tally::of_lengths(lengths)?;
        // Those that are known count first, so that no more is compiled than there is room for.
        listed.iter().flat_map(|(.., item)| item).try_for_each(|item| tally.add(item.size()).map(drop))?;
        let mut compile = |entry: &Entry, role| -> Result<Arc<Item>> {
            Ok(match read(entry, role, blobs) {
                Ok(file) => {
                    let item = Item::of(file);

                    self.remember(entry, if tally.add(item.size())? { item } else { item.unloaded(entry.id) })
                }
                // Every workflow depends on these. Any other file fails only what needs it.
                Err(cause) if matches!(role, Role::Config | Role::Channels | Role::Lock) => return Err(cause.into()),
                Err(cause) => Arc::new(Item::lost(&entry.path, role, entry.id, cause)),
            })
        };
        let (mut items, mut unread) = (Vec::new(), Vec::new());
        for (entry, role, known) in listed {
            items.push(match known {
                Some(known) => known,
                None if entry.kind == Kind::Folder => {
                    unread.push((items.len(), entry));
                    Arc::new(Item::unread(&entry.path, entry.id))
                }
                None => compile(entry, role)?,
            });
        }
        // Only the other files show which skills are used.
        if !unread.is_empty() {
            let others = Inventory::new(items.clone());
            for (position, entry) in unread.into_iter().filter(|(_, entry)| others.item(&entry.path).is_some()) {
                items[position] = compile(entry, Role::Skill)?;
            }
        }
        let inventory = Inventory::new(items);
        inventory.ensure_within_limits()?;
        Ok(Arc::new(inventory))
    }

    fn known_item(&self, entry: &Entry, role: Role, known: &Outlines) -> Option<Arc<Item>> {
        if matches!(entry.kind, Kind::Link | Kind::Submodule) {
            return None;
        }
        let compiled = self.compiled.lock().by_blob.get(&(entry.id, entry.path.clone())).and_then(Weak::upgrade);
        compiled.or_else(|| {
            let (outline, digest) = known.get(&outline_key(entry))?.clone();
            Some(self.remember(entry, Item::outlined(&entry.path, role, entry.id, outline, digest)))
        })
    }

    fn remember(&self, entry: &Entry, item: Item) -> Arc<Item> {
        let item = Arc::new(item);
        if matches!(entry.kind, Kind::File | Kind::Folder) {
            self.compiled.lock().insert((entry.id, entry.path.clone()), &item);
        }
        item
    }
}

impl Compiled {
    fn insert(&mut self, key: Key, item: &Arc<Item>) {
        self.by_blob.insert(key, Arc::downgrade(item));
        if self.by_blob.len() > self.sweep_at {
            self.by_blob.retain(|_, item| item.strong_count() > 0);
            self.sweep_at = 2 * self.by_blob.len() + 64;
        }
    }
}
