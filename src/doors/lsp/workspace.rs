//! The projects that have a file open: what is on disk, and over it what the editor holds.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::lines::Lines;
use crate::adapters::disk;
use crate::model::error::Result;
use crate::model::workflow::file::{Body, Content, Kind, Role, is_searched, skill_folder};
use crate::model::workflow::{File, InMemory};
use crate::services::files::{Files, Skills, root_of};

/// These have a `workflows/` of their own kind.
const FORGE_FOLDERS: [&str; 3] = [".github", ".gitea", ".forgejo"];
/// All but what RFC 3986 calls unreserved, and the slash. The `url` crate would leave brackets as they are.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

#[derive(Default)]
pub struct Workspace {
    pub projects: BTreeMap<PathBuf, Project>,
}

pub struct Project {
    root: PathBuf,
    saved: Option<(Vec<Stamp>, Files)>,
    /// By the path from the root.
    open: HashMap<String, Document>,
}

/// A file's path, size and time of change.
type Stamp = (PathBuf, u64, Option<SystemTime>);

struct Document {
    uri: Url,
    version: i32,
    has_mark: bool,
    file: Arc<File>,
    /// The latest text that parsed.
    readable: Option<Arc<File>>,
}

impl Workspace {
    /// The project of a file that flowpin reads, and the file's path in it.
    pub fn project_of(&mut self, uri: &Url) -> Option<(&mut Project, String)> {
        let absolute = Some(uri).filter(|uri| uri.scheme() == "file")?.to_file_path().ok()?;
        let (root, rest) = root_of(&absolute)?;
        let path = rest.to_str().filter(|path| Role::of_entry(path, Kind::File).is_some())?;
        if FORGE_FOLDERS.iter().any(|name| root.ends_with(name)) {
            return None;
        }
        let empty = || Project { root: root.to_owned(), saved: None, open: HashMap::new() };
        Some((self.projects.entry(root.to_owned()).or_insert_with(empty), path.to_owned()))
    }

    pub fn edit(&mut self, uri: Url, version: i32, text: &str) {
        let Some((project, path)) = self.project_of(&uri) else { return };
        let Some(role) = Role::of(&path) else { return };
        let file = Arc::new(File::read(&path, role, Content::Bytes(text.as_bytes())));
        let earlier = project.open.remove(&path).and_then(|document| document.readable);
        let readable = Some(file.clone()).filter(|file| is_readable(file)).or(earlier);
        project.open.insert(path, Document { uri, version, has_mark: text.starts_with('\u{feff}'), file, readable });
    }

    pub fn close(&mut self, uri: &Url) {
        for project in self.projects.values_mut() {
            project.open.retain(|_, document| document.uri != *uri);
        }
        self.projects.retain(|_, project| !project.open.is_empty());
    }
}

pub fn is_readable(file: &File) -> bool {
    !matches!(file.body, Body::Nothing)
}

impl Project {
    /// Not every editor reports changes on disk, such as those of `git switch`, so this looks for itself.
    pub fn files(&mut self) -> Result<Files> {
        let stamps = self.stamps();
        let saved = match self.saved.take() {
            Some((known, files)) if known == stamps => files,
            _ => Files::in_folder_with(&self.root, Skills::All)?,
        };
        let open = self.open.iter().map(|(path, document)| (path.as_str(), Some(document.file.clone())));
        let inventory = saved.catalog.with(open.collect());
        let mut current = saved.clone();
        current.catalog = inventory.load(inventory.items(), &InMemory)?;
        self.saved = Some((stamps, saved));
        Ok(current)
    }

    fn stamps(&self) -> Vec<Stamp> {
        let is_wanted = |entry: &walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&self.root).unwrap_or(entry.path());
            !entry.file_type().is_dir()
                || name.to_str().is_some_and(|name| is_searched(name) || skill_folder(name).is_some())
        };
        let tops = disk::tops(&self.root).into_iter();
        let entries = tops.flat_map(|top| walkdir::WalkDir::new(top).into_iter().filter_entry(is_wanted)).flatten();
        let stamp = |entry: walkdir::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((entry.into_path(), metadata.len(), metadata.modified().ok()))
        };
        entries.filter_map(stamp).collect()
    }

    /// The latest text of a file that parsed, in the editor or else on disk.
    pub fn readable(&self, path: &str) -> Option<&Arc<File>> {
        let saved = || self.saved.as_ref()?.1.catalog.file(path).filter(|file| is_readable(file));
        self.open.get(path).and_then(|document| document.readable.as_ref()).or_else(saved)
    }

    /// An open file keeps the editor's own spelling of its address, and any other that of the project's folder.
    pub fn uri(&self, path: &str) -> Option<Url> {
        if let Some(document) = self.open.get(path) {
            return Some(document.uri.clone());
        }
        let (other, document) = self.open.iter().min_by_key(|(path, _)| *path)?;
        let up = "../".repeat(other.matches('/').count());
        document.uri.join(&format!("./{up}{}", utf8_percent_encode(path, ESCAPED))).ok()
    }

    pub fn version(&self, path: &str) -> Option<i32> {
        self.open.get(path).map(|document| document.version)
    }

    pub fn lines<'a>(&self, file: &'a File) -> Lines<'a> {
        Lines::new(&file.text, self.open.get(&file.path).is_some_and(|document| document.has_mark))
    }
}
