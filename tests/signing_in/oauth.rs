//! What the authorization server gives, and what it refuses.

use super::*;

#[test]
fn an_agent_acts_for_a_person_and_is_never_that_person() {
    let company = Company::with(&flow(&[ask("one", "Do"), lock()]));
    let mut admin = company.sign_in("ada", &["platform"]);
    company
        .consent_page(&mut admin, &[])
        .says("Let Claude Code act for you?")
        .says("signed-in")
        .says("Also let it edit");
    assert_eq!(company.redeem(&company.code(&mut admin, &[]))["scope"], "run");
    assert_eq!(user(&company.agent_of(&mut company.sign_in("bob", &["ops"]))).json()["scope"], "run");

    let tokens = company.redeem(&company.code(&mut admin, &[("author", "on")]));
    let agent = company.client(&tokens);
    assert_eq!(user(&agent).json(), json!({"name": "ada@example.com", "scope": "author"}));
    let locked = agent.answer(&agent.start("w"), json!({}));
    company
        .repo
        .flowpin(&format!("runs show {}", locked.id()))
        .ok()
        .says("answered by ada@example.com through Claude Code");
    let body = json!({"id": locked.id(), "name": "mine", "scope": "admin"}).to_string();
    for path in ["/api/approve", "/api/create-token", "/api/rewind", "/repo.git/git-receive-pack"] {
        let (status, text) = agent.http("POST", path, &[], body.as_bytes());
        assert!(status == 403 && text.contains("works only at `/mcp`"), "{path}: {text}");
    }
    assert_eq!(agent.get(&format!("/runs/{}/approve", locked.id())).0, 401);
    for secret in ["access_token", "refresh_token"].map(|kind| tokens[kind].as_str().unwrap()) {
        let mut browser = Browser::at(&company.daemon.url);
        let page = browser.open("/login");
        assert_eq!(browser.submit(&page, "", &[("token", secret)]).status, 401);
        browser.cookies.insert("flowpin_session".into(), secret.into());
        assert_eq!(browser.open("/").url.path(), "/login");
    }
    for secret in [tokens["refresh_token"].as_str().unwrap(), &admin.cookies["flowpin_session"]] {
        user(&Client::new(&company.daemon.url, Some(secret))).refuses("HTTP 401");
    }

    let edit = json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"name": "Other"}}});
    agent.call("manage", edit).json();
    company.repo.git("log -1 --format=%ae").ok().says("ada@example.com");
}

#[test]
fn a_request_that_is_amiss_gets_a_page_and_no_redirect() {
    let company = Company::with(&saying("a"));
    let mut browser = company.sign_in("ada", &[]);
    for (changed, why) in [
        (("redirect_uri", "example-app://elsewhere/"), "is not one of this client"),
        (("resource", "https://other.example/mcp"), "asks for a token for"),
        (("code_challenge_method", "plain"), "PKCE"),
        (("code_challenge", ""), "PKCE"),
        (("response_type", "token"), "PKCE"),
        (("client_id", "unknown"), "know the client"),
        (("client_id", "https://127.0.0.1:1/client.json"), "takes no clients from"),
    ] {
        let page = company.consent_page(&mut browser, &[changed]).says(why);
        let with_a_form = browser.open("/logout");
        assert_eq!(
            [page.status, browser.submit(&with_a_form, page.url.as_str(), &[("allow", "yes")]).status],
            [400; 2]
        );
    }
    let page = company.consent_page(&mut browser, &[]);
    assert_eq!(browser.submit(&page, "", &[]).parameter("error"), "access_denied");
}

#[test]
fn a_code_works_once_and_only_for_whoever_asked() {
    let company = Company::with(&saying("a"));
    let mut browser = company.sign_in("ada", &[]);
    for (changed, error) in [
        (("code_verifier", "another"), "invalid_grant"),
        (("redirect_uri", "example-app://elsewhere/"), "invalid_grant"),
        (("client_id", "another"), "invalid_grant"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
    ] {
        let code = company.code(&mut browser, &[]);
        let mut pairs = vec![
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", VERIFIER),
            ("client_id", &company.client_id),
        ];
        pairs.retain(|(name, _)| *name != changed.0);
        pairs.push(changed);
        assert_eq!(post(&company.daemon.client(), "/oauth/token", &pairs)["error"], error, "{changed:?}");
    }
    let code = company.code(&mut browser, &[]);
    let agent = company.client(&company.redeem(&code));
    user(&agent).says("ada");
    assert_eq!(company.redeem(&code)["error"], "invalid_grant");
    user(&agent).refuses("HTTP 401");
}

#[test]
fn a_refresh_token_is_replaced_and_its_late_reuse_ends_the_session() {
    let company = Company::with(&saying("a"));
    let first = company.redeem(&company.code(&mut company.sign_in("ada", &[]), &[]));
    let [second, twin] = [(); 2].map(|()| company.refresh(&first));
    assert_ne!(first["refresh_token"], second["refresh_token"]);
    company.wait(2);
    let third = company.refresh(&twin);
    user(&company.client(&third)).says("ada");
    assert_eq!(company.refresh(&first)["error"], "invalid_grant");
    user(&company.client(&third)).refuses("HTTP 401");
    company.repo.flowpin("audit").ok().says("an old refresh token was used again");
}

#[test]
fn a_token_is_for_one_audience_even_where_a_store_is_shared() {
    let company = Company::with(&saying("a"));
    let tokens = company.redeem(&company.code(&mut company.sign_in("ada", &[]), &[]));
    let other = Company { daemon: serve(&company.repo, &company.provider, "", &[]), ..company };
    user(&other.client(&tokens)).refuses("is for another daemon");
    assert_eq!(other.refresh(&tokens)["error"], "invalid_grant");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn any_replica_takes_any_part_of_a_sign_in() {
    let ((database, _turn), (remote, _work)) = (crate::replicas::database(), crate::following::forge(&saying("a")));
    let flags = format!("--follow {} --database {database} --oidc-recheck 1s", remote.text());
    let mut company = Company::on(remote.beside("one"), &flags, &[]);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let flags = format!("{flags} --listen {address} --public-url {}", company.daemon.url);
    let mut second = serve(&remote.beside("two"), &company.provider, &flags, &[]);
    second.url = format!("http://{address}");

    let mut browser = company.sign_in("ada", &["platform"]);
    let code = company.code(&mut browser, &[]);
    std::mem::swap(&mut company.daemon, &mut second);
    let tokens = company.refresh(&company.redeem(&code));
    std::thread::sleep(std::time::Duration::from_secs(1));
    let agents = [company.client(&tokens), Client::new(&second.url, tokens["access_token"].as_str())];
    std::thread::scope(|threads| {
        agents.iter().cycle().take(6).for_each(|agent| drop(threads.spawn(move || user(agent).says("ada"))))
    });

    browser.site = company.daemon.url.parse().unwrap();
    browser.open("/access").says("Claude Code");
    let tokens = company.refresh(&tokens);
    post(&second.client(), "/oauth/revoke", &[("token", tokens["refresh_token"].as_str().unwrap())]);
    user(&company.client(&tokens)).refuses("HTTP 401");
    company.provider.state().accounts.clear();
    eventually("she is dropped", || browser.open("/").url.path() == "/login");
}

#[test]
fn a_commands_url_ends_with_its_owners_last_client() {
    let company = Company::with(&flow(&[crate::skills::checking("true"), ask("one", "Do")]));
    let mut browser = company.sign_in("ada", &[]);
    let tokens = company.redeem(&company.code(&mut browser, &[]));
    let step = company.client(&tokens).start("w");
    post(&company.daemon.client(), "/oauth/revoke", &[("token", tokens["refresh_token"].as_str().unwrap())]);
    company.repo.exec(&step).exits(2);
    company.agent_of(&mut browser);
    company.repo.exec(&step).ok();
}
