//! The one wrapper around the git program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use gix::bstr::ByteSlice;
use tokio::io::AsyncReadExt;

use super::{Author, Repo, Result, failed};
use crate::adapters::processes::Group;
use crate::model::words;

const LOGGED_BYTES: u64 = 4096;
const SSH_CANNOT_ASK: &str = "\n(ssh had a question, and can't ask it here: run `git ls-remote` on the URL once as this \
                              user to accept the host, and put a key that has a passphrase in `ssh-agent`)";

pub struct Git {
    command: Command,
    /// The subcommand, for errors.
    name: Option<String>,
    input: Option<Vec<u8>>,
    held_lock: Option<File>,
}

/// The text without the user and password of any URL in it.
pub fn redact(text: &str) -> String {
    static USER_INFO: LazyLock<Option<regex::Regex>> = LazyLock::new(|| regex::Regex::new("://[^/ ]*@").ok());
    USER_INFO.as_ref().map(|pattern| pattern.replace_all(text, "://").into_owned()).unwrap_or_default()
}

impl Git {
    /// Git in a folder, whatever repository the environment names. A hook's environment names one.
    pub fn inside(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command
            .current_dir(folder)
            .env("LC_ALL", "C")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LITERAL_PATHSPECS", "1");
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            command.env_remove(variable);
        }
        command.arg("--no-replace-objects");
        Self { command, name: None, input: None, held_lock: None }.config("core.fsync", "committed")
    }

    /// Must come before the subcommand.
    pub fn config(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command
            .arg("-c")
            .arg([key.as_ref(), "=".as_ref(), value.as_ref()].into_iter().collect::<std::ffi::OsString>());
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        for arg in args {
            self.name.get_or_insert_with(|| arg.as_ref().to_string_lossy().into_owned());
            self.command.arg(arg);
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn author(self, author: &Author) -> Self {
        ["AUTHOR", "COMMITTER"].iter().fold(self, |git, role| {
            git.env(&format!("GIT_{role}_NAME"), &author.name).env(&format!("GIT_{role}_EMAIL"), &author.email)
        })
    }

    pub fn input(self, bytes: &[u8]) -> Self {
        Self { input: Some(bytes.to_owned()), ..self }
    }

    /// Git gets the locked file as its standard input, so the lock holds until git has ended, even if flowpin dies first.
    pub(super) fn holding(self, lock: &File) -> Result<Self> {
        Ok(Self { held_lock: Some(lock.try_clone().map_err(failed(|| self.action()))?), ..self })
    }

    fn action(&self) -> String {
        format!("run `git {}`", self.name.as_deref().unwrap_or_default())
    }

    pub fn output(mut self) -> Result<Output> {
        let action = self.action();
        let stdin =
            if self.input.is_some() { Stdio::piped() } else { self.held_lock.map_or_else(Stdio::null, Stdio::from) };
        let child = self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = child.map_err(failed(|| action.clone()))?;
        let feed = child.stdin.take().zip(self.input);
        // A git that answers as it reads would stop, with nobody taking its output.
        std::thread::scope(|scope| {
            if let Some((mut stdin, input)) = feed {
                // A git that stops reading has failed, and its own message says why.
                std::thread::Builder::new().spawn_scoped(scope, move || drop(stdin.write_all(&input)))?;
            }
            child.wait_with_output()
        })
        .map_err(failed(|| action))
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let action = self.action();
        stdout_of(action, self.output()?)
    }

    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned())
    }

    pub fn into_async(self) -> tokio::process::Command {
        self.command.into()
    }

    /// For commands that use the network. Past the timeout, git ends with the helpers that it started.
    pub async fn within(self, timeout: Duration) -> Result<String> {
        let action = self.action();
        // Outside the terminal's own process group, a prompt would stop ssh, and git with it. This makes ssh ask the
        // user's askpass program or else give up, whichever ssh command the user has configured.
        let mut command = self.env("SSH_ASKPASS_REQUIRE", "force").into_async();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let child = command.spawn().map_err(failed(|| action.clone()))?;
        let Some(output) = Group::led_by(&child).within(timeout, child.wait_with_output()).await else {
            return Err(failed(|| action)(format!("it timed out after {} seconds", timeout.as_secs())));
        };
        let mut output = output.map_err(failed(|| action.clone()))?;
        if output.stderr.contains_str("ssh_askpass") {
            output.stderr.extend(SSH_CANNOT_ASK.as_bytes());
        }
        stdout_of(action, output).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Logs what a git that serves a client writes to its standard error, which that client never sees.
pub async fn log_complaints(mut stderr: tokio::process::ChildStderr) {
    let mut start = Vec::new();
    let _ = (&mut stderr).take(LOGGED_BYTES).read_to_end(&mut start).await;
    if !start.trim_ascii().is_empty() {
        tracing::warn!(cause = complaint(&start), "git complained while it served a client");
    }
    // Git would die of a closed pipe.
    let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
}

pub(super) fn complaint(stderr: &[u8]) -> String {
    redact(&words::one_line(&String::from_utf8_lossy(stderr)))
}

fn stdout_of(action: String, output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(failed(|| action)(complaint(&output.stderr)))
}

impl Repo {
    pub fn git(&self) -> Git {
        Git::inside(self.root()).env("GIT_DIR", self.gix.read().git_dir())
    }
}
