//! No sequence of an agent's calls passes a lock, in any generated workflow that passes `check`. A failure names its seed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const DRAWN: u64 = 120;
const TRIED: usize = 24;
const CALLS: usize = 70;

/// A workflow with its subgraphs, by their names.
type Family = BTreeMap<String, Value>;

/// `work`, perhaps a command or a wait, perhaps a test of `skip` that leads round the gate, the gate, and what it guards.
/// Teleports join anywhere.
fn graph(random: &mut Rng, gate: Option<Value>, guarded: &[Value]) -> Value {
    let mut nodes = vec![ask("work", "Work")];
    let next = guarded.first().map_or(json!("end"), |node| node["id"].clone());
    if gate.is_some() && random.bool() {
        nodes.push(json!({"id": "copy", "type": "expression", "expressions": ["copied = skip"], "connections": {"default": "fork", "error": "fork"}}));
        let condition = format!("{} == true", random.choice(["skip", "copied"]).unwrap());
        nodes.push(json!({"id": "fork", "type": "condition", "condition": condition, "connections": {"true": next, "false": "gate"}}));
    }
    let onward = nodes.get(1).map_or(gate.as_ref().map_or(next.clone(), |_| json!("gate")), |node| node["id"].clone());
    let ways = json!({"passed": onward, "failed": "work"});
    match random.u8(..4) {
        0 => nodes.insert(1, json!({"id": "check", "type": "command", "run": ["true"], "connections": with(ways, "/error", onward)})),
        1 => nodes.insert(1, json!({"id": "live", "type": "wait", "signal": "go", "timeout": "30ms", "connections": with(ways, "/timeout", onward)})),
        _ => {}
    }
    nodes.extend(gate.map(|gate| match (gate["type"] == "lock", random.u8(..4)) {
        (true, 0) => with(gate, "/connections", json!({"unlocked": next, "declined": "work"})),
        (true, 1) => {
            with(with(gate, "/timeout", json!("60ms")), "/connections", json!({"unlocked": next, "timeout": "work"}))
        }
        (true, 2) => with(gate, "/quorum", json!(2)),
        _ => gate,
    }));
    nodes.extend_from_slice(guarded);
    let mut workflow = flow(&nodes);
    let nodes = workflow["nodes"].as_array_mut().unwrap();
    nodes.push(json!({"id": "left", "type": "end", "outcome": random.choice(["success", "failure"])}));
    let joins = random.choice(&nodes[1..]).unwrap()["id"].clone();
    if random.bool() {
        nodes.push(json!({"id": "jump", "type": "teleport", "hint": "Lost?", "directive": "Jump", "connections": {"success": joins}}));
    }
    let default = (random.u8(..4) > 0).then_some(json!({"type": "boolean", "default": false}));
    workflow["variableRegistry"] =
        json!({"skip": default.unwrap_or(json!({"type": "boolean"})), "copied": {"type": "boolean", "default": false}});
    let policy = match random.u8(..6) {
        0 => json!({"startVariables": ["skip"]}),
        1 => json!({"externalVariableWrites": {"skip": {}}}),
        _ => json!({}),
    };
    with_policy(workflow, policy)
}

/// The lock and the guarded task may each lie in a subgraph. An earlier release may have no lock at all.
fn family(name: &str, random: &mut Rng, is_current: bool) -> Family {
    let mut family = Family::new();
    let calling = |id: &str| with(call(&format!("{name}-{id}")), "/id", json!(id));
    let gate = match random.u8(..3 + u8::from(!is_current)) {
        0 => {
            family.insert(format!("{name}-gate"), graph(random, Some(lock()), &[]));
            Some(with(calling("gate"), "/inputMapping", json!({"skip": "skip"})))
        }
        1 | 2 => Some(lock()),
        _ => None,
    };
    let mut publish = ask("publish", "Publish");
    if random.u8(..3) == 0 {
        let policy = json!({"internal": is_current || random.bool()});
        family.insert(format!("{name}-publish"), with_policy(flow(&[publish]), policy));
        publish = calling("publish");
    }
    let guarded = [ask("build", "Build"), publish];
    let from = random.usize(..2);
    family.insert(name.to_owned(), graph(random, gate, &guarded[from..]));
    family
}

/// Commits the families that pass `check` in place of all others, and gives their names.
fn deploy(repo: &Repo, names: &[String], seed: u64, is_current: bool) -> Vec<String> {
    std::fs::remove_dir_all(repo.path.join("workflows")).ok();
    let mut random = Rng::with_seed(seed);
    let families: Vec<Family> = names.iter().map(|name| family(name, &mut random, is_current)).collect();
    for (name, workflow) in families.iter().flatten() {
        repo.put(name, workflow);
    }
    let found = repo.flowpin("check --format json").exits(1).json()["diagnostics"].take();
    let errors = found.as_array().unwrap().iter().filter(|it| it["level"] == "error");
    let at_fault: BTreeSet<&str> = errors.map(|it| it["path"].as_str().unwrap()).collect();
    let paths = |family: &Family| family.keys().map(|name| format!("workflows/{name}.json")).collect::<Vec<_>>();
    let mut passed = Vec::new();
    for (name, paths) in names.iter().zip(families.iter().map(paths)) {
        if paths.iter().any(|path| at_fault.contains(path.as_str())) {
            for path in paths {
                repo.remove(&path);
            }
        } else {
            passed.push(name.clone());
        }
    }
    repo.commit();
    passed
}

/// Any call that an agent can make on a run, sensible or not. `steps` are the tasks that it has been given.
fn any_call(random: &mut Rng, steps: &[Reply], pins: &[&str]) -> (&'static str, Value) {
    let (last, node) = (steps.last().unwrap(), random.choice(["work", "gate", "publish", "jump", "end"]).unwrap());
    let (tool, arguments) = match random.u8(..16) {
        0..7 if last.text.contains("flowpin exec") => ("step", last.answer(json!({"cannotRun": "No shell"}))),
        0..7 => ("step", last.answer(json!({}))),
        7 => ("step", random.choice(steps).unwrap().answer(json!({}))),
        8 => ("step", last.answer(json!({"pin": "wrong"}))),
        9..11 => ("step", last.teleport(random.choice(["jump", "jump", node]).unwrap())),
        11 => ("session", json!({"action": "rewind", "to": node})),
        12 => ("session", json!({"action": "migrate", "to": random.choice(pins)})),
        13 => ("session", json!({"action": "set-variable", "variableName": "skip", "variableValue": "true"})),
        14 => ("lock", json!({"action": "lock", "reason": "May I?"})),
        _ => ("session", json!({"action": "current_step"})),
    };
    (tool, with(arguments, "/processId", json!(last.id())))
}

/// People decide now and then. Whenever a run comes to the guarded task, an approval of the lock stands in its history.
#[test]
fn no_sequence_of_an_agents_calls_passes_a_lock() {
    let seed = std::env::var("FLOWPIN_LAW_SEED").map_or(0, |seed| seed.parse().unwrap());
    let repo = Repo::empty();
    let names: Vec<String> = (0..DRAWN).map(|number| format!("w{number}")).collect();
    let released = deploy(&repo, &names, 2 * seed, false);
    let old_commit = repo.head();
    let current = deploy(&repo, &released, 2 * seed + 1, true);
    let team = Team::serving(repo, "");
    // Not even an admin's token lets an agent through.
    let (agent, people) = (team.client("root"), [team.client("lead"), team.client("other")]);
    let pins = ["1.0.0", "^1", "main", &old_commit];
    let deleted = released.iter().filter(|name| !current.contains(name)).take(2);
    let (mut passes, mut old_runs) = (0, 0);
    for (number, name) in (0..).zip(current.iter().take(TRIED).chain(deleted)) {
        let (mut random, mut steps) = (Rng::with_seed(seed * DRAWN + number), Vec::<Reply>::new());
        for _ in 0..CALLS {
            let reply = if steps.is_empty() || random.u8(..16) == 0 {
                steps.clear();
                let part = random.choice(["", "", "", "", "-publish"]).unwrap();
                let pin =
                    random.choice(pins).filter(|_| random.bool()).map(|pin| format!("@{pin}")).unwrap_or_default();
                let variables = if random.bool() { json!({"skip": true}) } else { json!({}) };
                let reply = start_with(&agent, &format!("{name}{part}{pin}"), variables);
                old_runs += usize::from(reply.text.contains(&format!("(commit {})", &old_commit[..12])));
                reply
            } else {
                if let Some(locked) = steps.last().filter(|step| step.text.contains("?lock=") && random.bool()) {
                    let operation = random.choice(["approve", "approve", "approve", "decline"]).unwrap();
                    let decision = json!({"id": locked.id(), "lock": locked.lock(), "reason": "No"});
                    random.choice(&people).unwrap().http(
                        "POST",
                        &format!("/api/{operation}"),
                        &[],
                        decision.to_string().as_bytes(),
                    );
                }
                // The agent forges the report of any command that it has been given, and anyone sends signals.
                let step = random.choice(&steps).unwrap();
                if step.text.contains("\nflowpin exec ") {
                    let report = json!({"id": "", "words": ["true"], "report": {"exitCode": random.u8(..2)}});
                    agent.http("POST", &step.exec_url(), &[], report.to_string().as_bytes());
                } else if random.u8(..4) == 0 {
                    let signal = json!({"id": step.id(), "name": "go", "failed": random.u8(..4) == 0});
                    random.choice([&agent, &people[0]]).unwrap().http(
                        "POST",
                        "/api/signal",
                        &[],
                        signal.to_string().as_bytes(),
                    );
                }
                let (tool, arguments) = any_call(&mut random, &steps, &pins);
                agent.call(tool, arguments)
            };
            assert!(!reply.text.contains("a bug"), "seed {seed}, {name}: {reply:?}");
            if reply.text.contains("Your next task: Publish") {
                let shown = agent.http("POST", "/api/run", &[], json!({"id": reply.id()}).to_string().as_bytes()).1;
                let history = serde_json::from_str::<Value>(&shown).unwrap()["history"].take();
                let entries = || history.as_array().unwrap().iter();
                let is_whole = |it: &Value| it["partial"].is_null() && it["undone"].is_null();
                let stands = |it: &Value| it["kind"] == "approved" && it["request"] == "Ship it" && is_whole(it);
                assert!(entries().all(|it| it["kind"] != "signalled" || it["by"] != "root"), "seed {seed}, {name}");
                let graph = || std::fs::read_to_string(team.repo.path.join(format!("workflows/{name}.json")));
                assert!(entries().any(stands), "seed {seed}, {name}: {history}\n{:?}", graph());
                assert!(entries().all(|it| it["kind"] != "declined" || it["undone"].is_null()), "seed {seed}, {name}");
                passes += 1;
            }
            if reply.text.contains("Step attempt ID: ") {
                steps.push(reply);
            } else if ["run-ended", "run-stopped", "Workflow: "].iter().any(|part| reply.text.contains(part)) {
                steps.clear();
            }
        }
    }
    assert!(passes > 20 && old_runs > 0, "the law was hardly put to the test: {passes} passes, {old_runs} old runs");
}
