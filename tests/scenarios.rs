//! Scenarios, export and replay, the template, and the examples in the manual.

use crate::support::*;

fn choosing(options: &[&str]) -> Value {
    let pick = with(ask("pick", "Pick"), "/inputSchema/properties/said", json!({"type": "string", "enum": options}));
    let case =
        json!([{"when": {"operator": "eq", "left": {"contextPath": "said"}, "right": "tell"}, "output": "tell"}]);
    let pick = with(with(pick, "/cases", case), "/connections", json!({"success": "last", "tell": "tell"}));
    flow(&[
        pick,
        json!({"id": "tell", "type": "user-notification", "message": "Picked {{said}}"}),
        lock(),
        ask("last", "Last {{note:k}}"),
    ])
}

#[test]
fn a_scenario_shows_its_first_difference_and_refuses_a_push() {
    let served = Repo::with(&choosing(&["tell", "skip"]));
    let daemon = served.serve();
    let repo = served.clone_of(&daemon.git_url(), "clone");
    let scenario = json!({
        "workflow": "w", "notes": [{"key": "k", "value": "noted"}], "start": {"node": "pick"},
        "steps": [
            {"input": {"said": "other"}, "expect": {"rejected": true, "contains": "expected one of"}},
            {"input": {"said": "tell"}, "expect": {"visited": ["tell", "gate"], "notifications": ["Picked tell", "Ship it"]}},
            {"approve": true, "expect": {"contains": "Last noted"}},
            {},
        ],
        "expect": {"completed": true, "variables": {"pick.said": "tell"}},
    });
    let test = |scenario: &Value, flags: &str| {
        repo.write("tests/tell.json", format!("{scenario:#}")).flowpin(&format!("test {flags}"))
    };
    test(&scenario, "").ok().says("1 passed").says("edges not covered: `pick.success`");
    for (pointer, wrong, difference) in [
        ("/start/node", json!("last"), "expected to be at `last`"),
        ("/steps/0/input", json!({"said": "skip"}), "expected a rejection"),
        ("/steps/1/expect/visited", json!(["tell", "last"]), "node 2 should be `last`, but is `gate`"),
        ("/steps/1/expect/notifications", json!([]), "notification 1 should be nothing"),
        ("/steps/2/expect/contains", json!("First"), "expected \"First\""),
        ("/expect/variables", json!({"said": "skip"}), "expected `said` to be \"skip\""),
        ("/expect/complete", json!(true), "did you mean `completed`"),
    ] {
        test(&with(scenario.clone(), pointer, wrong), "").exits(1).says(difference).says("tests/tell.json:");
    }
    test(&with(scenario.clone(), "/start/node", json!("<x>")), "--format junit")
        .exits(1)
        .says("<failure")
        .says("&lt;x&gt;");

    test(&scenario, "w --junit report.xml").ok();
    assert!(repo.read("report.xml").contains("failures=\"0\""));
    repo.commit();
    repo.git("push").ok();
    repo.put("w", &choosing(&["tell", "skip", "other"])).commit();
    repo.git("push").exits(1).says("scenario-failed");
}

#[test]
fn replay_names_exactly_the_runs_that_used_a_removed_value() {
    let (repo, mock) = (Repo::with(&choosing(&["tell", "skip", "old"])), Mock::start());
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &mock.url)]);
    let client = daemon.client();
    let runs = ["old", "skip", "tell", "old"].map(|said| client.answer(&client.start("w"), json!({"said": said})));
    repo.flowpin("replay").ok().says("4 of 4 runs");
    let sent = mock.requests().len();

    repo.git("checkout -q -b narrow").ok();
    repo.put("w", &choosing(&["tell", "skip"])).commit();
    for place in [String::new(), format!("--server {}", daemon.url)] {
        let report =
            repo.flowpin(&format!("replay narrow --format json {place}")).exits(1).json()["workflows"][0].take();
        let named: Vec<_> = report["departures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (it["run"].as_str().unwrap(), it["kind"].as_str().unwrap()))
            .collect();
        assert_eq!((named, &report["same"]), (vec![(runs[3].id(), "rejected"), (runs[0].id(), "rejected")], &json!(2)));
    }
    repo.flowpin("diff main...narrow --format markdown --replay").ok().says("2 of 4 runs");
    repo.put("w", &with(choosing(&["tell", "skip", "old"]), "/nodes/2/connections", json!({"default": "last"})));
    repo.flowpin("replay").exits(1).says(&format!("{} turns off", runs[2].id())).says("`last` instead of `gate`");
    assert_eq!((mock.requests().len(), client.kinds(&runs[2]).len()), (sent, 2));
}

#[test]
fn an_exported_run_is_a_scenario_that_passes() {
    let repo = Repo::with(&choosing(&["tell"]));
    let daemon = repo.serve();
    let client = daemon.client();
    client.call("notes", json!({"action": "save", "key": "k", "value": "noted"}));
    let locked = client.answer(&client.start("w"), json!({"said": "tell"}));
    repo.flowpin(&format!("approve {}", locked.id())).ok();
    client.answer(&client.answer(&locked, json!({})), json!({})).completes();
    let exported = repo.flowpin(&format!("runs export {}", locked.id())).ok().says("noted").says("\"approve\": true");
    repo.write("tests/real.json", exported.stdout).flowpin("test").ok().says("6 of 6 nodes");
}

#[test]
fn the_template_is_clean_covered_and_served_by_one_command() {
    let repo = Repo::nowhere().beside("my workflows");
    let daemon = Daemon::start(&repo, "--init", &[]);
    assert!(["flowpin connect", "git clone"].iter().all(|line| daemon.log().contains(line)));
    assert_eq!(repo.flowpin("check --format json").ok().json(), json!({"diagnostics": []}));
    assert!(!repo.flowpin("test").ok().says("0 failed").stdout.contains("not covered"));
    assert_eq!(repo.git("status --porcelain").line(), "");
    repo.flowpin("init .").exits(2).says("not an empty folder");

    let workflows = daemon.client().call("list", json!({})).json()["workflows"].take();
    assert_eq!(workflows.as_array().unwrap().len(), 4);
    daemon.client().start("review").says("Your next task");
}

/// A fenced block with `title=PATH` is a file, and the files of one page are one repository.
#[test]
fn the_examples_in_the_manual_pass_without_a_warning() {
    let mut examples = 0;
    let top = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    for page in top.join("docs").read_dir().unwrap().flatten().map(|it| it.path()).chain([top.join("README.md")]) {
        let (text, repo) = (std::fs::read_to_string(page).unwrap_or_default(), Repo::empty());
        for block in text.split("\n```").filter_map(|block| block.split_once('\n')) {
            if let Some((_, path)) = block.0.split_once(" title=") {
                repo.write(path.trim(), block.1);
                examples += 1;
            }
        }
        repo.flowpin("check").ok().says(" 0 warnings");
        repo.flowpin("test").ok();
    }
    assert!(examples > 10, "{examples}");
}
