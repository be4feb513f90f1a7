//! Who someone is, what they get, and when that ends.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{EncodingKey, Header};

use super::provider::{Forgery, new_key, sign};
use super::*;

#[test]
fn a_person_is_a_subject_and_no_address_or_login_takes_another_name_over() {
    let company = Company::with(&saying("a"));
    let run = company.agent_of(&mut company.sign_in("ada", &[])).start("w");
    let token = company.repo.flowpin("token create ada --scope run").ok().line();
    let of_the_token = Client::new(&company.daemon.url, Some(&token)).start("w");
    for (subject, claims, name) in [
        ("unverified", json!({"email": "ada@example.com", "preferred_username": "ada", "groups": ["writers"]}), "@ada"),
        ("successor", json!({"email": "ADA@example.com", "email_verified": true}), "ada@example.com~2"),
        ("irish", json!({"email": "o'b@example.com", "email_verified": true}), "o&#x27;b@example.com"),
    ] {
        let (mut browser, page) = company.arrive(subject, claims);
        page.says(&format!("You are {name},"));
        for run in [&run, &of_the_token] {
            company.agent_of(&mut browser).session("history", run).refuses("there is no run");
        }
    }
    let (mut renamed, page) = company.arrive("ada", json!({"email": "lovelace@example.com", "email_verified": true}));
    page.says("You are ada@example.com,");
    company.agent_of(&mut renamed).answer(&run, json!({})).says("a two");

    for claims in [
        json!({"email": "eve@example.com", "email_verified": false}),
        json!({"email": "eve@example.org", "email_verified": true}),
    ] {
        let (mut browser, page) = company.arrive("eve", claims);
        assert_eq!(page.says("gives you no scope here").status, 403);
        assert_eq!(browser.open("/").url.path(), "/login");
    }
}

#[test]
fn an_id_token_counts_only_if_the_provider_signed_it_for_this_sign_in() {
    let company = Company::with(&saying("a"));
    let forgeries: [(Forgery, &str); 8] = [
        (|claims, sign| sign(&with(claims, "/exp", json!(1))), "ExpiredSignature"),
        (
            |claims, _| {
                [r#"{"alg":"none"}"#, &claims.to_string(), ""].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it)).join(".")
            },
            "not signed",
        ),
        (
            |claims, _| {
                jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(&[7; 64]).unwrap()).unwrap()
            },
            "not signed",
        ),
        (|claims, _| sign(&new_key(), &claims), "InvalidSignature"),
        (|claims, sign| sign(&with(claims, "/aud", json!("another"))), "InvalidAudience"),
        (|claims, sign| sign(&with(claims, "/iss", json!("https://other.example"))), "InvalidIssuer"),
        (|claims, sign| sign(&with(claims, "/nonce", json!("old"))), "for another sign-in"),
        (|claims, sign| sign(&with(claims, "/sub", json!("other"))), "someone else"),
    ];
    for (forgery, why) in forgeries {
        company.provider.state().forgery = Some(forgery);
        let (mut browser, page) = company.arrive("ada", json!({"groups": ["platform"]}));
        let callback = page.says(why).url;
        assert_eq!(browser.open("/").url.path(), "/login");
        Browser::at(&company.daemon.url).open(callback.as_str()).says("began elsewhere");
    }
}

#[test]
fn the_provider_is_asked_again_and_whom_it_drops_loses_all_access() {
    let company = Company::with(&saying("a"));
    let mut browser = company.sign_in("ada", &["writers"]);
    let tokens = company.redeem(&company.code(&mut browser, &[("author", "on")]));
    let agent = company.client(&tokens);
    let upload = agent.call("token", json!({"action": "upload"})).json();
    company.provider.state().accounts.get_mut("ada").unwrap()["groups"] = json!([]);
    assert_eq!(user(&agent).json()["scope"], "author");
    company.wait(15);
    // The provider's refresh token works once, however many calls find that it is time.
    std::thread::scope(|threads| {
        (0..8).for_each(|_| drop(threads.spawn(|| assert_eq!(user(&agent).json()["scope"], "run"))))
    });
    assert_eq!(agent.http("PUT", upload["uploadUrl"].as_str().unwrap(), &[], b"{}").0, 404);

    company.provider.state().is_down = true;
    company.wait(15);
    user(&agent).says("ada@example.com");
    company.wait(45);
    assert!(user(&agent).failed);
    let refusal = company.refresh(&tokens);
    assert!(
        refusal["error"] == "temporarily_unavailable" && refusal.to_string().contains("could not reach"),
        "{refusal}"
    );
    company.provider.state().is_down = false;
    user(&agent).says("ada@example.com");

    company.provider.state().accounts.remove("ada");
    company.wait(15);
    user(&agent).refuses("HTTP 401");
    assert_eq!(browser.open("/").url.path(), "/login");
    company.sign_in("ada", &[]);
    assert_eq!(company.refresh(&tokens)["error"], "invalid_grant");
    company
        .repo
        .flowpin("audit")
        .ok()
        .says("ada@example.com now has run")
        .says("ada@example.com signed out everywhere");
    let stored = ["flowpin.db", "flowpin.db-wal", "settings.json"]
        .map(|name| std::fs::read(company.repo.path.join(".git/flowpin").join(name)).unwrap());
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned() + &company.daemon.log();
    assert!(["provider-", SECRET, "fpa_", "fpr_", "fpc_"].iter().all(|secret| !stored.contains(secret)));
}

#[test]
fn a_sign_in_lasts_a_week_or_without_a_refresh_token_twelve_hours() {
    let company = Company::with(&saying("a"));
    for (gives_no_refresh_token, hours) in [(false, 7 * 24), (true, 12)] {
        company.provider.state().gives_no_refresh_token = gives_no_refresh_token;
        let agent = company.agent_of(&mut company.sign_in("ada", &[]));
        company.wait((hours - 1) * 60);
        user(&agent).says("ada");
        company.wait(60);
        user(&agent).refuses("HTTP 401");
    }
}

#[test]
fn a_daemon_that_has_had_a_provider_is_never_open() {
    let mut company = Company::with(&saying("a"));
    user(&company.daemon.client()).refuses("HTTP 401");
    let tokens = company.redeem(&company.code(&mut company.sign_in("ada", &[]), &[]));
    let address = company.daemon.url.replace("http://", "--listen ");
    company.daemon.kill();
    company.daemon = Daemon::start(&company.repo, &address, &[]);
    for client in [company.daemon.client(), company.client(&tokens)] {
        user(&client).refuses("HTTP 401");
    }
    assert_eq!(company.daemon.client().get("/.well-known/oauth-authorization-server").0, 404);
    company
        .repo
        .flowpin("serve --listen 127.0.0.1:0 --oidc-issuer http://127.0.0.1:1 --oidc-client-id x --grant group:a=run")
        .exits(2)
        .says("set FLOWPIN_OIDC_SECRET");
}

#[test]
fn people_revoke_their_own_sessions_and_an_admin_anyones() {
    let company = Company::with(&saying("a"));
    let [mut ada, mut bob] = ["ada", "bob"].map(|login| company.sign_in(login, &[]));
    let agent = company.agent_of(&mut ada);
    let page = ada.open("/access").says("Claude Code");
    let session =
        page.text.split("\" aria-label=\"Revoke Claude").next().unwrap().rsplit('"').next().unwrap().to_owned();
    let bobs = bob.open("/access");
    assert!(!bobs.text.contains("ada@"));
    bob.submit(&bobs, "/access/revoke", &[("session", &session)]).says("had ended already");
    user(&agent).says("ada");
    ada.submit(&page, "/access/revoke", &[("session", &session)]).says("Signed out Claude Code of ada@example.com");
    user(&agent).refuses("HTTP 401");

    let mut admin = company.sign_in("root", &["platform"]);
    let page = admin.open("/access").says("bob@example.com: a browser");
    admin.submit(&page, "/access/revoke", &[("session", bobs.value_of("session"))]);
    assert_eq!(bob.open("/").url.path(), "/login");
    let mut copy = Browser { site: admin.site.clone(), cookies: admin.cookies.clone() };
    admin.submit(&page, "/logout", &[]);
    assert_eq!(copy.open("/").url.path(), "/login");
    company
        .repo
        .flowpin("audit")
        .ok()
        .says("ada@example.com signed in with Claude Code (run)")
        .says("a browser of bob@example.com signed out by root@example.com");
}

#[test]
fn a_token_takes_several_scopes_expires_and_shows_its_last_use() {
    let repo = Repo::with(&saying("a"));
    let [both, brief] = ["both --scope run --scope approve,author", "brief --scope run --expires 1s"]
        .map(|it| repo.flowpin(&format!("token create {it}")).ok().line());
    let daemon = repo.serve();
    let listed = || repo.flowpin("token list --format json").ok().json()["tokens"][0].clone();
    assert!(listed()["lastUsedAt"].is_null());
    let mut browser = Browser::at(&daemon.url);
    let page = browser.open("/login");
    browser.submit(&page, "", &[("token", &both), ("next", "/access")]).says("with <code>approve author</code>");
    eventually("the use is stored", || listed()["lastUsedAt"].is_number());
    eventually("it expires", || user(&Client::new(&daemon.url, Some(&brief))).text.contains("this token has expired"));
    repo.flowpin("token list").ok().says("expired 2");
    repo.flowpin("token revoke both").ok();
    repo.flowpin("token create both --scope admin").ok();
    assert_eq!(browser.open("/").url.path(), "/login");
}
