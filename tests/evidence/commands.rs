//! `command` nodes, and `flowpin exec`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

fn one_command(words: Value) -> Value {
    checking(&[running("green", words, "after"), ask("after", "After")])
}

#[test]
fn exec_runs_the_runs_words_once_and_no_answer_stands_in() {
    let script = "printf '%s|' \"$@\"; echo oops >&2; echo ran >> ignored";
    let words = json!(["sh", "-c", script, "sh", "{{name.said}}", 5, "{{executionId}}"]);
    let team = Team::with(&checking(&[
        ask("name", "Name"),
        running("green", words, "after"),
        ask("after", "Saw {{green.output}}"),
    ]));
    let (agent, project) = (team.client("agent"), project());
    let step = agent.answer(&agent.start("w"), json!({"said": "a b; $(touch hacked) '{{runUrl}}' ```"}));
    for claim in [json!({}), json!({"exitCode": 0}), json!({"cannotRun": "x", "exitCode": 0})] {
        agent.answer(&step, claim).refuses("VALIDATION ERROR");
    }
    project.flowpin(&format!("exec {} -- true", step.exec_url())).exits(2).says("code: other-command");
    project.flowpin(&format!("exec {}0 -- true", step.exec_url())).exits(2).says("not that of the run's open task");

    let ran =
        project.exec(&step).ok().says("a b; $(touch hacked) '{{runUrl}}' ```|5|").says("`green` passed: exit code 0");
    assert!(ran.stderr.contains("oops") && !project.path.join("hacked").exists());
    project.exec(&step).exits(2).says("current_step");
    assert_eq!(project.read("ignored"), "ran\n");
    agent.answer(&ran.step().says("task: Saw"), json!({})).completes().says("Evidence: checked");

    let executed = team.history(&step).into_iter().find(|entry| entry["kind"] == "executed").unwrap();
    let marks: Vec<bool> = executed["words"].as_array().unwrap().iter().map(|word| word["fromAgent"] == true).collect();
    assert_eq!(marks, [false, false, false, false, true, false, false]);
    assert_eq!(executed["by"], "agent");
}

#[test]
fn a_value_is_never_an_option_or_a_gap_in_a_command() {
    let testing = |words| checking(&[ask("name", "Name"), running("green", words, "end")]);
    let repo = Repo::with(&testing(json!(["cargo", "test", "{{said}}"])));
    repo.put("dashed", &testing(json!(["grep", "--", "{{said}}"]))).commit();
    let daemon = repo.serve();
    let (agent, step) = (daemon.client(), daemon.client().start("w"));
    agent.answer(&step, json!({"said": "--help"})).refuses("would be taken for an option");
    agent.answer(&step, json!({"said": "a\u{1b}[2K"})).refuses("control character");
    agent.answer(&step, json!({})).refuses("needs the variable `said`");
    agent.answer(&agent.start("dashed"), json!({"said": "--help"})).says("grep -- --help");
}

#[test]
fn the_tree_has_uncommitted_files_and_the_repository_is_left_alone() {
    let team = Team::with(&one_command(json!(["true"])));
    let (agent, project) = (team.client("agent"), project());
    let results = |folder: &Repo| {
        let step = agent.start("w");
        folder.exec(&step).ok();
        shown(&team, &step)["variables"]["green"].take()
    };
    let clean = results(&project);
    assert_eq!([&clean["commit"], &clean["tree"]], [&project.head(), &project.git("rev-parse HEAD^{tree}").line()]);
    assert_eq!(clean["uncommitted"], false);

    project.write("src/code", "edit").write("src/new", "staged").git("add src/new").ok();
    project.write("src/new", "edited again").write("untracked", "x").write("ignored", "x").remove("tests/a");
    let repository = || (std::fs::read(project.path.join(".git/index")).unwrap(), project.git("count-objects").line());
    let (before, mut below) = (repository(), project.clone());
    below.path.push("src");
    let dirty = results(&below);
    assert_eq!(repository(), before);
    project.git("add -A").ok();
    assert_eq!([&dirty["tree"], &dirty["uncommitted"]], [&json!(project.git("write-tree").line()), &json!(true)]);

    let outside = results(&Repo::nowhere());
    assert!(outside["commit"].is_null() && outside["tree"].is_null() && outside["seconds"].is_number());
}

#[test]
fn a_weakened_test_does_not_pass_with_or_without_git() {
    let words = json!(["test", "-e", "fixed"]);
    let red = with(running("red", words.clone(), "lost"), "/connections/failed", json!("green"));
    let green = with(running("green", words, "end"), "/unchanged", json!({"paths": ["tests/**"], "since": "red"}));
    let team = Team::with(&checking(&[red, with(green, "/connections/failed", json!("green"))]));
    for project in [project(), Repo::nowhere()] {
        let step = project.write("tests/a", "test").exec(&team.client("agent").start("w")).exits(1).step();
        project.write("fixed", "").write("tests/a", "weaker");
        let step = project.exec(&step).exits(1).says("have changed: `tests/a`").step();
        let step =
            project.write("tests/a", "test").write("tests/skip", "").exec(&step).exits(1).says("`tests/skip`").step();
        project.remove("tests/skip").exec(&step).ok().says("Evidence: checked");
    }
}

#[test]
fn what_could_not_be_checked_takes_error_or_stays_open() {
    let slow = json!(["sh", "-c", "trap '' TERM; sleep 600 & echo $! > child; wait"]);
    let timed = with(running("green", slow, "end"), "/timeout", json!("1s"));
    let recovering = with(running("green", json!(["./missing"]), "end"), "/connections/error", json!("help"));
    let repo = Repo::with(&one_command(json!(["./missing"])));
    repo.put("slow", &checking(&[timed])).put("shell", &one_command(json!(["sh", "-c", "./missing"])));
    repo.put("recovering", &checking(&[recovering, ask("help", "Help: {{commandError}}")])).commit();
    let (daemon, project) = (repo.serve(), project());
    let agent = daemon.client();

    project.exec(&agent.start("slow")).exits(2).says("after its `timeout` of 1s").says("stays open");
    eventually("the child has ended", || has_ended(project.read("child").trim()));
    project.exec(&agent.start("shell")).exits(2).says("exit code 127");
    project.exec(&agent.start("recovering")).exits(2).says("Help: `./missing` can't be started");
    let helped = agent.answer(&agent.start("recovering"), json!({"cannotRun": "no shell"})).says("run it: no shell");
    assert!(!agent.answer(&helped, json!({})).completes().text.contains("Evidence"));

    let step = agent.start("w");
    agent.answer(&step, json!({"cannotRun": "no shell"})).refuses("code: not-checked");
    project.exec(&step).exits(2).says("can't be started");
    agent.session("current_step", &step).says("the last result was not taken");
    project.script("missing", "sleep 600 & echo $! > child").exec(&step).ok().says("task: After");
    let server = rustix::process::Pid::from_raw(project.read("child").trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(server, rustix::process::Signal::KILL)
        .expect("what a command leaves behind lives on");
}

#[test]
fn output_becomes_data_and_none_outlives_its_lap() {
    let schema = json!({"properties": {"count": {"type": "integer"}}, "required": ["count"]});
    let count = with(running("count", json!(["./tool"]), "again"), "/outputSchema", schema);
    let again = with(
        ask("again", "Count: {{#if count.data}}{{count.data.count}}{{else}}none{{/if}}"),
        "/connections",
        json!({"success": "count", "error": "end"}),
    );
    let repo = Repo::with(&flow(&[with(count, "/connections/failed", json!("again")), again]));
    let (daemon, project) = (repo.serve(), project());
    let step = daemon.client().start("w");
    project.script("tool", "echo done").exec(&step).exits(2).says("is not JSON");
    project.script("tool", r#"echo '{"count": "3"}'"#).exec(&step).exits(2).says("doesn't fit `outputSchema`");
    let step = project
        .script("tool", r#"echo noise >&2; echo '{"count": 3, "more": 1}'"#)
        .exec(&step)
        .ok()
        .says("Count: 3")
        .step();
    let step = daemon.client().answer(&step, json!({}));
    project.script("tool", "head -c 3000000 /dev/zero; echo the end; exit 3").exec(&step).exits(1).says("Count: none");
    let shown = repo.flowpin(&format!("runs show {} --format json", step.id())).json();
    let output = shown["variables"]["count"]["output"].as_str().unwrap();
    assert!(output.len() <= 8 * 1024 && output.ends_with("the end\n") && shown["variables"]["count"]["exitCode"] == 3);
}

#[test]
fn a_result_outlasts_a_daemon_that_is_down() {
    let repo = Repo::with(&one_command(json!(["sh", "-c", "touch began; until [ -e go ]; do sleep 0.05; done"])));
    let (daemon, project) = (repo.serve(), project());
    let (step, listen) = (daemon.client().start("w"), daemon.url.replace("http://", "--listen "));
    let mut exec = command(BINARY, &project.path)
        .args(step.exec_words())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually("the command has begun", || project.path.join("began").exists());
    drop(daemon);
    project.write("go", "");
    assert!(BufReader::new(exec.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap().contains("trying again"));
    let daemon = Daemon::start(&repo, &listen, &[]);
    assert!(String::from_utf8(exec.wait_with_output().unwrap().stdout).unwrap().contains("task: After"));
    assert_eq!(daemon.client().kinds(&step).iter().filter(|kind| *kind == "executed").count(), 1);
}

#[test]
fn a_url_ends_with_a_rewind_a_handover_and_its_token_but_not_with_a_push() {
    let repo = Repo::empty();
    repo.write("playbooks/p.md", "old").put("w", &one_command(json!(["echo", "{{playbook:p}}"]))).commit();
    let (team, project) = (Team::serving(repo, ""), project());
    let (agent, void) = (team.client("agent"), "not that of the run's open task");
    let first = agent.start("w");
    team.repo.write("playbooks/p.md", "new").commit();
    agent.start("w").says("-- echo new");
    let second = rewind(&agent, &first, "green").says("-- echo old");
    project.exec(&first).exits(2).says(void);
    team.flowpin("root", &format!("runs assign {} --to relief", first.id())).ok();
    project.exec(&second).exits(2).says(void);
    let third = team.client("relief").session("current_step", &first);
    team.flowpin("root", "token revoke relief").ok();
    project.exec(&third).exits(2).says(void);
}

#[test]
fn over_stdio_the_line_needs_no_server_and_the_agents_channels_still_notify() {
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Green"});
    let (repo, webhook) = (Repo::empty(), Mock::start());
    let workflow = checking(&[running("green", json!(["true"]), "tell"), tell, ask("after", "After")]);
    repo.write("our agents/workflows/w.json", workflow.to_string()).commit();
    let mut server = command(BINARY, &repo.path);
    let server = server.args(["mcp", "--path", "our agents"]).env("FLOWPIN_NOTIFY_URL", &webhook.url);
    let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let start = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "start", "arguments": {"workflowId": "w"}}});
    writeln!(server.stdin.as_mut().unwrap(), "{start}").unwrap();
    let line = BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let text =
        serde_json::from_str::<Value>(&line).unwrap()["result"]["content"][0]["text"].as_str().unwrap().to_owned();
    let step = Reply { text, failed: false };
    assert!(step.exec_url().starts_with("file://"));
    project().exec(&step).ok().says("`green` passed");
    eventually("the notification is sent", || webhook.messages() == ["Green"]);
    drop(server.stdin.take());
    server.wait().unwrap();
}

#[test]
fn a_command_ends_with_a_killed_exec_and_says_its_folder() {
    let repo = Repo::with(&checking(&[
        running("green", json!(["./tool"]), "after"),
        ask("after", "Ran in {{green.folder}}!"),
    ]));
    let (daemon, project) = (repo.serve(), project());
    let step = daemon.client().start("w");
    project.script("tool", "sleep 600 & echo $! > next; mv next child; wait");
    let mut exec = command(BINARY, &project.path).args(step.exec_words()).spawn().unwrap();
    eventually("the command runs", || project.path.join("child").exists());
    exec.kill().and_then(|()| exec.wait()).unwrap();
    eventually("its child has ended", || has_ended(project.read("child").trim()));

    project.script("src/tool", "true");
    run(command(BINARY, &project.path.join("src")).args(step.exec_words())).ok().says("Ran in ./src!");
}
