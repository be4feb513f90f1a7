//! Disk space that is set aside beside the store. On a full disk, even starting and deleting take some room.
//!
//! Nothing here is an error: without a reserve, the call that lacks room fails and says so.

use std::fs::File;
use std::path::{Path, PathBuf};

/// For deleting, on top of the room for moving the write-ahead log into the database.
const BASE_BYTES: u64 = 2 << 20;
/// The log's size when SQLite empties it by itself.
const LOG_BYTES: u64 = 16 << 20;
/// What opening the store and starting a daemon take.
const START_BYTES: u64 = 256 << 10;

pub struct Reserve<'a> {
    pub database: &'a Path,
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

impl Reserve<'_> {
    fn path(&self) -> PathBuf {
        self.database.with_extension("reserve")
    }

    fn free_bytes(&self) -> u64 {
        rustix::fs::statvfs(self.database).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    fn log_bytes(&self) -> u64 {
        size(&super::log_of(self.database))
    }

    /// Follows the size of the log, and never takes the last of the disk.
    pub fn keep(&self) {
        let wanted = BASE_BYTES + self.log_bytes().min(LOG_BYTES);
        let held = size(&self.path());
        if held > wanted {
            self.shrink_to(wanted);
        } else if held < wanted
            && self.free_bytes() >= wanted - held + BASE_BYTES
            && let Err(error) = self.grow_to(wanted)
        {
            tracing::debug!(%error, "could not set disk space aside");
        }
    }

    /// Gives up only a slice, since steps use up whatever the start leaves, and there may be more starts to come.
    pub fn spend_on_start(&self) {
        if self.free_bytes() < START_BYTES {
            self.shrink_to(size(&self.path()).saturating_sub(START_BYTES));
        }
    }

    /// Gives up all of it if the disk is nearly full, and says whether it is.
    pub fn spend_on_deleting(&self) -> bool {
        let is_nearly_full = self.free_bytes() < 2 * (BASE_BYTES + LOG_BYTES);
        if is_nearly_full {
            self.shrink_to(0);
        }
        is_nearly_full
    }

    /// Whether the database could grow by all that is in the log.
    pub fn has_room_for_log(&self) -> bool {
        self.free_bytes() >= self.log_bytes()
    }

    fn grow_to(&self, bytes: u64) -> std::io::Result<()> {
        let is_new = !self.path().exists();
        let file = File::options().create(true).append(true).open(self.path())?;
        if is_new {
            // Whoever may write the store may spend its reserve, whatever the daemon's umask.
            file.set_permissions(self.database.metadata()?.permissions())?;
        }
        Ok(rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, bytes)?)
    }

    fn shrink_to(&self, bytes: u64) {
        if let Err(error) = File::options().write(true).open(self.path()).and_then(|file| file.set_len(bytes)) {
            tracing::debug!(%error, "could not release the disk space that was set aside");
        }
    }
}
