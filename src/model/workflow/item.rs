//! One file as an inventory lists it: its path and its outline, and where the rest is.

use std::sync::{Arc, OnceLock};

use gix::ObjectId;
use sha2::{Digest, Sha256};

use super::budget::Size;
use super::file::{Content, File, Role};
use super::outline::Outline;

#[derive(Clone, Debug, thiserror::Error)]
#[error("`{path}` can't be read: {cause}")]
pub struct Unreadable {
    path: String,
    cause: String,
}

/// Where the bytes of committed files come from.
pub trait Blobs {
    /// Gives a tree as a [bundle](super::bundle). Gives nothing for one that is past the limit, and the cause for one that can't be read.
    fn blob(&self, id: ObjectId) -> Result<Option<Vec<u8>>, String>;

    /// Without reading it. 0 where that isn't known.
    fn length(&self, _: ObjectId) -> usize {
        0
    }

    fn file(&self, id: ObjectId, path: &str, role: Role) -> Result<File, Unreadable> {
        let bytes = self.blob(id).map_err(|cause| Unreadable { path: path.to_owned(), cause })?;
        Ok(File::read(path, role, bytes.as_deref().map_or(Content::TooLarge, Content::Bytes)))
    }
}

/// For files that have all been read already.
pub struct InMemory;

impl Blobs for InMemory {
    fn blob(&self, id: ObjectId) -> Result<Option<Vec<u8>>, String> {
        Err(format!("git object {id} was not loaded"))
    }
}

#[derive(Debug)]
pub struct Item {
    pub path: String,
    pub role: Role,
    /// That of a workflow, a playbook or a scenario that parses.
    pub outline: Option<Outline>,
    digest: OnceLock<String>,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Read(Arc<File>),
    /// An earlier process has read it. The cell keeps the result of the first load.
    Blob(ObjectId, OnceLock<Arc<File>>),
    /// Git could not give it, and nothing is known but its path.
    Lost(ObjectId, Unreadable),
}

impl Item {
    pub fn of(file: Arc<File>) -> Self {
        let outline = Outline::of(&file);
        Self { path: file.path.clone(), role: file.role, outline, digest: OnceLock::new(), source: Source::Read(file) }
    }

    /// A file that had this outline and this [digest](Self::digest) when it was last read.
    pub fn outlined(path: &str, role: Role, id: ObjectId, outline: Outline, digest: String) -> Self {
        let source = Source::Blob(id, OnceLock::new());
        Self { path: path.to_owned(), role, outline: Some(outline), digest: digest.into(), source }
    }

    /// A skill that nothing may use. It is read only if it is loaded.
    pub fn unread(path: &str, id: ObjectId) -> Self {
        Self::outlined(path, Role::Skill, id, Outline::of_path(path, Role::Skill, ""), id.to_string())
    }

    /// It is listed under the name of its path, and loading it gives the error.
    pub fn lost(path: &str, role: Role, id: ObjectId, error: Unreadable) -> Self {
        let outline = Some(Outline::of_path(path, role, &error.to_string()));
        Self { path: path.to_owned(), role, outline, digest: OnceLock::new(), source: Source::Lost(id, error) }
    }

    pub fn loss(&self) -> Option<&Unreadable> {
        match &self.source {
            Source::Lost(_, error) => Some(error),
            Source::Read(_) | Source::Blob(..) => None,
        }
    }

    /// Whether it was lost, and git has it again.
    pub(super) fn is_back(&self, blobs: &dyn Blobs) -> bool {
        matches!(self.source, Source::Lost(id, _) if blobs.blob(id).is_ok())
    }

    pub fn outline_as(&self, role: Role) -> Option<&Outline> {
        self.outline.as_ref().filter(|_| self.role == role)
    }

    pub fn size(&self) -> Size {
        self.outline.as_ref().map(|it| it.size).or_else(|| Some(self.unoutlined()?.size())).unwrap_or_default()
    }

    /// The same item without its file in memory, if it can do without.
    pub fn unloaded(self, id: ObjectId) -> Self {
        let Some((outline, digest)) = self.outline.clone().zip(self.digest().cloned()) else { return self };
        Self::outlined(&self.path, self.role, id, outline, digest)
    }

    pub fn is_foreign(&self) -> bool {
        self.role == Role::Foreign
    }

    /// A file without an outline, such as `flowpin.toml` or a broken workflow, is always read along with the inventory.
    pub fn unoutlined(&self) -> Option<&Arc<File>> {
        self.in_memory().filter(|_| self.outline.is_none())
    }

    fn in_memory(&self) -> Option<&Arc<File>> {
        match &self.source {
            Source::Read(file) => Some(file),
            Source::Blob(_, file) => file.get(),
            Source::Lost(..) => None,
        }
    }

    pub fn load(&self, blobs: &dyn Blobs) -> Result<Arc<File>, Unreadable> {
        match &self.source {
            Source::Read(file) => Ok(file.clone()),
            Source::Blob(id, file) => {
                if let Some(file) = file.get() {
                    return Ok(file.clone());
                }
                let read = blobs.file(*id, &self.path, self.role)?;
                Ok(file.get_or_init(|| Arc::new(read)).clone())
            }
            Source::Lost(_, error) => Err(error.clone()),
        }
    }

    /// Identifies its text, unless it is lost.
    pub fn digest(&self) -> Option<&String> {
        match &self.source {
            Source::Read(file) if let Some(skill) = file.skill() => Some(&skill.digest),
            Source::Read(file) => Some(self.digest.get_or_init(|| hex::encode(Sha256::digest(&file.text)))),
            Source::Blob(..) | Source::Lost(..) => self.digest.get(),
        }
    }

    pub(super) fn has_text_of(&self, other: &Self) -> bool {
        match self.in_memory().zip(other.in_memory()) {
            _ if self.outline.is_some() != other.outline.is_some() || self.role != other.role => false,
            _ if self.outline_as(Role::Skill).is_some() => self.digest().is_some() && self.digest() == other.digest(),
            // A text doesn't show that its bytes were malformed, or that it is a link's.
            Some((a, b)) => Arc::ptr_eq(a, b) || a.text == b.text && (self.outline.is_some() || a.faults == b.faults),
            None => self.digest().is_some_and(|digest| other.digest() == Some(digest)),
        }
    }
}
