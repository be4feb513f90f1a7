//! Crashes, races, a failing disk and hostile sizes.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::support::*;

/// The most calls that a daemon whose only async thread is taken still answers, before the slow call has reached it.
pub const STARVED: usize = 4;

/// One step that counts its answers and never ends unless told to. `label` makes versions differ.
pub fn counting(label: &str) -> Value {
    let case =
        json!([{"when": {"operator": "eq", "left": {"contextPath": "said"}, "right": "stop"}, "output": "stop"}]);
    let node =
        with(with(ask("count", &format!("{label} {{{{n}}}}")), "/expressions", json!(["n = n + 1"])), "/cases", case);
    let workflow = flow(&[with(node, "/connections", json!({"success": "count", "stop": "end"}))]);
    with(workflow, "/variableRegistry", json!({"n": {"type": "integer", "default": 0}}))
}

pub fn count(step: &Reply) -> usize {
    step.task().rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn kill_9_at_random_moments_loses_nothing_and_repeats_nothing() {
    let work = Repo::with(&counting("v0"));
    let served = work.clone_of(&format!("--bare {}", work.text()), "served.git");
    served.flowpin("hook install").ok();
    let mut daemon = served.serve();
    let (url, done) = (RwLock::new(daemon.url.clone()), AtomicBool::new(false));
    let insist = |tool: &str, arguments: Value| {
        let mut reply = None;
        eventually("an answer", || {
            reply = Client::new(&url.read().unwrap().clone(), None).try_call(tool, arguments.clone());
            reply.is_some()
        });
        reply.unwrap()
    };
    let agent = |name: usize| {
        let mut step = insist("start", json!({"workflowId": "w", "idempotencyKey": name.to_string()}));
        while !done.load(Ordering::Relaxed) {
            let next = insist("step", step.answer(json!({})));
            assert_eq!(count(&next), count(&step) + 1);
            step = next;
            std::thread::sleep(Duration::from_millis(5));
        }
        step
    };
    let (last_steps, daemon) = std::thread::scope(|scope| {
        let agents: Vec<_> = (0..4).map(|name| scope.spawn(move || agent(name))).collect();
        scope.spawn(|| {
            for version in (1..).take_while(|_| !done.load(Ordering::Relaxed)) {
                work.put("w", &counting(&format!("v{version}"))).commit();
                let target = if version % 2 == 0 {
                    served.text().to_owned()
                } else {
                    format!("{}/repo.git", url.read().unwrap())
                };
                work.git(&format!("push -q {target} main"));
            }
        });
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..12 {
            std::thread::sleep(Duration::from_millis(random.u64(20..500)));
            drop(daemon);
            daemon = served.serve();
            url.write().unwrap().clone_from(&daemon.url);
        }
        done.store(true, Ordering::Relaxed);
        (agents.into_iter().map(|agent| agent.join().unwrap()).collect::<Vec<_>>(), daemon)
    });

    assert_eq!(daemon.client().call("session", json!({"action": "executions"})).json()["total"], 4);
    for step in last_steps {
        assert_eq!(daemon.client().session("history", &step).json()["total"], count(&step) + 1);
    }
    daemon.client().call("list", json!({}));
    let releases = served.flowpin("log --format json").json()["releases"].take();
    let releases = releases.as_array().unwrap();
    assert!(
        releases.len() > 2
            && releases.iter().map(|it| it["version"].to_string()).collect::<BTreeSet<_>>().len() == releases.len()
    );
    for release in releases {
        let tag = format!("workflows/w/v{}", release["version"].as_str().unwrap());
        assert_eq!(served.git(&format!("rev-parse {tag}^{{commit}}")).ok().line(), release["commit"]);
    }
}

#[test]
fn lock_files_that_a_crash_left_behind_stop_no_tag_and_no_run() {
    let repo = Repo::with(&saying("a"));
    repo.git("pack-refs --all").ok();
    for lock in ["packed-refs", "refs/tags/workflows/w/v1.0.0", &format!("refs/flowpin/pins/{}", repo.head())] {
        repo.write(&format!(".git/{lock}.lock"), "");
    }
    repo.serve().client().start("w").says("a one");
    assert_eq!(repo.git("tag").line(), "workflows/w/v1.0.0");
}

#[test]
fn one_attempt_on_sixteen_connections_is_one_step() {
    let repo = Repo::with(&counting("v"));
    let daemons = [repo.serve(), repo.serve()];
    let all_at_once = |arguments: Value| {
        std::thread::scope(|scope| {
            let call = |index: usize| (daemons[index % 2].client(), arguments.clone());
            let threads: Vec<_> = (0..16)
                .map(call)
                .map(|(client, arguments)| scope.spawn(move || client.call("step", arguments)))
                .collect();
            threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let step = daemons[0].client().start("w");
    let replies = all_at_once(step.answer(json!({})));
    assert!(count(&replies[0]) == 1 && replies.iter().all(|reply| *reply == replies[0]));
    let refusals = all_at_once(json!({"processId": step.id()}));
    assert!(refusals.iter().all(|reply| reply.failed && count(reply) == 1));
}

#[test]
fn a_failing_store_acknowledges_nothing_and_recovers_by_itself() {
    let repo = Repo::with(&counting("v"));
    let daemon = repo.serve();
    let (client, step) = (daemon.client(), daemon.client().start("w"));
    let database = rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    database
        .execute_batch("CREATE TRIGGER fail BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk I/O error'); END")
        .unwrap();
    client.answer(&step, json!({})).refuses("the run store failed: disk I/O error");
    client.start("w").refuses("the run store failed");
    assert_eq!(client.session("current_step", &step), step);
    database.execute_batch("DROP TRIGGER fail").unwrap();
    assert_eq!(count(&client.answer(&step, json!({}))), 1);
}

#[test]
fn a_full_disk_refuses_steps_until_there_is_room() {
    let repo = Repo::with(&counting("v"));
    // No file may grow past about a megabyte, so the write-ahead log fills up.
    let daemon = Daemon::limited(&repo, "trap '' XFSZ; ulimit -f 2000");
    let (client, mut step) = (daemon.client(), daemon.client().start("w"));
    let answer = json!({"said": "x".repeat(2_000)});
    let refusal = loop {
        match client.answer(&step, answer.clone()) {
            refusal if refusal.failed => break refusal,
            next => step = next,
        }
    };
    refusal.refuses("the run store failed");
    assert_eq!(client.session("history", &step).json()["total"], count(&step) + 1);
    rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db"))
        .unwrap()
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    assert_eq!(count(&client.answer(&step, answer)), count(&step) + 1);
}

#[test]
fn a_corrupt_object_is_named_and_its_repair_needs_no_restart() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    repo.git("checkout -q -b next").ok();
    repo.put("w", &saying("b")).commit();
    let blob = repo.git("rev-parse next:workflows/w.json").line();
    let path = format!(".git/objects/{}/{}", &blob[..2], &blob[2..]);
    let bytes = std::fs::read(repo.path.join(&path)).unwrap();
    repo.remove(&path).write(&path, &bytes[..bytes.len() / 2]).git("update-ref refs/heads/main next").ok();

    daemon.client().start("w").says("a one");
    daemon.client().start("w@next").refuses(&blob);
    repo.flowpin(&format!("status --server {}", daemon.url)).ok().says(&blob);
    drop(daemon);
    let daemon = repo.serve();
    daemon.client().start("w").says("a one");
    repo.write(&path, bytes);
    assert_eq!(daemon.client().start("w").says("b one").version(), "1.0.1");
}

#[test]
fn hostile_input_is_refused_under_a_memory_cap_while_other_runs_step() {
    let repo = Repo::with(&counting("v"));
    let taking = |schema: Value, text: &str| {
        flow(&[with(ask("one", "One"), "/inputSchema/properties/said", schema), ask("two", text)])
    };
    let doubling = (1..50).map(|level| {
        (format!("t{level}"), json!({"type": "string", "default": format!("{{{{t{0}}}}}{{{{t{0}}}}}", level - 1)}))
    });
    let doubling: Value = doubling.chain([("t0".to_owned(), json!({"type": "string", "default": "ha"}))]).collect();
    let spin = json!({"id": "spin", "type": "condition", "condition": {"operator": "eq", "left": 1, "right": 1}, "connections": {"true": "spin", "false": "end"}});
    repo.put(
        "pattern",
        &taking(json!({"type": "array", "items": {"type": "string", "pattern": "^(?=a)(a+)+\\1b$"}}), "Two"),
    );
    repo.put(
        "loops",
        &taking(
            json!({"type": "array"}),
            &format!("{}{{{{said}}}}{}", "{{#each said}}".repeat(4), "{{/each}}".repeat(4)),
        ),
    );
    repo.put("doubles", &with(taking(json!({}), "{{t49}}"), "/variableRegistry", doubling));
    let twice = json!({"type": "array", "items": {"$ref": "#/properties/said"}});
    repo.put("branches", &taking(json!({"anyOf": [twice, twice]}), "Two"));
    repo.put("spins", &flow(&[ask("one", "One"), spin])).commit();

    // With one async thread, a hostile step that ran on it would stop every other run until it was refused.
    let daemon = Daemon::limited(&repo, "ulimit -d 1000000; export TOKIO_WORKER_THREADS=1");
    let (client, mut step) = (daemon.client(), daemon.client().start("w"));
    let mut steps_meanwhile = Vec::new();
    for (workflow, said, limit) in [
        ("pattern", json!(vec!["a".repeat(60); 10]), "backtracking"),
        ("pattern", json!(vec!["a".repeat(60); 1_000]), "units of work"),
        ("loops", json!(vec![1; 3_000]), "limit of"),
        ("doubles", json!(1), "limit of"),
        ("branches", (0..50).fold(json!(1), |inner, _| json!([inner])), "units of work"),
        ("spins", json!(""), "10000 nodes"),
        ("w", json!("x".repeat(2 << 20)), "1 MiB"),
    ] {
        let hostile = client.start(workflow).answer(json!({"said": said}));
        let (refusal, steps) = daemon.call_while("step", hostile, || step = client.answer(&step, json!({})));
        refusal.refuses(limit);
        steps_meanwhile.push(steps);
    }
    assert_eq!(count(&step), steps_meanwhile.iter().sum::<usize>());
    // The two templates keep the engine busy for as long as a hundred steps take.
    assert!(steps_meanwhile[2..4].iter().all(|steps| *steps > STARVED), "{steps_meanwhile:?}");
}

#[test]
fn overload_is_turned_away_and_not_queued() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let announce = |bytes: usize| {
        let mut stream = std::net::TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
        let accept = "Accept: application/json, text/event-stream\r\nContent-Type: application/json";
        write!(
            stream,
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\n{accept}\r\nConnection: close\r\nContent-Length: {bytes}\r\n\r\n"
        )
        .unwrap();
        stream
    };
    let mut refusal = String::new();
    announce(9 << 20).read_to_string(&mut refusal).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 413") && refusal.contains("8 MiB"), "{refusal}");

    // Bodies that arrive but for their last byte, until they have taken all the room.
    let mut stalled = Vec::new();
    eventually("back-pressure", || {
        let mut stream = announce(1 << 20);
        // The daemon may refuse this one part of the way through.
        let _ = stream.write_all(&vec![b' '; (1 << 20) - 1]);
        stalled.push(stream);
        daemon.client().get("/metrics").0 == 503
    });
    assert_eq!(daemon.client().get("/healthz").0, 200);
    drop(stalled);
    eventually("recovery", || !daemon.client().start("w").failed);
}
