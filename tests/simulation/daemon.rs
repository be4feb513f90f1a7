//! The two daemons under test, each in a process group of its own.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::Barrier;

use rustix::process::Pid;

use super::processes::kill_trees;
use super::world::{World, binary};
use crate::support::*;

const WEBHOOK_SECRET: &str = "simulated";

pub struct Served {
    child: Child,
    pub url: String,
    pub client: Client,
    pub pipeline: Client,
}

impl Served {
    /// Returns once the daemon has looked at its repository and said where it listens.
    pub fn start(world: &World, number: usize) -> Self {
        let log = File::options().create(true).append(true).open(world.log_path(number)).unwrap();
        let earlier_bytes = usize::try_from(log.metadata().unwrap().len()).unwrap();
        let mut serve = command(&binary(), world.served.path.parent().unwrap());
        serve.args(["serve", "--listen", "127.0.0.1:0", "--repo", world.served.text()]);
        if let Some(forge) = &world.forge {
            serve.args(["--follow", &forge.url, "--poll", "1", "--review-edits=false"]);
            serve.env("FLOWPIN_WEBHOOK_SECRET", WEBHOOK_SECRET);
        }
        serve.env("FLOWPIN_NOTIFY_URL", &world.webhook.url).stdout(log.try_clone().unwrap()).stderr(log);
        let child = serve.process_group(0).spawn().unwrap();

        let mut served =
            Self { child, url: String::new(), client: Client::new("", None), pipeline: Client::new("", None) };
        eventually("the daemon is up", || {
            assert!(served.is_running(), "the daemon ended as it started");
            let log = std::fs::read(world.log_path(number)).unwrap();
            let log = String::from_utf8_lossy(&log[earlier_bytes..]);
            served.url = log.split_whitespace().find_map(|it| it.strip_suffix("/repo.git")).unwrap_or("").to_owned();
            !served.url.is_empty()
        });
        [served.client, served.pipeline] = world.tokens().each_ref().map(|token| Client::new(&served.url, Some(token)));
        world.journal.note(format!("daemon {number} is up"));
        served
    }

    pub fn leader(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// One of the operations that `--server` calls. Gives the status and the body, or nothing where the call was cut off.
    pub fn post(&self, operation: &str, body: &Value) -> Option<(u16, Value)> {
        let (status, body) =
            self.client.try_http("POST", &format!("/api/{operation}"), &[], body.to_string().as_bytes())?;
        Some((status, serde_json::from_slice(&body).unwrap()))
    }

    #[track_caller]
    pub fn ask(&self, operation: &str) -> Value {
        self.ask_with(operation, &json!({}))
    }

    #[track_caller]
    pub fn ask_with(&self, operation: &str, body: &Value) -> Value {
        let (status, reply) = self.post(operation, body).expect("the daemon answers");
        assert_eq!(status, 200, "/api/{operation}: {reply}");
        reply
    }

    /// What a forge does after a push. The daemon may be dead by then.
    pub fn announce_push(&self) {
        self.client.try_http("POST", "/webhook", &[("X-Gitlab-Token", WEBHOOK_SECRET)], b"{}");
    }

    fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }
}

/// Does the work for all the items at the same moment.
pub fn at_once<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (work, barrier) = (&work, &Barrier::new(items.len()));
    std::thread::scope(|scope| {
        let begin = |item| {
            scope.spawn(move || {
                barrier.wait();
                work(item)
            })
        };
        let threads: Vec<_> = items.iter().map(begin).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

impl Drop for Served {
    fn drop(&mut self) {
        if self.is_running() {
            kill_trees(&[self.leader()]);
            self.child.wait().unwrap();
        }
    }
}
