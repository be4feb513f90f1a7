//! `flowpin connect`, and the hooks that it sets up. `tests/agents/` has the same with the real clients.

mod files;
mod hooks;
mod without_hooks;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::*;

/// A person's machine: a home folder, with flowpin on the `PATH`.
#[derive(Clone)]
pub struct Machine {
    pub home: Repo,
    pub token: Option<String>,
}

impl Machine {
    pub fn new() -> Self {
        Self { home: Repo::nowhere(), token: None }
    }

    fn command(&self, program: &str, folder: &Path) -> Command {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = command(program, folder);
        command.env("HOME", &self.home.path).env("PATH", path).envs(self.token.iter().map(|it| ("FLOWPIN_TOKEN", it)));
        command
    }

    pub fn connect(&self, arguments: &str) -> Ran {
        self.connect_in(&self.home, arguments)
    }

    pub fn connect_in(&self, folder: &Repo, arguments: &str) -> Ran {
        run(self.command(BINARY, &folder.path).arg("connect").args(arguments.split(' ')))
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.home.read(path)).unwrap()
    }

    /// Runs a hook's line as a client does, and gives what it has printed.
    pub fn hook(&self, line: &Value, event: &Value) -> Value {
        let mut shell = self.command("sh", Path::new("/"));
        shell.args(["-c", line.as_str().unwrap()]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut hook = shell.spawn().unwrap();
        let _ = write!(hook.stdin.take().unwrap(), "{event}");
        let output = hook.wait_with_output().unwrap();
        assert!(output.status.success(), "{event}");
        if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
    }
}

fn gate(id: &str) -> Value {
    with(ask(id, "Ask whether to ship"), "/humanGate", json!({"label": "Ship it?", "notify": "off"}))
}
