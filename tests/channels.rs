//! `channels.toml`, `promote`, and what a rollback does to them.

use crate::support::*;

const FILE: &str = "# Who gets what\ndefault = \"production\"\n\n[channels.production]\nw = \"1.0.0\" # careful\n\n[channels.staging]\n";

/// `w` is at 1.0.1, and production has 1.0.0.
fn staged() -> Repo {
    let repo = Repo::with(&saying("old"));
    repo.write("channels.toml", FILE).put("w", &saying("new")).commit();
    repo
}

fn listed(client: &Client) -> Value {
    client.call("list", json!({})).json()["workflows"][0].clone()
}

#[test]
fn a_pin_then_the_token_then_the_default_decides_and_list_agrees() {
    let repo = staged();
    repo.git("branch staging HEAD~1").ok();
    repo.flowpin("token create typo --scope run --channel stagin").exits(2).says("did you mean `staging`");
    let tokens = ["plain --scope run", "early --scope run --channel staging"];
    let [plain, early] = tokens.map(|it| repo.flowpin(&format!("token create {it}")).ok().line());
    let daemon = repo.serve();
    let [plain, early] = [plain, early].map(|token| Client::new(&daemon.url, Some(&token)));
    for (client, version, channel) in [(&plain, "1.0.0", "production"), (&early, "1.0.1", "staging")] {
        assert_eq!(client.start("w").version(), version);
        assert_eq!((&listed(client)["version"], &listed(client)["channel"]), (&json!(version), &json!(channel)));
        assert_eq!(client.start("w@staging").version(), "1.0.1");
    }
    assert_eq!(plain.start("w@production").version(), "1.0.0");
    repo.flowpin("status").ok().says("w 1.0.0: 1 release behind 1.0.1");

    repo.write("channels.toml", FILE.replace("[channels.staging]", "")).commit();
    early.call("start", json!({"workflowId": "w"})).refuses("this token's channel, `staging`");
    repo.remove("channels.toml").commit();
    assert_eq!([&plain, &early].map(|client| client.start("w").version().to_owned()), ["1.0.1", "1.0.1"]);
    assert_eq!(listed(&plain).get("channel"), None);
}

#[test]
fn a_listed_workflow_keeps_its_playbooks_and_outlives_its_file() {
    let repo = Repo::empty();
    repo.write("playbooks/tone.md", "Calm").put("w", &saying("{{playbook:tone}}")).put("other", &saying("x")).commit();
    repo.write("channels.toml", FILE).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let [stable, staged] = ["w", "w@staging"].map(|spec| client.start(spec));
    repo.write("playbooks/tone.md", "Brisk").commit();
    client.answer(&stable, json!({})).says("Calm two");
    client.answer(&staged, json!({})).says("Brisk two");

    repo.remove("workflows/w.json").commit();
    client.start("w").says("Calm one");
    client.call("list", json!({})).says("\"w\"");
}

#[test]
fn a_version_that_does_not_exist_is_refused_at_its_place() {
    let repo = staged();
    let daemon = repo.serve();
    repo.write("channels.toml", FILE.replace("1.0.0", "1.0.2"));
    repo.flowpin("check").exits(1).says("`w` has no version 1.0.2").says("channels.toml:5:5");
    repo.commit();
    repo.flowpin("status --wait HEAD").exits(1).says("unknown-version");
    daemon.client().start("w").says("old one");

    // The commit that makes the version may name it.
    repo.put("w", &saying("newer")).flowpin("check").ok();
    repo.commit();
    daemon.client().start("w").says("newer one");
}

#[test]
fn a_promotion_is_a_commit_whose_report_is_the_node_diff() {
    let repo = staged();
    let daemon = repo.serve();
    let (open, before) = (daemon.client().start("w"), repo.head());
    repo.flowpin("promote w@1.0.1 --to production --dry-run").ok().says("[-old-]{+new+} one");
    repo.flowpin("promote w@9.0.0 --to production").exits(2).says("its releases are");
    repo.flowpin("promote w@1.0.1 --to prodution").exits(2).says("did you mean `production`");
    repo.flowpin("promote w@1.0.1 --to production --proposal ship").ok().says("proposals/ship");
    assert_eq!(repo.head(), before);
    repo.flowpin("diff main...proposals/ship --format markdown")
        .ok()
        .says("| channel | 1.0.0 | 1.0.1 |")
        .says("reworded `one`");
    assert!(daemon.client().get("/compare?to=proposals/ship").1.contains("w@production"));
    repo.flowpin(&format!("runs migrate {} --format json", open.id())).ok().says(r#""to": "1.0.0""#);

    repo.flowpin(&format!("promote w@staging --to production --server {}", daemon.url)).ok().says("Committed");
    assert_eq!(repo.read("channels.toml"), FILE.replace("1.0.0", "1.0.1"));
    daemon.client().start("w").says("new one");
    repo.flowpin("promote w --to production").ok().says("Nothing to promote");
    repo.flowpin("audit").ok().says("promoted w 1.0.1 to production");
    assert_eq!(repo.releases(), ["w 1.0.0", "w 1.0.1"]);
}

#[test]
fn a_rollback_moves_the_channels_that_hold_what_it_withdraws() {
    let repo = Repo::with(&saying("a"));
    let first = repo.head();
    for text in ["b", "c"] {
        repo.put("w", &saying(text)).commit();
    }
    let file = |newest: &str, tried: &str, older: &str| {
        format!("[channels.newest]\nw = {newest}\n[channels.tried]\nw = {tried}\n[channels.older]\nw = {older}\n")
    };
    let (zero, one) = ("\"1.0.0\"", "\"1.0.1\"");
    repo.write("channels.toml", file("\"1.0.2\"", "{ version = '1.0.0', canary = '1.0.2', percent = 5 }", zero))
        .commit();
    repo.flowpin("rollback w@1.0.1").ok().says("channels.toml");
    assert_eq!(repo.read("channels.toml"), file(one, zero, zero));
    repo.flowpin(&format!("rollback {first}")).ok();
    assert_eq!(repo.read("channels.toml"), file(zero, zero, zero));
}

#[test]
fn promote_keeps_every_comment_however_an_entry_is_written() {
    for entry in [
        "# one\n[channels.live.w] # two\nversion = '1.0.0' # three\ncanary = '1.0.1'\n# four\npercent = 10 # five\n",
        "# one\n# two\nw.version = '1.0.0' # three\nw.canary = '1.0.1'\n# four\nw.percent = 10 # five\n",
        "# one\nw = { # two\n  version = '1.0.0', # three\n  canary = '1.0.1',\n  # four\n  percent = 10,\n} # five\n",
    ] {
        let repo = Repo::with(&saying("a"));
        repo.put("w", &saying("b"))
            .write("channels.toml", format!("default = 'live'\n[channels.live]\n{entry}"))
            .commit();
        for (share, result) in [(" --percent 25", "canary 1.0.1 at 25%"), ("", "w 1.0.1: up to date")] {
            repo.flowpin(&format!("promote w@1.0.1 --to live{share}")).ok();
            repo.flowpin("status").ok().says(result);
            let text = repo.read("channels.toml");
            assert!(
                ["one", "two", "three", "four", "five"].iter().all(|it| text.contains(&format!("# {it}"))),
                "{text}"
            );
        }
    }
}
