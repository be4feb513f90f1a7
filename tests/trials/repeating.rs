use rustix::process::Signal;

use super::*;

#[test]
fn the_base_is_reused_while_its_content_the_trial_the_agent_and_the_model_are_the_same() {
    let repo = project(&fixing(CAREFUL));
    let runs_for = |directive: &str| {
        tried(repo.put("w", &fixing(directive)), "--repeat 2");
        calls(&repo)
    };
    assert_eq!([runs_for("One"), runs_for("Two"), runs_for("Two")], [4, 2, 0]);

    set_beside(&repo, "model", "second-model");
    assert_eq!([runs_for("Three"), runs_for("Four")], [4, 2]);
    assert_eq!(tried(&repo, "--repeat 2")["models"], json!(["second-model"]));

    repo.beside("bin").script("agent", &format!("{AGENT}\n# Improved"));
    assert_eq!(runs_for("Four"), 4);
    repo.put("w", &fixing(CAREFUL)).write("trials/cart-tests/more", "").commit();
    assert_eq!(runs_for("Four"), 4);
}

#[test]
fn it_keeps_within_its_tokens_and_carries_on() {
    let repo = project(&fixing(CAREFUL));
    repo.put("w", &fixing(HASTY));
    trial(&repo, "--max-tokens 450").ok().says("6 runs not made, since 400 tokens are used");
    assert_eq!(calls(&repo), 4);
    trial(&repo, "").exits(1).says("Making 6 runs");
}

#[test]
fn an_interruption_leaves_no_process_and_loses_no_finished_run() {
    for signal in [Signal::INT, Signal::KILL] {
        let repo = project(&fixing(CAREFUL));
        repo.put("w", &fixing(HASTY));
        set_beside(&repo, "before", r#"[ $(wc -l < "$SCRATCH/calls") = 4 ] && echo $$ > "$SCRATCH/pid" && sleep 100"#);
        let running = Running::start(&mut trying(&repo, ""));
        let pid = || std::fs::read_to_string(repo.beside("pid").path).unwrap_or_default();
        eventually("the fourth run", || pid().ends_with('\n'));
        running.signal(signal);
        let ended = running.end();
        if signal == Signal::INT {
            ended.exits(2).says("the same command carries on");
            assert_eq!(scratch_folders(&repo), 0);
        }
        eventually("the agent's end", || has_ended(pid().trim()));
        assert_eq!(counts(&tried(&repo, "")), [[5, 5, 0, 0], [5, 0, 5, 0]]);
        assert_eq!(calls(&repo), 4 + 7);
        assert_eq!(scratch_folders(&repo), 0);
    }
}
