//! Pushes, edits and rollbacks take turns at moving branches.
//!
//! Git updates a checked-out work tree first and moves its branch second. So the loser of a race, or a writer that is
//! killed in between, would leave files staged that no commit has, and git would refuse every later push.
//!
//! A turn is a lock on a file, which the system releases however its holder ends. The holder writes into that file what
//! it is about to do, and empties it afterwards. Whoever takes the turn and finds it not empty does the repair.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::checkout::Checkout;
use super::stale_locks::Reach;
use super::{Author, Error, Git, Repo, Result, branch_ref, failed, write};
use crate::adapters::processes;
use crate::model::ids::CommitId;

const FILE: &str = "turn";
const PATIENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

/// One ref that is to move. Without `old` it is created, and without `new` deleted.
#[derive(Clone, Serialize, Deserialize)]
pub struct RefMove {
    /// The full name.
    pub name: String,
    pub old: Option<CommitId>,
    pub new: Option<CommitId>,
}

impl RefMove {
    /// Reads one line of a receive hook's input.
    pub fn parse(line: &str) -> Option<Self> {
        let [old, new, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
        let commit = |hex| CommitId::parse(hex).map(|commit| (!commit.object().is_null()).then_some(commit));
        Some(Self { old: commit(old)?, new: commit(new)?, name: name.to_owned() })
    }
}

/// What the holder of the turn is about to do.
#[derive(Serialize, Deserialize)]
struct Intent {
    movement: RefMove,
    /// Where the ref is a branch that is checked out.
    checkout: Option<Checkout>,
}

pub struct Turn<'a> {
    repo: &'a Repo,
    file: File,
}

impl Repo {
    /// Waits for the turn, and repairs what its last holder left. This blocks.
    pub fn take_turn(&self) -> Result<Turn<'_>> {
        let began = Instant::now();
        loop {
            if let Some(turn) = self.try_turn()? {
                return Ok(turn);
            }
            if began.elapsed() > PATIENCE {
                return Err(Error::Busy(PATIENCE.as_secs()));
            }
            std::thread::sleep(POLL);
        }
    }

    fn try_turn(&self) -> Result<Option<Turn<'_>>> {
        let turn = Turn { repo: self, file: self.open_lock_file(FILE)? };
        match turn.file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(turn.failure(error)),
        }
        turn.repair()?;
        self.remove_stale_locks(Reach::Branches)?;
        Ok(Some(turn))
    }

    /// Repairs what a holder of the turn that died has left, unless someone has the turn now. This blocks.
    pub fn repair_last_turn(&self) -> Result<()> {
        if self.lock_dir().join(FILE).metadata().is_ok_and(|metadata| metadata.len() > 0) {
            self.try_turn()?;
        }
        Ok(())
    }

    /// The work of the process that [`Turn::hand_over`] starts. It has the turn through its standard input, and keeps it
    /// until the push has moved its refs or its git has ended.
    pub fn keep_turn_for(&self, git: u32) -> Result<()> {
        let turn = Turn { repo: self, file: self.open_lock_file(FILE)? };
        let intents = turn.intents()?;
        while !turn.all_moved(&intents)? && processes::is_running(git) {
            std::thread::sleep(POLL);
        }
        if turn.all_moved(&intents)? { turn.finish() } else { turn.repair() }
    }
}

impl Turn<'_> {
    /// Moves a branch from `old`, or creates it, with its work tree following. Gives `false` where it has moved on.
    pub fn move_branch(&self, branch: &str, old: Option<CommitId>, new: CommitId) -> Result<bool> {
        if self.repo.reader().branch(branch)? != old {
            return Ok(false);
        }
        let name = branch_ref(branch);
        let intents = self.announce(&[RefMove { name: name.clone(), old, new: Some(new) }])?;
        let folder = intents.iter().flat_map(|intent| &intent.checkout).map(|checkout| &checkout.folder).next();
        let moved = folder.map_or(Ok(()), |folder| self.switch(folder, old, new)).and_then(|()| {
            // Git does this, so that the reflog has it and the repository's own hooks see it.
            let old = old.map(|old| old.to_string()).unwrap_or_default();
            let git = self.repo.git().author(&Author::flowpin()).holding(&self.file)?;
            git.args(["update-ref", "-m", "flowpin", &name, &new.to_string(), &old]).text()?;
            write::sync(&self.repo.git_dir.join(&name))
        });
        let Err(error) = moved else { return self.finish().map(|()| true) };
        self.repair()?;
        // A person's own commit takes no turn.
        match self.repo.reader().branch(branch)? {
            now if now != old && now != Some(new) => Ok(false),
            _ => Err(error),
        }
    }

    /// Deletes a branch that is checked out nowhere. Gives `false` where it has moved on from `old`.
    pub fn delete_branch(&self, branch: &str, old: CommitId) -> Result<bool> {
        if self.repo.reader().branch(branch)? != Some(old) {
            return Ok(false);
        }
        self.announce(&[RefMove { name: branch_ref(branch), old: Some(old), new: None }])?;
        self.repo
            .git()
            .holding(&self.file)?
            .args(["update-ref", "-d", &branch_ref(branch), &old.to_string()])
            .text()?;
        self.finish().map(|()| true)
    }

    /// This refuses rather than overwrites, should a file have been touched since it was found clean.
    fn switch(&self, folder: &Path, old: Option<CommitId>, new: CommitId) -> Result<()> {
        let git = || Git::inside(folder).holding(&self.file);
        git()?.args(["update-index", "-q", "--refresh"]).output()?;
        let trees = old.into_iter().chain([new]).map(|commit| commit.to_string());
        git()?.args(["read-tree", "-m", "-u"]).args(trees).text().map(drop)
    }

    /// Passes the turn on to the push whose pre-receive hook this process is.
    ///
    /// The hook ends before git moves anything, so it leaves a process behind to hold the lock. `keeper` gives the command
    /// for that, which has to call [`Repo::keep_turn_for`] with the process id that it is given.
    pub fn hand_over(self, moves: &[RefMove], keeper: impl FnOnce(u32) -> Command) -> Result<()> {
        let Some(git) = processes::enclosing_git() else { return Ok(()) };
        self.announce(moves)?;
        let mut keeper = keeper(git);
        // The quarantine will be gone, and git waits for whoever has the hook's output open.
        for variable in ["GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"] {
            keeper.env_remove(variable);
        }
        let started = keeper.stdin(self.file).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        started.map(drop).map_err(failed(|| "keep the turn for the push".to_owned()))
    }

    fn announce(&self, moves: &[RefMove]) -> Result<Vec<Intent>> {
        let checkouts = self.repo.checkouts()?;
        let intent = |movement: &RefMove| {
            let target = checkouts.get(&movement.name).zip(movement.new);
            let checkout = target.map(|(folder, new)| Checkout::plan(self.repo, folder, movement.old, new));
            Ok(Intent { movement: movement.clone(), checkout: checkout.transpose()? })
        };
        let intents = moves.iter().map(intent).collect::<Result<Vec<_>>>()?;
        let write = || self.file.write_all_at(&serde_json::to_vec(&intents)?, 0).and_then(|()| self.file.sync_data());
        write().map_err(|error| self.failure(error))?;
        Ok(intents)
    }

    /// A text that is cut short was written by someone who had not begun yet.
    fn intents(&self) -> Result<Vec<Intent>> {
        let mut text = Vec::new();
        self.repo.open_lock_file(FILE)?.read_to_end(&mut text).map_err(|error| self.failure(error))?;
        Ok(serde_json::from_slice(&text).unwrap_or_default())
    }

    fn position(&self, movement: &RefMove) -> Result<Option<CommitId>> {
        Ok(self.repo.reader().reference(&movement.name)?.map(CommitId::from))
    }

    fn all_moved(&self, intents: &[Intent]) -> Result<bool> {
        intents.iter().try_fold(true, |all, it| Ok(all && self.position(&it.movement)? == it.movement.new))
    }

    fn repair(&self) -> Result<()> {
        let intents = self.intents()?;
        if !intents.is_empty() {
            let touches_a_tree = intents.iter().any(|intent| intent.checkout.is_some());
            self.repo.remove_stale_locks(if touches_a_tree { Reach::Index } else { Reach::AllRefs })?;
        }
        for Intent { movement, checkout } in &intents {
            // A branch that has moved had its work tree updated first, or has a person's commit on it by now.
            if let Some(checkout) = checkout
                && self.position(movement)? == movement.old
                && self.repo.checkouts()?.get(&movement.name) == Some(&checkout.folder)
            {
                checkout.undo()?;
            }
        }
        self.finish()
    }

    fn finish(&self) -> Result<()> {
        self.file.set_len(0).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: std::io::Error) -> Error {
        failed(|| format!("use `{}`", self.repo.lock_dir().join(FILE).display()))(error)
    }
}
