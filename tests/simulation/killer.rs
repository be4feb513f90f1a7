//! Picks the moment of the kill. Git writes for a few milliseconds of a round, so most kills lie in wait for that.

use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::daemon::Served;
use super::processes::kill_trees;
use super::world::{Layout, World};

/// Shorter than git holds a lock.
const GLANCE: Duration = Duration::from_micros(150);
const IDLE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug)]
enum Aim {
    /// While this file of the git directory exists.
    Lock(&'static str),
    /// As soon as this file of the git directory is replaced.
    Replaced(&'static str),
    /// Between a notification and the commit of its step or decision.
    Notification,
    After(Duration),
}

#[derive(Debug)]
pub struct Kill {
    /// The pushes and edits that are let through first. Unlike a delay, this means the same on a busy machine.
    spared_writes: usize,
    aim: Aim,
    /// The numbers of the daemons that it takes.
    pub victims: &'static [usize],
    takes_path_pushes: bool,
}

/// How far the kill has come, for the agents, who time their steps to be caught by it.
#[derive(Default)]
pub struct Fuse {
    is_lit: AtomicBool,
    has_blown: AtomicBool,
}

impl Fuse {
    pub fn wait_until_lit(&self) {
        while !self.is_lit.load(Ordering::Relaxed) {
            std::thread::sleep(IDLE);
        }
    }

    pub fn has_blown(&self) -> bool {
        self.has_blown.load(Ordering::Relaxed)
    }
}

impl Kill {
    pub fn draw(random: &mut Rng, layout: Layout) -> Self {
        let aim = match random.u8(..12) {
            0..2 if layout == Layout::WorkTree => Aim::Lock("index.lock"),
            2..4 if layout == Layout::WorkTree => Aim::Replaced("index"),
            0..7 => Aim::Lock("refs/heads/main.lock"),
            7 => Aim::Lock("refs/flowpin/deployed.lock"),
            8 => Aim::Replaced("refs/heads/main"),
            9 => Aim::Notification,
            _ => Aim::After(Duration::from_millis(random.u64(..200))),
        };
        let victims = random.choice([&[0][..], &[1], &[0, 1], &[0, 1]]).unwrap();
        Self { spared_writes: random.usize(..3), aim, victims, takes_path_pushes: random.u8(..3) > 0 }
    }

    /// If the moment never comes, the kill falls once everyone `is_done`.
    pub fn carry_out(&self, world: &World, daemons: &[Served; 2], fuse: &Fuse, is_done: impl Fn() -> bool) {
        while world.journal.writes() < self.spared_writes && !is_done() {
            std::thread::sleep(IDLE);
        }
        let has_come = self.watch(world);
        fuse.is_lit.store(true, Ordering::Relaxed);
        while !has_come() && !is_done() {
            std::thread::sleep(GLANCE);
        }
        fuse.has_blown.store(true, Ordering::Relaxed);
        let leaders: Vec<_> = self.victims.iter().map(|number| daemons[*number].leader()).collect();
        if self.takes_path_pushes {
            world.path_pushes.kill_along_with(&leaders);
        } else {
            kill_trees(&leaders);
        }
        world.journal.note(format!("killed: {self:?}"));
    }

    fn watch<'w>(&self, world: &'w World) -> Box<dyn Fn() -> bool + 'w> {
        match self.aim {
            Aim::Lock(name) => {
                let path = world.git_dir().join(name);
                Box::new(move || path.exists())
            }
            Aim::Replaced(name) => {
                let path = world.git_dir().join(name);
                let inode = move || path.metadata().ok().map(|it| it.ino());
                let before = inode();
                Box::new(move || inode() != before)
            }
            Aim::Notification => {
                let before = world.webhook.request_count();
                Box::new(move || world.webhook.request_count() > before)
            }
            Aim::After(delay) => {
                let moment = Instant::now() + delay;
                Box::new(move || Instant::now() >= moment)
            }
        }
    }
}
