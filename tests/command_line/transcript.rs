//! Commands with their stdout, stderr and exit code, written down without what differs from one run to the next.

use std::fmt::Write;
use std::process::Command;

use crate::support::*;

const FILTERS: &[(&str, &str)] = &[
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
    (r"\b\d{4}-\d\d-\d\d\b", "[date]"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:[port]"),
    (r"fp_[0-9a-f]{48}", "[token]"),
    (r#"("name": "flowpin",\s+"version": )"[^"]+""#, r#"$1"[version]""#),
    (r"(?m) +$", ""),
    // Only a daemon knows of a token's use.
    (r" +last used \[time\]", ""),
];

pub struct Transcript {
    repo: Repo,
    /// Added to every command, but not written down.
    hidden_flags: Vec<String>,
    token: Option<String>,
    /// Texts that differ each time, and what stands for each.
    placeholders: Vec<(String, String)>,
    text: String,
}

impl Transcript {
    pub fn new(repo: &Repo) -> Self {
        let scratch = repo.beside("").path.canonicalize().unwrap();
        let placeholders = vec![(scratch.display().to_string(), "[scratch]".to_owned())];
        Self { repo: repo.clone(), hidden_flags: Vec::new(), token: None, placeholders, text: String::new() }
    }

    pub fn ask_server(&mut self, daemon: &Daemon) {
        self.hidden_flags = vec!["--server".to_owned(), daemon.url.clone()];
    }

    pub fn use_token(&mut self, token: &str) {
        self.token = Some(token.to_owned());
    }

    pub fn name_run(&mut self, run: &Reply, name: &str) {
        self.placeholders.push((run.id().to_owned(), format!("[{name} run]")));
    }

    /// For a commit that flowpin made, whose id depends on the time.
    pub fn name_commit(&mut self, commit: &str, name: &str) {
        self.placeholders.push((commit.to_owned(), format!("[{name} commit, in full]")));
        self.placeholders.push((commit[..12].to_owned(), format!("[{name} commit]")));
    }

    fn command(&self, arguments: &str) -> Command {
        let mut flowpin = command(BINARY, &self.repo.path);
        flowpin.args(shlex::split(arguments).unwrap()).args(&self.hidden_flags);
        flowpin.envs(self.token.iter().map(|token| ("FLOWPIN_TOKEN", token)));
        flowpin
    }

    pub fn flowpin(&mut self, arguments: &str) {
        let ran = run(&mut self.command(arguments));
        self.add(&format!("flowpin {arguments}"), &ran);
    }

    pub fn flowpin_with_input(&mut self, arguments: &str, lines: &[&str]) {
        let file = self.repo.beside("input").path;
        std::fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        let ran = run(self.command(arguments).stdin(std::fs::File::open(file).unwrap()));
        self.add(&format!("flowpin {arguments} < {lines:?}"), &ran);
    }

    /// Keeps only what flowpin says, since git's own lines depend on its version.
    pub fn push(&mut self, arguments: &str) {
        let ran = self.repo.git(&format!("push {arguments}"));
        let stderr = ran.stderr.split_inclusive('\n').filter(|line| line.starts_with("remote:")).collect();
        self.add(&format!("git push {arguments}"), &Ran { stderr, ..ran });
    }

    fn add(&mut self, command_line: &str, ran: &Ran) {
        writeln!(self.text, "$ {command_line}").unwrap();
        for (stream, output) in [("stdout", &ran.stdout), ("stderr", &ran.stderr)] {
            if !output.is_empty() {
                write!(self.text, "--- {stream}\n{output}").unwrap();
            }
        }
        writeln!(self.text, "--- exit {}\n", ran.code).unwrap();
    }

    /// Compares with `tests/snapshots/<name>.snap`.
    pub fn assert_snapshot(self, name: &str) {
        let text = self.placeholders.iter().fold(self.text, |text, (real, shown)| text.replace(real, shown));
        insta::with_settings!({
            snapshot_path => "../snapshots",
            prepend_module_to_snapshot => false,
            omit_expression => true,
            filters => FILTERS.to_vec(),
        }, {
            insta::assert_snapshot!(name, text);
        });
    }
}
