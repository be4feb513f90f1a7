//! A daemon, and a plain MCP client for it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

pub struct Daemon {
    child: Child,
    log: PathBuf,
    /// Keeps the scratch folder for as long as the daemon runs.
    _repo: Repo,
    pub url: String,
}

impl Daemon {
    /// Returns once the daemon has looked at its repository and said where it listens.
    pub fn start(repo: &Repo, flags: &str, variables: &[(&str, &str)]) -> Self {
        Self::spawn(command(BINARY, repo.scratch.path()).envs(variables.iter().copied()), repo, flags)
    }

    /// The same under a shell's `ulimit` or `trap`.
    pub fn limited(repo: &Repo, limits: &str) -> Self {
        Self::spawn(
            command("sh", repo.scratch.path()).args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), BINARY]),
            repo,
            "",
        )
    }

    fn spawn(command: &mut Command, repo: &Repo, flags: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let log = repo.scratch.path().join(format!("daemon-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let file = std::fs::File::options().create(true).append(true).open(&log).unwrap();
        let listen = if flags.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        command.args(["serve", "--repo", repo.text()]).args(words(listen)).args(words(flags));
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        let mut daemon = Self { child, log, _repo: repo.clone(), url: String::new() };
        eventually("the daemon is up", || {
            assert!(daemon.child.try_wait().unwrap().is_none(), "the daemon ended: {}", daemon.log());
            daemon.log().contains("/repo.git\n")
        });
        daemon.url =
            daemon.log().split_whitespace().find_map(|word| word.strip_suffix("/repo.git")).unwrap().to_owned();
        daemon
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }

    pub fn git_url(&self) -> String {
        format!("{}/repo.git", self.url)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url, None)
    }

    /// Sends a tool call, and does `meanwhile` again and again until its answer arrives. Gives how often that was done.
    pub fn call_while(&self, tool: &str, arguments: Value, mut meanwhile: impl FnMut()) -> (Reply, usize) {
        let call = json!({"name": tool, "arguments": arguments});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string();
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).unwrap();
        let accept = "Accept: application/json, text/event-stream\r\nContent-Type: application/json";
        let head = format!("POST /mcp HTTP/1.0\r\nHost: localhost\r\n{accept}\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.set_nonblocking(true).unwrap();
        let mut times = 0;
        while stream.peek(&mut [0]).is_err() {
            meanwhile();
            times += 1;
        }
        stream.set_nonblocking(false).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let answer: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        let text = answer["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        (Reply { text, failed: answer["result"]["isError"] == true }, times)
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn terminate(mut self) -> std::process::ExitStatus {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::TERM)
            .unwrap();
        self.child.wait().unwrap()
    }
}

/// With SIGKILL, so every test that restarts a daemon also tests a crash.
impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the daemon's log:\n{}", self.log());
        }
    }
}

#[derive(Clone)]
pub struct Client {
    mcp_path: &'static str,
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    pub failed: bool,
}

impl Client {
    pub fn grouped(self) -> Self {
        Self { mcp_path: "/mcp?tools=grouped", ..self }
    }

    pub fn new(url: &str, token: Option<&str>) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_global(Some(Duration::from_secs(90))).build().into();
        Self { mcp_path: "/mcp", agent, url: url.to_owned(), token: token.map(str::to_owned) }
    }

    /// `target` is a path, or a whole URL.
    pub fn try_http(
        &self,
        method: &str,
        target: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Option<(u16, Vec<u8>)> {
        let url = if target.starts_with('/') { format!("{}{target}", self.url) } else { target.to_owned() };
        let request = headers
            .iter()
            .fold(ureq::http::Request::builder().method(method).uri(url), |it, (name, value)| it.header(*name, *value));
        let request =
            self.token.iter().fold(request, |it, token| it.header("Authorization", format!("Bearer {token}")));
        let mut response = self.agent.run(request.body(body).unwrap()).ok()?;
        Some((response.status().as_u16(), response.body_mut().with_config().limit(u64::MAX).read_to_vec().ok()?))
    }

    #[track_caller]
    pub fn http(&self, method: &str, target: &str, headers: &[(&str, &str)], body: &[u8]) -> (u16, String) {
        let (status, body) = self.try_http(method, target, headers, body).expect("the daemon answers");
        (status, String::from_utf8_lossy(&body).into_owned())
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> (u16, String) {
        self.http("GET", target, &[], b"")
    }

    pub fn try_request(&self, method: &str, params: Value) -> Option<(u16, Value)> {
        let headers = [
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
            ("MCP-Protocol-Version", "2025-06-18"),
        ];
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        let (status, body) = self.try_http("POST", self.mcp_path, &headers, body.as_bytes())?;
        Some((status, serde_json::from_slice(&body).unwrap_or_default()))
    }

    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> Value {
        self.try_request(method, params).expect("the daemon answers").1
    }

    /// Nothing where the connection failed.
    pub fn try_call(&self, tool: &str, arguments: Value) -> Option<Reply> {
        let (status, answer) = self.try_request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        Some(match answer["result"]["content"][0]["text"].as_str() {
            Some(text) => Reply { text: text.to_owned(), failed: answer["result"]["isError"] == true },
            None => Reply { text: format!("HTTP {status}: {answer}"), failed: true },
        })
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.try_call(tool, arguments).expect("the daemon answers")
    }

    #[track_caller]
    pub fn start(&self, workflow: &str) -> Reply {
        self.call("start", json!({"workflowId": workflow}))
    }

    /// Answers a step, with its attempt id.
    #[track_caller]
    pub fn answer(&self, step: &Reply, input: Value) -> Reply {
        self.call("step", step.answer(input))
    }

    #[track_caller]
    pub fn session(&self, action: &str, run: &Reply) -> Reply {
        self.call("session", json!({"action": action, "executionId": run.id()}))
    }

    /// The `kind` of each event of a run.
    pub fn kinds(&self, run: &Reply) -> Vec<String> {
        let history = self.call("session", json!({"action": "history", "executionId": run.id(), "limit": 1000})).json();
        history["events"].as_array().unwrap().iter().map(|event| event["kind"].as_str().unwrap().to_owned()).collect()
    }
}

impl Reply {
    #[track_caller]
    fn labelled(&self, label: &str) -> &str {
        self.text
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .unwrap_or_else(|| panic!("no {label:?} in:\n{}", self.text))
    }

    #[track_caller]
    pub fn id(&self) -> &str {
        self.labelled("Process ID: ")
    }

    #[track_caller]
    pub fn task(&self) -> &str {
        self.labelled("Your next task: ")
    }

    #[track_caller]
    pub fn version(&self) -> &str {
        self.labelled("Workflow: ").split(['@', ' ']).nth(1).unwrap()
    }

    /// The arguments of the `step` that answers this.
    #[track_caller]
    pub fn answer(&self, input: Value) -> Value {
        json!({"processId": self.id(), "attemptId": self.labelled("Step attempt ID: "), "input": input})
    }

    /// The arguments of the `step` that jumps from this.
    #[track_caller]
    pub fn teleport(&self, to: &str) -> Value {
        with(self.answer(Value::Null), "/teleportTo", json!(to))
    }

    /// The arguments in the `flowpin exec` line of a step that waits at a command.
    #[track_caller]
    pub fn exec_words(&self) -> Vec<String> {
        words(&format!("exec {}", self.labelled("flowpin exec ")))
    }

    #[track_caller]
    pub fn exec_url(&self) -> String {
        self.exec_words().swap_remove(1)
    }

    /// The id in the link of a step that waits at a lock.
    #[track_caller]
    pub fn lock(&self) -> &str {
        self.text.split_once("/approve?lock=").unwrap().1.split_whitespace().next().unwrap()
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(!self.failed && self.text.contains(part), "no {part:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn refuses(self, part: &str) -> Self {
        assert!(self.failed && self.text.contains(part), "no refusal with {part:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn completes(self) -> Self {
        self.says("Workflow completed successfully")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }
}
