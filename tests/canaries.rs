//! A version's way from staging through a canary that halts to production.

use std::collections::BTreeMap;

use crate::figures::{finish, judged, totals};
use crate::following::{forge, publish};
use crate::replicas::database;
use crate::support::*;

/// Daemons that follow one remote, and a person's clone of it.
struct Team {
    work: Repo,
    mirrors: Vec<Repo>,
    flags: String,
    chat: Mock,
    daemons: Vec<Daemon>,
    /// What `stats` should say of each version.
    counted: BTreeMap<String, [i64; 5]>,
    starts: usize,
}

impl Team {
    fn new(replicas: usize, flags: &str) -> Self {
        let (remote, work) = forge(&judged("good"));
        let mut team = Self {
            mirrors: (0..replicas).map(|number| work.beside(&format!("mirror-{number}"))).collect(),
            flags: format!("--follow {} --poll 0.1 {flags}", remote.text()),
            work,
            chat: Mock::start(),
            daemons: Vec::new(),
            counted: BTreeMap::new(),
            starts: 0,
        };
        team.restart();
        team
    }

    fn restart(&mut self) {
        self.daemons.clear();
        let start = |mirror| Daemon::start(mirror, &self.flags, &[("FLOWPIN_NOTIFY_URL", &self.chat.url)]);
        self.daemons = self.mirrors.iter().map(start).collect();
        self.settle();
    }

    fn ask(&self, command: &str) -> Ran {
        self.work.flowpin(&format!("{command} --server {}", self.daemons[0].url)).ok()
    }

    fn settle(&self) {
        self.work.git("pull -q origin main").ok();
        for daemon in &self.daemons {
            self.work.flowpin(&format!("status --wait HEAD --server {}", daemon.url)).ok();
        }
    }

    fn promote(&self, arguments: &str) {
        self.ask(&format!("promote {arguments} --to production"));
        self.settle();
    }

    /// Starts a run on one replica, and retries that on the next.
    fn start(&mut self, spec: &str) -> Reply {
        self.starts += 1;
        let arguments = json!({"workflowId": spec, "idempotencyKey": self.starts.to_string()});
        let [first, retried] = [0, 1].map(|next| self.client(next).call("start", arguments.clone()));
        assert_eq!(first.text, retried.text);
        let [runs, .., open] = self.counted.entry(first.version().to_owned()).or_default();
        (*runs, *open) = (*runs + 1, *open + 1);
        first
    }

    fn client(&self, next: usize) -> Client {
        self.daemons[(self.starts + next) % self.daemons.len()].client()
    }

    /// The agent fails at a bad task.
    fn finish(&mut self, step: &Reply) {
        let ok = step.task() != "bad";
        finish(&self.client(1), step, ok);
        let [_, succeeded, failed, _, open] = self.counted.get_mut(step.version()).unwrap();
        *(if ok { succeeded } else { failed }) += 1;
        *open -= 1;
    }

    /// Gives the run's version.
    fn play(&mut self, spec: &str) -> String {
        let step = self.start(spec);
        self.finish(&step);
        step.version().to_owned()
    }

    fn canary(&self) -> Value {
        self.ask("status --format json").json()["channels"][0]["workflows"][0]["canary"].clone()
    }

    fn play_until_halted(&mut self) {
        while self.canary()["halted"].is_null() {
            assert!(self.starts < 300, "the canary never halted");
            (0..4).for_each(|_| drop(self.play("w")));
        }
    }

    fn gets_only(&mut self, version: &str) -> bool {
        (0..30).all(|_| self.play("w") == version)
    }
}

fn story(mut team: Team) {
    team.work
        .write("channels.toml", "default = 'production'\n[channels.production]\nw = '1.0.0'\n[channels.staging]\n");
    publish(&team.work, &judged("bad"));
    team.settle();
    assert_eq!([team.play("w"), team.play("w@staging")], ["1.0.0", "1.0.1"]);

    team.promote("w@1.0.1 --percent 50");
    let tip = team.work.head();
    let listed = team.client(0).call("list", json!({})).json();
    assert_eq!(listed["workflows"][0]["canary"], json!({"version": "1.0.1", "percent": 50}));
    let open = std::iter::repeat_with(|| team.start("w")).find(|step| step.version() == "1.0.1").unwrap();
    team.play_until_halted();
    team.ask("status").says("canary 1.0.1 halted").says("runs on 1.0.1 failed");
    team.ask("status").says("to retry it: flowpin promote w@1.0.1 --to production --percent 50 --server http");
    assert!(team.client(0).get("/").1.contains("has halted in production"));
    eventually("the chat is told", || team.chat.request_count() > 0);
    assert!(team.gets_only("1.0.0"));

    team.restart();
    assert_eq!(team.work.head(), tip, "the daemon made a commit");
    team.work.write("README.md", "A commit about something else ends no halt.");
    publish(&team.work, &judged("bad"));
    team.settle();
    assert!(team.gets_only("1.0.0"));
    team.finish(&open);
    assert!(matches!(&team.chat.texts()[..], [only] if only.starts_with("Canary halted: w 1.0.1 in production")));

    // Asking for the same once more is another try.
    team.promote("w@1.0.1 --percent 50");
    assert_eq!(team.canary()["canaryRuns"]["runs"], 0);
    team.play_until_halted();

    publish(&team.work, &judged("fixed"));
    team.settle();
    team.promote("w@1.0.2 --percent 50");
    assert!(!team.gets_only("1.0.0") && !team.gets_only("1.0.2") && team.canary()["halted"].is_null());
    team.promote("w@1.0.2");
    assert!(team.gets_only("1.0.2"));

    let counted: Vec<_> = team.counted.clone().into_iter().rev().collect();
    for daemon in &team.daemons {
        let stats = team.work.flowpin(&format!("stats w --format json --server {}", daemon.url)).ok().json();
        assert_eq!(totals(&stats), counted);
    }
}

#[test]
fn a_bad_canary_halts_and_its_fix_is_promoted() {
    story(Team::new(1, ""));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_holds_on_two_replicas() {
    let (database, _turn) = database();
    story(Team::new(2, &format!("--database {database}")));
}

#[test]
fn stopped_runs_halt_a_canary_too() {
    let repo = Repo::with(&judged("good"));
    repo.put("w", &judged("confusing")).commit();
    repo.flowpin("promote w@1.0.0 --to production").ok();
    repo.flowpin("promote w@1.0.1 --to production --percent 50").ok();
    let daemon = repo.serve();
    let started = std::iter::repeat_with(|| daemon.client().start("w@production"));
    let canaries: Vec<_> = started.filter(|step| step.version() == "1.0.1").take(10).collect();
    drop(daemon);
    for step in &canaries {
        repo.flowpin(&format!("runs cancel {}", step.id())).ok();
    }
    repo.flowpin("status").ok().says("canary 1.0.1 halted");
}
