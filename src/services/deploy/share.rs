//! Catalogs by commit, and keeping a commit available for as long as a run may need it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Deployer, loader, refs};
use crate::adapters::git::{self, Entry, Oid};
use crate::model::workflow::Catalog;
use crate::services::error::{Error, Result};
use crate::services::system::blocking;

/// A commit in a shared store: the path, blob id and link flag of each file.
type Listing = Vec<(String, String, bool)>;

fn pin_ref(commit: Oid) -> String {
    format!("{}{commit}", refs::PINS)
}

impl Deployer {
    /// The commit, compiled and not judged.
    pub async fn catalog(&self, commit: Oid) -> Result<Arc<Catalog>> {
        let deployed = self.live.read().deployed.as_ref().filter(|it| it.commit == commit).map(|it| it.catalog.clone());
        if let Some(catalog) = deployed.or_else(|| self.shared.loader.cached(commit)) {
            return Ok(catalog);
        }
        let shared = self.shared.clone();
        let catalog = match blocking(move || shared.loader.commit(&shared.repo.reader(), commit)).await {
            Err(error) if self.store.is_shared() => self.shared_catalog(commit).await?.ok_or(error)?,
            other => other?,
        };
        Ok(self.shared.loader.remember(commit, catalog))
    }

    /// A file's bytes as committed, with its byte order mark and line ends.
    pub fn file_bytes(&self, commit: Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let reader = self.repo().reader();
        let entry = loader::listing(&reader, commit)?.into_iter().find(|entry| entry.path == path);
        Ok(entry.map(|entry| reader.blob(entry.id)).transpose()?.flatten())
    }

    async fn shared_catalog(&self, commit: Oid) -> Result<Option<Arc<Catalog>>> {
        let Some(listing) = self.store.file(&commit.to_string()).await? else { return Ok(None) };
        let listing: Listing =
            serde_json::from_slice(&listing).map_err(|error| Error::unavailable(error.to_string()))?;
        let entries = listing.into_iter().filter_map(|(path, id, link)| Some(Entry { path, id: git::oid(&id)?, link }));
        let (entries, mut blobs): (Vec<_>, _) = (entries.collect(), HashMap::new());
        for entry in &entries {
            blobs.insert(entry.id, self.store.file(&entry.id.to_string()).await?);
        }
        let shared = self.shared.clone();
        blocking(move || shared.loader.catalog(entries, |id| Ok(blobs.get(&id).cloned().flatten()))).await.map(Some)
    }

    /// Puts a commit's files into a shared store, for replicas that never get to fetch it.
    pub async fn share(&self, commit: Option<Oid>) -> Result<()> {
        let Some(commit) = commit.filter(|_| self.store.is_shared()) else { return Ok(()) };
        if self.store.has_file(&commit.to_string()).await? {
            return Ok(());
        }
        let (shared, deployed) = (self.shared.clone(), self.last().deployed.as_ref().map(|deployed| deployed.commit));
        let deployed = match deployed {
            Some(deployed) if self.store.has_file(&deployed.to_string()).await? => Some(deployed),
            _ => None,
        };
        let (listing, blobs) = blocking(move || {
            let reader = shared.repo.reader();
            let entries = loader::listing(&reader, commit)?;
            let there = deployed.and_then(|deployed| loader::listing(&reader, deployed).ok()).unwrap_or_default();
            let there: HashSet<Oid> = there.into_iter().map(|entry| entry.id).collect();
            let new = entries.iter().filter(|entry| !there.contains(&entry.id));
            let blobs = new.map(|entry| Ok((entry.id, reader.blob(entry.id)?))).collect::<Result<Vec<_>>>()?;
            Ok((
                entries.into_iter().map(|entry| (entry.path, entry.id.to_string(), entry.link)).collect::<Listing>(),
                blobs,
            ))
        })
        .await?;
        for (id, bytes) in blobs.into_iter().filter_map(|(id, bytes)| Some((id, bytes?))) {
            self.store.put_file(&id.to_string(), bytes).await?;
        }
        // The listing goes last, so that it vouches for the blobs.
        Ok(self.store.put_file(&commit.to_string(), serde_json::json!(listing).to_string().into_bytes()).await?)
    }

    pub fn is_pinned(&self, commit: Oid) -> Result<bool> {
        Ok(self.repo().reader().reference(&pin_ref(commit))? == Some(commit))
    }

    /// Keeps the commit through force-pushes and `git gc`.
    pub async fn pin(&self, commit: Oid) -> Result<()> {
        self.share(Some(commit)).await?;
        if self.is_pinned(commit)? {
            return Ok(());
        }
        let (shared, elsewhere) = (self.shared.clone(), self.store.is_shared());
        blocking(move || {
            let (_lock, reader) = (shared.repo.lock()?, shared.repo.reader());
            match reader.has_commit(commit) {
                true => Ok(reader.set_reference(&pin_ref(commit), commit)?),
                false if elsewhere => Ok(()),
                false => Err(git::Error::Missing(commit).into()),
            }
        })
        .await
    }

    /// Lets go of the commits that no run is on, and gives their number.
    pub async fn release_pins(&self) -> Result<usize> {
        let in_use: HashSet<String> = self.store.commits_in_use().await?.into_iter().collect();
        let shared = self.shared.clone();
        let unused = blocking(move || {
            let (_lock, reader) = (shared.repo.lock()?, shared.repo.reader());
            let pins = reader.references(refs::PINS)?.into_iter();
            let unused: Vec<Oid> = pins.filter(|(name, _)| !in_use.contains(name)).map(|(_, commit)| commit).collect();
            reader.delete_references(unused.iter().copied().map(pin_ref))?;
            Ok(unused)
        })
        .await?;
        // A run may have started on one of them meanwhile.
        for commit in self.store.commits_in_use().await?.iter().filter_map(|commit| git::oid(commit)) {
            if unused.contains(&commit) {
                self.pin(commit).await?;
            }
        }
        Ok(unused.len())
    }
}
