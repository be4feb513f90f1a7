//! What other processes on this machine are doing, as far as this user may see, and ending those that flowpin has started.

use std::path::Path;
use std::pin::pin;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{self as unix, Signal};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Git commands that may run for hours, in a pager or behind an editor, and that never hold a lock for long.
const HOLD_NO_LOCK: [&str; 10] =
    ["blame", "cat-file", "daemon", "diff", "fsmonitor--daemon", "grep", "log", "receive-pack", "show", "upload-pack"];

/// Between SIGTERM and SIGKILL.
const TIME_TO_END: Duration = Duration::from_secs(2);

/// A child that leads a process group of its own. Dropping this asks it to end, with all that it has started.
pub struct Group {
    leader: Option<u32>,
    /// Descendants that may have left the group, as they were when it was asked to end.
    strays: Vec<u32>,
}

impl Group {
    pub fn led_by(child: &tokio::process::Child) -> Self {
        Self { leader: child.id(), strays: Vec::new() }
    }

    /// Waits for the leader's end. Past the time, it ends them all and gives nothing.
    pub async fn within<T>(mut self, time: Duration, end: impl Future<Output = T>) -> Option<T> {
        let mut end = pin!(end);
        let ended = tokio::time::timeout(time, &mut end).await.ok();
        if ended.is_none() {
            self.ask_to_end();
            let _ = tokio::time::timeout(TIME_TO_END, end).await;
            self.signal(Signal::KILL);
        }
        self.leader = None;
        ended
    }

    /// It fails only for those that have ended already.
    fn signal(&self, signal: Signal) {
        let id = |pid: &u32| unix::Pid::from_raw((*pid).try_into().ok()?);
        self.leader.iter().filter_map(id).for_each(|group| _ = unix::kill_process_group(group, signal));
        self.strays.iter().filter_map(id).for_each(|stray| _ = unix::kill_process(stray, signal));
    }

    /// SIGTERM lets git remove its lock files. A stopped process acts on it only once it is continued.
    fn ask_to_end(&mut self) {
        let Some(leader) = self.leader else { return };
        self.strays = descendants(leader);
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.ask_to_end();
    }
}

fn descendants(ancestor: u32) -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing().without_tasks());
    let parent = |pid: &Pid| system.process(*pid)?.parent();
    let count = system.processes().len();
    let descends =
        |pid: &&Pid| std::iter::successors(parent(pid), parent).take(count).any(|it| it.as_u32() == ancestor);
    system.processes().keys().filter(descends).map(|pid| pid.as_u32()).collect()
}

/// Ends each process that has inherited this `NAME=value`, also one that has left its group and its parent.
pub async fn end_those_marked(mark: &str) {
    let signal_all = |signal| {
        let Ok(mut system) = System::new() else { return 0 };
        let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let marked = system.processes().values().filter(|process| process.environ().iter().any(|it| it == mark));
        let ids = marked.filter_map(|process| unix::Pid::from_raw(process.pid().as_u32().try_into().ok()?));
        ids.filter(|id| unix::kill_process(*id, signal).is_ok()).count()
    };
    let deadline = tokio::time::Instant::now() + TIME_TO_END;
    let mut left = signal_all(Signal::TERM);
    while left > 0 && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(TIME_TO_END / 20).await;
        left = signal_all(Signal::CONT);
    }
    if left > 0 {
        signal_all(Signal::KILL);
    }
}

/// Keeps other processes of the same user from reading this one's environment and memory, where the system can.
pub fn keep_to_itself() {
    #[cfg(target_os = "linux")]
    let _ = unix::set_dumpable_behavior(unix::DumpableBehavior::NotDumpable);
}

fn look_at(pid: Pid, system: &mut System) -> Option<&Process> {
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, ProcessRefreshKind::nothing());
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie)
}

fn is_git(process: &Process) -> bool {
    process.name().to_str().is_some_and(|name| name == "git" || name.starts_with("git-"))
}

pub fn is_running(pid: u32) -> bool {
    System::new().is_ok_and(|mut system| look_at(Pid::from_u32(pid), &mut system).is_some())
}

/// The git process that started this one, perhaps through a hook's script.
pub fn enclosing_git() -> Option<u32> {
    let mut system = System::new().ok()?;
    let mut pid = Pid::from_u32(std::os::unix::process::parent_id());
    loop {
        let process = look_at(pid, &mut system)?;
        if is_git(process) {
            return Some(pid.as_u32());
        }
        pid = process.parent()?;
    }
}

/// Whether a git command that may hold a lock has been running in one of the folders since a time, or longer.
pub fn git_is_at_work(folders: &[&Path], since: SystemTime) -> bool {
    let details =
        ProcessRefreshKind::nothing().without_tasks().with_cwd(UpdateKind::Always).with_cmd(UpdateKind::Always);
    // Where the processes can't be seen, any of them might be.
    let Ok(mut system) = System::new() else { return true };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    // Start times are whole seconds, counted from a boot time that is rounded too.
    let latest_start = since.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs()) + 1;
    let holds_no_lock = |process: &Process| {
        let words: Vec<_> = process.cmd().iter().filter_map(|word| word.to_str()).collect();
        subcommand(&words).is_some_and(|name| HOLD_NO_LOCK.contains(&name))
    };
    system.processes().values().any(|process| {
        is_git(process)
            && process.start_time() <= latest_start
            && process.cwd().is_some_and(|cwd| folders.iter().any(|folder| cwd.starts_with(folder)))
            && !holds_no_lock(process)
    })
}

/// The `log` of `git -C folder log`, or the `upload-pack` of `/usr/bin/git-upload-pack folder`.
fn subcommand<'a>(words: &[&'a str]) -> Option<&'a str> {
    let (program, mut rest) = words.split_first()?;
    if let Some(name) = program.rsplit('/').next()?.strip_prefix("git-") {
        return Some(name);
    }
    loop {
        rest = match rest {
            ["-c" | "-C" | "--git-dir" | "--work-tree", _, rest @ ..] => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return rest.first().copied(),
        };
    }
}

/// Ends a process group if this process dies, which no handler of its own could see to after a `kill -9`.
pub struct Watchman(std::process::Child);

impl Watchman {
    pub fn over(group: u32) -> std::io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::{Command, Stdio};

        // Its input ends when this process does.
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r _ || kill -s KILL -- "-$0""#, &group.to_string()]).process_group(0).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Leaves the group alone from now on.
    pub fn dismiss(mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_subcommand_is_found_after_gits_own_options() {
        for (line, name) in [
            ("git --no-pager -C log -c a=b commit -m show", "commit"),
            ("/usr/lib/git-core/git-receive-pack folder", "receive-pack"),
            ("/usr/lib/git-core/git gc", "gc"),
        ] {
            assert_eq!(super::subcommand(&line.split(' ').collect::<Vec<_>>()), Some(name));
        }
    }
}
