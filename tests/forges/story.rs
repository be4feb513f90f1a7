//! What a team does on any forge, with its project in a folder and `master` protected.

use crate::support::*;

pub const FILE: &str = "tools/agents/workflows/w.json";

/// A forge as its people see it.
pub trait Forge {
    /// With a person's credentials.
    fn clone_url(&self) -> String;
    /// For `serve`.
    fn flags(&self) -> String;
    fn token(&self) -> &str;
    fn protect_master(&self);
    fn open(&self, branch: &str) -> u64;
    fn merge(&self, number: u64);
    fn approve(&self, number: u64, login: &str);
    /// Closes or reopens a pull request, or makes it go into another branch.
    fn change(&self, number: u64, is_open: bool, base: &str);
    /// The number and the URL of a branch's open pull request.
    fn request_of(&self, branch: &str) -> Option<(u64, String)>;
    fn comment_as_a_person(&self, number: u64, text: &str);
    /// Those of the daemon's account.
    fn comments(&self, number: u64) -> Vec<String>;
    /// The state, as `success` or `failure`, and the description of each status named `flowpin`, oldest first.
    fn statuses(&self, commit: &str) -> Vec<(String, String)>;
    /// Sets a status as a pipeline would: `pending`, `success`, `failure` or `skipped`.
    fn report(&self, commit: &str, name: &str, state: &str);
}

pub struct Team<'a> {
    forge: &'a dyn Forge,
    pub clone: Repo,
    pub mirror: Repo,
    pub daemon: Daemon,
}

fn serve(forge: &dyn Forge, mirror: &Repo) -> Daemon {
    let flags = format!("{} --path tools/agents --poll 0.2", forge.flags());
    let daemon =
        Daemon::start(mirror, &flags, &[("FLOWPIN_FORGE_TOKEN", forge.token()), ("RUST_LOG", "flowpin=debug")]);
    eventually("it serves", || !daemon.client().call("list", json!({})).failed);
    daemon
}

impl<'a> Team<'a> {
    /// `w` is at 1.0.1, and says `second`.
    pub fn on(forge: &'a dyn Forge) -> Self {
        let clone = Repo::empty();
        clone.git("switch -qc master").ok();
        for text in ["first", "second"] {
            clone.write("README.md", "Ours").write(FILE, format!("{:#}", saying(text))).commit();
        }
        clone.git(&format!("remote add origin {}", forge.clone_url())).ok();
        clone.git("push -q origin master").ok();
        forge.protect_master();
        let mirror = clone.beside("mirror.git");
        Self { forge, daemon: serve(forge, &mirror), clone, mirror }
    }

    /// Starts a branch from the forge's `master`.
    pub fn branch(&self, name: &str) -> &Repo {
        self.clone.git("fetch -q").ok();
        self.clone.git(&format!("switch -qc {name} origin/master")).ok();
        &self.clone
    }

    pub fn restart(&mut self) {
        self.daemon.kill();
        self.daemon = serve(self.forge, &self.mirror);
    }

    pub fn push(&self, branch: &str) -> String {
        let head = self.clone.commit();
        self.clone.git(&format!("push -q origin HEAD:refs/heads/{branch}")).ok();
        head
    }

    pub fn open(&self, branch: &str) -> u64 {
        self.push(branch);
        self.forge.open(branch)
    }

    pub fn request(&self, branch: &str, workflow: &Value) -> u64 {
        self.branch(branch).write(FILE, format!("{workflow:#}"));
        self.open(branch)
    }

    pub fn propose(&self, branch: &str) -> Reply {
        let changes = json!({"updateNodes": [{"nodeId": "two", "changes": {"directive": branch}}]});
        let edit =
            json!({"action": "edit", "workflowId": "w", "changes": changes, "branch": branch, "message": "Clearer"});
        self.daemon.client().call("manage", edit)
    }

    /// Gives its description.
    #[track_caller]
    pub fn status_becomes(&self, commit: &str, state: &str) -> String {
        let newest = || self.forge.statuses(commit).pop();
        eventually(&format!("{commit} has the status {state}"), || newest().is_some_and(|(it, _)| it == state));
        newest().unwrap().1
    }

    pub fn master(&self) -> String {
        self.clone.git("fetch -q").ok();
        self.clone.git("rev-parse origin/master").ok().line()
    }
}

pub fn tell(forge: &dyn Forge) {
    let team = Team::on(forge);
    assert_eq!(team.status_becomes(&team.master(), "success"), "Live: w 1.0.1");
    let agent = team.daemon.client();
    agent.answer(&agent.start("w"), json!({"said": "a private answer"})).says("second two");

    // Pull requests about something else get a status, and fill the first page of the list.
    let elsewhere = ["docs", "build"].map(|name| {
        team.branch(name).write(name, "x");
        (team.open(name), team.clone.head())
    });

    // A broken pull request goes red.
    let number = team.request("stricter", &broken());
    assert!(team.status_becomes(&team.clone.head(), "failure").contains("there is no node `nowhere`"));
    let red = forge.comments(number);
    assert!(red.len() == 1 && red[0].contains("Fails the check"), "{red:#?}");
    for (number, head) in &elsewhere {
        assert_eq!(team.status_becomes(head, "success"), "Changes nothing that flowpin reads");
        assert!(forge.comments(*number).is_empty());
    }

    // Its fix goes green in the same comment, also after a restart and beside a copy of that comment.
    let Team { clone, mirror, daemon, .. } = team;
    let first_log = daemon.log();
    drop(daemon);
    let team = Team { forge, daemon: serve(forge, &mirror), clone, mirror };
    forge.comment_as_a_person(number, &red[0]);
    let strict = with(saying("third"), "/nodes/1/inputSchema/properties/said/maxLength", json!(3));
    team.clone.write(FILE, format!("{strict:#}"));
    let fix = team.push("stricter");
    assert!(team.status_becomes(&fix, "success").contains("w 1.0.1 → 2.0.0"));
    let green = forge.comments(number);
    assert!(green.len() == 1 && green[0].contains("Passes the check"), "{green:#?}");
    assert!(green[0].contains("the answer is rejected at `one` in 1 run"), "{}", green[0]);
    assert!(green[0].contains("`one`: reached by 1 of 1 run"), "{}", green[0]);
    assert!(!green[0].contains("private"), "{}", green[0]);

    // The merge deploys.
    forge.merge(number);
    assert_eq!(team.status_becomes(&team.master(), "success"), "Live: w 2.0.0");
    let agent = team.daemon.client();
    agent.start("w").says("third one");

    // An agent's proposal is a pull request, and its second edit adds to that one.
    let reply = team.propose("clearer").json();
    let (_, url) = forge.request_of("proposals/clearer").unwrap();
    assert_eq!(reply["pullRequest"], url);
    assert!(reply["next"].as_str().unwrap().contains(&url));
    let more =
        json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"name": "W"}}, "branch": "clearer"});
    let reply = agent.call("manage", more).json();
    assert_eq!(reply["pullRequest"], url);
    team.status_becomes(reply["commit"].as_str().unwrap(), "success");
    team.mirror.flowpin("proposals show clearer").ok().says(&url);

    // A rollback arrives as a pull request.
    let rollback =
        team.mirror.flowpin(&format!("rollback w@1.0.1 --format json --server {}", team.daemon.url)).ok().json();
    let (number, url) = forge.request_of(rollback["branch"].as_str().unwrap()).unwrap();
    assert_eq!(rollback["pullRequest"], url);
    agent.start("w").says("third one");
    team.status_becomes(rollback["commit"].as_str().unwrap(), "success");
    forge.merge(number);
    assert_eq!(team.status_becomes(&team.master(), "success"), "Live: w 1.0.1");
    agent.start("w").says("second one");

    // What is merged in spite of its status is refused, and says so.
    forge.merge(team.request("forced", &broken()));
    assert!(team.status_becomes(&team.master(), "failure").starts_with("Refused: workflows/w.json"));

    for (_, head) in &elsewhere {
        assert_eq!(forge.statuses(head).len(), 1, "a status is sent once");
    }
    let on_disk =
        ["config", "flowpin/projects/tools%2Fagents/settings.json"].map(|file| team.mirror.read(file)).concat();
    assert!(![first_log, team.daemon.log(), on_disk].concat().contains(forge.token()));
}
