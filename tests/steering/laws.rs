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
                json!({"id": run.id(), "lock": step.lock(), "reason": "No"}),
            );
            step.answer(json!({}))
        }
        _ if step.task() == "Lost" => step.answer(json!({})),
        0 => step.teleport("lost"),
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
