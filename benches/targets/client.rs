//! The daemon, and an HTTP client light enough to share two cores with it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

/// `FLOWPIN_BENCH_BINARY` names another build to measure.
pub fn program() -> Command {
    Command::new(std::env::var_os("FLOWPIN_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_flowpin").into()))
}

pub fn flowpin(folder: &Path, arguments: &[&str]) {
    assert!(program().current_dir(folder).args(arguments).stdout(Stdio::null()).status().expect("it runs").success());
}

pub struct Daemon {
    child: Child,
    address: String,
    /// Seconds from the start of the process until it served a commit.
    pub startup: f64,
}

impl Daemon {
    pub fn start(repo: &Path) -> Self {
        Self::with_options(repo, &[])
    }

    pub fn with_options(repo: &Path, options: &[&str]) -> Self {
        let began = Instant::now();
        let mut command = program();
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--repo"])
            .arg(repo)
            .args(options)
            .env("RUST_LOG", "flowpin=warn")
            .stdout(Stdio::piped());
        let mut child = command.spawn().expect("the daemon starts");
        let lines = BufReader::new(child.stdout.take().expect("a pipe")).lines().map_while(Result::ok);
        let address =
            lines.into_iter().find_map(|line| Some(line.split_once("http://")?.1.split('/').next()?.to_owned()));
        Self {
            child,
            address: address.expect("the daemon says where it listens"),
            startup: began.elapsed().as_secs_f64(),
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub async fn connect(&self) -> Connection {
        let stream = TcpStream::connect(&self.address).await.expect("the daemon listens");
        stream.set_nodelay(true).expect("a TCP socket");
        Connection { stream, buffer: Vec::with_capacity(1 << 16) }
    }

    /// A size in MB from the process's status on Linux: `VmHWM` is its peak, and `RssAnon` what isn't mapped from files.
    pub fn memory(&self, kind: &str) -> f64 {
        self.figure("status", kind) * 1024.0 / 1e6
    }

    pub fn bytes_written(&self) -> f64 {
        self.figure("io", "wchar")
    }

    fn figure(&self, file: &str, name: &str) -> f64 {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap_or_default();
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)?.parse().ok())
            .unwrap_or(f64::NAN)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
}

/// A run, and the attempt that it waits for.
pub struct Run {
    pub id: String,
    pub attempt: String,
    pub version: String,
}

fn after<'a>(reply: &'a str, label: &str, end: char) -> &'a str {
    let rest = reply.split_once(label).unwrap_or_else(|| panic!("no {label:?} in {reply}")).1;
    rest.split(end).next().unwrap_or(rest)
}

impl Connection {
    async fn request(&mut self, method: &str, params: &str) -> &str {
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        let request = format!(
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
             MCP-Protocol-Version: 2025-06-18\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        self.send(&request).await
    }

    pub async fn get(&mut self, path: &str) {
        self.send(&format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n")).await;
    }

    async fn send(&mut self, request: &str) -> &str {
        self.stream.write_all(request.as_bytes()).await.expect("the daemon reads");
        self.buffer.clear();
        loop {
            assert!(self.stream.read_buf(&mut self.buffer).await.expect("the daemon answers") > 0);
            let Some(head) = self.buffer.windows(4).position(|bytes| bytes == b"\r\n\r\n") else { continue };
            let headers = std::str::from_utf8(&self.buffer[..head]).expect("ASCII");
            assert!(headers.starts_with("HTTP/1.1 200"), "{}", String::from_utf8_lossy(&self.buffer));
            if self.buffer.len()
                >= head + 4 + after(headers, "content-length: ", '\r').parse::<usize>().expect("a length")
            {
                return std::str::from_utf8(&self.buffer[head + 4..]).expect("JSON");
            }
        }
    }

    pub async fn ping(&mut self) {
        assert!(self.request("ping", "{}").await.contains("result"));
    }

    pub async fn call(&mut self, tool: &str, arguments: &str) -> &str {
        let reply = self.request("tools/call", &format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#)).await;
        assert!(!reply.contains(r#""isError":true"#), "{reply}");
        reply
    }

    pub async fn start(&mut self, workflow: &str) -> Run {
        Self::run_in(self.call("start", &format!(r#"{{"workflowId":"{workflow}"}}"#)).await)
    }

    pub async fn claim(&mut self) -> Run {
        Self::run_in(self.call("session", r#"{"action":"claim"}"#).await)
    }

    fn run_in(reply: &str) -> Run {
        let field = |label, end| after(reply, label, end).to_owned();
        Run { id: field("Process ID: ", '\\'), attempt: field("Step attempt ID: ", '\\'), version: field("@", ' ') }
    }

    async fn answer(&mut self, Run { id, attempt, .. }: &Run, problems: u8, report: &str) -> &str {
        let input = format!(r#"{{"problems":{problems},"report":"{report}"}}"#);
        self.call("step", &format!(r#"{{"processId":"{id}","attemptId":"{attempt}","input":{input}}}"#)).await
    }

    pub async fn step(&mut self, run: &mut Run) {
        self.report(run, "workspace/reports/latest.md").await;
    }

    pub async fn report(&mut self, run: &mut Run, report: &str) {
        let attempt = after(self.answer(run, 0, report).await, "Step attempt ID: ", '\\').to_owned();
        assert_ne!(std::mem::replace(&mut run.attempt, attempt), run.attempt, "the step was refused");
    }

    pub async fn finish(&mut self, run: Run) {
        assert!(self.answer(&run, 99, "done").await.contains("completed"));
    }
}
