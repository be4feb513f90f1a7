//! `flowpin work`, with shell scripts for agents. `tests/agents/` has it drive the real clients.

mod children;
mod one_run;
mod replicas;

use rustix::process::Signal;

use crate::support::*;

/// Saves each text that it is given beside the repository, and then does as the script says.
fn agent(repo: &Repo, script: &str) {
    let start = r#"text=$(cat); printf '%s\n=====\n' "$text" >> "$SCRATCH/texts""#;
    repo.beside("bin").script("agent", &format!("{start}\n{script}"));
}

fn texts(repo: &Repo) -> Vec<String> {
    let all = std::fs::read_to_string(repo.beside("texts").path).unwrap_or_default();
    all.split_terminator("=====\n").map(str::to_owned).collect()
}

fn worker(repo: &Repo, arguments: &str) -> std::process::Command {
    let mut worker = command(BINARY, &repo.path);
    worker.arg("work").arg("--agent-command").arg(repo.beside("bin/agent").path).args(shlex::split(arguments).unwrap());
    worker.env("SCRATCH", repo.path.parent().unwrap()).env("XDG_STATE_HOME", repo.beside("state").path);
    worker
}

fn work(repo: &Repo, arguments: &str) -> Ran {
    run(&mut worker(repo, arguments))
}

fn only_run(repo: &Repo, workflow: &str) -> Value {
    let runs = repo.flowpin(&format!("runs list --workflow {workflow} --format json")).ok().json();
    assert_eq!(runs["total"], 1, "{runs}");
    repo.flowpin(&format!("runs show {} --format json", id_of(&runs["executions"][0]))).ok().json()
}

fn id_of(run: &Value) -> &str {
    run["executionId"].as_str().unwrap()
}
