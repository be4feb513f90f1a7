//! Scratch repositories, the binary, and small workflows.

mod daemon;
mod mock;
mod running;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use serde_json::{Value, json};

pub use self::daemon::{Client, Daemon, Reply};
pub use self::mock::Mock;
pub use self::running::Running;

pub const BINARY: &str = env!("CARGO_BIN_EXE_flowpin");

/// A command that nothing of the machine's own settings reaches.
pub fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command.envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("NO_COLOR", "1"),
    ]);
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Tester").env(format!("GIT_{role}_EMAIL"), "tester@example.com");
    }
    command.stdin(Stdio::null());
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().expect("the program starts");
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(
            self.stdout.contains(part) || self.stderr.contains(part),
            "no {part:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// The next task, as `flowpin exec` has printed it.
    #[track_caller]
    pub fn step(&self) -> Reply {
        let start = self.stdout.rfind("Process ID: ").unwrap_or_else(|| panic!("no step in {self:#?}"));
        Reply { text: self.stdout[start..].to_owned(), failed: false }
    }

    pub fn line(&self) -> String {
        self.stdout.trim().to_owned()
    }
}

/// A folder in a scratch directory, usually a repository.
#[derive(Clone)]
pub struct Repo {
    pub path: PathBuf,
    scratch: Arc<tempfile::TempDir>,
}

impl Repo {
    /// An empty folder.
    pub fn nowhere() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        Self { path: scratch.path().to_owned(), scratch }
    }

    /// A path beside this one, where nothing is yet.
    pub fn beside(&self, name: &str) -> Self {
        Self { path: self.scratch.path().join(name), scratch: self.scratch.clone() }
    }

    pub fn empty() -> Self {
        let scratch = Self::nowhere();
        scratch.git("init -q -b main repo").ok();
        scratch.beside("repo")
    }

    /// A repository with the workflow `w` committed.
    pub fn with(workflow: &Value) -> Self {
        let repo = Self::empty();
        repo.put("w", workflow).commit();
        repo
    }

    pub fn text(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn clone_of(&self, source: &str, name: &str) -> Self {
        run(command("git", self.scratch.path()).args(["clone", "-q"]).args(words(source)).arg(name)).ok();
        self.beside(name)
    }

    pub fn git(&self, arguments: &str) -> Ran {
        run(command("git", &self.path).args(words(arguments)))
    }

    pub fn flowpin(&self, arguments: &str) -> Ran {
        run(command(BINARY, &self.path).args(words(arguments)))
    }

    /// Runs the line of a step that waits at a command.
    #[track_caller]
    pub fn exec(&self, step: &Reply) -> Ran {
        run(command(BINARY, &self.path).args(step.exec_words()))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn script(&self, path: &str, body: &str) -> &Self {
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.path.join(path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path.join(path)).unwrap()
    }

    pub fn put(&self, id: &str, workflow: &Value) -> &Self {
        self.write(&format!("workflows/{id}.json"), format!("{workflow:#}\n"))
    }

    pub fn remove(&self, path: &str) -> &Self {
        let path = self.path.join(path);
        if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }.unwrap();
        self
    }

    pub fn commit_as(&self, message: &str) -> String {
        self.git("add -A").ok();
        run(command("git", &self.path).args(["commit", "-q", "--no-verify", "--allow-empty", "-m", message])).ok();
        self.head()
    }

    pub fn commit(&self) -> String {
        self.commit_as("Change")
    }

    pub fn head(&self) -> String {
        self.git("rev-parse HEAD").ok().line()
    }

    /// `id version` of each release, oldest first.
    pub fn releases(&self) -> Vec<String> {
        let log = self.flowpin("log --format json").ok().json();
        let line = |it: &Value| {
            format!(
                "{} {}",
                it["id"].as_str().unwrap(),
                if it["action"] == "deleted" { "deleted" } else { it["version"].as_str().unwrap() }
            )
        };
        log["releases"].as_array().unwrap().iter().rev().map(line).collect()
    }

    pub fn serve(&self) -> Daemon {
        Daemon::start(self, "", &[])
    }
}

fn words(text: &str) -> Vec<String> {
    shlex::split(text).unwrap()
}

/// Waits for something that happens in another process.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A process that nobody has reaped yet counts as ended.
pub fn has_ended(pid: impl std::fmt::Display) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "))
}

pub fn ask(id: &str, text: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"said": {"type": "string"}}});
    json!({"id": id, "type": "agent-directive", "directive": text, "completionCondition": "Done", "inputSchema": schema})
}

/// `start`, the nodes in a row, and `end`. A node keeps any connections that it has.
pub fn flow(nodes: &[Value]) -> Value {
    let mut all = [&[json!({"id": "start", "type": "start"})], nodes, &[json!({"id": "end", "type": "end"})]].concat();
    for index in 0..all.len() - 1 {
        let key = match all[index]["type"].as_str().unwrap() {
            "agent-directive" | "subgraph" | "delegate" | "materialize" | "teleport" => "success",
            "lock" => "unlocked",
            _ => "default",
        };
        if all[index].get("connections").is_none() {
            let next = all[index + 1..].iter().find(|node| node["type"] != "teleport").unwrap()["id"].clone();
            all[index]["connections"] = json!({key: next});
        }
    }
    json!({"metadata": {"name": "Test", "version": "1.0.0", "description": "For a test"}, "nodes": all})
}

/// Two steps, `<text> one` and `<text> two`.
pub fn saying(text: &str) -> Value {
    flow(&[ask("one", &format!("{text} one")), ask("two", &format!("{text} two"))])
}

pub fn broken() -> Value {
    with(saying("broken"), "/nodes/1/connections", json!({"success": "nowhere"}))
}

pub fn lock() -> Value {
    json!({"id": "gate", "type": "lock", "reason": "Ship it"})
}

pub fn call(child: &str) -> Value {
    json!({"id": "call", "type": "subgraph", "graphId": child, "inputMapping": {}, "outputMapping": {}})
}

/// The value with one field set, named by a JSON Pointer.
pub fn with(mut value: Value, pointer: &str, new: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    value.pointer_mut(parent).unwrap()[key] = new;
    value
}
