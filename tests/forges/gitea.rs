//! A real Gitea on loopback, with a private repository, its owner, and an account for the daemon.

use std::process::{Child, Stdio};

use super::story::Forge;
use crate::support::*;

pub const PASSWORD: &str = "only-for-this-test";
const REPOSITORY: &str = "/api/v1/repos/acme/agents";

pub struct Gitea {
    server: Child,
    _home: Repo,
    address: String,
    owner: Client,
    daemons_token: String,
    colleagues_token: String,
}

impl Gitea {
    pub fn merge_as(&self, number: u64, style: &str) {
        // Gitea refuses while it works out whether the branch merges.
        let merge = || self.ask("POST", &format!("{REPOSITORY}/pulls/{number}/merge"), json!({"Do": style}));
        eventually("Gitea merges", || merge().is_ok());
    }

    pub fn open_issue(&self) -> u64 {
        self.ask("POST", &format!("{REPOSITORY}/issues"), json!({"title": "Unrelated"})).unwrap()["number"]
            .as_u64()
            .unwrap()
    }

    pub fn is_open(&self, issue: u64) -> bool {
        self.list("issues?state=open").iter().any(|it| it["number"] == issue)
    }

    /// Another private repository of the owner's, by a URL without credentials.
    pub fn create(&self, name: &str) -> String {
        self.ask("POST", "/api/v1/user/repos", json!({"name": name, "private": true, "default_branch": "main"}))
            .unwrap();
        format!("http://{}/acme/{name}.git", self.address)
    }

    pub fn delete(&self, name: &str) {
        self.ask("DELETE", &format!("/api/v1/repos/acme/{name}"), Value::Null).unwrap();
    }

    pub fn start() -> Self {
        let home = Repo::nowhere();
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        // Two items a page make the story turn pages.
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {}\nROOT_URL = http://{address}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {}/gitea.db\nSQLITE_TIMEOUT = 20000\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\n[api]\nMAX_RESPONSE_ITEMS = 2\n[cron.update_checker]\nENABLED = false\n",
            address.port(),
            home.text(),
        );
        home.write("custom/conf/app.ini", settings);
        let gitea = |arguments: &str| {
            let mut gitea = command("gitea", &home.path);
            gitea.env("GITEA_WORK_DIR", &home.path).env("HOME", &home.path).env_remove("GIT_CONFIG_GLOBAL");
            gitea.args(arguments.split(' '));
            gitea
        };
        run(&mut gitea("migrate")).ok();
        let [owners_token, daemons_token, colleagues_token] = ["acme", "daemon", "colleague"].map(|name| {
            let account = format!("--username {name} --password {PASSWORD} --email {name}@example.com");
            run(&mut gitea(&format!("admin user create {account} --must-change-password=false"))).ok();
            let scopes =
                "write:repository,write:issue,".to_owned() + if name == "acme" { "write:user" } else { "read:user" };
            let token =
                run(&mut gitea(&format!("admin user generate-access-token --raw --username {name} --scopes {scopes}")));
            token.ok().stdout.lines().last().unwrap().to_owned()
        });
        let server = gitea("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let owner = Client::new(&format!("http://{address}"), Some(&owners_token));
        let gitea = Self { server, _home: home, address: address.to_string(), owner, daemons_token, colleagues_token };
        eventually("Gitea is up", || gitea.owner.try_http("GET", "/api/healthz", &[], b"").is_some());
        let repository = json!({"name": "agents", "private": true, "default_branch": "master"});
        gitea.ask("POST", "/api/v1/user/repos", repository).unwrap();
        for name in ["daemon", "colleague"] {
            gitea.ask("PUT", &format!("{REPOSITORY}/collaborators/{name}"), json!({"permission": "write"})).unwrap();
        }
        gitea
    }

    fn ask(&self, method: &str, route: &str, body: Value) -> Result<Value, String> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        match self.owner.http(method, route, &[("Content-Type", "application/json")], body.as_bytes()) {
            (200..300, text) => Ok(serde_json::from_str(&text).unwrap_or_default()),
            (status, text) => Err(format!("{method} {route}: {status} {text}")),
        }
    }

    fn page(&self, route: &str) -> Vec<Value> {
        self.ask("GET", &format!("{REPOSITORY}/{route}"), Value::Null).unwrap().as_array().cloned().unwrap_or_default()
    }

    fn list(&self, route: &str) -> Vec<Value> {
        (1..).map(|page| self.page(&format!("{route}&page={page}"))).take_while(|it| !it.is_empty()).flatten().collect()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Forge for Gitea {
    fn clone_url(&self) -> String {
        format!("http://acme:{PASSWORD}@{}/acme/agents.git", self.address)
    }

    fn flags(&self) -> String {
        format!("--follow http://{}/acme/agents.git --forge gitea", self.address)
    }

    fn token(&self) -> &str {
        &self.daemons_token
    }

    fn protect_master(&self) {
        self.ask("POST", &format!("{REPOSITORY}/branch_protections"), json!({"rule_name": "master"})).unwrap();
    }

    fn open(&self, branch: &str) -> u64 {
        // Gitea hears of a push through a queue, and until the first one it takes the repository for empty.
        eventually("Gitea has the code", || self.ask("GET", REPOSITORY, Value::Null).unwrap()["empty"] == false);
        let request = json!({"head": branch, "base": "master", "title": branch});
        self.ask("POST", &format!("{REPOSITORY}/pulls"), request).unwrap()["number"].as_u64().unwrap()
    }

    fn merge(&self, number: u64) {
        self.merge_as(number, "squash");
    }

    fn approve(&self, number: u64, login: &str) {
        let colleague = Client::new(&format!("http://{}", self.address), Some(&self.colleagues_token));
        let (route, json) = (format!("{REPOSITORY}/pulls/{number}/reviews"), [("Content-Type", "application/json")]);
        let (status, text) = if login == "acme" { &self.owner } else { &colleague }.http(
            "POST",
            &route,
            &json,
            br#"{"event": "APPROVED"}"#,
        );
        assert_eq!(status, 200, "{text}");
    }

    fn change(&self, number: u64, is_open: bool, base: &str) {
        let change = json!({"state": if is_open { "open" } else { "closed" }, "base": base});
        self.ask("PATCH", &format!("{REPOSITORY}/pulls/{number}"), change).unwrap();
    }

    fn request_of(&self, branch: &str) -> Option<(u64, String)> {
        let found = self.list("pulls?state=open").into_iter().find(|it| it["head"]["ref"] == branch)?;
        Some((found["number"].as_u64()?, text(&found["html_url"])))
    }

    fn comment_as_a_person(&self, number: u64, text: &str) {
        self.ask("POST", &format!("{REPOSITORY}/issues/{number}/comments"), json!({"body": text})).unwrap();
    }

    fn comments(&self, number: u64) -> Vec<String> {
        let all = self.page(&format!("issues/{number}/comments"));
        all.iter().filter(|it| it["user"]["login"] == "daemon").map(|it| text(&it["body"])).collect()
    }

    fn report(&self, commit: &str, name: &str, state: &str) {
        self.ask("POST", &format!("{REPOSITORY}/statuses/{commit}"), json!({"context": name, "state": state})).unwrap();
    }

    fn statuses(&self, commit: &str) -> Vec<(String, String)> {
        let mut all = self.list(&format!("statuses/{commit}?limit=2"));
        all.sort_by_key(|it| it["id"].as_u64());
        all.iter()
            .filter(|it| it["context"] == "flowpin")
            .map(|it| (text(&it["status"]), text(&it["description"])))
            .collect()
    }
}
