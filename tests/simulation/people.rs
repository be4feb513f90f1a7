//! People with clones, who commit, pull and push, and one who works in the served work tree.

use fastrand::Rng;

use super::daemon::Served;
use super::journal::Event;
use super::project::{Change, UNRELATED_FILE, UNRELATED_TEXT};
use super::world::{Layout, World};
use crate::support::*;

#[derive(Clone, Copy, Debug)]
pub enum Road {
    Http,
    Path,
}

impl Road {
    pub fn draw(random: &mut Rng, layout: Layout) -> Self {
        if random.bool() && layout != Layout::Mirror { Self::Http } else { Self::Path }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Errand {
    /// Commits on whatever the clone has, pulls with a merge, and pushes.
    Merge(Change),
    /// The same with a rebase.
    Rebase(Change),
    /// Drops what the clone has, commits on the branch's tip, and pushes.
    Afresh(Change),
    /// Replaces that many of the branch's last commits with a good one.
    Force(usize),
}

impl Errand {
    /// Any but a force-push.
    pub fn draw(random: &mut Rng) -> Self {
        let change = match random.u8(..20) {
            0..2 => Change::Break,
            2 => Change::MoveEveryWorkflow,
            3 => Change::DeleteEveryWorkflow,
            4..6 => Change::RewordPlaybook,
            6..8 => Change::RenamePlaybook,
            8..10 => Change::GivePlaybookNewVariable,
            _ => Change::Reword,
        };
        match random.u8(..5) {
            0..2 => Self::Merge(change),
            2..4 => Self::Rebase(change),
            _ => Self::Afresh(change),
        }
    }
}

/// How often a person pulls again because someone else was first.
const TRIES: usize = 3;

enum Outcome {
    Acknowledged(String),
    /// Git saw that the branch had moved, and sent nothing.
    Behind,
    Failed,
}

pub struct Person<'w> {
    world: &'w World,
    /// Also the id of the person's own workflow.
    name: &'static str,
    clone: Repo,
    commits: usize,
}

impl<'w> Person<'w> {
    pub fn join(world: &'w World, name: &'static str) -> Self {
        let options = "--no-tags -c maintenance.auto=false -c core.fsync=none -c advice.pushUpdateRejected=false";
        let clone = world.origin.clone_of(&format!("{options} {}", world.origin.text()), name);
        // With a detached head, the commit can be read from a file, which saves a process.
        clone.git("checkout -q --detach").ok();
        Self { world, name, clone, commits: 0 }
    }

    /// Gives the commit, if its push was acknowledged.
    pub fn run(&mut self, errand: Errand, road: Road, served: &Served) -> Option<String> {
        for _ in 0..TRIES {
            match self.try_once(errand, road, served) {
                Outcome::Acknowledged(commit) => return Some(commit),
                Outcome::Behind => {}
                Outcome::Failed => break,
            }
        }
        None
    }

    fn try_once(&mut self, errand: Errand, road: Road, served: &Served) -> Outcome {
        self.world.journal.note(format!("{} sets out: {errand:?} over {road:?}", self.name));
        // Pushing to a URL writes nothing in the clone, so a killed push leaves no lock there.
        let url = match road {
            Road::Http => {
                format!("{}/repo.git", served.url.replace("://", &format!("://team:{}@", self.world.tokens()[0])))
            }
            Road::Path => self.world.origin.text().to_owned(),
        };
        let Some(tip) = self.fetch(&url) else { return Outcome::Failed };
        let mut replaces = None;
        match errand {
            Errand::Merge(change) => self.commit_and_pull(change, "merge -q --no-edit", &tip),
            Errand::Rebase(change) => self.commit_and_pull(change, "rebase -q", &tip),
            Errand::Afresh(change) => self.commit_on(&tip, change),
            Errand::Force(dropped) => {
                let line = self.clone.git(&format!("rev-list --first-parent -{} {tip}", dropped + 1));
                let base = line.ok().stdout.lines().last().unwrap().to_owned();
                self.commit_on(&base, Change::Reword);
                replaces = (base != tip).then_some(tip);
            }
        }
        let outcome = self.push(&url, road, replaces);
        if self.world.layout == Layout::Mirror && matches!(outcome, Outcome::Acknowledged(_)) {
            served.announce_push();
        }
        outcome
    }

    fn fetch(&self, url: &str) -> Option<String> {
        let fetched = self.clone.git(&format!("fetch -q --no-tags {url} main"));
        if fetched.code != 0 {
            self.world.journal.note(format!("{} can't fetch: {}", self.name, fetched.stderr));
            return None;
        }
        self.clone.read(".git/FETCH_HEAD").split_whitespace().next().map(str::to_owned)
    }

    fn commit(&mut self, change: Change) {
        self.commits += 1;
        let mark = format!("{}{}", self.name, self.commits);
        change.make(&self.clone, self.name, &mark);
        self.clone.git("add -A").ok();
        self.clone.git(&format!("commit -q --allow-empty -m '{change:?} {mark}'")).ok();
    }

    fn commit_on(&mut self, base: &str, change: Change) {
        self.clone.git(&format!("reset -q --hard {base}")).ok();
        self.commit(change);
    }

    /// `integrate` is the second half of `git pull`. After a conflict, the person starts over from the tip.
    fn commit_and_pull(&mut self, change: Change, integrate: &str, tip: &str) {
        self.commit(change);
        if self.clone.git(&format!("{integrate} {tip}")).code != 0 {
            self.world.journal.note(format!("{} has a conflict, and starts over", self.name));
            self.clone.git("rebase --quit");
            self.commit_on(tip, change);
        }
    }

    fn push(&self, url: &str, road: Road, replaces: Option<String>) -> Outcome {
        let commit = self.clone.read(".git/HEAD").trim().to_owned();
        let mut push = command("git", &self.clone.path);
        // The lease tells the model exactly which commits a force-push drops.
        push.args(["push", "-q"]).args(replaces.iter().map(|tip| format!("--force-with-lease=main:{tip}")));
        push.args([url, "HEAD:refs/heads/main"]);
        let output = match road {
            Road::Path if self.world.layout != Layout::Mirror => self.world.path_pushes.run(&mut push),
            Road::Path | Road::Http => push.output().unwrap(),
        };
        let said = String::from_utf8_lossy(&output.stderr);
        self.world.journal.note(format!("{}'s push ends with {}\n{said}", self.name, output.status));
        if said.contains("! [rejected]") {
            return Outcome::Behind;
        }
        let is_acknowledged = output.status.success();
        self.world.journal.record(Event::Push { commit: commit.clone(), replaces, is_acknowledged });
        if is_acknowledged { Outcome::Acknowledged(commit) } else { Outcome::Failed }
    }
}

/// What someone has in the served work tree, and hasn't committed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draft {
    Untracked,
    /// Git takes no push into a work tree that has one of these.
    Modified,
}

impl Draft {
    pub const TEXT: &str = "Half a thought\n";

    pub fn draw(random: &mut Rng, layout: Layout) -> Option<Self> {
        match random.u8(..8) {
            _ if layout != Layout::WorkTree => None,
            0 => Some(Self::Modified),
            1..4 => Some(Self::Untracked),
            _ => None,
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Untracked => "draft.txt",
            Self::Modified => UNRELATED_FILE,
        }
    }

    pub fn status_line(self) -> String {
        match self {
            Self::Untracked => format!("?? {}", self.path()),
            Self::Modified => format!(" M {}", self.path()),
        }
    }

    pub fn write(self, world: &World) {
        world.journal.note(format!("someone leaves {} uncommitted", self.path()));
        world.served.write(self.path(), Self::TEXT);
    }

    pub fn discard(self, world: &World) {
        match self {
            Self::Untracked => world.served.remove(self.path()),
            Self::Modified => world.served.write(self.path(), UNRELATED_TEXT),
        };
    }
}
