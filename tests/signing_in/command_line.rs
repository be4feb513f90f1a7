//! `flowpin login`, and what then works without a token.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::*;

fn at_home(program: &str, home: &Repo, line: &str) -> Command {
    let mut command = command(program, &home.path);
    command.env("HOME", &home.path).env_remove("GIT_CONFIG_GLOBAL").args(line.split_whitespace());
    command
}

/// Gives whether it has succeeded.
fn log_in(company: &Company, home: &Repo, browser: &mut Browser, flags: &str, answer: &str) -> bool {
    let line = format!("login --server {} {flags}", company.daemon.url);
    let mut login = at_home(BINARY, home, &line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let [url, code] = [(); 2].map(|()| said.next().unwrap().rsplit(' ').next().unwrap().to_lowercase());
    let page = browser.open(&url);
    browser.submit(&page, "", &[("code", "wrong")]).says("no command line waits");
    browser.submit(&page, "", &[("code", &code)]).says("Sign in the command line on");
    browser.submit(&page, "", &[("code", &code), ("allow", answer)]);
    login.wait().unwrap().success()
}

#[test]
fn login_signs_in_commands_git_and_hooks_and_approves_only_if_asked_to() {
    let company = Company::with(&flow(&[lock(), ask("after", "Go on")]));
    let (home, url, mut browser) = (Repo::nowhere(), &company.daemon.url, company.sign_in("ada", &["platform"]));
    let flowpin = |line: &str| run(&mut at_home(BINARY, &home, &format!("{line} --server {url}")));
    let git = |line: &str| run(&mut at_home("git", &home, line));
    flowpin("status").exits(2).says(&format!("run `flowpin login --server {url}`"));
    for client in ["claude", "codex"] {
        run(at_home(BINARY, &home, &format!("connect {client} --server {url}")).env("FLOWPIN_TOKEN", "fp_old")).ok();
        flowpin(&format!("connect {client}"))
            .ok()
            .says(&format!("{client} mcp login flowpin"))
            .says("which the hooks use");
    }
    assert!(!(home.read(".claude.json") + &home.read(".codex/config.toml")).contains("FLOWPIN_TOKEN"));

    git(&format!("config --global credential.{url}.helper store")).ok();
    let own_settings = home.read(".gitconfig");
    assert!(!log_in(&company, &home, &mut browser, "", "no"));
    assert!(log_in(&company, &home, &mut browser, "", "yes"));
    assert!(flowpin("connect claude --check").stdout.contains("ok     the hook runs"));
    git(&format!("clone -q {url}/repo.git clone")).ok();
    git("-C clone commit -q --allow-empty -m Mine").ok();
    git("-C clone push -q").ok();
    flowpin("log --deploys").ok().says("from ada@example.com");
    let approve = format!("approve {}", company.agent_of(&mut browser).start("w").id());
    flowpin(&approve).exits(2).says("flowpin login --scope approve");
    assert!(log_in(&company, &home, &mut browser, "--scope approve", "yes"));
    assert_eq!(browser.open("/access").text.matches("Revoke the command line").count(), 1);

    // Commands that find the token old at once refresh it once, so none replays a refresh token later.
    let logins = std::fs::read_dir(home.path.join(".local/state/flowpin/logins")).unwrap().map(|it| it.unwrap().path());
    let file = logins.max_by_key(|path| path.extension().is_some_and(|it| it == "json")).unwrap();
    let read = || serde_json::from_slice::<Value>(&std::fs::read(&file).unwrap()).unwrap();
    let old = with(read(), "/refreshAt", json!(0));
    std::fs::write(&file, old.to_string()).unwrap();
    std::thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(|| flowpin("status").ok()))));
    assert_ne!(read()["accessToken"], old["accessToken"]);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0);
    flowpin(&approve).ok();

    flowpin("logout").ok().says("Signed out");
    assert_eq!(home.read(".gitconfig"), own_settings);
    assert_ne!(git("-C clone fetch").code, 0);
    assert_eq!(Client::new(url, old["accessToken"].as_str()).get("/metrics").0, 401);
}
