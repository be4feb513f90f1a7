//! Ends a process with all that it started, as the end of a container would.

use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid};

use crate::support::*;

/// Each leader is a child of this process that leads its own group and hasn't been reaped, so its id is still its own.
pub fn kill_trees(leaders: &[Pid]) {
    // Everything is stopped first, so that no process sees another die and tidies up, or starts one that is missed.
    // Signals fail only for a process that has ended by itself.
    for leader in leaders {
        let _ = kill_process_group(*leader, Signal::STOP);
    }
    let mut stopped = Vec::new();
    for leader in leaders {
        stop_tree(*leader, &mut stopped);
    }
    // Children go first: a stopped group that loses its parent is woken with SIGHUP, on which git removes its locks.
    for process in stopped.iter().rev() {
        let _ = kill_process_group(*process, Signal::KILL);
        let _ = kill_process(*process, Signal::KILL);
    }
    eventually("the killed processes are gone", || stopped.iter().all(|process| has_ended(process.as_raw_nonzero())));
}

fn stop_tree(process: Pid, stopped: &mut Vec<Pid>) {
    let _ = kill_process_group(process, Signal::STOP);
    let _ = kill_process(process, Signal::STOP);
    stopped.push(process);
    for child in children(process) {
        stop_tree(child, stopped);
    }
}

fn children(process: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero())).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

/// Commands that a kill may take along while they run.
#[derive(Default)]
pub struct Bystanders {
    leaders: Mutex<Vec<Pid>>,
}

impl Bystanders {
    /// The command's output has to fit in a pipe.
    pub fn run(&self, command: &mut Command) -> Output {
        let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let leader = Pid::from_child(&child);
        self.leaders.lock().unwrap().push(leader);
        // It is reaped only once it is off the list, so a kill never reaches an id that was given out again.
        waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        self.leaders.lock().unwrap().retain(|it| *it != leader);
        child.wait_with_output().unwrap()
    }

    pub fn kill_along_with(&self, others: &[Pid]) {
        let leaders = self.leaders.lock().unwrap();
        kill_trees(&[&leaders[..], others].concat());
    }
}
