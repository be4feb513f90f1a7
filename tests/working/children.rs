//! A worker with children: those of its own run, and those of others.

use super::*;
use crate::delegating::{parent, part, project};

/// Plans the tasks, and does a child's with the script, in which `$task` is its item.
pub fn planner(repo: &Repo, tasks: &str, for_a_child: &str) {
    let script = format!(
        r#"case "$FLOWPIN_NODE" in
            plan) echo '{{"tasks": [{tasks}], "goal": "it"}}';;
            work) task=$(echo "$text" | sed -n 's/^Your next task: Do \([0-9]*\).*/\1/p')
                  {for_a_child}
                  echo "{{\"said\": \"$task\"}}";;
            *) echo '{{}}';;
        esac"#
    );
    agent(repo, &script);
}

fn results(repo: &Repo) -> Vec<Value> {
    only_run(repo, "w")["variables"]["parts"]["results"].as_array().unwrap().clone()
}

#[test]
fn without_jobs_the_children_are_done_in_turn_in_the_same_folder() {
    let repo = project(&parent(json!({})), &part());
    planner(&repo, "1, 2, 3", "echo $task >> done");
    work(&repo, "w --prompt Secret").ok();
    assert_eq!(repo.read("done"), "1\n2\n3\n");
    let texts = texts(&repo);
    assert!(
        texts[1..4].iter().all(|text| !text.contains("Secret"))
            && texts[4].contains("[success 1][success 2][success 3]")
    );
    assert!(results(&repo).iter().all(|result| result.get("branch").is_none()));
}

#[test]
fn with_jobs_each_child_has_a_worktree_and_its_changes_are_kept_on_a_branch() {
    let repo = project(&parent(json!({})), &part());
    repo.write("draft", "not committed\n");
    // None ends before all three have begun.
    let together =
        r#"touch "$SCRATCH/began-$task"; until [ $(ls "$SCRATCH" | grep -c began) = 3 ]; do sleep 0.05; done"#;
    planner(&repo, "1, 2, 3", &format!("{together}; echo $task >> draft; [ $task = 2 ] && git commit -qam Mine"));
    let head = repo.head();
    work(&repo, "w --jobs 3").ok();
    for (task, result) in (1..).zip(results(&repo)) {
        let branch = result["branch"].as_str().unwrap();
        assert_eq!(repo.git(&format!("show {branch}:draft")).ok().stdout, format!("not committed\n{task}\n"));
    }
    assert_eq!([repo.head(), repo.git("status --porcelain").line()], [head, "?? draft".to_owned()]);
    assert_eq!(repo.git("worktree list").ok().stdout.lines().count(), 1);
}

/// Ends a worker in the middle of two children, and gives the option that resumes its run.
fn interrupt(repo: &Repo, options: &str, signal: Signal) -> String {
    planner(repo, "1, 2, 3", r#"echo half >> done; touch "$SCRATCH/began-$task"; exec sleep 600"#);
    let running = Running::start(&mut worker(repo, &format!("w --jobs 2 {options}")));
    eventually("both children", || ["began-1", "began-2"].iter().all(|name| repo.beside(name).path.exists()));
    running.signal(signal);
    running.end();
    planner(repo, "", "echo whole >> done");
    format!("--resume {}", id_of(&only_run(repo, "w")))
}

fn done_on_branches(repo: &Repo) -> Vec<String> {
    assert_eq!(repo.git("worktree list").ok().stdout.lines().count(), 1);
    let branches = repo.git("for-each-ref --format=%(refname) refs/heads/flowpin").ok().stdout;
    branches.lines().map(|branch| repo.git(&format!("show {branch}:done")).ok().stdout.replace('\n', " ")).collect()
}

#[test]
fn a_resumed_parent_goes_on_with_the_children_that_it_had_begun() {
    for (signal, options) in [(Signal::KILL, ""), (Signal::TERM, "--jobs 4")] {
        let repo = project(&parent(json!({})), &part());
        work(&repo, &format!("{} {options}", interrupt(&repo, "", signal))).ok();
        assert_eq!(done_on_branches(&repo), ["half whole ", "half whole ", "whole "]);
    }
}

#[test]
fn resuming_a_parent_that_has_ended_keeps_and_clears_what_its_children_left() {
    let repo = project(&parent(json!({})), &part());
    let resume = interrupt(&repo, "", Signal::KILL);
    repo.flowpin(&resume.replace("--resume", "runs cancel")).ok();
    work(&repo, &resume).exits(2);
    assert_eq!(done_on_branches(&repo), ["half ", "half "]);
    assert_eq!(repo.beside("state/flowpin/work").path.read_dir().unwrap().count(), 0);
}

#[test]
fn a_worker_that_takes_a_child_over_works_in_its_own_repository() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    let server = format!("--server {}", daemon.url);
    interrupt(&repo, &server, Signal::TERM);
    let other = repo.clone_of(repo.text(), "other");
    work(&other, &format!("--jobs 2 --until-idle {server}")).ok();
    assert_eq!([done_on_branches(&repo), done_on_branches(&other)], [vec!["half "; 2], vec!["whole "; 3]]);
}

#[test]
fn what_no_branch_could_hold_is_refused_or_left_where_it_is() {
    let repo = project(&parent(json!({})), &part());
    repo.write(".gitignore", "out/\n").write("out/file", "").commit();
    planner(&repo, "1", "git init -q lib; echo mine > lib/file; echo whole > done");
    run(worker(&repo, "w --jobs 1").current_dir(repo.path.join("out"))).exits(2).says("git ignores");
    let ran = work(&repo, "w --jobs 1").ok().says("lib/` is a repository of its own");
    let lib = ran.stderr.split('`').find(|part| part.ends_with("lib/")).unwrap();
    assert_eq!(std::fs::read_to_string(format!("{lib}file")).unwrap(), "mine\n");
    assert_eq!(repo.git(&format!("show {}:done", results(&repo)[0]["branch"].as_str().unwrap())).line(), "whole");
}

#[test]
fn children_share_the_parents_tokens_and_are_stopped_with_it() {
    let repo = project(&parent(json!({})), &part());
    planner(&repo, "1, 2, 3", r#"echo '{"outputTokens": 60}' > "$FLOWPIN_USAGE_FILE""#);
    work(&repo, "w --max-tokens 100 --jobs 1").exits(2).says("it has used 120 tokens");
    let run = only_run(&repo, "w");
    let standings: Vec<&Value> = run["children"].as_array().unwrap().iter().map(|child| &child["standing"]).collect();
    assert_eq!(standings, ["succeeded", "succeeded", "stopped"]);
    assert_eq!(repo.git("worktree list").ok().stdout.lines().count(), 1);
}

#[test]
fn a_child_at_a_human_gate_is_left_waiting_once_the_others_are_done() {
    let gated = with(part(), "/nodes/1/humanGate", json!({"when": "task == 1"}));
    let repo = project(&parent(json!({})), &gated);
    planner(&repo, "1, 2", "echo $task >> done");
    work(&repo, "w").exits(2).says("waiting for a person");
    assert_eq!(repo.read("done"), "2\n");
}

#[test]
fn an_independent_child_is_reported_as_waiting_until_another_worker_has_done_it() {
    let repo = project(&parent(json!({"workers": ["reviewer"], "independent": true})), &part());
    planner(&repo, "1", "");
    work(&repo, "w").exits(2).says("waiting for 1 independent child run of `part`").says("no token exists");

    let token = repo.flowpin("token create reviewer --scope run").ok().line();
    let author = Running::start(&mut worker(&repo, &format!("--resume {}", id_of(&only_run(&repo, "w")))));
    author.until_it_says("which this worker may not claim; `reviewer` may");
    let daemon = repo.serve();
    run(worker(&repo, &format!("--until-idle --server {}", daemon.url)).env("FLOWPIN_TOKEN", token))
        .ok()
        .says("succeeded");
    author.end().ok();
    assert_eq!(results(&repo)[0]["by"], "reviewer");
}

#[test]
fn a_worker_keeps_its_child_through_a_long_task_and_gives_it_up_when_it_is_interrupted() {
    let repo = project(&parent(json!({})), &with(part(), "/runtimePolicy/abandonAfter", json!("4s")));
    let daemon = repo.serve();
    let client = daemon.client();
    let claim = || client.call("session", json!({"action": "claim"}));
    planner(&repo, "", r#"sleep 6; touch "$SCRATCH/slept"; exec sleep 600"#);
    let running = Running::start(&mut worker(&repo, &format!("--server {}", daemon.url)));
    client.answer(&client.start("w"), json!({"tasks": [1]}));
    eventually("more than the child's patience", || repo.beside("slept").path.exists());
    claim().refuses("nothing-to-claim");
    running.signal(Signal::TERM);
    running.end().exits(2);
    claim().says("Do 1");
}
