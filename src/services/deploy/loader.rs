//! Catalogs from commits, the index and folders. A file is compiled once for as long as any catalog holds it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::adapters::git::{Entry, FileChange, Oid, Reader};
use crate::model::limits;
use crate::model::workflow::file::{CONFIG_PATH, Content, FOLDERS, Role, is_searched};
use crate::model::workflow::{Catalog, File};
use crate::services::error::{Error, Result};

/// Commits whose catalogs stay compiled, besides the deployed one.
const CATALOGS: usize = 24;

pub struct Loader {
    files: Mutex<Compiled>,
    catalogs: quick_cache::sync::Cache<Oid, Arc<Catalog>>,
}

#[derive(Default)]
struct Compiled {
    /// The path counts too, since it names the workflow.
    by_blob: HashMap<(Oid, String), Weak<File>>,
    /// Dead entries are swept when the map has grown to this size.
    sweep_at: usize,
}

impl Default for Loader {
    fn default() -> Self {
        Self { files: Mutex::default(), catalogs: quick_cache::sync::Cache::new(CATALOGS) }
    }
}

/// The files of a commit that flowpin reads.
pub fn listing(reader: &Reader<'_>, commit: Oid) -> Result<Vec<Entry>> {
    Ok(reader.files(reader.commit(commit)?.tree, is_searched, |path| Role::of(path).is_some())?)
}

impl Loader {
    pub fn cached(&self, commit: Oid) -> Option<Arc<Catalog>> {
        self.catalogs.get(&commit)
    }

    pub fn remember(&self, commit: Oid, catalog: Arc<Catalog>) -> Arc<Catalog> {
        self.catalogs.insert(commit, catalog.clone());
        catalog
    }

    pub fn commit(&self, reader: &Reader<'_>, commit: Oid) -> Result<Arc<Catalog>> {
        match self.cached(commit) {
            Some(catalog) => Ok(catalog),
            None => self.catalog(listing(reader, commit)?, |id| Ok(reader.blob(id)?)),
        }
    }

    /// `blob` gives a file's bytes, or nothing where they are past the limit.
    pub fn catalog(&self, entries: Vec<Entry>, blob: impl Fn(Oid) -> Result<Option<Vec<u8>>>) -> Result<Arc<Catalog>> {
        let mut files = Vec::with_capacity(entries.len());
        for Entry { path, id, link } in entries {
            let key = (id, path);
            let (known, path) = (self.files.lock().by_blob.get(&key).and_then(Weak::upgrade), &key.1);
            if let Some(file) = known.filter(|_| !link) {
                files.push(file);
            } else if link {
                files.extend(read(path, Content::Link));
            } else if let Some(file) = read(path, blob(id)?.as_deref().map_or(Content::TooLarge, Content::Bytes)) {
                let mut compiled = self.files.lock();
                compiled.by_blob.insert(key, Arc::downgrade(&file));
                if compiled.by_blob.len() > compiled.sweep_at {
                    compiled.by_blob.retain(|_, file| file.strong_count() > 0);
                    compiled.sweep_at = 2 * compiled.by_blob.len() + 64;
                }
                files.push(file);
            }
        }
        Ok(Arc::new(Catalog::new(files)))
    }
}

fn read(path: &str, content: Content<'_>) -> Option<Arc<File>> {
    Some(Arc::new(File::read(path, Role::of(path)?, content)))
}

/// The catalog as it would be after the changes.
pub fn edited(catalog: &Catalog, changes: &[FileChange]) -> Arc<Catalog> {
    let kept = catalog.files().iter().filter(|file| changes.iter().all(|change| change.path != file.path)).cloned();
    let new = changes.iter().filter_map(|change| read(&change.path, Content::Bytes(change.content.as_ref()?)));
    Arc::new(Catalog::new(kept.chain(new).collect()))
}

/// A file on disk, known by `name` in diagnostics.
pub fn disk_file(path: &Path, name: &str, role: Role) -> Result<Arc<File>> {
    use std::io::Read;
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(Error::io("read", path))?;
    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::io("read", path))?;
    Ok(Arc::new(File::read(name, role, Content::Bytes(&bytes))))
}

/// The catalog of a work tree.
pub fn folder(root: &Path) -> Result<Arc<Catalog>> {
    let mut files = Vec::new();
    for top in FOLDERS.iter().chain([&CONFIG_PATH]).map(|name| root.join(name)).filter(|top| top.exists()) {
        for entry in walkdir::WalkDir::new(&top).max_depth(if top.ends_with("tests") { 1 } else { usize::MAX }) {
            let entry = entry.map_err(|error| Error::io("list", &top)(error.into()))?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
            match Role::of(&name) {
                Some(_) if entry.path_is_symlink() => files.extend(read(&name, Content::Link)),
                Some(role) if entry.file_type().is_file() => files.push(disk_file(entry.path(), &name, role)?),
                _ => {}
            }
        }
    }
    Ok(Arc::new(Catalog::new(files)))
}
