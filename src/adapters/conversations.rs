//! Which runs a conversation has, kept on the agent's machine, so that one without any never asks the daemon.
//!
//! Each conversation is a folder, and each fact an empty file. So hooks that run at once need no lock. Every step makes
//! its run's file anew, which also brings back one that was deleted.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::model::error::{Error, Result};
use crate::model::ids::RunId;

const RUN_PREFIX: &str = "run-";
/// A conversation in which no run has been worked on for this long is forgotten.
const KEPT: Duration = Duration::from_hours(90 * 24);

pub struct Conversation(PathBuf);

#[derive(Clone, Copy)]
pub enum Flag {
    /// The user has been told of a trouble that still lasts.
    Warned,
    /// Its context was compacted, and the agent hasn't been given its task since.
    Compacted,
}

impl Flag {
    fn file(self) -> &'static str {
        match self {
            Self::Warned => "warned",
            Self::Compacted => "compacted",
        }
    }
}

fn modified(entry: &fs::DirEntry) -> Option<SystemTime> {
    entry.metadata().ok()?.modified().ok()
}

fn list(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    folder.read_dir().into_iter().flatten().flatten()
}

impl Conversation {
    /// `key` has to be fit for a file's name.
    pub fn new(state_folder: &Path, key: &str) -> Self {
        Self(state_folder.join("flowpin/conversations").join(key))
    }

    /// The one that was added last comes first.
    pub fn runs(&self) -> Vec<RunId> {
        let mut files: Vec<_> = list(&self.0).collect();
        files.sort_by_cached_key(|file| Reverse(modified(file)));
        files.iter().filter_map(|file| Some(file.file_name().to_str()?.strip_prefix(RUN_PREFIX)?.into())).collect()
    }

    pub fn add_run(&self, run: &RunId) -> Result<()> {
        if !self.0.exists() {
            self.forget_old_ones();
        }
        let write = || {
            fs::create_dir_all(&self.0)?;
            let now = SystemTime::now();
            File::create(self.0.join(format!("{RUN_PREFIX}{run}")))?.set_modified(now)?;
            File::open(&self.0)?.set_modified(now)
        };
        write().map_err(Error::io("write", &self.0))
    }

    /// A file that stays is only asked about again.
    pub fn drop_run(&self, run: &RunId) {
        let _ = fs::remove_file(self.0.join(format!("{RUN_PREFIX}{run}")));
    }

    /// Whether it was not set before.
    pub fn set(&self, flag: Flag) -> bool {
        !File::create_new(self.0.join(flag.file())).is_err_and(|it| it.kind() == std::io::ErrorKind::AlreadyExists)
    }

    /// Whether it was set.
    pub fn clear(&self, flag: Flag) -> bool {
        fs::remove_file(self.0.join(flag.file())).is_ok()
    }

    fn forget_old_ones(&self) {
        let is_old = |entry: &fs::DirEntry| modified(entry).and_then(|it| it.elapsed().ok()) > Some(KEPT);
        for old in self.0.parent().into_iter().flat_map(list).filter(is_old) {
            let _ = fs::remove_dir_all(old.path());
        }
    }
}
