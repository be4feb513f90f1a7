//! A worker with one run.

use super::*;

const SAYS_OK: &str = r#"echo '{"said": "ok"}'"#;
const REPORTS_USAGE: &str = r#"echo '{"inputTokens": 100, "cachedTokens": 40, "outputTokens": 5, "cost": 0.25, "model": "m1"}' > "$FLOWPIN_USAGE_FILE""#;

fn command_node(run: Value) -> Value {
    json!({"id": "check", "type": "command", "run": run, "connections": {"passed": "last", "failed": "end"}})
}

#[test]
fn a_run_is_taken_to_its_end_with_no_daemon_and_its_usage_is_counted() {
    let repo = Repo::with(&with(saying("Say"), "/nodes/3/finalOutput", json!(["said"])));
    agent(&repo, &format!("{REPORTS_USAGE}; echo 'Here it is:'; {SAYS_OK}"));
    let ran = work(&repo, "w --prompt '-x is broken' --format json").ok().says("one: Say one").json();
    assert_eq!([&ran["outcome"], &ran["output"]["said"], &ran["note"]], ["success", "ok", "-x is broken"]);
    assert_eq!(
        ran["usage"],
        json!({"inputTokens": 200, "cachedTokens": 80, "outputTokens": 10, "cost": 0.5, "model": "m1"})
    );
    let texts = texts(&repo);
    assert!(
        texts.iter().all(|text| text.contains("request: -x is broken") && !text.contains("attempt ID")),
        "{texts:?}"
    );
    assert!(texts[1].contains("Your next task: Say two"));
    assert_eq!(repo.beside("state/flowpin/work").path.read_dir().unwrap().count(), 0);

    let version = &repo.flowpin("stats w --format json").ok().json()["versions"][0];
    assert_eq!(
        version["usage"],
        json!({"inputTokens": 200, "cachedTokens": 80, "outputTokens": 10, "cost": 0.5, "models": {"m1": 2}})
    );
    let one = version["nodes"].as_array().unwrap().iter().find(|node| node["id"] == "one").unwrap();
    assert_eq!(one["usage"]["inputTokens"], 100);
    repo.flowpin("stats w").ok().says("$0.5000").says("most tokens first");
    repo.flowpin(&format!("runs show {}", id_of(&ran))).ok().says("100 tokens in (40 cached), 5 out, $0.2500, m1");
    assert!(repo.serve().client().get("/stats/w").1.contains("Tokens in"));
}

#[test]
fn the_exit_code_is_1_only_for_a_run_that_has_failed() {
    let repo = Repo::with(&with(saying("Say"), "/nodes/3/outcome", json!("failure")));
    agent(&repo, SAYS_OK);
    work(&repo, "w").exits(1).says("failed");
    work(&repo, "missing").exits(2).says("workflow-not-found");
    work(&repo, "--resume 0123").exits(2).says("run-not-found");
}

#[test]
fn neither_the_agent_nor_a_command_gets_the_token() {
    let nodes = [command_node(json!(["sh", "-c", "env > ../command-env"])), ask("last", "Last")];
    let repo = Repo::with(&flow(&nodes));
    let token = repo.flowpin("token create bot --scope run").ok().line();
    let daemon = repo.serve();
    agent(&repo, &format!("env > ../agent-env; {SAYS_OK}"));
    run(worker(&repo, &format!("w --allow sh --server {}", daemon.url)).env("FLOWPIN_TOKEN", &token))
        .ok()
        .says("succeeded (checked)");
    for seen in [repo.read("../command-env"), repo.read("../agent-env"), texts(&repo).concat()] {
        assert!(
            seen.contains(id_of(&only_run(&repo, "w"))) && !seen.contains(&token) && !seen.contains("/exec/"),
            "{seen}"
        );
    }
}

#[test]
fn a_rejected_answer_goes_back_a_few_times_and_each_try_is_counted() {
    let repo = Repo::with(&saying("Say"));
    let script =
        r#"case "$text" in *"didn't end with"*) echo '{"said": 1}';; *VALIDATION*) echo '{}';; *) echo Done.;; esac"#;
    agent(&repo, &format!("{REPORTS_USAGE}; {script}"));
    work(&repo, "w").ok().says("600 tokens in");
    assert_eq!(repo.flowpin("stats w --format json").ok().json()["versions"][0]["usage"]["inputTokens"], 600);

    agent(&repo, r#"echo '{"said": 1}'"#);
    work(&repo, "w").exits(2).says("rejected 4 times");
    agent(&repo, r#"echo '{"giveUp": "I may not edit files"}'"#);
    work(&repo, "w").exits(2).says("stopped, because local stopped it: the agent has given up: I may not edit files");
}

#[test]
fn each_limit_stops_the_run_with_its_reason() {
    for (limit, script) in [("--max-steps 1", SAYS_OK), ("--max-tokens 105", SAYS_OK), ("--max-time 2s", "sleep 60")] {
        let repo = Repo::with(&saying("Say"));
        agent(&repo, &format!("{REPORTS_USAGE}; {script}"));
        work(&repo, &format!("w {limit}")).exits(2);
        let reason = only_run(&repo, "w")["stopped"]["reason"].to_string();
        assert!(reason.contains(limit.split(' ').next().unwrap()), "{reason}");
        assert_eq!(texts(&repo).len(), 1);
    }
}

#[test]
fn a_rate_limit_is_waited_out_and_neither_it_nor_a_crash_stops_the_run() {
    let repo = Repo::with(&saying("Say"));
    agent(&repo, "echo 'HTTP 429' >&2; exit 1");
    work(&repo, "w --max-time 3s").exits(2).says("still rate-limited").says("--resume");
    let resume = format!("--resume {}", id_of(&only_run(&repo, "w")));
    agent(&repo, "echo 'no such model' >&2; exit 3");
    work(&repo, &resume).exits(2).says("exit code 3: no such model");
    agent(&repo, &format!("mkdir ../limited && exit 75; {SAYS_OK}"));
    work(&repo, &resume).ok().says("rate-limited");
    let kinds: Vec<Value> =
        only_run(&repo, "w")["history"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect();
    assert_eq!(kinds, ["started", "stepped", "stepped"]);
}

#[test]
fn a_command_runs_only_if_its_program_is_allowed() {
    let repo = Repo::with(&flow(&[command_node(json!(["./check", "a b"])), ask("last", "Last")]));
    agent(&repo, SAYS_OK);
    work(&repo, "w --allow check,sh").exits(2).says("./check 'a b'").says("pass `--allow ./check`");
    let resume = format!("--resume {} --allow ./check", id_of(&only_run(&repo, "w")));
    work(&repo, &resume).exits(2).says("can't be started");
    repo.script("check", "echo all is well");
    work(&repo, &resume).ok().says("succeeded (checked)");
    assert!(texts(&repo)[0].contains("all is well"));
}

#[test]
fn it_waits_at_a_lock_and_leaves_a_human_gate_to_a_person() {
    let gate = with(ask("choose", "Ask the user"), "/humanGate", json!({"label": "Which one?"}));
    let repo = Repo::with(&flow(&[lock(), ask("one", "One"), gate]));
    agent(&repo, SAYS_OK);
    let running = Running::start(&mut worker(&repo, "w"));
    running.until_it_says("waiting for the approval of \"Ship it\"");
    repo.flowpin(&format!("approve {}", id_of(&only_run(&repo, "w")))).ok();
    running.end().exits(2).says("is waiting for a person at `choose`: Which one?");
    assert_eq!((texts(&repo).len(), &only_run(&repo, "w")["standing"]), (1, &json!("waiting")));
}

#[test]
fn it_writes_a_nodes_files_but_no_clients_settings_and_nothing_through_a_link() {
    let files = |path: &str| {
        let node =
            json!({"id": "files", "type": "materialize", "basePath": ".", "files": [{"path": path, "from": "body"}]});
        with(flow(&[node]), "/variableRegistry", json!({"body": {"type": "string", "default": "Text"}}))
    };
    let repo = Repo::with(&files("notes/plan.md"));
    repo.put("settings", &files(".claude/settings.json")).put("linked", &files("out/plan.md")).commit();
    std::os::unix::fs::symlink("..", repo.path.join("out")).unwrap();
    work(&repo, "w").ok();
    assert_eq!(repo.read("notes/plan.md"), "Text");
    work(&repo, "settings").exits(2).says("a client's settings");
    work(&repo, "linked").exits(2).says("`out` is a link");
    assert!(!repo.path.join(".claude").exists() && !repo.beside("plan.md").path.exists());
}

#[test]
fn an_agent_may_take_a_teleport() {
    let jump = json!({"id": "replan", "type": "teleport", "hint": "If the plan is wrong", "directive": "Replan", "connections": {"success": "end"}});
    let repo = Repo::with(&flow(&[ask("one", "One"), jump]));
    agent(&repo, r#"if [ "$FLOWPIN_NODE" = one ]; then echo '{"teleportTo": "replan"}'; else echo '{}'; fi"#);
    work(&repo, "w").ok().says("replan: Replan");
}

#[test]
fn an_interrupt_leaves_no_process_behind_and_a_resume_carries_on() {
    let repo = Repo::with(&saying("Say"));
    let stubborn = r#"setsid sh -c 'trap "" TERM; echo $$ >> ../pids; exec sleep 600' > /dev/null 2>&1 &"#;
    let hanging =
        format!(r#"{stubborn} if [ "$FLOWPIN_NODE" = two ]; then echo $$ >> ../pids; exec sleep 600; fi; {SAYS_OK}"#);
    agent(&repo, &hanging);
    let pids = || std::fs::read_to_string(repo.beside("pids").path).unwrap_or_default();
    let running = Running::start(&mut worker(&repo, "w --prompt Hurry"));
    eventually("the second task", || pids().lines().count() == 3);
    let resume = format!("--resume {}", id_of(&only_run(&repo, "w")));
    work(&repo, &resume).exits(2).says("another worker");
    running.signal(Signal::INT);
    running.end().exits(2).says(&resume);
    eventually("the end of all that it started", || pids().lines().all(has_ended));

    agent(&repo, "echo $$ > ../pids; exec sleep 600");
    let running = Running::start(&mut worker(&repo, &resume));
    eventually("the second task again", || pids().lines().count() == 1);
    drop(running);
    eventually("the end of a killed worker's agent", || pids().lines().all(has_ended));

    agent(&repo, SAYS_OK);
    work(&repo, &resume).ok();
    assert_eq!(texts(&repo).iter().filter(|text| text.contains("Say one")).count(), 1);
    assert!(texts(&repo).last().unwrap().contains("request: Hurry"));
    work(&repo, &resume).ok().says("succeeded");
}

#[test]
fn an_answer_that_a_kill_kept_from_arriving_is_sent_and_not_asked_for_again() {
    let repo = Repo::with(&flow(&[ask("one", "One")]));
    let mut daemon = repo.serve();
    agent(&repo, &format!("until [ -e ../go ]; do sleep 0.05; done; {REPORTS_USAGE}; {SAYS_OK}"));
    let running = Running::start(&mut worker(&repo, &format!("w --server {}", daemon.url)));
    eventually("the task", || texts(&repo).len() == 1);
    daemon.kill();
    repo.write("../go", "");
    running.until_it_says("trying again");
    drop(running);
    work(&repo, &format!("--resume {}", id_of(&only_run(&repo, "w")))).ok();
    assert_eq!((texts(&repo).len(), &only_run(&repo, "w")["history"][1]["usage"]["inputTokens"]), (1, &json!(100)));
}

#[test]
fn the_agent_is_ended_when_its_run_is_stopped() {
    let repo = Repo::with(&saying("Say"));
    agent(&repo, "exec sleep 600");
    let running = Running::start(&mut worker(&repo, "w"));
    eventually("the task", || texts(&repo).len() == 1);
    repo.flowpin(&format!("runs cancel {} --reason enough", id_of(&only_run(&repo, "w")))).ok();
    running.end().exits(2).says("enough");
}
