//! The files of any commit, from the repository or from a store that replicas share.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;

use super::checkpoint::{self, KnownFiles};
use super::compiler::{Compiler, listing, listing_of};
use crate::adapters::git::{self, Entry, Oid, Reader, Repo};
use crate::adapters::store::{self, Store};
use crate::adapters::threads::{blocking, heavy};
use crate::model::check::Diagnostic;
use crate::model::edit::Tree;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::workflow::file::{Kind, Role};
use crate::model::workflow::{Blobs, Catalog, Inventory};

/// Commits whose files stay compiled, besides the deployed one.
const CACHED_COMMITS: usize = 24;

/// A commit in a shared store: the path, blob id and link flag of each file. This is a stored format.
type StoredListing = Vec<(String, String, bool)>;

pub struct Catalogs {
    repo: Repo,
    store: Store,
    compiler: Compiler,
    known: OnceLock<KnownFiles>,
    deployed: RwLock<Option<(CommitId, Arc<Cached>)>>,
    recent: quick_cache::sync::Cache<CommitId, Arc<Cached>>,
}

/// One commit's inventory, and what has been loaded of it for runs.
#[derive(Default)]
pub(super) struct Cached {
    inventory: Arc<Inventory>,
    /// By the path of the workflow.
    alone: RwLock<HashMap<String, Arc<Catalog>>>,
    /// By its name, with the other commit that was last asked for.
    paired: RwLock<HashMap<String, (CommitId, Pair)>>,
}

type Pair = [Arc<Catalog>; 2];

/// A commit's inventory, with the bytes behind it.
pub struct CommitTree {
    pub inventory: Arc<Inventory>,
    repo: Repo,
    blobs: HashMap<String, Oid>,
}

impl Tree for CommitTree {
    fn inventory(&self) -> &Arc<Inventory> {
        &self.inventory
    }

    fn blobs(&self) -> &dyn Blobs {
        &self.repo
    }

    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.blobs.get(path).map(|id| self.repo.reader().blob(*id)).transpose()?.flatten())
    }
}

/// The repository's blobs, and those that were fetched from a shared store in their place.
struct Fetched<'a> {
    own: &'a dyn Blobs,
    from_store: &'a HashMap<Oid, Vec<u8>>,
    missed: RefCell<Vec<Oid>>,
}

impl Blobs for Fetched<'_> {
    fn blob(&self, id: Oid) -> Result<Option<Vec<u8>>, String> {
        if let Some(bytes) = self.from_store.get(&id) {
            return Ok(Some(bytes.clone()));
        }
        self.own.blob(id).inspect_err(|_| self.missed.borrow_mut().push(id))
    }

    fn length(&self, id: Oid) -> usize {
        self.own.length(id)
    }
}

impl Catalogs {
    pub fn new(repo: Repo, store: Store) -> Self {
        let recent = quick_cache::sync::Cache::new(CACHED_COMMITS);
        Self { repo, store, compiler: Compiler::default(), known: OnceLock::new(), deployed: RwLock::default(), recent }
    }

    /// What an earlier process has left, as it was when this one first looked.
    pub(super) fn known(&self) -> &KnownFiles {
        self.known.get_or_init(|| checkpoint::known_files(&self.repo))
    }

    /// What the commit has. It is not judged.
    pub async fn inventory(&self, commit: CommitId) -> Result<Arc<Inventory>> {
        Ok(self.open(commit).await?.inventory.clone())
    }

    /// A workflow with all that it reaches, or an empty catalog if the commit has none of that name.
    pub async fn workflow(&self, commit: CommitId, name: &str) -> Result<Arc<Catalog>> {
        let Cached { inventory, alone, .. } = &*self.open(commit).await?;
        let Some(item) = inventory.find_workflow(name)? else { return Ok(inventory.load([], &self.repo)?) };
        if let Some(catalog) = alone.read().get(&item.path) {
            return Ok(catalog.clone());
        }
        let catalog = Box::pin(self.load(|blobs| inventory.load([item], blobs))).await?;
        alone.write().insert(item.path.clone(), catalog.clone());
        Ok(catalog)
    }

    /// The same in two commits, each with all that has a name which the other uses. That is what it takes to read one's
    /// playbooks in the other, or to move a run from one to the other.
    pub async fn workflow_in_both(&self, own: CommitId, other: CommitId, name: &str) -> Result<Pair> {
        if own == other {
            return self.workflow(own, name).await.map(|catalog| [catalog.clone(), catalog]);
        }
        let Cached { inventory, paired, .. } = &*self.open(own).await?;
        if let Some((_, pair)) = paired.read().get(name).filter(|(commit, _)| *commit == other) {
            return Ok(pair.clone());
        }
        let (item, others) = (inventory.find_workflow(name)?, self.inventory(other).await?);
        let sides = || [(inventory, Vec::from_iter(item)), (&others, Vec::new())];
        let pair = Box::pin(self.load(|blobs| Catalog::load_together(sides(), blobs))).await?;
        paired.write().insert(name.to_owned(), (other, pair.clone()));
        Ok(pair)
    }

    /// Every file of the commit, so it fails if any one can't be read.
    pub async fn whole(&self, commit: CommitId) -> Result<Arc<Catalog>> {
        let inventory = self.inventory(commit).await?;
        self.load(|blobs| inventory.load(inventory.items(), blobs)).await
    }

    /// The files that it takes to draw these diagnostics.
    pub async fn diagnosed(&self, commit: CommitId, diagnostics: &[Diagnostic]) -> Result<Arc<Catalog>> {
        let inventory = self.inventory(commit).await?;
        self.load(|blobs| inventory.load(diagnostics.iter().filter_map(|it| inventory.item(&it.path)), blobs)).await
    }

    /// Does a job that reads blobs. A shared store may have what this replica never fetched, or has lost to `git gc`.
    pub async fn load<T, E>(&self, job: impl Fn(&dyn Blobs) -> Result<T, E>) -> Result<T>
    where
        Error: From<E>,
    {
        let mut from_store = HashMap::new();
        loop {
            let (result, missed) = blocking(|| {
                let blobs = Fetched { own: &self.repo.reader(), from_store: &from_store, missed: RefCell::default() };
                (job(&blobs).map_err(Error::from), blobs.missed.take())
            });
            let fetched = from_store.len();
            for id in missed.into_iter().filter(|_| self.store.is_shared()) {
                from_store.extend(self.store.file(&id.to_string()).await?.map(|bytes| (id, bytes)));
            }
            if from_store.len() == fetched {
                return result;
            }
        }
    }

    async fn open(&self, commit: CommitId) -> Result<Arc<Cached>> {
        if let Some(cached) = self.cached(commit) {
            return Ok(cached);
        }
        // Boxed, so that a step doesn't carry this future's state around.
        let inventory = Box::pin(async {
            let entries = match blocking(|| listing(&self.repo.reader(), commit)) {
                Err(error) if self.store.is_shared() => self.shared_listing(commit).await?.ok_or(error)?,
                listed => listed?,
            };
            self.load(|blobs| self.compiler.inventory(&entries, &self.known().outlines, blobs)).await
        });
        Ok(self.remember(commit, inventory.await?))
    }

    fn cached(&self, commit: CommitId) -> Option<Arc<Cached>> {
        let deployed = self.deployed.read().as_ref().filter(|(it, _)| *it == commit).map(|(_, it)| it.clone());
        let is_current = |cached: &Arc<Cached>| !cached.inventory.is_outdated(&self.repo);
        deployed.filter(is_current).or_else(|| self.recent.get(&commit).filter(is_current))
    }

    /// For a walk, which passes many commits and must not push those of runs out of the cache. This blocks.
    pub(super) fn read(&self, reader: &Reader<'_>, commit: CommitId) -> Result<Arc<Inventory>> {
        match self.cached(commit) {
            Some(cached) => Ok(cached.inventory.clone()),
            None => self.of_entries(reader, &listing(reader, commit)?),
        }
    }

    /// The files of a whole repository's tree that no commit has yet, such as the result of a merge. This blocks.
    pub fn of_tree(&self, tree: Oid) -> Result<Arc<Inventory>> {
        let reader = self.repo.reader();
        self.of_entries(&reader, &listing_of(&reader, reader.project_tree_in(tree)?)?)
    }

    pub(super) fn of_entries(&self, reader: &Reader<'_>, entries: &[Entry]) -> Result<Arc<Inventory>> {
        self.compiler.inventory(entries, &self.known().outlines, reader)
    }

    pub async fn tree(&self, commit: CommitId) -> Result<CommitTree> {
        let blobs = self.blobs(commit)?.into_iter().map(|entry| (entry.path, entry.id)).collect();
        Ok(CommitTree { inventory: self.inventory(commit).await?, repo: self.repo.clone(), blobs })
    }

    /// The commit's files and links. A submodule has no blob, and matters only to the verdict on the commit.
    fn blobs(&self, commit: CommitId) -> git::Result<Vec<Entry>> {
        let mut entries = listing(&self.repo.reader(), commit)?;
        entries.retain(|entry| entry.kind != Kind::Submodule);
        Ok(entries)
    }

    pub(super) fn remember(&self, commit: CommitId, inventory: Arc<Inventory>) -> Arc<Cached> {
        let cached = self.cached(commit).unwrap_or_else(|| Arc::new(Cached { inventory, ..Cached::default() }));
        self.recent.insert(commit, cached.clone());
        cached
    }

    /// Holds on to the deployed commit's files, however many others are asked for.
    pub(super) fn hold_deployed(&self, commit: CommitId, inventory: Arc<Inventory>) {
        let cached = self.remember(commit, inventory);
        *self.deployed.write() = Some((commit, cached));
    }

    /// Whether each of the paths has the same content, or is absent, in both commits.
    pub(super) fn agree_on(&self, a: CommitId, b: CommitId, paths: &HashSet<String>) -> git::Result<bool> {
        let reader = self.repo.reader();
        let holds_one = |folder: &str| paths.iter().any(|path| std::path::Path::new(path).starts_with(folder));
        let files = |commit| reader.files(reader.project_tree(commit)?, holds_one, |it| paths.contains(&it.path));
        Ok(files(a)? == files(b)?)
    }

    async fn shared_listing(&self, commit: CommitId) -> Result<Option<Vec<Entry>>> {
        let Some(stored) = self.store.file(&commit.to_string()).await? else { return Ok(None) };
        let stored: StoredListing = serde_json::from_slice(&stored).map_err(store::damaged)?;
        let entry = |(path, id, link): (String, String, bool)| {
            let plain = if Role::of(&path) == Some(Role::Skill) { Kind::Folder } else { Kind::File };
            Some(Entry { path, id: git::oid(&id)?, kind: if link { Kind::Link } else { plain }, is_executable: false })
        };
        Ok(Some(stored.into_iter().filter_map(entry).collect()))
    }

    /// Puts a commit's files into the store if replicas share it, since some may never get to fetch the commit.
    pub async fn share(&self, commit: CommitId) -> Result<()> {
        if self.store.is_shared() && !self.store.has_file(&commit.to_string()).await? {
            heavy(self.write_shared(commit)).await?;
        }
        Ok(())
    }

    /// Without the skills that nothing uses.
    async fn blobs_to_share(&self, commit: CommitId) -> Result<Vec<Entry>> {
        let (mut entries, inventory) = (self.blobs(commit)?, self.inventory(commit).await?);
        entries.retain(|entry| entry.kind != Kind::Folder || inventory.item(&entry.path).is_some());
        Ok(entries)
    }

    async fn write_shared(&self, commit: CommitId) -> Result<()> {
        let entries = self.blobs_to_share(commit).await?;
        let already_there = self.shared_blobs_of_deployed().await?;
        for entry in entries.iter().filter(|entry| !already_there.contains(&entry.id)) {
            let bytes = self.repo.reader().blob(entry.id)?;
            if let Some(bytes) = bytes {
                self.store.put_file(&entry.id.to_string(), bytes).await?;
            }
        }
        // The listing goes last, so that whoever finds it finds every blob too.
        let stored: StoredListing =
            entries.into_iter().map(|it| (it.path, it.id.to_string(), it.kind == Kind::Link)).collect();
        Ok(self.store.put_file(&commit.to_string(), serde_json::json!(stored).to_string().into_bytes()).await?)
    }

    async fn shared_blobs_of_deployed(&self) -> Result<HashSet<Oid>> {
        let deployed = self.deployed.read().as_ref().map(|(commit, _)| *commit);
        Ok(match deployed {
            Some(deployed) if self.store.has_file(&deployed.to_string()).await? => {
                self.blobs_to_share(deployed).await.into_iter().flatten().map(|entry| entry.id).collect()
            }
            _ => HashSet::new(),
        })
    }
}
