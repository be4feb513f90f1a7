//! People who sign in at a provider, and the clients that act for them.

mod browser;
mod command_line;
mod deciding;
mod oauth;
mod people;
mod provider;

use self::browser::{Browser, Page, REDIRECT, challenge, form};
use self::provider::{Provider, SECRET};
use crate::support::*;

const GRANTS: &str = "--grant group:platform=admin --grant group:ops=approve --grant group:writers=author --grant domain:example.com=run";
const VERIFIER: &str = "a-verifier-that-is-long-enough-to-be-one-by-the-rules";

pub struct Company {
    pub provider: Provider,
    pub repo: Repo,
    pub daemon: Daemon,
    /// Of a registered client.
    client_id: String,
}

fn serve(repo: &Repo, provider: &Provider, flags: &str, variables: &[(&str, &str)]) -> Daemon {
    let flags =
        format!("--oidc-issuer {} --oidc-client-id flowpin --oauth-client-host none {GRANTS} {flags}", provider.url);
    Daemon::start(repo, &flags, &[variables, &[("FLOWPIN_OIDC_SECRET", SECRET)]].concat())
}

fn post(daemon: &Client, path: &str, pairs: &[(&str, &str)]) -> Value {
    let (_, text) =
        daemon.http("POST", path, &[("Content-Type", "application/x-www-form-urlencoded")], form(pairs).as_bytes());
    serde_json::from_str(&text).unwrap()
}

impl Company {
    fn with(workflow: &Value) -> Self {
        Self::on(Repo::with(workflow), "", &[])
    }

    pub fn on(repo: Repo, flags: &str, variables: &[(&str, &str)]) -> Self {
        let provider = Provider::start();
        let daemon = serve(&repo, &provider, flags, variables);
        let client = json!({"client_name": "Claude Code", "redirect_uris": [REDIRECT]}).to_string();
        let registered: Value =
            serde_json::from_str(&daemon.client().http("POST", "/oauth/register", &[], client.as_bytes()).1).unwrap();
        Self { provider, repo, daemon, client_id: registered["client_id"].as_str().unwrap().to_owned() }
    }

    fn arrive(&self, subject: &str, claims: Value) -> (Browser, Page) {
        self.provider.state().accounts.insert(subject.to_owned(), claims);
        self.provider.state().visitor = subject.to_owned();
        let mut browser = Browser::at(&self.daemon.url);
        let page = browser.open("/login/provider?next=/access");
        (browser, page)
    }

    /// As `LOGIN@example.com`.
    pub fn sign_in(&self, login: &str, groups: &[&str]) -> Browser {
        self.sign_in_as(&format!("{login}@example.com"), login, groups)
    }

    pub fn sign_in_as(&self, email: &str, login: &str, groups: &[&str]) -> Browser {
        let (browser, page) = self.arrive(
            login,
            json!({"preferred_username": login, "email": email, "email_verified": true, "groups": groups}),
        );
        page.says(&format!("You are {email},"));
        browser
    }

    fn consent_page(&self, browser: &mut Browser, changed: &[(&str, &str)]) -> Page {
        let (challenge, resource) = (challenge(VERIFIER), format!("{}/mcp/", self.daemon.url));
        let mut query = vec![
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", REDIRECT),
            ("state", "a&b"),
            ("resource", &resource),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("scope", "run author approve admin"),
        ];
        query.retain(|(name, _)| changed.iter().all(|(other, _)| other != name));
        browser.open(&format!("/oauth/authorize?{}", form(&[&query, changed].concat())))
    }

    fn code(&self, browser: &mut Browser, ticked: &[(&str, &str)]) -> String {
        let page = self.consent_page(browser, &[]);
        let back = browser.submit(&page, "", &[ticked, &[("allow", "yes")]].concat());
        assert_eq!([back.parameter("state"), back.parameter("iss")], ["a&b", &self.daemon.url]);
        back.parameter("code")
    }

    fn ask_for_tokens(&self, grant: &str, pairs: &[(&str, &str)]) -> Value {
        post(
            &self.daemon.client(),
            "/oauth/token",
            &[pairs, &[("grant_type", grant), ("client_id", &self.client_id)]].concat(),
        )
    }

    fn redeem(&self, code: &str) -> Value {
        self.ask_for_tokens(
            "authorization_code",
            &[("code", code), ("code_verifier", VERIFIER), ("redirect_uri", REDIRECT)],
        )
    }

    fn refresh(&self, tokens: &Value) -> Value {
        self.ask_for_tokens("refresh_token", &[("refresh_token", tokens["refresh_token"].as_str().unwrap())])
    }

    fn client(&self, tokens: &Value) -> Client {
        Client::new(&self.daemon.url, Some(tokens["access_token"].as_str().unwrap_or_else(|| panic!("{tokens}"))))
    }

    /// With as much as the person can allow.
    pub fn agent_of(&self, browser: &mut Browser) -> Client {
        self.client(&self.redeem(&self.code(browser, &[("author", "on")])))
    }

    /// As if that many minutes had passed since the provider was asked, and since any refresh token was replaced.
    fn wait(&self, minutes: i64) {
        let store = rusqlite::Connection::open(self.repo.path.join(".git/flowpin/flowpin.db")).unwrap();
        let earlier = |field| format!("'$.{field}', json_extract(body, '$.{field}') - ?1");
        let people = format!(
            "UPDATE people SET body = json_set(body, {})",
            ["askedAt", "confirmedAt", "signedInAt"].map(earlier).join(", ")
        );
        for update in [&people, "UPDATE session_keys SET replaced_at = replaced_at - ?1 WHERE replaced_at > 0"] {
            store.execute(update, [minutes * 60_000]).unwrap();
        }
    }
}

fn user(agent: &Client) -> Reply {
    agent.call("session", json!({"action": "user"}))
}
