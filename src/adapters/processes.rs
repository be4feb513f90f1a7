//! What other processes on this machine are doing, as far as this user may see.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Git commands that may run for hours, in a pager or behind an editor, and that never hold a lock for long.
const HOLD_NO_LOCK: [&str; 10] =
    ["blame", "cat-file", "daemon", "diff", "fsmonitor--daemon", "grep", "log", "receive-pack", "show", "upload-pack"];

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
