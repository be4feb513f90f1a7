//! The repositories of one layout, and what surrounds them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::forge::Forge;
use super::journal::Journal;
use super::processes::Bystanders;
use super::project;
use crate::support::*;

const LOG_LINES: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    WorkTree,
    Bare,
    Mirror,
}

/// The start of the name of the layout's test.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WorkTree => "work_tree",
            Self::Bare => "bare_repository",
            Self::Mirror => "mirror",
        })
    }
}

pub struct World {
    pub layout: Layout,
    pub served: Repo,
    /// The repository that takes the pushes: the served one, or a mirror's remote.
    pub origin: Repo,
    pub forge: Option<Forge>,
    pub webhook: Mock,
    pub path_pushes: Bystanders,
    pub journal: Journal,
    tokens: OnceLock<[String; 2]>,
}

pub fn binary() -> String {
    let Ok(other) = std::env::var("FLOWPIN_SIMULATION_BIN") else { return BINARY.to_owned() };
    // It is run from other folders.
    Path::new(&other).canonicalize().expect("FLOWPIN_SIMULATION_BIN names a file").to_str().unwrap().to_owned()
}

impl World {
    pub fn create(layout: Layout) -> Self {
        let flowpin = |repo: &Repo, arguments: &[&str]| run(command(&binary(), &repo.path).args(arguments)).ok();
        let scratch = Repo::nowhere();
        let first = scratch.beside("first");
        flowpin(&scratch, &["init", "first"]);
        project::write_first_files(&first);
        first.git("add -A").ok();
        first.git("commit -q --amend --no-verify -m 'Start small'").ok();

        let (served, origin) = match layout {
            Layout::WorkTree => (first.clone(), first),
            Layout::Bare => {
                let bare = scratch.clone_of("--bare first", "served.git");
                flowpin(&bare, &["hook", "install"]);
                (bare.clone(), bare)
            }
            Layout::Mirror => {
                let remote = scratch.clone_of("--bare first", "remote.git");
                remote.git("config receive.autoGc false").ok();
                (scratch.beside("mirror.git"), remote)
            }
        };
        let forge = (layout == Layout::Mirror).then(|| Forge::serve(&origin));
        let (path_pushes, journal) = Default::default();
        Self { layout, served, origin, forge, webhook: Mock::start(), path_pushes, journal, tokens: OnceLock::new() }
    }

    /// The team's, and that of a pipeline, since no run takes a signal from its owner. A mirror has to be served first.
    pub fn tokens(&self) -> &[String; 2] {
        let create = |(name, scope)| {
            run(command(&binary(), &self.served.path).args(["token", "create", name, "--scope", scope]))
        };
        self.tokens.get_or_init(|| [("team", "admin"), ("pipeline", "approve")].map(|token| create(token).ok().line()))
    }

    pub fn git_dir(&self) -> PathBuf {
        if self.layout == Layout::WorkTree { self.served.path.join(".git") } else { self.served.path.clone() }
    }

    /// Git's lock files in the served repository.
    pub fn lock_files(&self) -> Vec<PathBuf> {
        let git_dir = self.git_dir();
        let files = walkdir::WalkDir::new(&git_dir).into_iter().flatten();
        let paths = files.map(|file| file.path().strip_prefix(&git_dir).unwrap().to_owned());
        paths.filter(|path| path.extension().is_some_and(|it| it == "lock") && !path.starts_with("flowpin")).collect()
    }

    /// The lines of `git status --porcelain` for the served work tree. Looking writes nothing, and so repairs nothing.
    pub fn uncommitted(&self) -> Vec<String> {
        if self.layout != Layout::WorkTree {
            return Vec::new();
        }
        self.served.git("--no-optional-locks status --porcelain").ok().stdout.lines().map(str::to_owned).collect()
    }

    /// It may lose a race for a lock, or meet one that a kill left, and then gives up as it would for anyone.
    pub fn collect_garbage(&self) {
        let ran = self.served.git("gc --quiet");
        self.journal.note(format!("git gc exits {}: {}", ran.code, ran.stderr));
    }

    /// Drops all that no ref keeps. This is safe only while nothing writes.
    pub fn prune(&self) {
        let ran = self.served.git("-c gc.reflogExpireUnreachable=now gc --quiet --prune=now");
        self.journal.note(format!("git gc --prune=now exits {}: {}", ran.code, ran.stderr));
    }

    pub fn log_path(&self, daemon: usize) -> PathBuf {
        self.served.beside(&format!("daemon-{daemon}.log")).path
    }

    pub fn recent_logs(&self) -> String {
        let recent = |daemon| {
            let log = std::fs::read_to_string(self.log_path(daemon)).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
        };
        [0, 1].map(recent).join("\n\n----\n\n")
    }

    /// Leaves the scratch folder on disk, and gives its path.
    pub fn keep(&self) -> &Path {
        std::mem::forget(self.served.clone());
        self.served.path.parent().unwrap()
    }
}
