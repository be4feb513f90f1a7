//! Going back to an earlier task.

use super::*;

fn variables(client: &Client, run: &Reply) -> Value {
    client.session("execution_context", run).json()["variables"].take()
}

#[test]
fn a_rewind_restores_the_variables_keeps_the_history_and_names_what_lasts() {
    let save = json!({"id": "save", "type": "write-note", "key": "log", "source": "{{said}}"});
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Told {{said}}"});
    let team =
        Team::with(&flow(&[ask("one", "One"), ask("two", "Two after {{said}}"), save, tell, ask("three", "Three")]));
    let agent = team.client("agent");
    let one = agent.start("w");
    let two = agent.answer(&one, json!({"said": "a"}));
    let at_two = variables(&agent, &one);
    let three = agent.answer(&two, json!({"said": "b"}));

    team.flowpin("agent", &format!("runs rewind {} --to two --dry-run", one.id()))
        .ok()
        .says("Would rewind")
        .says("`log`");
    assert_eq!(agent.session("current_step", &one), three);
    let again = rewind(&agent, &one, "two").says("the notes `log`; the notifications `Test").says("Told b`");
    assert_eq!((again.task(), variables(&agent, &one)), ("Two after a", at_two));
    for (old, answer) in [(&one, "a"), (&two, "b"), (&three, "c")] {
        agent.answer(old, json!({"said": answer})).refuses("agent has rewound this run to `two`");
    }
    let undone: Vec<bool> = team.history(&one).iter().map(|entry| entry["undone"] == true).collect();
    assert_eq!(undone, [false, false, true, false]);

    rewind(&agent, &one, "three").refuses("was not asked `three`");
    rewind(&agent, &one, 2).refuses("has been undone");
    rewind(&agent, &one, 9).refuses("from 0 to 3");
    agent.answer(&agent.answer(&again, json!({"said": "c"})), json!({})).completes();
    let scenario = team.flowpin("agent", &format!("runs export {}", one.id())).ok().json();
    assert_eq!(scenario["steps"][1]["input"], json!({"said": "c"}));
    for client in [&agent, &team.client("root")] {
        rewind(client, &one, 0).refuses("only an admin opens it again");
    }
    team.flowpin("agent", &format!("runs rewind {} --to 0", one.id())).exits(1).says("only an admin");
    team.flowpin("root", &format!("runs rewind {} --to 0", one.id())).ok();
    assert_eq!(agent.session("current_step", &one).task(), "One");
}

#[test]
fn a_rewind_goes_into_and_out_of_a_subgraph_and_survives_a_restart() {
    let repo = Repo::with(&flow(&[ask("first", "First"), call("child"), ask("last", "Last {{said}}")]));
    repo.put("child", &flow(&[ask("in", "In"), ask("deep", "Deep {{said}}")])).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    // Large enough to be stored apart from the run's row.
    let outer = "o".repeat(20_000);
    let run =
        [&outer, "inner", "x"].iter().fold(client.start("w"), |step, said| client.answer(&step, json!({"said": said})));
    for to in ["child/deep", "deep"] {
        assert_eq!(rewind(&client, &run, to).task(), "Deep inner");
    }
    drop(daemon);
    let daemon = repo.serve();
    let client = daemon.client();
    assert_eq!(client.answer(&client.session("current_step", &run), json!({})).task(), format!("Last {outer}"));
    client.answer(&rewind(&client, &run, "in"), json!({}));
    assert_eq!(rewind(&client, &run, "first").task(), "First");
    assert_eq!(variables(&client, &run), json!({}));
}

#[test]
fn an_agent_rewinds_out_of_no_closed_lock_decline_or_stop_and_an_admin_does() {
    let team = Team::with(&planning());
    let agent = team.client("agent");
    let run = agent.start("w");
    let is_refused = |to: &str, why: &str| {
        rewind(&agent, &run, to).refuses(why);
        rewind(&team.client("root"), &run, to).refuses(why);
        team.flowpin("agent", &format!("runs rewind {} --to {to}", run.id())).exits(1).says(why);
    };
    let locked = agent.answer(&run, json!({"said": "it"}));
    is_refused("plan", "closed lock");
    team.flowpin("lead", &format!("decline {} --reason No", run.id())).ok();
    is_refused("gate", "decline");
    agent.answer(&locked, json!({}));
    is_refused("0", "decline");
    rewind(&agent, &run, "plan").says("lead said: No");
    team.flowpin("root", &format!("runs cancel {} --reason Enough", run.id())).ok();
    is_refused("plan", "root stopped it: Enough");

    team.flowpin("root", &format!("runs rewind {} --to gate", run.id())).ok().says("flowpin approve");
    let again = agent.session("current_step", &run).says("Wait for a person");
    assert_ne!(lock_of(&again), lock_of(&locked));
    agent.answer(&again, json!({"pin": team.last_pin()})).says("Ship it");
}

#[test]
fn a_workflow_or_its_subgraph_can_forbid_an_agents_rewinds() {
    let repo = Repo::with(&flow(&[ask("first", "First"), call("child"), ask("last", "Last")]));
    repo.put("child", &with(saying("c"), "/runtimePolicy", json!({"agentRewinds": false}))).commit();
    let team = Team::serving(repo, "");
    let agent = team.client("agent");
    let own = agent.start("child");
    rewind(&agent, &own, "one").refuses("`child` forbids");
    let run = (0..3).fold(agent.start("w"), |step, _| agent.answer(&step, json!({}))).says("Last");
    rewind(&agent, &run, "first").refuses("`child` forbids");
    rewind(&agent, &run, "last").says("Last");
    team.flowpin("root", &format!("runs rewind {} --to first", run.id())).ok();
}

#[test]
fn a_run_stays_on_its_commit_when_it_is_rewound_past_a_migration() {
    let steps = |text: &str| ["one", "two", "three"].map(|id| ask(id, &format!("{text} {id}")));
    let team = Team::with(&flow(&steps("old")));
    let agent = team.client("agent");
    let run = (0..2).fold(agent.start("w"), |step, _| agent.answer(&step, json!({"said": "x"})));
    let renamed = with(flow(&steps("new")[1..]), "/previousSlugs", json!(["w"]));
    team.repo.remove("workflows/w.json").put("renamed", &renamed).commit();
    agent.session("migrate", &run).says("\"migrated\":true");
    rewind(&agent, &run, "one").refuses("is gone");
    let two = rewind(&agent, &run, "two").says("Workflow: renamed@");
    assert_eq!(two.task(), "new two");
    agent.answer(&two, json!({}));
    assert_eq!(rewind(&agent, &run, "three").task(), "new three");
}

#[test]
fn a_rewind_needs_no_commit_that_the_run_has_left() {
    let steps = |text: &str| {
        flow(
            &["one", "two", "three"].map(|id| ask(id, &format!("{text} {id} {{{{#if said}}}}{{{{said}}}}{{{{/if}}}}"))),
        )
    };
    let repo = Repo::with(&steps("base"));
    repo.git("checkout -q -b try").ok();
    let left = repo.put("w", &steps("draft")).commit();
    repo.git("checkout -q main").ok();
    let daemon = repo.serve();
    let run = daemon.client().answer(&daemon.client().start("w@try"), json!({"said": "before"}));
    repo.flowpin(&format!("runs migrate {} --to main", run.id())).ok();
    daemon.client().answer(&run, json!({"said": "after"}));
    drop(daemon);
    repo.flowpin("runs prune --older-than 90d").ok();
    for command in ["branch -D try", "reflog expire --expire=now --all", "gc -q --prune=now"] {
        repo.git(command).ok();
    }
    assert_ne!(repo.git(&format!("cat-file -e {left}")).code, 0);

    let daemon = repo.serve();
    assert_eq!(rewind(&daemon.client(), &run, "three").task(), "base three after");
    // Nothing shows any more that the earlier commit had no lock.
    rewind(&daemon.client(), &run, "two").refuses("only an admin");
    repo.flowpin(&format!("runs rewind {} --to two", run.id())).ok();
    assert_eq!(daemon.client().session("current_step", &run).task(), "base two before");
}

#[test]
fn an_answer_that_is_a_text_stays_one_in_a_rewind_a_replay_and_an_export() {
    let word = with(ask("word", "A word"), "/inputSchema", json!({"type": "string"}));
    let repo = Repo::with(&flow(&[word, ask("two", "Two"), ask("three", "Three")]));
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.answer(&client.answer(&client.start("w"), json!("\"42\"")), json!({}));
    rewind(&client, &run, "two").says("Two");
    assert_eq!(variables(&client, &run), json!({"word": "42"}));
    repo.flowpin("replay").ok();
    repo.write("tests/word.json", repo.flowpin(&format!("runs export {}", run.id())).ok().stdout).flowpin("test").ok();
}

#[test]
fn a_rewind_goes_past_a_subgraph_that_the_run_no_longer_calls() {
    let repo = Repo::with(&flow(&[ask("first", "First"), call("child"), ask("last", "Last")]));
    repo.put("child", &flow(&[ask("in", "In")])).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let run = (0..2).fold(client.start("w"), |step, _| client.answer(&step, json!({})));
    repo.put("w", &flow(&[ask("first", "First"), ask("last", "Last")])).commit();
    client.session("migrate", &run).says("\"migrated\":true");
    rewind(&client, &run, "in").refuses("is gone");
    assert_eq!(rewind(&client, &run, "first").task(), "First");
}
