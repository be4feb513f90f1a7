//! Seeded random runs against the real daemon. A failure names its seed.

use fastrand::Rng;

use super::*;

const SEEDS: std::ops::Range<u64> = 0..25;

fn is(path: &str, value: &str) -> Value {
    json!({"operator": "eq", "left": {"contextPath": path}, "right": value})
}

/// A loop with a counter, a branch into a subgraph, a note, a lock that can be declined, and a teleport.
fn winding() -> Repo {
    let mut fork = with(ask("fork", "Fork {{n}} {{said}}"), "/expressions", json!(["n = n + 1"]));
    fork["cases"] = ["a", "b", "never"].map(|said| json!({"when": is("said", said), "output": said})).into();
    fork["connections"] = json!({"a": "call", "b": "gate", "never": "end", "success": "read"});
    let mut call = with(call("child"), "/inputMapping", json!({"n": "given"}));
    call["outputMapping"] = json!({"said": "returned"});
    let nodes = [
        fork,
        with(call, "/connections", json!({"success": "fork"})),
        with(lock(), "/connections", json!({"unlocked": "guarded", "declined": "fork"})),
        with(ask("guarded", "Guarded"), "/connections", json!({"success": "fork"})),
        json!({"id": "read", "type": "read-note", "outputVariable": "found", "connections": {"default": "fork"}}),
        json!({"id": "lost", "type": "teleport", "hint": "Lost?", "directive": "Lost", "connections": {"success": "fork"}}),
    ];
    let workflow = with(flow(&nodes), "/variableRegistry", json!({"n": {"type": "integer", "default": 0}}));
    let repo = Repo::with(&with(workflow, "/runtimePolicy", json!({"externalVariableWrites": {"n": {}}})));
    repo.put("child", &saying("Child {{given}}")).commit();
    repo
}

fn post(client: &Client, operation: &str, fields: Value) {
    let (status, body) = client.http("POST", &format!("/api/{operation}"), &[], fields.to_string().as_bytes());
    assert_eq!(status, 200, "{operation}: {body}");
}

/// All that is the same at equal points of a run.
fn state(agent: &Client, run: &Reply) -> Value {
    let context = agent.session("execution_context", run).json();
    json!([context["currentNodeId"], context["variables"], context["lock"]["reason"], context["lock"]["decision"]])
}

/// One move of the agent's or a person's that the number stands for.
fn play(team: &Team, run: &Reply, number: u8) {
    let agent = team.client("agent");
    let step = agent.session("current_step", run);
    let call = match number {
        _ if step.task().starts_with("Wait for") => {
            post(
                &team.client("lead"),
                ["approve", "decline"][usize::from(number % 2)],
                json!({"id": run.id(), "reason": "No"}),
            );
            step.answer(json!({}))
        }
        _ if step.task() == "Lost" => step.answer(json!({})),
        0 => json!({"processId": run.id(), "teleportTo": "lost"}),
        1 => step.answer(json!({"said": "x".repeat(9_000)})),
        _ => step.answer(json!({"said": (["a", "b", "c"][usize::from(number % 3)])})),
    };
    agent.call("step", call).says("Your next task");
}

#[test]
fn rewinding_and_giving_the_same_answers_reaches_the_same_state() {
    let team = Team::serving(winding(), "");
    let agent = team.client("agent");
    agent.call("notes", json!({"action": "save", "key": "k", "value": "v"}));
    for seed in SEEDS {
        let mut random = Rng::with_seed(seed);
        let moves: Vec<u8> = (0..8).map(|_| random.u8(..11)).collect();
        let run = agent.start("w");
        let last_entry = || agent.kinds(&run).iter().rposition(|kind| kind != "fetched").unwrap();
        let (mut states, mut entries) = (vec![state(&agent, &run)], vec![0]);
        for number in &moves {
            play(&team, &run, *number);
            states.push(state(&agent, &run));
            entries.push(last_entry());
        }
        // The second rewind has to find its way through the first.
        for _ in 0..2 {
            let point = random.usize(..moves.len());
            post(&team.client("root"), "rewind", json!({"id": run.id(), "to": entries[point]}));
            assert_eq!(state(&agent, &run), states[point], "seed {seed}, back at move {point}");
            for (index, number) in moves.iter().enumerate().skip(point) {
                play(&team, &run, *number);
                assert_eq!(state(&agent, &run), states[index + 1], "seed {seed}, again after move {index}");
                entries[index + 1] = last_entry();
            }
        }
    }
}

/// Any call that an agent can make on its run, sensible or not.
fn any_call(random: &mut Rng, run: &str, attempts: &[Value]) -> (&'static str, Value) {
    let node = *random.choice(&["fork", "gate", "guarded", "lost", "one", "end"]).unwrap();
    let inputs = [json!({}), json!({"said": "b"}), json!({"said": "b"}), json!({"said": "a"}), json!({"pin": "wrong"})];
    let (tool, mut arguments) = match random.u8(..16) {
        0..6 => ("step", json!({"input": random.choice(inputs)})),
        6 => ("step", json!({"input": random.choice(inputs), "attemptId": random.choice(attempts)})),
        7 => ("step", json!({"teleportTo": node})),
        8..10 => ("session", json!({"action": "rewind", "to": node})),
        10 => ("session", json!({"action": "rewind", "to": random.usize(..attempts.len() + 3)})),
        11 => ("session", json!({"action": "current_step"})),
        12 => ("session", json!({"action": "migrate", "to": "unlocked"})),
        13 => (
            "session",
            json!({"action": "set-variable", "variableName": random.choice(["n", "gate"]), "variableValue": "1"}),
        ),
        14 => ("lock", json!({"action": "lock", "reason": "May I?"})),
        _ => ("lock", json!({"action": "unlock", "pin": "wrong"})),
    };
    arguments["processId"] = run.into();
    (tool, arguments)
}

/// People decide now and then. Whenever the run comes to what the lock guards, that lock has been approved, and no
/// decline has been undone.
#[test]
fn no_sequence_of_an_agents_calls_passes_a_lock() {
    let repo = winding();
    repo.git("checkout -q -b unlocked").ok();
    repo.put("w", &flow(&[ask("fork", "Fork"), ask("gate", "No lock"), ask("guarded", "Guarded")])).commit();
    repo.git("checkout -q main").ok();
    let team = Team::serving(repo, "");
    // Not even an admin's token lets an agent through.
    let (agent, lead) = (team.client("root"), team.client("lead"));
    let mut passes = 0;
    for seed in SEEDS {
        let mut random = Rng::with_seed(seed);
        let run = agent.start("w");
        let mut attempts = vec![run.answer(json!({}))["attemptId"].take()];
        for _ in 0..60 {
            if random.u8(..4) == 0 {
                let (operation, fields) = (
                    random.choice(["approve", "approve", "decline"]).unwrap(),
                    json!({"id": run.id(), "reason": "No"}),
                );
                lead.http("POST", &format!("/api/{operation}"), &[], fields.to_string().as_bytes());
            }
            let (tool, arguments) = any_call(&mut random, run.id(), &attempts);
            let reply = agent.call(tool, arguments);
            assert!(!reply.text.contains("a bug") && !reply.text.contains("doesn't repeat"), "seed {seed}: {reply:?}");
            if reply.text.contains("Step attempt ID: ") {
                attempts.push(reply.answer(json!({}))["attemptId"].take());
            }
        }
        let history = team.history(&run);
        let mut approved = None;
        for (before, entry) in history.iter().zip(&history[1..]) {
            assert!(entry["kind"] != "declined" || entry["undone"].is_null(), "seed {seed}: {entry}");
            match entry["kind"].as_str().unwrap() {
                "approved" if entry["node"] == "gate" => approved = Some(&entry["lock"]),
                "rewound" => {
                    assert_eq!(entry["node"], history[entry["to"].as_u64().unwrap() as usize]["node"], "seed {seed}")
                }
                _ if entry["node"] == "guarded" && before["node"] != "guarded" => {
                    assert_eq!(approved.take(), Some(&entry["lock"]), "seed {seed}: {entry}");
                    passes += 1;
                }
                _ => {}
            }
            let leaves_gate = before["node"] == "gate" && entry["node"] != "gate";
            let was_decided = || history.iter().any(|it| it["by"] == "lead" && it["lock"] == entry["lock"]);
            assert!(!leaves_gate || entry["kind"] == "rewound" || was_decided(), "seed {seed}: {entry}");
        }
    }
    assert!(passes > 10, "only {passes} runs came to the lock and were let through");
}
