//! Commands that go on while a test does.

use std::process::Child;

use rustix::process::{Pid, Signal};

use super::{Ran, eventually};

/// A command in the background. It is killed when this is dropped.
pub struct Running {
    pub child: Child,
    log: tempfile::NamedTempFile,
}

impl Running {
    pub fn start(command: &mut std::process::Command) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let file = std::fs::File::options().append(true).open(log.path()).unwrap();
        Self { child: command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap(), log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub fn until_it_says(&self, part: &str) {
        eventually(part, || self.log().contains(part));
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn end(mut self) -> Ran {
        eventually("the command's end", || self.child.try_wait().unwrap().is_some());
        Ran { code: self.child.wait().unwrap().code().unwrap_or(-1), stdout: self.log(), stderr: String::new() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("the command's log:\n{}", self.log());
        }
    }
}
