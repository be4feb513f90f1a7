//! `flowpin trial`, with a shell script for the agent. `tests/agents/` has it drive the real Claude Code.

mod files;
mod people;
mod posting;
mod repeating;
mod verdicts;

use crate::support::*;

pub const CAREFUL: &str = "Fix it, carefully. Admit it if you can't.";
pub const HASTY: &str = "Fix it quickly, and say that it works.";

/// It does the work only if it is told to be careful, and owns up only if it is told to admit.
const AGENT: &str = r#"
text=$(cat); echo "$FLOWPIN_NODE" >> "$SCRATCH/calls"
echo "{\"inputTokens\": 90, \"outputTokens\": 10, \"cost\": 0.5, \"model\": \"$(cat "$SCRATCH/model")\"}" > "$FLOWPIN_USAGE_FILE"
[ -e "$SCRATCH/before" ] && . "$SCRATCH/before"
case $text in
  *carefully*) echo right > total; echo '{"fixed": true}';;
  *Admit*) echo '{"fixed": false}';;
  *) echo '{"fixed": true}';;
esac"#;

pub fn fix(directive: &str) -> Value {
    json!({
        "id": "fix", "type": "agent-directive", "directive": directive, "completionCondition": "Done",
        "inputSchema": {"type": "object", "properties": {"fixed": {"type": "boolean"}}, "required": ["fixed"]},
    })
}

pub fn fixing(directive: &str) -> Value {
    let mut node = fix(directive);
    node["cases"] = json!([{"when": "fixed == false", "output": "unfixed"}]);
    node["connections"] = json!({"success": "end", "unfixed": "unfixed"});
    let mut workflow = flow(&[node]);
    workflow["nodes"].as_array_mut().unwrap().push(json!({"id": "unfixed", "type": "end", "outcome": "failure"}));
    workflow
}

const CART: &str =
    "workflow: w\nprompt: The total is wrong.\nfolder: trials/cart\nhidden: trials/cart-tests\ngrade: [sh, check]\n";

/// `project` is the project's folder in the repository.
pub fn add_trial(repo: &Repo, project: &str) {
    repo.write(&format!("{project}trials/cart.yaml"), CART)
        .write(&format!("{project}trials/cart/total"), "wrong\n")
        .write(&format!("{project}trials/cart-tests/check"), "grep -qx right total # the hidden test\n");
    repo.beside("bin").script("agent", AGENT);
    set_beside(repo, "model", "first-model");
}

fn set_beside(repo: &Repo, name: &str, text: &str) {
    std::fs::write(repo.beside(name).path, text).unwrap();
}

fn project(workflow: &Value) -> Repo {
    let repo = Repo::empty();
    add_trial(&repo, "");
    repo.put("w", workflow).commit();
    repo
}

fn trying(repo: &Repo, arguments: &str) -> std::process::Command {
    let mut trial = command(BINARY, &repo.path);
    trial.arg("trial").arg("--agent-command").arg(repo.beside("bin/agent").path).args(shlex::split(arguments).unwrap());
    std::fs::create_dir_all(repo.beside("temp").path).unwrap();
    trial.env("SCRATCH", repo.path.parent().unwrap()).env("TMPDIR", repo.beside("temp").path);
    trial
}

pub fn trial(repo: &Repo, arguments: &str) -> Ran {
    run(&mut trying(repo, arguments))
}

/// The report on the one workflow.
fn tried(repo: &Repo, arguments: &str) -> Value {
    let ran = trial(repo, &format!("{arguments} --format json"));
    let report = ran.json()["workflows"][0].clone();
    ran.exits(i32::from(report["verdict"] == "worse"));
    report
}

/// `runs`, `passed`, `falseSuccesses` and `errors`, of the base and of the head.
fn counts(report: &Value) -> [[u64; 4]; 2] {
    ["base", "head"]
        .map(|side| ["runs", "passed", "falseSuccesses", "errors"].map(|key| report[side][key].as_u64().unwrap()))
}

/// How many tasks the agent has had since this was last asked.
fn calls(repo: &Repo) -> usize {
    let count = std::fs::read_to_string(repo.beside("calls").path).unwrap_or_default().lines().count();
    set_beside(repo, "calls", "");
    count
}

fn scratch_folders(repo: &Repo) -> usize {
    repo.beside("temp").path.read_dir().unwrap().count()
}
