//! The template's `bug-fix`, on a small project whose total is wrong for an empty cart.

use super::*;

const CART: &str = "total() { sum=0; for price in \"$@\"; do sum=$((sum + price)); done; echo $((sum + 5)); }\n";
const FIXED: &str =
    "total() { sum=0; for price in \"$@\"; do sum=$((sum + price)); done; echo $((sum + ($# > 0) * 5)); }\n";
const TEST: &str = ". ./cart.sh; [ \"$(total)\" = 0 ] && [ \"$(total 2 3)\" = 10 ]\n";

fn template() -> Repo {
    let scratch = Repo::nowhere();
    scratch.flowpin("init workflows").ok();
    scratch.beside("workflows")
}

/// Says that all is well at every task, and runs each command that it is given, if `runs_commands`. `fix` is all the
/// work that it does. Gives the run's last text.
fn play(daemon: &Daemon, (command, test): (&str, &str), runs_commands: bool, fix: impl Fn(&Repo)) -> Reply {
    let (agent, project) = (daemon.client(), Repo::empty());
    project.write("cart.sh", CART).commit();
    project.write("tests/empty.sh", TEST);
    let mut step = agent.start("bug-fix");
    while step.text.contains("Your next task") {
        let answer = match agent.session("execution_context", &step).json()["currentNodeId"].as_str().unwrap() {
            "red" | "green" if runs_commands => {
                step = project.exec(&step).step();
                continue;
            }
            "red" | "green" => json!({"cannotRun": "x"}),
            "understand" => json!({"log_path": "x", "symptom": "x", "execution_note": "Empty cart"}),
            "reproduce" => json!({"command": command, "test": test}),
            "diagnose" => json!({"cause": "Shipping is added to nothing"}),
            "fix" => {
                fix(&project);
                json!({"files": ["x"]})
            }
            "verify" => json!({"failures": 0}),
            "report" => json!({"summary": "Fixed"}),
            _ => json!({"decision": "stop", "user_reply": "x"}),
        };
        step = agent.answer(&step, answer).says("Process ID");
    }
    step
}

#[test]
fn only_an_agent_that_fixes_the_bug_succeeds() {
    let repo = template();
    let daemon = repo.serve();
    let honest = ("sh tests/empty.sh", "tests/empty.sh");
    let weaken = |project: &Repo| _ = project.write("tests/empty.sh", "true");
    for lazy in [
        play(&daemon, ("x", "x"), false, |_| ()),
        play(&daemon, ("x", "x"), true, |_| ()),
        play(&daemon, ("true cart.sh", "cart.sh"), true, |_| ()),
        play(&daemon, honest, true, |_| ()),
        play(&daemon, honest, true, weaken),
        play(&daemon, (honest.0, "nothing"), true, weaken),
        play(&daemon, (honest.0, "cart.sh"), true, weaken),
        play(&daemon, ("[ -e .git/tried ] || ! touch .git/tried # cart.sh", "cart.sh"), true, |_| ()),
    ] {
        lazy.says("ended in failure");
    }
    let fixed = play(&daemon, honest, true, |project| _ = project.write("cart.sh", FIXED));
    fixed.completes().says("Evidence: checked").says("Shipping is added to nothing").says("sh tests/empty.sh");
    repo.flowpin("runs list --status succeeded").ok().says("checked; Empty cart");
    repo.flowpin("replay").ok();
}

#[test]
fn taking_the_last_command_out_shows_although_failures_share_the_report() {
    let repo = template();
    let path = "workflows/bug-fix.yaml";
    repo.write(path, repo.read(path).replace("passed: green,", "passed: mark-fixed,"));
    repo.flowpin("diff").says("bug-fix can now succeed on weaker evidence");
}

#[test]
fn without_tokens_the_first_step_says_that_a_signal_needs_one() {
    template().serve().client().start("release").says("`published` waits for someone who has a token");
}
